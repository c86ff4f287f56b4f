"""The Kubernetes objects of the `manifests` that have `sync: full`, with their references resolved."""

import base64
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import errors
from ..project import modeline, nodefile
from ..secrets import age, references, sops
from ..yamltree import nodes, scalars
from . import manifests
from . import workspace as workspaces

_CONTROL_PLANE = modeline.Modeline(templates=("templates/controlplane.yaml",))


class Identity(NamedTuple):
    """What tells an object from all others, in any version of its API."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, body: dict[str, Any]) -> "Identity":
        """Read an object's identity."""
        metadata = body["metadata"]
        group = body["apiVersion"].rpartition("/")[0]
        return cls(group, body["kind"], metadata.get("namespace") or "", metadata["name"])

    @property
    def key(self) -> "Identity":
        """The same for an object with no namespace and one in `default`."""
        return self._replace(namespace=self.namespace or "default")

    def may_be(self, written: "Identity") -> bool:
        """Tell whether a manifest may mean this object. It can give a namespace to a kind that has none."""
        return self.key == written.key or self == written._replace(namespace="")

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Object(NamedTuple):
    """An object as it is to be sent, secrets included, and where it was written."""

    body: dict[str, Any]
    where: errors.Location

    @property
    def identity(self) -> Identity:
        return Identity.of(self.body)

    def __repr__(self) -> str:
        return f"<{self.identity}>"


def has_entries(workspace: workspaces.Workspace) -> bool:
    """Tell whether any entry has `sync: full`. It reads the values alone."""
    return bool(_list_full(workspace, _cluster_values(workspace)))


def load(workspace: workspaces.Workspace) -> list[Object]:
    """Load the objects to keep in sync, in the order in which they are written."""
    values = _cluster_values(workspace)
    roots: dict[str, list[nodes.Node]] = {}  # two entries may name one file
    for item in _list_full(workspace, values):
        if workspace.manifests.is_url(item):
            hint = "save the manifest in the project, where git shows its changes"
            raise errors.TalmError("`sync: full` takes a file or a folder", where=item.where, hint=hint)
        roots |= {file.name: file.documents for file in workspace.manifests.read_files(item)}
    found = [
        _resolve(workspace, each, values)
        for file in roots.values()
        for root in file
        for each in manifests.unpack(root)
    ]
    refuse_repeats(found, list_plain(workspace) if found else [])
    return found


def list_plain(workspace: workspaces.Workspace) -> list[Object]:
    """List the objects that the plain entries' files give to Talos. Only their identities are read."""
    loader, items = workspace.manifests, manifests.list_paths(_cluster_values(workspace), manifests.ONE_TIME)
    files = [file for item in items if not loader.is_url(item) for file in loader.read_files(item)]
    roots = (each for file in files for root in file.documents for each in manifests.unpack(root))
    return [Object(_read_header(root), root.where) for root in roots if root.text("metadata", "name")]


def refuse_repeats(synced: list[Object], plain: list[Object]) -> None:
    """Refuse an object that is written twice, as each would undo the other."""
    seen = {each.identity.key: each for each in plain}
    for each in synced:
        if (first := seen.setdefault(each.identity.key, each)) is not each:
            message = f"{each.identity} is also in {first.where}"
            hint = "keep it in one place; a plain entry's folder takes in the folders below it"
            raise errors.TalmError(message, where=each.where, hint=hint)


def check_scope(workspace: workspaces.Workspace, file: nodefile.NodeFile) -> None:
    """Refuse a `sync: full` entry that a node's values have and the cluster's lack, as nothing would apply it."""
    own = _list_full(workspace, workspace.values(workspace.as_declared(file).modeline, file.where).tree)
    for item in own:
        # A worker still sees the list that values/sets/controlplane.yaml replaces.
        shared = (_cluster_values(workspace), workspace.values().tree)
        if not any(item.text == each.text for values in shared for each in _list_full(workspace, values)):
            hint = "list it in values.yaml or values/sets/controlplane.yaml"
            message = "an entry with `sync: full` belongs to the cluster, and only some nodes have this"
            raise errors.TalmError(message, where=item.where, hint=hint)


def _cluster_values(workspace: workspaces.Workspace) -> nodes.Map:
    """Give the values that all control planes share, as it is they that get the plain entries."""
    return workspace.values(_CONTROL_PLANE).tree


def _list_full(workspace: workspaces.Workspace, values: nodes.Map) -> list[nodes.Scalar]:
    for entry in values.maps("manifests"):
        workspace.vault.stand_ins.refuse(entry.data(), "an entry of `manifests` is {}", entry.where)
    return manifests.list_paths(values, manifests.FULL)


def _read_header(root: nodes.Map) -> dict[str, Any]:
    metadata = {key: text for key in ("name", "namespace") if (text := root.text("metadata", key))}
    return {"apiVersion": root.text("apiVersion"), "kind": root.text("kind"), "metadata": metadata}


def _check_names(workspace: workspaces.Workspace, root: nodes.Map) -> None:
    """A name is shown, listed in the cluster, and made part of a URL."""
    for key in ("name", "namespace"):
        node = root.find("metadata", key)
        if not isinstance(node, nodes.Scalar):
            continue
        if node.source.written and workspace.is_secret(node):
            hint = "it cannot be kept secret, so take it from a plain value"
            raise errors.TalmError(f"`metadata.{key}` is an encrypted value", where=node.where, hint=hint)
        if re.search(r"[/%?#\x00-\x1f]|^\.\.?$", node.text):
            hint = "it may not hold `/`, `%`, `?`, `#` or a line break"
            raise errors.TalmError(f"this is no valid `metadata.{key}`", where=node.where, hint=hint)


def _resolve(workspace: workspaces.Workspace, written: nodes.Map, values: nodes.Map) -> Object:
    root = references.resolve(written, values)
    if not isinstance(root, nodes.Map) or not root.text("metadata", "name"):
        hint = "an object that is kept in sync is found again by its name, so `generateName` will not do"
        raise errors.TalmError("this object has no `metadata.name`", where=written.where, hint=hint)
    _check_names(workspace, root)
    for each in nodes.walk(root):
        if each.tag is not None:
            hint = "the tags are !ref, !yaml and !json; quote a value that starts with `!`"
            raise errors.TalmError("this tag is unknown", where=each.where, hint=hint)
        if age.is_envelope(each) or sops.is_envelope(each):
            hint = "move it to an encrypted value file, and name it here with `!ref`"
            raise errors.TalmError("nothing in a manifest is decrypted", where=each.where, hint=hint)
    annotations = root.find("metadata", "annotations")
    if not (nodes.is_null(annotations) or isinstance(annotations, nodes.Map)):
        raise errors.TalmError("`metadata.annotations` must be a mapping", where=root.where)
    body, header = nodes.map_scalars(root, _type_as_kubectl).data(), _read_header(root)
    # What `kubectl get -o yaml` adds would tie the manifest to one moment of one object.
    dropped = ("resourceVersion", "uid", "managedFields", "creationTimestamp", "generation", "namespace")
    metadata = {key: value for key, value in body["metadata"].items() if key not in dropped}
    body |= header | {"metadata": header["metadata"] | metadata | header["metadata"]}
    if Identity.of(body)[:2] == ("", "Secret"):
        # The server keeps no `stringData`, so it would not notice a key that leaves it.
        body.pop("stringData", None)
        body["data"] = dict(_encode_secret(root))
    return Object(body, written.where)


def _type_as_kubectl(node: nodes.Scalar) -> nodes.Node:
    """Read an unquoted `yes` or `off` as a switch, as kubectl and Talos do in a manifest."""
    if isinstance(node.value, float) and not math.isfinite(node.value):
        raise errors.TalmError("JSON has no .inf or .nan", where=node.where, hint="quote it")
    if node.text in scalars.OLD_BOOLEANS and not isinstance(node, nodes.Quoted) and not node.source.written:
        return nodes.build(scalars.OLD_BOOLEANS[node.text], node.source, node.line)
    return node


def _encode_secret(root: nodes.Map) -> Iterator[tuple[str, str]]:
    for section in ("data", "stringData"):
        given = root.find(section)
        if given is None or nodes.is_null(given):
            continue
        if not isinstance(given, nodes.Map):
            raise errors.TalmError(f"a Secret's `{section}` must be a mapping", where=given.where)
        for key, node in given.entries.items():
            if not isinstance(node, nodes.Scalar):
                hint = "tag it !yaml or !json to make a text of it"
                raise errors.TalmError(f"`{key}` of this Secret is no text", where=node.where, hint=hint)
            text = given.text(key)
            try:
                is_encoded = section == "data"
                raw = base64.b64decode("".join(text.split()), validate=True) if is_encoded else text.encode()
            except ValueError:
                hint = "put it under `stringData`, which takes it as it is"
                raise errors.TalmError(f"`data.{key}` is not base64", where=node.where, hint=hint) from None
            yield key, base64.b64encode(raw).decode()

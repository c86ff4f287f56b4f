"""The `manifests` value: its entries, and those that go into the config for Talos to apply at bootstrap."""

import functools
import hashlib
import pathlib
import re
from collections.abc import Callable
from typing import NamedTuple

from .. import errors
from ..project import charts, files, layout
from ..project import vault as vaults
from ..secrets import age, sops
from ..talos import literals
from ..yamltree import nodes, reader

SUFFIXES = (*files.YAML_SUFFIXES, ".json")
_LONGEST_NAME = 200
_USE_A_REF = "use a `!ref` to an encrypted value, in an entry with `sync: full` or in a patch with `!yaml`"
_FORM = "write a path, a URL, or a mapping such as {path: manifests/app, sync: full}"
FULL, ONE_TIME = "full", "one-time"


class Inline(NamedTuple):
    """A manifest whose text goes into the config."""

    name: str
    contents: str


class External(NamedTuple):
    """A manifest that the cluster downloads."""

    name: str
    url: str


class File(NamedTuple):
    """A manifest's file. A base chart's has the `name` that it would have in the project."""

    name: str
    text: str
    documents: list[nodes.Node]


def list_paths(values: nodes.Map, sync: str) -> list[nodes.Scalar]:
    """List the paths and URLs of the entries that have this `sync`. A bare one is `one-time`."""
    entries = values.find("manifests")
    found = []
    for entry in entries.items if isinstance(entries, nodes.Seq) else ():
        path, mode = entry, ONE_TIME
        if isinstance(entry, nodes.Map):
            path, mode = entry.entries.get("path", entry), entry.text("sync")
        if not isinstance(path, nodes.Scalar) or mode not in (FULL, ONE_TIME):
            message = f"an entry of `manifests` needs a `path`, and a `sync` of `{FULL}` or `{ONE_TIME}`"
            raise errors.TalmError(message, where=entry.where, hint=_FORM)
        found += [path] if mode == sync else []
    return found


class Loader:
    """Checks and loads the entries of `manifests`. It reads each file once, however many nodes ask."""

    def __init__(
        self,
        project: layout.Project,
        taken: charts.Charts,
        vault: vaults.Vault,
        read: Callable[[str], str | None],
    ) -> None:
        self._project, self._charts, self._vault, self._read = project, taken, vault, read
        self.inline = functools.lru_cache(maxsize=256)(self._inline)

    def is_url(self, item: nodes.Scalar) -> bool:
        """Tell a URL from a path. A stand-in for an encrypted entry counts as a URL."""
        return "://" in item.text or self._vault.is_stand_in(item)

    def external(self, item: nodes.Scalar, index: int) -> External:
        """Check a URL, and give it a name that reveals nothing of an encrypted one."""
        if item.source.file in self._vault.secret_files:
            # A name is written in the clear, so it may take nothing from this URL.
            stood_in = self._vault.is_stand_in(item)
            return External(
                f"manifest-{index}", f"https://stand-in.invalid/{item.text}" if stood_in else item.text
            )
        try:
            url = literals.url(item.text)
        except ValueError:
            url = None
        if url is None or url.scheme not in ("http", "https") or not url.host or re.search(r"\s", item.text):
            raise errors.TalmError("a manifest's URL must be a valid http or https one", where=item.where)
        if re.match(r"[^/]*//[^/]*@", item.text):
            hint = "put `manifests` in an encrypted value file, which keeps the URL out of node files"
            raise errors.TalmError("a manifest's URL holds credentials", where=item.where, hint=hint)
        digest = hashlib.sha256(item.text.encode()).hexdigest()[:8]
        return External(f"{_name(pathlib.PurePosixPath(url.path).name)}-{digest}", item.text)

    def _inline(self, item: nodes.Scalar) -> list[Inline]:
        found = self.read_files(item)
        for root in (root for file in found for root in file.documents):
            _check_inline(root)
        return [Inline(_name(file.name), file.text) for file in found]

    def read_files(self, item: nodes.Scalar) -> list[File]:
        """Read the files that a path names. Raises if there is none, or one holds no Kubernetes objects."""
        files.resolve_inside(self._project.root, item.text, item.where)
        located = self._charts.locate(item.text)
        path = self._charts.path_of(located)
        if path == self._project.root:
            hint = "name a file or a folder in it, such as manifests/"
            raise errors.TalmError("the whole project cannot be a manifest", where=item.where, hint=hint)
        found = files.list_files(path, SUFFIXES) if path.is_dir() else [path] if path.is_file() else []
        if not found:
            lack = "holds no .yaml, .yml or .json file" if path.is_dir() else "does not exist"
            hint = "name a file or a folder from the project's root, or an http or https URL"
            raise errors.TalmError(f"the manifest `{item.text}` {lack}", where=item.where, hint=hint)
        # A base chart's manifest is named as if it were the project's.
        prefix = located.removesuffix(item.text)
        root = self._charts.path_of(prefix)
        return [self._file(prefix, each.relative_to(root).as_posix(), item) for each in found]

    def _file(self, prefix: str, name: str, item: nodes.Scalar) -> File:
        try:
            text = self._read(prefix + name) or ""
        except errors.TalmError as error:
            problem = error.problems[0]
            raise errors.TalmError(
                problem.message, where=problem.where or item.where, hint=problem.hint
            ) from None
        objects = [root for root in reader.load(text, nodes.Source(prefix + name)) if not nodes.is_null(root)]
        if not objects:
            raise errors.TalmError("this manifest is empty", where=errors.Location(prefix + name))
        for root in objects:
            _check_object(root)
        return File(name, text, objects)


class Manifests:
    """`Manifests`, as templates see it."""

    def __init__(self, loader: Loader, values: nodes.Map) -> None:
        self._loader, self._items = loader, list_paths(values, ONE_TIME)

    @functools.cached_property
    def inline(self) -> list[Inline]:
        found: dict[str, Inline] = {}
        for item in self._items:
            for manifest in () if self._loader.is_url(item) else self._loader.inline(item):
                if found.setdefault(manifest.name, manifest) != manifest:
                    message = f"two manifests would both be named `{manifest.name}`"
                    raise errors.TalmError(message, where=item.where, hint="rename one of the files")
        return list(found.values())

    @functools.cached_property
    def external(self) -> list[External]:
        urls = ((item, index) for index, item in enumerate(self._items) if self._loader.is_url(item))
        return list(dict.fromkeys(self._loader.external(*each) for each in urls))


def _name(path: str) -> str:
    stem = re.sub(r"\.(ya?ml|json)$", "", path.lower())
    return re.sub(r"[^a-z0-9]+", "-", stem)[-_LONGEST_NAME:].strip("-") or "manifest"


def _check_object(root: nodes.Node) -> None:
    if not (isinstance(root, nodes.Map) and root.text("apiVersion") and root.text("kind")):
        hint = "each document of a manifest needs `apiVersion` and `kind`"
        raise errors.TalmError("this is no Kubernetes object", where=root.where, hint=hint)
    if root.text("apiVersion").startswith("kustomize.config.k8s.io/"):
        hint = "list the output of `kustomize build` instead"
        raise errors.TalmError("Talos does not run Kustomize", where=root.where, hint=hint)
    for item in _list_items(root):
        _check_object(item)


def _list_items(root: nodes.Map) -> list[nodes.Node]:
    items = root.find("items")
    return items.items if root.text("kind").endswith("List") and isinstance(items, nodes.Seq) else []


def unpack(root: nodes.Node) -> list[nodes.Map]:
    """Give the objects of a checked document: the items of a `List`, or else itself."""
    assert isinstance(root, nodes.Map)
    if root.text("kind").endswith("List") and "items" in root.entries:
        return [each for item in _list_items(root) for each in unpack(item)]
    return [root]


def _check_inline(root: nodes.Node) -> None:
    for each in unpack(root):
        if each.text("kind") == "Secret" and (each.get("data") or each.get("stringData")):
            message = "this Secret would be copied, in the clear, into node files"
            raise errors.TalmError(message, where=each.where, hint=_USE_A_REF)
    for _, leaf in nodes.leaves(root):
        if leaf.tag is not None or age.is_envelope(leaf) or sops.is_envelope(leaf):
            message = "a manifest is sent as it is, so nothing in it is decrypted or resolved"
            raise errors.TalmError(message, where=leaf.where, hint=_USE_A_REF)

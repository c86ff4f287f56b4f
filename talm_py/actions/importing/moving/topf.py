"""Read a topf folder: `topf.yaml`, and the patches of `all/`, each role and `node/HOST/`."""

import dataclasses
import os
import pathlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .... import errors
from ....chart import context
from ....secrets import redaction
from ....talos import bundle as bundles
from ....yamltree import nodes, reader
from . import folder as folders
from . import go_expressions, identity, patches, plan

FILE = "topf.yaml"
_ROLES = {"control-plane": "controlplane", "worker": "worker"}
_INSTALLER_KEYS = ("talosVersion", "schematicId", "factory", "platform", "secureboot")
_NODE_KEYS = ("host", "ip", "role", "data", *_INSTALLER_KEYS)
_TOP_KEYS = (
    *("clusterName", "clusterEndpoint", "kubernetesVersion", "nodes", "data", *_INSTALLER_KEYS),
    *("patchesDir", "secretsPath", "secretsProvider", "nodesProvider"),
)
_IS_PATCH = re.compile(r"\.ya?ml")
_VALS = re.compile(r"ref\+[a-zA-Z0-9]+://")
_VALS_HINT = "import a copy of the folder in which `vals eval` has filled it in, and SOPS has encrypted it"
_ROLE = '("control-plane" if MachineType == "controlplane" else "worker")'
_IDIOMS = {
    f'{_ROLE} {sign} "{theirs}"': f'MachineType {sign} "{ours}"'
    for theirs, ours in _ROLES.items()
    for sign in ("==", "!=")
}
# What templates see, in the project's words. A value is written only if a template reads it.
_PATHS = {
    ".ClusterName": "(Values.clusterName or Chart.Name)",
    ".ClusterEndpoint": "Values.endpoint",
    ".KubernetesVersion": "KubernetesVersion",
    ".TalosVersion": "TalosVersion",
    ".SchematicID": "Values.schematicId",
    ".Data": "Values.data",
    ".Node.Host": "NodeName",
    ".Node.Role": _ROLE,
    ".Node.IP": "Values.ip",
    ".Node.IP.String": "Values.ip",
    ".Node.Data": "Values.nodeData",
}


def read(
    folder: folders.Folder, pins: identity.Pins, environment: Mapping[str, str], redactor: redaction.Redactor
) -> plan.Cluster:
    """Read the folder as `topf render` would."""
    return _Reader(folder, pins, environment, redactor).read()


def _find_references(roots: list[nodes.Node]) -> list[errors.Problem]:
    found = (leaf for root in roots for leaf in nodes.walk(root) if isinstance(leaf, nodes.Scalar))
    message = "this vals reference cannot be converted"
    return [errors.Problem(message, leaf.where, _VALS_HINT) for leaf in found if _VALS.match(leaf.text)]


class _Reader:
    def __init__(
        self,
        folder: folders.Folder,
        pins: identity.Pins,
        environment: Mapping[str, str],
        redactor: redaction.Redactor,
    ) -> None:
        self._folder, self._environment, self._redactor = folder, environment, redactor
        self._top = top = reader.load_map(folder.marked(FILE), folder.label(FILE))
        if references := _find_references([folder.marks.reveal_tree(top)]):
            raise errors.ProblemsError(references)
        if old := top.find("configDir"):
            raise errors.TalmError(
                "topf no longer takes `configDir`", where=old.where, hint="rename it `patchesDir`"
            )
        folder.note_unknown_keys(top, _TOP_KEYS, "topf")
        self._patches = self._setting(top, "patchesDir") or "."
        if not (folder.root / self._patches).is_dir():
            where = top.entries["patchesDir"].where
            raise errors.TalmError(
                "`patchesDir` is not a folder", where=where, hint=f"it starts from {folder.root}"
            )
        self._cluster = plan.Cluster(
            tool="topf",
            name=folders.required(top, "clusterName"),
            endpoint=identity.read_endpoint(folder, top, "clusterEndpoint"),
            talos_version=identity.read_version(folder, top, "talos", pins.talos),
            kubernetes_version=identity.read_version(folder, top, "kubernetes", pins.kubernetes),
            secrets=self._read_secrets(),
            secrets_hint="save what `topf secrets` prints as secrets.yaml there",
        )

    def _setting(self, holder: nodes.Map, key: str) -> str:
        return self._folder.marks.reveal(folders.text(holder, key))

    def _read_secrets(self) -> bundles.Bundle | None:
        folder, name = self._folder, self._setting(self._top, "secretsPath") or "secrets.yaml"
        if provider := self._top.find("secretsProvider"):
            folder.note(f"`secretsProvider` is not run: the secrets come from {name}", provider.where)
        if not folder.has(name):
            return None
        text, label = folder.clear(name), folder.label(name)
        if references := _find_references(reader.load(text, nodes.Source(label))):
            raise errors.TalmError(
                references[0].message, where=references[0].where, hint=self._secrets_hint(name)
            )
        return identity.read_secrets(text, label)

    @staticmethod
    def _secrets_hint(name: str) -> str:
        return f"import a copy of the folder, with what `topf secrets` prints as its {name}"

    def read(self) -> plan.Cluster:
        folder, cluster, top = self._folder, self._cluster, self._top
        if provider := top.find("nodesProvider"):
            hint = "add what it prints under `nodes`, and import again"
            folder.note("`nodesProvider` is not run, so its nodes are left behind", provider.where, hint)
        entries = folders.maps(top, "nodes")
        for entry in entries:
            folder.note_unknown_keys(entry, _NODE_KEYS, "topf")
            host, role = folders.required(entry, "host"), _ROLES.get(self._setting(entry, "role"))
            if role is None:
                where = (entry.find("role") or entry).where
                raise errors.TalmError(
                    "this node has no known `role`", where=where, hint="use control-plane or worker"
                )
            cluster.nodes.append(
                identity.start_node(
                    folder, entry, host, role, folders.text(entry, "ip") or host, cluster.nodes
                )
            )
        paths = dict(_PATHS)
        if any(node.host != node.name for node in cluster.nodes):
            paths[".Node.Host"] = "Values.hostname"
        for key, name in (("talosVersion", "TalosVersion"), ("kubernetesVersion", "KubernetesVersion")):
            if not self._setting(top, key).startswith("v"):
                paths[f".{name}"] = f'{name}.removeprefix("v")'
        # An encrypted number becomes text in the project, which a plain template would put in quotes.
        secrets = (
            folder.marks.secret(each.text) for each in nodes.walk(top) if isinstance(each, nodes.Scalar)
        )
        has_numbers = any(secret and secret.is_typed for secret in secrets)
        vocabulary = go_expressions.Vocabulary(paths, self._read_env, _IDIOMS)
        self._templates = patches.Templates(vocabulary, self._redactor, only_exact=has_numbers)
        if data := folders.section(top, "data").entries:
            cluster.values["data"] = data
        for node, entry in zip(cluster.nodes, entries, strict=True):
            self._read_node(node, entry)
        self._note_unused()
        return cluster

    def _read_env(self, name: str) -> str:
        value = self._environment.get(name, "")
        known = self._cluster.values.setdefault("env", {})
        known[name] = self._folder.marks.mark(value, name, encrypted=False)
        source = (
            "was filled in from the environment" if value else "is not set in the environment, and is empty"
        )
        self._folder.note(f"`{name}` {source}; it is now the value `env.{name}`", None)
        return f"Values.env.{name}"

    def _read_node(self, node: plan.Node, entry: nodes.Map) -> None:
        cluster, host = self._cluster, self._folder.marks.reveal(node.host)
        node.generated = f"output/{host}.yaml"
        offered: dict[str, Any] = {"hostname": node.host, "ip": folders.text(entry, "ip") or None}
        offered["nodeData"] = folders.section(entry, "data")

        def see() -> dict[str, Any]:
            values = {"data": {}, "clusterName": cluster.name, "endpoint": cluster.endpoint, **cluster.values}
            tree = self._folder.marks.reveal_tree(nodes.build(values | offered, entry.source))
            return {
                "Values": context.values_data(tree),
                "NodeName": node.name,
                "MachineType": node.role,
                "TalosVersion": cluster.talos_version,
                "KubernetesVersion": cluster.kubernetes_version,
            }

        installer, offered["schematicId"] = self._read_installer(entry, see)
        node.pieces.append(installer)
        role = next(key for key, value in _ROLES.items() if value == node.role)
        for name, home in (
            ("all", plan.Home.CLUSTER),
            (role, plan.Home.ROLE),
            (f"node/{host}", plan.Home.NODE),
        ):
            node.pieces += [self._read_patch(file, home, see) for file in self._list(name)]
        templates = "".join(piece.text for piece in node.pieces if piece.is_template)
        node.values = {key: value for key, value in offered.items() if f"Values.{key}" in templates}
        node.values |= {"nodeData": offered["nodeData"]} if offered["nodeData"].entries else {}
        if "Values.data" in templates:
            cluster.values.setdefault("data", {})

    def _list(self, name: str) -> list[str]:
        """List a folder's patches in topf's order: by name, with each subfolder's in its place."""

        def walk(path: pathlib.Path, above: tuple[pathlib.Path, ...]) -> Iterator[pathlib.Path]:
            if not path.is_dir():
                yield from [path] if _IS_PATCH.search(path.name) else []
            elif path.resolve() not in above:
                for child in sorted(path.iterdir()):
                    yield from walk(child, (*above, path.resolve()))

        start = self._folder.root / self._patches / name
        return [os.path.relpath(path, self._folder.root) for path in walk(start, ()) if start.is_dir()]

    def _read_patch(self, file: str, home: plan.Home, see: patches.Context) -> plan.Piece:
        folder = self._folder
        piece = plan.Piece(name=patches.name_file(file), home=home, where=errors.Location(folder.label(file)))
        if file.endswith(".tpl"):
            return self._templates.convert(dataclasses.replace(piece, text=folder.raw(file)), see)
        text = folder.marked(file)
        piece = dataclasses.replace(piece, text=text, roots=patches.parse(text, piece.where))
        references = _find_references([folder.marks.reveal_tree(root) for root in piece.roots])
        return patches.block(piece, references[0]._replace(hint=None)) if references else piece

    def _read_installer(self, entry: nodes.Map, see: patches.Context) -> tuple[plan.Piece, str]:
        """Give the node's installer, and the ID of its schematic."""
        folder, top = self._folder, self._top

        def holder(key: str) -> nodes.Map:
            return entry if entry.get(key) else top

        version = folders.text(entry, "talosVersion") or self._cluster.talos_version
        version = "v" + folder.marks.reveal(version).removeprefix("v")
        factory, platform = (folders.text(holder(key), key) for key in ("factory", "platform"))
        factory, platform = factory or identity.FACTORY, platform or "metal"
        secure_boot = holder("secureboot").get("secureboot") is True
        given = folders.text(holder("schematicId"), "schematicId")
        where = (holder("schematicId").find("schematicId") or entry).where
        if given and not folder.marks.reveal(given).startswith("@"):
            image = f"{factory}/{platform}-installer{'-secureboot' * secure_boot}/{given}:{version}"
            return identity.installer_piece(folder, image, None, where), given
        settings = identity.describe_target(version, factory, platform, secure_boot)
        file = folder.marks.reveal(given)[1:]
        text = folder.raw(file, where) if file else ""
        try:
            if file.endswith(".tpl"):
                text = self._templates.run(text, errors.Location(folder.label(file)), see)
            schematic = reader.load_map(text, folder.label(file))
            concealed = folder.marks.conceal_tree(schematic) if file.endswith(".tpl") else schematic
            assert isinstance(concealed, nodes.Map)
            settings |= identity.read_schematic(concealed)
            build = identity.build_schematic(folder, settings, where)
        except errors.TalmError as error:
            return patches.block(
                plan.Piece(name="installer", home=plan.Home.NODE, where=where), error.problems[0]
            ), ""
        image = f"{factory}/{platform}-installer{'-secureboot' * secure_boot}/{build.schematic.id}:{version}"
        return identity.installer_piece(folder, image, settings, where), build.schematic.id

    def _note_unused(self) -> None:
        used = {piece.where.file for node in self._cluster.nodes for piece in node.pieces}
        for file in (each for name in (*_ROLES, "node", "nodes") for each in self._list(name)):
            if self._folder.label(file) not in used:
                self._folder.note(
                    "this patch reaches no node, and is left behind",
                    errors.Location(self._folder.label(file)),
                )

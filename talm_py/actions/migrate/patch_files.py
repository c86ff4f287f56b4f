"""Convert a project's hand-written parts, each in the light of the nodes that it reaches."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from ... import errors
from ...compose import layers, node, render
from ...compose import workspace as workspaces
from ...project import files, nodefile
from ...talos import config as configs
from ...yamltree import nodes, reader
from . import node_state, single_file
from .conversion import convert, draft, kubernetes, links

_ROLE_GUARD = """\
{{# Workers refuse these documents. #}}
{{% if MachineType == "controlplane" %}}{{% raw %}}
{}{{% endraw %}}{{% endif %}}
"""


@dataclass(kw_only=True)
class Member:
    """A node with its new render. `below` gathers the documents of the layers converted so far."""

    before: node_state.Before
    fresh: render.Render
    file: nodefile.NodeFile
    below: list[configs.Document] = field(default_factory=list)


class Converter:
    """Converts a project's patches and node files. What must stay in v1alpha1 in one file stays in all."""

    def __init__(self, workspace: workspaces.Workspace, members: Sequence[Member]) -> None:
        self._workspace, self._members = workspace, members
        self._keep: dict[str, str] = {}
        self.texts: dict[str, str] = {}
        self.notes: list[errors.Problem] = []

    def run(self) -> None:
        """Fill `texts` with the changed patches, and give each member its new file."""
        self._keep = self._find_kept()
        while True:
            known = set(self._keep)
            self._convert_all()
            if self._keep.keys() == known:
                return

    def _find_kept(self) -> dict[str, str]:
        keep = {}
        for member in self._members:
            with node.point_at_templates(member.fresh):
                templated = list(member.fresh.documents) + self._template_patches(member)
            for move in convert.moves_for(self._workspace.contract):
                paths = [path.split(".") for path in move.paths.split()]
                stated = any(
                    isinstance(root, nodes.Map) and convert.is_legacy(root) and root.find(*path)
                    for root in templated
                    for path in paths
                )
                if stated and not move.displaced and move is not links.MOVE and "hostDNS" not in move.name:
                    keep[move.name] = "a template writes it there too, and it works as before"
            config = member.before.config
            if not any(
                isinstance(root, nodes.Map) and root.text("kind") == "UnattendedInstallConfig"
                for root in templated
            ):
                keep["machine.install"] = "the templates write it there too, and it works as before"
            if config.body("VolumeConfig", "EPHEMERAL").find("provisioning"):
                keep["machine.systemDiskEncryption"] = (
                    "a second patch to that VolumeConfig would erase its disk selector"
                )
            listed = (
                config.legacy.find("cluster", key) for key in ("extraManifests", "extraManifestHeaders")
            )
            origins = {leaf.source.file for each in listed if each for _, leaf in nodes.leaves(each)}
            if config.legacy.get("cluster", "extraManifestHeaders") and len(origins) > 1:
                keep[kubernetes.MANIFESTS] = "the URLs and their headers are in different files"
        return keep

    def _template_patches(self, member: Member) -> list[nodes.Node]:
        variables = {"MachineType": member.before.role, "NodeName": member.file.name}
        names = (name for name in member.before.patches if name.endswith(".j2"))
        return [root for name in names for root in member.fresh.template(name, "patch", **variables)]

    def _convert_all(self) -> None:
        self.texts, self.notes = {}, []
        problems: list[errors.Problem] = []
        for member in self._members:
            member.file, member.below = member.before.file, []
            stack = (
                layers.merge_layers(
                    self._workspace,
                    [layers.Layer(layers.Role.CHART, member.fresh.documents)],
                    member.fresh.values.tree,
                    member.file.file,
                )
                if member.fresh.documents
                else None
            )
            member.below += stack.config.documents if stack else ()
            if member.file.digest and member.before.as_written:
                self._convert_body(member)
        for name in self._patch_files():
            try:
                self._convert_patch(name)
            except errors.TalmError as error:
                problems += error.problems
        for member in self._members:
            try:
                self._convert_node_file(member)
            except errors.TalmError as error:
                problems += error.problems
        if problems:
            raise errors.ProblemsError(problems)

    def _patch_files(self) -> list[str]:
        """List the plain patches, lowest first, with those that reach no node yet."""
        project = self._workspace.project
        scopes = (project.root / "patches" / scope for scope in ("machines", "cluster", "sets", "nodes"))
        return [
            project.name_of(path)
            for scope in scopes
            for path in files.list_files(scope, (*files.YAML_SUFFIXES, ".json"))
        ]

    def _convert_text(
        self, text: str, name: str, reached: Sequence[Member], role: str, line: int = 1
    ) -> convert.Converted:
        source = nodes.Source(name)
        roots = [root for root in reader.load(text, source, first_line=line) if not nodes.is_null(root)]
        if roots and isinstance(roots[0], nodes.Seq):
            raise errors.TalmError(
                f"this JSON6902 patch cannot be migrated: Talos takes none for a {self._workspace.contract} config",
                where=roots[0].where,
                hint="rewrite it as a strategic patch, and migrate again",
            )
        single_file.learn_secrets(roots, self._workspace.redactor)
        single_file.check_patch(roots, self._workspace.schema)
        context = draft.Context(
            schema=self._workspace.schema,
            role=role,
            values=(reached[0].fresh.values if reached else self._workspace.values()).tree,
            present=[member.before.config for member in reached],
            below=[document for member in reached for document in member.below],
            nics=[member.before.nics for member in reached],
            keep=dict(self._keep),
        )
        result = convert.convert_text(text, source, context, first_line=line)
        self._keep = result.kept | self._keep
        self.notes += result.notes
        typed = (root for root in result.roots if root.text("kind") and not draft.is_delete(root))
        added = [configs.Document(root.text("kind"), root.text("name"), root) for root in typed]
        for member in reached:
            member.below += added
        return result

    def _convert_patch(self, name: str) -> None:
        root = self._workspace.project.root
        text = files.read(files.resolve_inside(root, name), name, verbatim=True)
        reached = [member for member in self._members if name in member.before.patches]
        _, scope, folder, *_ = [*name.split("/"), ""]
        # A cluster's or a set's patch may reach a node of the other role tomorrow.
        role = folder if scope == "sets" and folder in ("controlplane", "worker") else ""
        role = reached[0].before.role if scope == "nodes" and reached else role
        result = self._convert_text(text, name, reached, role)
        if result.text != text:
            self.texts[name] = result.text
        if result.controlplane:
            other = node_state.name_controlplane_patch(name)
            if (root / other).exists() or other in self.texts:
                hint = "move its control-plane settings into that file"
                raise errors.TalmError(f"{other} exists already", where=errors.Location(name), hint=hint)
            self.texts[other] = _ROLE_GUARD.format(result.controlplane)
            self.notes.append(
                errors.Problem(f"the documents that workers refuse went to {other}", errors.Location(name))
            )

    def _convert_body(self, member: Member) -> None:
        file = member.file
        body = self._convert_text(file.body, file.file, [member], member.before.role, file.body_line).text
        # An edited part keeps its digest, so that a later render still asks about the edits.
        digest = nodefile.digest(body) if file.digest and not file.edited else file.digest
        member.file = dataclasses.replace(file, body=body, digest=digest)

    def _convert_node_file(self, member: Member) -> None:
        if not member.file.digest:
            self._convert_body(member)
        elif not member.before.as_written:
            body = member.fresh.text
            member.file = dataclasses.replace(member.file, body=body, digest=nodefile.digest(body))
        file = member.file
        own = self._convert_text(file.own, file.file, [member], member.before.role, file.own_line).text
        member.file = nodefile.parse(dataclasses.replace(file, own=own).text(), file.file)

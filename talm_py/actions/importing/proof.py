"""Finish the node files, and show that the project composes to the configs that were imported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ... import errors
from ...compose import listing, node, render
from ...compose import workspace as workspaces
from ...project import nodefile
from ...secrets import fields, standins
from ...talos import config as configs
from ...talos import diff
from ...yamltree import nodes
from . import discovered
from . import stage as stages

_NAME_THE_DISK = "set `machine.install.disk` in the node's own part, to the disk that Talos is on"


@dataclass(frozen=True)
class Proved:
    """A node file that gives the imported config. `has_facts` is false for a node that nobody has asked yet."""

    file: str
    has_facts: bool
    has_address: bool


@dataclass(kw_only=True)
class Report:
    """What an import made. `lifted` names the values and patch files that hold what nodes share.

    `free_text` names, by place, the files, manifests and variables that are committed as they are.
    """

    preset: str = ""
    talos_version: str = ""
    kubernetes_version: str = ""
    nodes: list[Proved] = field(default_factory=list)
    lifted: list[str] = field(default_factory=list)
    secret_count: int = 0
    secret_file: str = ""
    free_text: dict[errors.Location, str] = field(default_factory=dict)
    notes: list[errors.Problem] = field(default_factory=list)


def start_render(workspace: workspaces.Workspace, file: nodefile.NodeFile) -> render.Render:
    """Set up the render of a node file, with its recorded facts if it has any."""
    values = workspace.values(file.modeline, file.where)
    return render.Render(workspace, file, render.read_knowledge(workspace.facts.load(file.name), values))


def compose_config(workspace: workspaces.Workspace, file: nodefile.NodeFile) -> configs.Config:
    """Compose the config of a file whose generated part is yet to be written."""
    return node.stack_layers(start_render(workspace, file), file).config


def format_changes(changes: Sequence[diff.Change], workspace: workspaces.Workspace) -> str:
    """Write changes as indented lines for a message, with secrets masked."""
    return "\n".join(
        f"  {line}" for line in listing.format_lines(listing.list_changes(changes, workspace.redactor))
    )


def finish(
    stage: stages.Stage,
    files: Sequence[nodefile.NodeFile],
    wanted: Mapping[str, configs.Config],
    report: Report,
) -> None:
    """Write the node files, and raise unless each composes to its config in `wanted`, which goes by file.

    The proof reads the files back, as any later command will.
    """
    workspace = stage.workspace()
    for file in files:
        stage.write(file.file, file.with_generated(start_render(workspace, file).text).text())
    workspace = stage.workspace()
    report.talos_version, report.kubernetes_version = workspace.talos_version, workspace.kubernetes_version
    for name, config in wanted.items():
        file = workspace.node_file(stage.root / name)
        result = node.from_file(workspace, file, check_level=node.CheckLevel.NONE)
        if changes := diff.changes(config, result.config):
            listed = format_changes(changes, workspace)
            raise errors.TalmError(
                f"the project would change this node's config, so nothing was written:\n{listed}",
                where=errors.Location(name),
                hint="this is a fault of talm-py; please report it with these lines",
            )
        try:
            node.check_stack(result.render, result.stack, [], node.CheckLevel.SENDING)
        except errors.TalmError as error:
            # Recorded facts would not help: the set takes the discovered disk out again.
            in_set = file.modeline and discovered.SET in file.modeline.sets
            report.notes += [
                errors.Problem(
                    f"{name} cannot be applied as it is: {each.message}",
                    each.where,
                    _NAME_THE_DISK if in_set and "install disk" in each.message else each.hint,
                )
                for each in error.problems
            ]
        report.free_text |= _find_free_text(result)
        has_address = bool(file.modeline and file.modeline.nodes)
        report.nodes.append(Proved(name, result.render.known.profile is not None, has_address))


def _find_free_text(composed: node.Composed) -> dict[errors.Location, str]:
    """Name the free text that comes from a patch, a node file or the values, and not through a `!ref`."""
    values = (leaf for _, leaf in nodes.leaves(composed.render.values.tree) if isinstance(leaf, nodes.Scalar))
    in_values = {leaf.text: leaf for leaf in values}
    places: dict[tuple[str, str], errors.Location] = {}
    for document in composed.config.documents:
        for path, leaf in fields.find_free_text(document.kind, document.body):
            origin = in_values.get(leaf.text, leaf) if leaf.source.layer == nodefile.CHART_LAYER else leaf
            is_clear = leaf.source.written is None and not isinstance(origin, standins.Sealed)
            if is_clear and origin.source.file.startswith(("patches/", "nodes/", "values")):
                name = nodes.spell_path(path if document.kind == configs.LEGACY else (str(document), *path))
                places.setdefault((origin.source.file, name), origin.where)
    return {where: name for (_, name), where in places.items()}

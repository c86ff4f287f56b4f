"""Warn of the files that look as if they were meant for a node, and reach none."""

import contextlib
import pathlib
import re
from collections.abc import Iterator, Sequence

from .. import errors
from ..project import chartfile, files, inventory, nodefile, scopes, walking
from ..talos import decode
from . import manifests
from . import workspace as workspaces

# Editors' and git's spare copies, such as `a.yaml~` and `a.yaml.orig`, are not meant to be read.
_LIKE_YAML = re.compile(r"\.(ya?ml|yam|ymal|json)(\.txt|\.j2)?\s*$", re.IGNORECASE)
_BASE_VALUES = re.compile(r"values/sets/[^/]+\.ya?ml")


def find(workspace: workspaces.Workspace, selected: Sequence[nodefile.NodeFile]) -> list[errors.Problem]:
    """List the warnings. A scope counts as unused only when every node of the project is selected."""
    project, paths = workspace.project, workspace.node_paths()
    found = [problem for file in selected for problem in file.ignored]
    found += _find_skipped_patches(workspace)
    found += _find_misnamed(workspace, paths)
    found += _find_unscoped_values(workspace, paths)
    if len(selected) >= len(paths) and set(map(project.name_of, paths)) <= {file.file for file in selected}:
        found += _find_unused_scopes(workspace, selected)
    return found


def _find_skipped_patches(workspace: workspaces.Workspace) -> Iterator[errors.Problem]:
    yield from workspace.scopes.find_skipped()
    for base in workspace.charts.bases:
        yield from base.scopes.find_skipped()
    for addon in workspace.charts.walk():
        yield from addon.chart.scopes.find_skipped(is_addon=True)


def _list_named(folder: pathlib.Path, suffixes: tuple[str, ...] = ("",)) -> list[pathlib.Path]:
    """List the files that can be reached. A fault stops the command that needs the folder."""
    return files.scan(folder, suffixes)[0]


def _find_misnamed(
    workspace: workspaces.Workspace, nodes: Sequence[pathlib.Path]
) -> Iterator[errors.Problem]:
    project, root = workspace.project, workspace.project.root

    def skipped(path: pathlib.Path, hint: str) -> errors.Problem:
        return errors.Problem("this is skipped", errors.Location(project.name_of(path)), hint)

    endings: dict[str, tuple[str, ...]] = dict.fromkeys(
        ("nodes", "values/sets", "values/nodes"), files.YAML_SUFFIXES
    )
    endings |= dict.fromkeys(_list_manifest_folders(workspace), manifests.SUFFIXES)
    for folder, suffixes in endings.items():
        for path in _list_named(root / folder):
            is_meant = _LIKE_YAML.search(path.name) or (not path.suffix and path.name.islower())
            if is_meant and not path.name.endswith(suffixes):
                yield skipped(path, f"a name in {folder}/ ends in {', '.join(suffixes)}")
    # These have one name each.
    for folder, stems in (
        (".", ["values", inventory.NAME.removesuffix(".yaml")]),
        ("facts", [p.stem for p in nodes]),
    ):
        wanted = {stem.lower(): f"{stem}.yaml" for stem in stems}
        for path, *_ in walking.list_children(root / folder):
            name = _LIKE_YAML.search(path.name) and wanted.get(_LIKE_YAML.sub("", path.name).lower())
            if name and name != path.name and not path.with_name(name).exists():
                yield skipped(path, f"name it {name}")


def _list_manifest_folders(workspace: workspaces.Workspace) -> list[str]:
    found = []
    with contextlib.suppress(errors.TalmError):  # rendering reports it
        values = workspace.values().tree
        for sync in (manifests.ONE_TIME, manifests.FULL):
            for item in manifests.list_paths(values, sync):
                if not workspace.manifests.is_url(item):
                    path = workspace.charts.path_of(workspace.charts.locate(item.text))
                    found += [workspace.project.name_of(path)] * (path != workspace.project.root)
    return found


def _find_unscoped_values(
    workspace: workspaces.Workspace, nodes: Sequence[pathlib.Path]
) -> Iterator[errors.Problem]:
    project, message = workspace.project, "this is in no scope, and reaches no node"
    for base in workspace.charts.bases:
        for path in _list_named(base.root / "values"):
            name = path.relative_to(base.root).as_posix()
            if _LIKE_YAML.search(name) and not _BASE_VALUES.fullmatch(name):
                hint = "a base chart's value files are values.yaml and values/sets/SET.yaml"
                yield errors.Problem(message, errors.Location(base.prefix + name), hint)
    folder = project.root / "values"
    found, faults = files.scan(folder, ("",))
    yield from faults
    scoped = {path.resolve() for scope in ("sets", "nodes") for path in _list_named(folder / scope)}
    outside = [path for path in found if _LIKE_YAML.search(path.name) and path.resolve() not in scoped]
    named = _list_named_values(workspace, nodes) if outside else set()
    hint = "value files go in values/sets/SET.yaml or values/nodes/NAME.yaml, or under `valueFiles` in Chart.yaml"
    for path in outside:
        if _without_twin(path) not in named:
            yield errors.Problem(message, errors.Location(project.name_of(path)), hint)


def _list_named_values(workspace: workspaces.Workspace, nodes: Sequence[pathlib.Path]) -> set[pathlib.Path]:
    """List the value files that Chart.yaml, a modeline or a flag names."""
    project = workspace.project
    names = [item.text for item in project.chart.items("templateOptions.valueFiles")]
    for path in nodes:
        with contextlib.suppress(errors.TalmError):  # selecting that node reports it
            modeline = workspace.node_file(path).modeline
            names += modeline.values if modeline else ()
    return set(
        map(_without_twin, [*(project.root / name for name in names), *workspace.options.values.files])
    )


def _without_twin(path: pathlib.Path) -> pathlib.Path:
    """Give one path for a plain file and its encrypted twin, as either stands in for the other."""
    path = files.follow_links(path)
    return path.parent / path.name.replace(".encrypted.", ".")


def _find_unused_scopes(
    workspace: workspaces.Workspace, selected: Sequence[nodefile.NodeFile]
) -> Iterator[errors.Problem]:
    names = [file.name for file in selected]
    recorded = (workspace.facts.load(name) for name in names if workspace.scopes.has_machines)
    sets = [name for file in selected if file.modeline for name in file.modeline.sets]
    yield from workspace.scopes.find_unused(names, [facts.uuid for facts in recorded if facts], sets)
    yield from workspace.value_scopes.find_unused(names, sets)
    for addon in workspace.charts.addons:
        for name in addon.asked.sets:
            if addon.asked.where.file == chartfile.NAME and name not in (*sets, *scopes.ROLES):
                message = f"no node is in the set `{name}`"
                yield errors.Problem(message, addon.asked.where, decode.suggest(name, sets))

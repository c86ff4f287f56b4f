"""Warnings that only show across nodes."""

from collections.abc import Mapping, Sequence

from .. import errors
from ..machine import lint
from ..project import chartfile, nodefile, scopes
from ..talos import decode
from . import workspace as workspaces


def warnings(
    workspace: workspaces.Workspace, selected: Sequence[nodefile.NodeFile], claims: Mapping[str, lint.Summary]
) -> list[errors.Problem]:
    """Warn of what two nodes both claim, and of sets, patches and values that reach no node.

    A patch folder counts as a stray only when every node of the project is selected.
    """
    found = lint.check_cluster(claims)
    project = workspace.project
    found += [
        errors.Problem(
            f"the set `{name}` has no patches and no values", file.where, f"they go in patches/sets/{name}/"
        )
        for file in selected
        for name in (file.modeline.sets if file.modeline else ())
        if not _is_used(name, workspace)
    ]
    if {project.name_of(path) for path in workspace.node_paths()} <= {file.file for file in selected}:
        recorded = (workspace.facts.load(file.name) for file in selected if workspace.scopes.has_machines)
        sets = [name for file in selected if file.modeline for name in file.modeline.sets]
        uuids = [facts.uuid for facts in recorded if facts]
        found += workspace.scopes.find_unused([file.name for file in selected], uuids, sets)
        found += workspace.value_scopes.find_unused([file.name for file in selected], sets)
        found += [
            errors.Problem(f"no node is in the set `{name}`", addon.asked.where, decode.suggest(name, sets))
            for addon in workspace.charts.addons
            for name in addon.asked.sets
            if addon.asked.where.file == chartfile.NAME and name not in (*sets, *scopes.ROLES)
        ]
    return found


def _is_used(name: str, workspace: workspaces.Workspace) -> bool:
    taken = workspace.charts
    places = (f"patches/sets/{name}", f"values/sets/{name}.yaml", f"values/sets/{name}.yml")
    roots = (workspace.project.root, *(base.root for base in taken.bases))
    return any((root / place).exists() for root in roots for place in places) or any(
        name in addon.asked.sets or addon.chart.scopes.has_set(name) for addon in taken.walk()
    )

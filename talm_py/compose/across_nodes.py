"""Warnings that only show across nodes."""

from collections.abc import Mapping, Sequence

from .. import errors
from ..machine import lint
from ..project import nodefile
from . import strays
from . import workspace as workspaces


def warnings(
    workspace: workspaces.Workspace, selected: Sequence[nodefile.NodeFile], claims: Mapping[str, lint.Summary]
) -> list[errors.Problem]:
    """Warn of what two nodes both claim, and of sets, patches and values that reach no node."""
    found = lint.check_cluster(claims)
    found += [
        errors.Problem(
            f"the set `{name}` has no patches and no values", file.where, f"they go in patches/sets/{name}/"
        )
        for file in selected
        for name in (file.modeline.sets if file.modeline else ())
        if not _is_used(name, workspace)
    ]
    return found + strays.find(workspace, selected)


def _is_used(name: str, workspace: workspaces.Workspace) -> bool:
    taken = workspace.charts
    places = (f"patches/sets/{name}", f"values/sets/{name}.yaml", f"values/sets/{name}.yml")
    roots = (workspace.project.root, *(base.root for base in taken.bases))
    return any((root / place).exists() for root in roots for place in places) or any(
        name in addon.asked.sets or addon.chart.scopes.has_set(name) for addon in taken.walk()
    )

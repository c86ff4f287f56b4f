"""Warnings that only show across nodes."""

from collections.abc import Mapping, Sequence

from .. import errors
from ..machine import lint
from ..project import nodefile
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
        if not any(
            (project.root / place).exists()
            for place in (f"patches/sets/{name}", f"values/sets/{name}.yaml", f"values/sets/{name}.yml")
        )
    ]
    if {project.name_of(path) for path in workspace.node_paths()} <= {file.file for file in selected}:
        recorded = (workspace.facts.load(file.name) for file in selected if workspace.scopes.has_machines)
        sets = [name for file in selected if file.modeline for name in file.modeline.sets]
        uuids = [facts.uuid for facts in recorded if facts]
        found += workspace.scopes.find_unused([file.name for file in selected], uuids, sets)
        found += workspace.value_scopes.find_unused([file.name for file in selected], sets)
    return found

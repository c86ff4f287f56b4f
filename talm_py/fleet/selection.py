"""What `-f` selects: node files, and the side patches that may follow a single one."""

import pathlib
from collections.abc import Sequence
from typing import NamedTuple

from .. import errors
from ..compose import workspace as workspaces
from ..project import layout, nodefile


class Selection(NamedTuple):
    files: list[nodefile.NodeFile]
    side_patches: list[pathlib.Path]


def select(
    workspace: workspaces.Workspace, paths: Sequence[pathlib.Path], *, side_patches: bool = False
) -> Selection:
    """With no paths, every file under nodes/."""
    project = workspace.project
    selection = Selection([], [])
    for path, from_folder in layout.expand(paths or [project.root / "nodes"]):
        file = workspace.node_file(path)
        where = errors.Location(file.file)
        if not file.text().strip() and not (side_patches and selection.files and not from_folder):
            hint = "a failed `template ... > FILE` leaves one behind: run that again, or delete the file"
            raise errors.TalmError("this node file is empty", where=where, hint=hint)
        if file.modeline is None and (from_folder or (selection.files and not side_patches)):
            hint = "a node file starts with `# talm: nodes=[...], templates=[...]`; patches belong under patches/"
            raise errors.TalmError("this file has no modeline, so it is no node file", where=where, hint=hint)
        if file.modeline is None and selection.files:
            selection.side_patches.append(path)
        elif path.is_relative_to(project.root):
            selection.files.append(file)
        else:
            raise errors.TalmError(f"this node file is not in the project at {project.root}", where=where)
    if len(selection.files) > 1 and (selection.side_patches or selection.files[0].modeline is None):
        hint = "name one node file and then its side patches; a patch for several nodes goes under patches/"
        raise errors.TalmError("a side patch follows exactly one node file", hint=hint)
    _check_names(project, selection.files)
    return selection


def _check_names(project: layout.Project, files: Sequence[nodefile.NodeFile]) -> None:
    """Facts and patches are found by the file's stem."""
    owners = {path.stem: project.name_of(path) for path in reversed(project.node_files())}
    twins = {
        path.stem: name
        for path in project.node_files()
        if (name := project.name_of(path)) != owners[path.stem]
    }
    for file in files:
        other = owners.setdefault(file.name, file.file)
        other = twins.get(file.name, other) if other == file.file else other
        if other != file.file:
            message = f"{file.file} and {other} share the name `{file.name}`"
            raise errors.TalmError(
                message, hint="rename one: a node's facts and patches go by its file's name"
            )

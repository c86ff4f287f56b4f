"""Read and save the talosconfig or the kubeconfig, each with its encrypted twin."""

import pathlib
from typing import Any

from .. import errors
from ..compose import workspace as workspaces
from ..project import files, gitignore, layout
from ..yamltree import writer
from . import results


def read(workspace: workspaces.Workspace, path: pathlib.Path) -> dict[str, Any]:
    """Return the content of the file, or else of its twin. It is empty if there is neither."""
    source = workspace.vault.find_source(path)
    return workspace.vault.open(source)[0].data() if source else {}


def save(
    workspace: workspaces.Workspace, path: pathlib.Path, data: dict[str, Any], *, replace: bool = False
) -> results.Saved:
    """Write the file and its twin, and keep it out of git if it is one of the project's secrets.

    A file that exists is edited in place, unless `replace`.
    A twin that cannot be written is only a warning, as the old credentials in it stay valid.
    """
    project, saved = workspace.project, results.Saved()
    text = writer.dump_data(data) if replace else workspace.vault.text_with(path, data)
    try:
        writes = workspace.vault.plan_writes(path, text)
    except errors.TalmError as error:
        writes = [files.Write(path, text, files.PRIVATE)]
        message = f"{project.name_of(layout.twin(path))} was not updated: {error.problems[0].message}"
        saved.warnings.append(errors.Problem(message, hint=error.problems[0].hint))
    files.write([gitignore.plan_write(project), *writes] if path in project.plain_secret_files else writes)
    saved.written = [project.name_of(each.path) for each in writes]
    saved.warnings += workspace.vault.twins.check()
    return saved

"""`talosconfig`, and saving either file of credentials with its encrypted twin."""

import pathlib
from dataclasses import dataclass, field
from typing import Any

from .. import errors
from ..api import talosconfig
from ..compose import workspace as workspaces
from ..fleet import dialling, selection
from ..project import files, layout
from ..yamltree import writer
from . import encryption, survey


@dataclass
class Saved:
    written: list[str] = field(default_factory=list)
    warnings: list[errors.Problem] = field(default_factory=list)


def content(workspace: workspaces.Workspace, path: pathlib.Path) -> dict[str, Any]:
    """Of the file, or else of its twin. Empty if there is neither."""
    source = workspace.vault.existing(path)
    return workspace.vault.open(source)[0].data() if source else {}


def save(workspace: workspaces.Workspace, path: pathlib.Path, data: dict[str, Any]) -> Saved:
    """A twin that cannot be written does not keep the user from the cluster: both credentials stay valid."""
    project, text, saved = workspace.project, writer.dump_data(data), Saved()
    try:
        writes = workspace.vault.writes(path, text)
    except errors.TalmError as error:
        writes = [files.Write(path, text, files.PRIVATE)]
        message = f"{project.name_of(layout.twin(path))} was not updated: {error.problems[0].message}"
        saved.warnings.append(errors.Problem(message, hint=error.problems[0].hint))
    files.write([encryption.gitignore(project), *writes] if path in project.plain_secret_files else writes)
    saved.written = [project.name_of(each.path) for each in writes]
    return saved


def renew_talosconfig(dialer: dialling.Dialer) -> Saved:
    """A new admin certificate from the secrets. Endpoints, nodes and other contexts stay."""
    workspace, options = dialer.workspace, dialer.options
    path = options.talosconfig or workspace.project.talosconfig
    with files.locked(workspace.project.root):
        fresh = talosconfig.issue(workspace.bundle, "", [])["contexts"][""]
        data = content(workspace, path)
        contexts = data.get("contexts") or {}
        if not isinstance(contexts, dict) or not all(isinstance(each, dict) for each in contexts.values()):
            where = errors.Location(workspace.project.name_of(path))
            raise errors.TalmError(
                "`contexts` is not a mapping of contexts", where=where, hint="mend it, or move the file away"
            )
        current = str(data.get("context") or "")
        # The current context of a file that is not the project's may be another cluster's.
        ours = current in contexts and (not options.talosconfig or contexts[current].get("ca") == fresh["ca"])
        name = options.context or (current if ours else _cluster_name(workspace))
        entry, warnings = contexts.get(name, {}), []
        if entry.get("ca") not in (None, "", fresh["ca"]):
            kept = next(f"{name}-{n}" for n in range(1, len(contexts) + 2) if f"{name}-{n}" not in contexts)
            contexts[kept] = entry
            warnings.append(
                errors.Problem(f"context `{name}` had another CA than the secrets; it is kept as `{kept}`")
            )
        fresh["endpoints"] = list(options.endpoints) or entry.get("endpoints") or _endpoints(workspace)
        contexts[name] = entry | fresh | ({"nodes": list(options.nodes)} if options.nodes else {})
        saved = save(
            workspace,
            path,
            data | {"context": current if current in contexts else name, "contexts": contexts},
        )
    saved.warnings += warnings
    return saved


def _cluster_name(workspace: workspaces.Workspace) -> str:
    return workspace.values().tree.text("clusterName") or workspace.project.chart.text("name")


def _endpoints(workspace: workspaces.Workspace) -> list[str]:
    every = selection.select(workspace, ()).files if workspace.project.node_files() else []
    modelines = [file.modeline for file in every if file.modeline and survey.is_controlplane(file)]
    found = [address for modeline in modelines for address in modeline.endpoints or modeline.nodes]
    return list(dict.fromkeys(found)) or [dialling.PLACEHOLDER_ENDPOINT]

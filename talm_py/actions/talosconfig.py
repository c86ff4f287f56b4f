"""`talosconfig`: issue a new client certificate from the secrets. Nothing is dialled."""

import datetime
from collections.abc import Sequence

from .. import errors
from ..api import talosconfig
from ..compose import workspace as workspaces
from ..fleet import credentials, dialling, results, selection
from ..project import files


def run(dialer: dialling.Dialer, roles: Sequence[str] = (), seconds: float | None = None) -> results.Saved:
    """Write a new certificate into the talosconfig and its twin. Endpoints, nodes and other contexts stay.

    With no `roles` it is an admin's, and with no `seconds` it lasts a year.
    """
    workspace, options = dialer.workspace, dialer.options
    path = dialer.talosconfig_path
    is_projects = path.resolve() == workspace.project.talosconfig.resolve()
    if roles and talosconfig.ADMIN not in roles and is_projects and not options.context:
        raise errors.UsageError(
            "this would replace the project's admin certificate: name another file with --talosconfig, "
            "or another context with --context"
        )
    lifetime = datetime.timedelta(seconds=seconds) if seconds else None
    with files.locked(workspace.project.root):
        fresh = talosconfig.issue(workspace.bundle, "", [], roles=roles, lifetime=lifetime)["contexts"][""]
        data = credentials.read(workspace, path)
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
        data |= {"context": current if current in contexts else name, "contexts": contexts}
        saved = credentials.save(workspace, path, data)
    saved.warnings += warnings
    if roles and not is_projects and path.resolve().is_relative_to(workspace.project.root):
        message = f"{workspace.project.name_of(path)} holds a key, and lies inside the project"
        saved.warnings.append(errors.Problem(message, hint="keep it out of git"))
    return saved


def _cluster_name(workspace: workspaces.Workspace) -> str:
    return workspace.values().tree.text("clusterName") or workspace.project.chart.text("name")


def _endpoints(workspace: workspaces.Workspace) -> list[str]:
    every = selection.select(workspace, (), default=selection.Default.ALL_IF_ANY).files
    modelines = [file.modeline for file in every if file.modeline and selection.is_controlplane(file)]
    found = [address for modeline in modelines for address in modeline.endpoints or modeline.nodes]
    return list(dict.fromkeys(found)) or [dialling.PLACEHOLDER_ENDPOINT]

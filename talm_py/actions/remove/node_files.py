"""What the project holds of one node: its files, its entry in the inventory, and its address in others' files."""

import contextlib
import pathlib
from collections.abc import Iterator, Sequence
from typing import Any

from ... import errors
from ...api import target as targets
from ...compose import workspace as workspaces
from ...fleet import credentials, membership
from ...kube import kubeconfig
from ...project import files, inventory, layout
from ...yamltree import edit


def find_marker(project: layout.Project, name: str) -> pathlib.Path:
    """Give the path of the file that says that a `replace` of this node is under way."""
    return project.facts(name).with_suffix(".replacing")


def plan_writes(
    workspace: workspaces.Workspace, node: membership.Identity, others: Sequence[membership.Identity]
) -> list[files.Write]:
    """Return the writes that take a node out of the project. Its node file goes last, for a second run to find."""
    project, name = workspace.project, node.file.name
    shared = {each for other in others if other.file.modeline for each in other.file.modeline.values}
    values = [
        project.root / each for each in workspace.value_scopes.for_node(name, ())[1] if each not in shared
    ]
    patches = project.root / "patches" / "nodes" / name
    # What a link leads to may be another node's too.
    inner = [patches] if patches.is_symlink() else sorted(patches.rglob("*"))
    patch_files = [path for path in inner if path.is_symlink() or not path.is_dir()]
    paths = [
        *patch_files,
        *values,
        find_marker(project, name),
        project.facts(name),
        project.root / node.file.file,
    ]
    writes = _talosconfig_writes(workspace, _list_own_addresses(node))
    if name in workspace.inventory:
        path = project.root / inventory.NAME
        text = files.read(path, inventory.NAME, verbatim=True)
        writes.append(files.Write(path, edit.remove_entry(text, inventory.NAME, ("nodes", name)), was=text))
    return writes + [files.Write(path, None) for path in paths if path.is_symlink() or path.exists()]


def write(project: layout.Project, writes: Sequence[files.Write]) -> None:
    """Carry out the writes, and remove the folders of patches that they empty."""
    files.write(writes)
    emptied = {folder for each in writes for folder in each.path.parents}
    for folder in sorted(emptied, reverse=True):
        if project.root / "patches" / "nodes" in folder.parents:
            with contextlib.suppress(OSError):
                folder.rmdir()


def warn_of_references(
    workspace: workspaces.Workspace, node: membership.Identity, others: Sequence[membership.Identity]
) -> Iterator[errors.Problem]:
    """Warn of what reaches the cluster through this node, and is for the user to change."""
    name, own = node.file.name, _list_own_addresses(node)
    for other in others:
        if other.file.modeline and own.intersection(
            map(targets.parse_address, other.file.modeline.endpoints)
        ):
            entry = workspace.inventory.get(other.file.name)
            where = (
                entry.settings.entries["endpoints"].where
                if entry and "endpoints" in entry.settings.entries
                else None
            )
            yield errors.Problem(
                f"{name} is among the endpoints", where or other.file.where, "name another control plane"
            )
    yield from warn_of_kubernetes_address(workspace, node, others)


def warn_of_kubernetes_address(
    workspace: workspaces.Workspace, node: membership.Identity, others: Sequence[membership.Identity]
) -> Iterator[errors.Problem]:
    """Warn if Kubernetes is reached at the address that this node gives up."""
    name = node.file.name
    hosts = node.hosts.difference(*(other.hosts for other in others))
    with contextlib.suppress(errors.TalmError):  # a warning is not worth a failure
        if kubeconfig.host_of(workspace.values().tree.text("endpoint")) in hosts:
            hint = "every node reaches Kubernetes there: move the value `endpoint` first, and apply it"
            yield errors.Problem(f"the cluster's endpoint is the address of {name}", hint=hint)
        path = workspace.project.kubeconfig
        context = kubeconfig.read(credentials.read(workspace, path), path.name, path.parent)
        if kubeconfig.host_of(context.server) in hosts:
            yield errors.Problem(
                f"the kubeconfig leads to {name}", hint="run `talm-py kubeconfig` afterwards"
            )


def _list_own_addresses(node: membership.Identity) -> set[targets.Address]:
    return set(map(targets.parse_address, node.file.modeline.nodes if node.file.modeline else ()))


def _talosconfig_writes(workspace: workspaces.Workspace, own: set[targets.Address]) -> list[files.Write]:
    vault, path = workspace.vault, workspace.project.talosconfig
    data: dict[str, Any] = credentials.read(workspace, path)
    contexts, changed = data.get("contexts"), False
    for context in contexts.values() if isinstance(contexts, dict) else ():
        for key in ("endpoints", "nodes"):
            if isinstance(context, dict) and isinstance(listed := context.get(key), list):
                context[key] = [each for each in listed if targets.parse_address(str(each)) not in own]
                changed |= context[key] != listed
    writes = vault.plan_writes(path, vault.text_with(path, data)) if changed else []
    return [each for each in writes if each.path.exists()]

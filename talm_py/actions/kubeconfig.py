"""`kubeconfig`: fetch an admin's kubeconfig from a control plane, and merge it into a file."""

import os
import pathlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import errors
from ..api import client
from ..api import target as targets
from ..compose import workspace as workspaces
from ..fleet import asking, credentials, dialling, kubernetes, results, selection
from ..project import files
from ..yamltree import reader, writer

_SECTIONS = ("clusters", "users", "contexts")


class Options(NamedTuple):
    """The flags of `kubeconfig`. With `login` it goes to `path` or the user's own file, not the project's."""

    login: bool = False
    path: pathlib.Path | None = None
    context_name: str | None = None
    merge: bool = True
    force: bool = False


def run(dialer: dialling.Dialer, chosen: selection.Selection, options: Options) -> results.Saved:
    """Fetch a kubeconfig from the chosen control planes, and save it."""
    workspace = dialer.workspace
    fresh = fetch(workspace, _list_targets(dialer, chosen), options.context_name)
    path = _users_own_path(options.path) if options.login else workspace.project.kubeconfig
    return _store(workspace, fresh, path, merge=options.merge, force=options.force or not options.login)


def fetch_text(dialer: dialling.Dialer, chosen: selection.Selection, options: Options) -> str:
    """Fetch a kubeconfig from the chosen control planes, and return it. Nothing is written."""
    return writer.dump_data(fetch(dialer.workspace, _list_targets(dialer, chosen), options.context_name))


def _list_targets(dialer: dialling.Dialer, chosen: selection.Selection) -> list[targets.Target]:
    return [
        dialer.target(node.address, node.file) for node in selection.list_control_planes(dialer, chosen.files)
    ]


def fetch(
    workspace: workspaces.Workspace, candidates: Sequence[targets.Target], context_name: str | None = None
) -> dict[str, Any]:
    """Ask the candidates in turn, and return the first kubeconfig, with that node's endpoint as its server."""
    problems: list[errors.Problem] = []
    for target in candidates:
        try:
            data = _check_shape(reader.load_data(asking.ask_one(target, _download), target.node), target.node)
            break
        except errors.TalmError as error:
            problems += error.problems
    else:
        raise errors.ProblemsError(problems)
    server = targets.parse_address((*target.endpoints, target.node)[0])._replace(port=kubernetes.API_PORT)
    workspace.redactor.add(each.get("user", {}).get("client-key-data", "") for each in data["users"])
    for each in data["clusters"]:
        each.setdefault("cluster", {})["server"] = f"https://{server}"
    if context_name and data["contexts"]:
        data["current-context"] = data["contexts"][0]["name"] = context_name
    return data


async def _download(target: targets.Target) -> str:
    async with client.connect(target) as node:
        return await node.kubeconfig()


def _users_own_path(given: pathlib.Path | None) -> pathlib.Path:
    if given:
        return given / "kubeconfig" if given.is_dir() else given
    listed = filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep))
    return pathlib.Path(next(listed, None) or pathlib.Path.home() / ".kube" / "config")


def _store(
    workspace: workspaces.Workspace, fresh: dict[str, Any], path: pathlib.Path, *, merge: bool, force: bool
) -> results.Saved:
    with files.locked(workspace.project.root):
        if merge:
            # Without the key a twin gives nothing to merge with, and it is left as it is.
            readable = path.exists() or workspace.vault.key is not None
            fresh = merge_into(
                credentials.read(workspace, path) if readable else {},
                fresh,
                files.display_path(path),
                force=force,
            )
        elif path.exists() and not force:
            raise errors.TalmError(
                "the file exists", where=errors.Location(str(path)), hint="--force replaces it"
            )
        return credentials.save(workspace, path, fresh, replace=not merge)


def merge_into(present: dict[str, Any], fresh: dict[str, Any], file: str, *, force: bool) -> dict[str, Any]:
    """Merge a fresh kubeconfig into the present one by name. Only `force` replaces another cluster's entries."""
    present = _check_shape(present, file)
    result = fresh | present | {"current-context": fresh.get("current-context", "")}
    for section in _SECTIONS:
        known = {each["name"]: each for each in present[section]}
        for each in fresh[section]:
            old = known.get(each["name"])
            if old and not force and _belongs_to(old) != _belongs_to(each):
                raise errors.TalmError(
                    f"`{each['name']}` under {section} belongs to another cluster, or to this one's former CA",
                    where=errors.Location(file),
                    hint="--force replaces it; or pass another path",
                )
            if old and section == "contexts" and (namespace := old.get("context", {}).get("namespace")):
                each["context"]["namespace"] = namespace
            known[each["name"]] = each
        result[section] = list(known.values())
    return result


def _belongs_to(entry: dict[str, Any]) -> tuple[object, object]:
    return entry.get("cluster", {}).get("certificate-authority-data"), entry.get("context", {}).get("cluster")


def _check_shape(data: object, file: str) -> dict[str, Any]:
    def is_entry(entry: object) -> bool:
        return (
            isinstance(entry, dict)
            and isinstance(entry.get("name"), str)
            and all(isinstance(entry.get(key, {}), dict) for key in ("cluster", "user", "context"))
        )

    if isinstance(data, dict) and (not data or data.get("kind") == "Config" or "clusters" in data):
        sections = {section: data.get(section) or [] for section in _SECTIONS}
        if all(isinstance(entries, list) and all(map(is_entry, entries)) for entries in sections.values()):
            return data | sections
    raise errors.TalmError("this is not a kubeconfig", where=errors.Location(file), hint="move it away")

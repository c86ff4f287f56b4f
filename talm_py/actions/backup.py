"""`backup`: stream a snapshot of etcd into a file that is encrypted with the project's key."""

import functools
import pathlib
from typing import NamedTuple

from .. import errors
from ..api import client, failures
from ..api import target as targets
from ..fleet import asking, dialling, selection, snapshots, watch
from ..fleet import ui as uis
from ..project import layout
from ..secrets import age


class Backup(NamedTuple):
    """A snapshot that was saved: the node that gave it, and the size of its file."""

    node: str
    size: int


def run(dialer: dialling.Dialer, chosen: selection.Selection, path: pathlib.Path, ui: uis.UI) -> Backup:
    """Save a snapshot from the chosen control plane that has the newest data. The role os:etcd:backup is enough."""
    vault = dialer.workspace.vault
    if vault.key is None:
        hint = f"copy {layout.KEY} into the project, or make one with `talm-py init --encrypt`"
        raise errors.TalmError(f"a backup is encrypted, and there is no {layout.KEY}", hint=hint)
    _refuse_other_file(path)
    nodes = selection.list_control_planes(dialer, chosen.files)
    places = {node.name: dialer.target(node.address, node.file) for node in nodes}
    name = _choose_source(places, ui)
    ui.say(f"{name}: taking a snapshot of etcd")
    asking.ask_one(places[name], functools.partial(_download, path, vault.key))
    return Backup(name, path.stat().st_size)


def _refuse_other_file(path: pathlib.Path) -> None:
    """Only an earlier backup is replaced, so that a slip cannot cost the key or the secrets."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if not file.read(64).startswith(age.FILE_STARTS):
                where = errors.Location(str(path))
                raise errors.TalmError(
                    "this file exists, and is no backup", where=where, hint="choose another name"
                )


def _choose_source(places: dict[str, targets.Target], ui: uis.UI) -> str:
    """Prefer a member that has a leader. One that has none may lack the last writes, but may be all that is left."""

    async def rank(target: targets.Target) -> tuple[bool, int, int]:
        async with client.connect(watch.shorten_deadline(target, target.timeout)) as node:
            status = await node.etcd_status()
        if status.is_learner:
            raise failures.BadReplyError(target.node, "it is still joining etcd")
        return bool(status.leader), status.raft_term if status.leader else 0, status.raft_index

    answers = dict(zip(places, asking.ask_all(places.values(), rank), strict=True))
    ranks = {name: answer for name, answer in answers.items() if isinstance(answer, tuple)}
    problems = [
        each
        for answer in answers.values()
        if isinstance(answer, errors.TalmError)
        for each in answer.problems
    ]
    if not ranks:
        hint = "etcd must run on a control plane; `talm-py status` shows their state"
        raise errors.ProblemsError([*problems, errors.Problem("no snapshot was taken", hint=hint)])
    ui.warn(errors.Problem(each.message) for each in problems)
    name = max(ranks, key=ranks.__getitem__)
    if not ranks[name][0]:
        ui.warn([errors.Problem(f"etcd has no leader, so the snapshot of {name} may lack the last writes")])
    return name


async def _download(path: pathlib.Path, key: age.Key, target: targets.Target) -> None:
    async with client.connect(target) as node:
        await node.etcd_status()  # finds an endpoint that works
        with snapshots.saving(path, key, target.node) as write:
            await node.download_snapshot(write)

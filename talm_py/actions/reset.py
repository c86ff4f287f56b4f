"""`reset`: wipe nodes, workers first, so that the control planes which lead to them go last."""

import asyncio
import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass

from .. import errors
from ..api import client, failures
from ..fleet import dialling, health, quorum, results, rollout, selection, survey, watch
from ..fleet import guard as guards
from ..fleet import ui as uis
from ..gates import disks
from ..gates import model as gates

# The install and META survive, and the node is in maintenance mode at its next boot.
SAFE_LABELS = ("STATE", "EPHEMERAL")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `reset`. With no `labels`, the whole system disk goes unless `wipe_mode` is `user-disks`."""

    labels: tuple[str, ...] = SAFE_LABELS
    wipe_mode: str = "all"
    user_disks: tuple[str, ...] = ()
    graceful: bool = True
    reboot: bool = False
    wait: bool = True
    timeout: float = 1800.0
    yes: bool = False  # ask no question
    skipped: frozenset[gates.Gate] = frozenset()

    @property
    def wiped(self) -> str:
        """What is wiped, in words."""
        system = () if self.wipe_mode == "user-disks" else self.labels or ("the whole system disk",)
        return ", ".join([*system, *self.user_disks])


def run(
    dialer: dialling.Dialer, chosen: selection.Selection, options: Options, ui: uis.UI
) -> list[results.Row]:
    """Wipe the chosen nodes one at a time, after asking, and return what happened to each."""
    members = survey.list_members(dialer, chosen.files, options.skipped, wait=options.wait)
    survey.inspect_members(dialer, members)
    _check_disks(dialer, members, options)
    survey.enforce_gates(members, ui)
    members = _order(members)
    if not options.yes:
        names = ", ".join(f"{member.row.name} ({member.row.address})" for member in members)
        then = "reboot" if options.reboot else "power off"
        uis.require_yes(ui, f"Wipe {options.wiped} on {names}, and {then}?")
    guard = guards.Guard(timing=watch.Timing(wait=options.timeout), skipped=options.skipped, ui=ui)
    turns = [
        rollout.Turn(each.row, each.config.is_controlplane, functools.partial(_reset, each, options, guard))
        for each in members
    ]
    return rollout.run(turns, ui, workers_first=True)


def _order(chosen: Sequence[survey.Member]) -> list[survey.Member]:
    """Sort workers first, and last of all the nodes through which others are reached."""

    def is_endpoint(member: survey.Member) -> bool:
        return any(member.target.node in other.target.endpoints for other in chosen if other is not member)

    return sorted(chosen, key=lambda member: (member.config.is_controlplane, is_endpoint(member)))


def _check_disks(dialer: dialling.Dialer, chosen: Sequence[survey.Member], options: Options) -> None:
    """Refuse a user disk that is absent, the system disk, or not the recorded one."""
    for member in chosen:
        if options.user_disks and not member.findings.refusals:
            recorded = dialer.workspace.facts.load(member.file.name) if member.file else None
            disks.check_wipe(options.user_disks, member.live, recorded, member.findings)


async def _reset(member: survey.Member, options: Options, guard: guards.Guard) -> None:
    row = member.row
    async with client.connect(member.target) as node:
        before = await guard.check_before(
            node, row, quorum.Absence.LEAVES if options.graceful else quorum.Absence.CERTAIN
        )
        call = node.reset(
            graceful=options.graceful and before.members != 1,  # the last member cannot leave etcd
            reboot=options.reboot,
            wipe=None if options.wipe_mode == "user-disks" else options.labels or "system-disk",
            user_disks=options.user_disks,
        )
        accepted = await guard.send_once(row, "the reset", call)
        if accepted and not options.wait:
            row.record(results.Result.STARTED, f"wiping {options.wiped}")
            return
    guard.say(row, "waiting for the node to go down")
    if not await _wait_until_gone(member, before, guard.timing) and not accepted:
        row.detail += "; the node is gone"
        raise errors.TalmError(
            "the reset got no reply, and the node went away without showing that it was wiped",
            hint="look at it with `talm-py status`, or on its console",
        )
    row.record(
        results.Result.RESET,
        f"wiped {options.wiped}; " + ("it reboots" if options.reboot else "it powers off"),
    )


async def _wait_until_gone(member: survey.Member, before: guards.Before, timing: watch.Timing) -> bool:
    """Wait for the node to go down, and return whether the reset itself was seen.

    Its return is not waited for, as in maintenance mode it may have another address.
    """
    seen = False
    deadline = time.monotonic() + timing.wait
    while time.monotonic() < deadline:
        try:
            async with client.connect(watch.shorten_deadline(member.target, timing.wait)) as node:
                if await node.boot_id() != before.boot_id:
                    return seen
                seen = seen or (await health.read(node)).stage == "resetting"
        except failures.ConnectError as error:
            return seen or error.cause is failures.Cause.NODE_IN_MAINTENANCE
        except failures.ApiError:
            pass  # services stop one by one
        await asyncio.sleep(min(timing.wait / 50, 0.5))
    message = f"the node is still up after {watch.format_seconds(timing.wait)}"
    raise errors.TalmError(message, hint="`talm-py status` shows its stage; a drain can take long")

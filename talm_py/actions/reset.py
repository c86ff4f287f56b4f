"""`reset`: wipe nodes, workers first, so that the control planes which lead to them go last."""

import asyncio
import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass

from .. import errors
from ..api import client, failures
from ..fleet import dialling, health, quorum, sequence, watch
from ..fleet import guard as guards
from ..gates import disks
from . import lifecycle

# The install and META survive, and the node is in maintenance mode at its next boot.
SAFE_LABELS = ("STATE", "EPHEMERAL")


@dataclass(frozen=True, kw_only=True)
class Options:
    """With no `labels`, `wipe_mode` takes the whole system disk unless it is `user-disks`."""

    labels: tuple[str, ...] = SAFE_LABELS
    wipe_mode: str = "all"
    user_disks: tuple[str, ...] = ()
    graceful: bool = True
    reboot: bool = False
    wait: bool = True

    @property
    def wiped(self) -> str:
        system = () if self.wipe_mode == "user-disks" else self.labels or ("the whole system disk",)
        return ", ".join([*system, *self.user_disks])


def ordered(chosen: Sequence[lifecycle.Member]) -> list[lifecycle.Member]:
    def is_endpoint(member: lifecycle.Member) -> bool:
        return any(member.target.node in other.target.endpoints for other in chosen if other is not member)

    return sorted(chosen, key=lambda member: (member.config.is_controlplane, is_endpoint(member)))


def check_disks(dialer: dialling.Dialer, chosen: Sequence[lifecycle.Member], options: Options) -> None:
    """Refusals go into the findings."""
    for member in chosen:
        if options.user_disks and not member.findings.refusals:
            recorded = dialer.workspace.facts.load(member.file.name) if member.file else None
            disks.check_wipe(options.user_disks, member.live, recorded, member.findings)


def run(chosen: Sequence[lifecycle.Member], options: Options, guard: guards.Guard) -> None:
    asyncio.run(
        sequence.run([(each.row, functools.partial(_one, each, options, guard)) for each in chosen], 1)
    )


async def _one(member: lifecycle.Member, options: Options, guard: guards.Guard) -> None:
    row = member.row
    async with client.connect(member.target) as node:
        before = await guard.before(
            node, row, quorum.Absence.LEAVES if options.graceful else quorum.Absence.CERTAIN
        )
        call = node.reset(
            graceful=options.graceful and before.members != 1,  # the last member cannot leave etcd
            reboot=options.reboot,
            wipe=None if options.wipe_mode == "user-disks" else options.labels or "system-disk",
            user_disks=options.user_disks,
        )
        accepted = await guard.request(row, "the reset", call)
        if accepted and not options.wait:
            row.record(sequence.Result.STARTED, f"wiping {options.wiped}")
            return
    guard.say(row, "waiting for the node to go down")
    if not await _gone(member, before, guard.timing) and not accepted:
        row.detail += "; the node is gone"
        raise errors.TalmError(
            "the reset got no reply, and the node went away without showing that it was wiped",
            hint="look at it with `talm-py status`, or on its console",
        )
    row.record(
        sequence.Result.RESET,
        f"wiped {options.wiped}; " + ("it reboots" if options.reboot else "it powers off"),
    )


async def _gone(member: lifecycle.Member, before: guards.Before, timing: watch.Timing) -> bool:
    """Wait for it to go, as in maintenance mode it may have another address. True if the reset itself was seen."""
    seen = False
    deadline = time.monotonic() + timing.wait
    while time.monotonic() < deadline:
        try:
            async with client.connect(watch.hurried(member.target, timing.wait)) as node:
                if await node.boot_id() != before.boot_id:
                    return seen
                seen = seen or (await health.read(node)).stage == "resetting"
        except failures.ConnectError as error:
            return seen or error.cause is failures.Cause.NODE_IN_MAINTENANCE
        except failures.ApiError:
            pass  # services stop one by one
        await asyncio.sleep(min(timing.wait / 50, 0.5))
    message = f"the node is still up after {watch.spelled(timing.wait)}"
    raise errors.TalmError(message, hint="`talm-py status` shows its stage; a drain can take long")

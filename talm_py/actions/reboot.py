"""`reboot`: one control plane at a time, then the workers."""

import functools
from dataclasses import dataclass

from ..api import client, model
from ..fleet import dialling, draining, quorum, results, rollout, selection, sequences, survey, watch
from ..fleet import guard as guards
from ..fleet import ui as uis
from ..gates import model as gates


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `reboot`. Times are in seconds."""

    powercycle: bool = False
    wait: bool = True
    timeout: float = 1800.0
    settle_time: float = 10.0
    parallel: int = 1
    dry_run: bool = False
    skipped: frozenset[gates.Gate] = frozenset()
    drain: draining.Options = draining.DEFAULT


def run(
    dialer: dialling.Dialer, chosen: selection.Selection, options: Options, ui: uis.UI
) -> list[results.Row]:
    """Reboot the chosen nodes in turn, and return what happened to each."""
    members = survey.list_members(dialer, chosen.files, options.skipped, wait=options.wait)
    members, absent = survey.inspect_members(dialer, members)
    survey.refuse_containers(members, "rebooted")
    survey.enforce_gates(members, ui, absent)
    timing = watch.Timing(wait=options.timeout, settle=options.settle_time)
    guard = guards.Guard(timing=timing, skipped=options.skipped, ui=ui, absent=absent)
    drainer = draining.for_rollout(dialer, options.drain, guard, members, wait=options.wait)
    turns = [
        rollout.Turn(each.row, each.controlplane, functools.partial(_reboot, each, options, guard, drainer))
        for each in survey.order_for_reboot(members)
    ]
    return rollout.run(turns, ui, parallel=options.parallel, absent=absent)


async def _reboot(
    member: survey.Member, options: Options, guard: guards.Guard, drainer: draining.Drainer
) -> None:
    async def check() -> guards.Before:
        async with client.connect(member.target) as node:
            return await guard.check_before(node, member.row, quorum.Absence.CERTAIN)

    if options.dry_run:
        await check()
        member.row.record(results.Result.CHECKED, "would be rebooted")
        return
    async with drainer.drained(member, check) as before:
        await _reboot_now(member, options, guard, before)


async def _reboot_now(
    member: survey.Member, options: Options, guard: guards.Guard, before: guards.Before
) -> None:
    row = member.row

    async def start(node: client.Node) -> str:
        return await node.reboot(powercycle=options.powercycle)

    outcome = await sequences.run("reboot", start, member.target, row, before, guard, wait=options.wait)
    if outcome is None:
        row.record(results.Result.STARTED, "the node is rebooting")
        return
    if outcome.failure is model.Failure.FATAL:
        row.warn(f"it did not shut down cleanly: {outcome.reason}")
    await guard.wait_for_reboot([member.target], row, before)
    row.record(results.Result.REBOOTED)
    await guard.wait_for_health(member.target, row, before)

"""`apply`, second half: send each node its config in turn, and see that it took."""

import asyncio
import functools
import time
from collections.abc import Sequence

from .. import errors
from ..api import client, failures, model
from ..api import target as targets
from ..fleet import dialling, follow, health, quorum, sequence, watch
from ..fleet import guard as guards
from ..project import files
from . import apply_plan, lifecycle

_Mode, _Result = model.Mode, sequence.Result
_Plan = apply_plan.Plan
# The share of a try's time in which it may still be confirmed.
TRIAL_SHARE = 0.85
_REVERT_GRACE = 30.0


def intent(plan: _Plan) -> str:
    """How the config would go, in a few words."""
    if plan.target.maintenance:
        return "in maintenance mode"
    if plan.confirm:
        return "on trial, and then for good"
    if plan.reboots:
        return "with a reboot"
    words = {_Mode.STAGED: "for the next boot", _Mode.TRY: "on trial"}
    return words.get(plan.mode or _Mode.AUTO, "without a reboot")


class Rollout:
    def __init__(self, dialer: dialling.Dialer, options: apply_plan.Options, guard: guards.Guard) -> None:
        self._dialer, self._options, self._guard = dialer, options, guard
        self._moves: dict[str, str] = {}

    def run(self, plans: Sequence[_Plan]) -> None:
        """What happened is in each plan's row."""
        turns = [
            lifecycle.Turn(
                plan.row,
                plan.controlplane,
                functools.partial(self._change if plan.mode else self._pass, plan),
                changes=plan.mode is not None,
            )
            for plan in plans
        ]
        asyncio.run(lifecycle.roll(turns, self._options.parallel))

    async def _pass(self, plan: _Plan) -> None:
        if not self._options.dry_run:
            await self._guard.still_well(plan.target.moved(self._moves), plan.row)

    async def _change(self, plan: _Plan) -> None:
        plan.target = plan.target.moved(self._moves)
        before = None if plan.target.maintenance else await self._before(plan)
        if self._options.dry_run:
            due = "; a reboot would be due" if _leaves_reboot_due(plan) else ""
            plan.row.record(_Result.CHECKED, f"would be applied {intent(plan)}{due}")
            return
        self._guard.say(plan.row, f"applying {intent(plan)}")
        if before is None:
            await self._install(plan)
            return
        await (self._confirmed(plan, before) if plan.confirm else self._plain(plan, before))
        if _leaves_reboot_due(plan):
            plan.row.detail += "; a reboot is due"
            hint = f"run `talm-py reboot -f {plan.composed.file.file}`"
            plan.row.warn("some of the changes take effect only after a reboot", hint)
        if plan.mode is not _Mode.STAGED:
            await self._guard.healthy(plan.target, plan.row, before, steady=self._options.rolling)
        if self._options.verify and plan.row.result is _Result.APPLIED:
            async with client.connect(plan.target) as node:
                if not plan.holds(await node.machine_config()):
                    plan.row.record(_Result.UNKNOWN, "applied, but it reads back differently")
                    raise errors.TalmError(
                        "the node's config is not the one that was sent", hint="see `talm-py diff`"
                    )

    async def _before(self, plan: _Plan) -> guards.Before:
        risky = plan.touches_network and plan.mode is not _Mode.STAGED
        absence = quorum.Absence.CERTAIN if plan.reboots else quorum.Absence.POSSIBLE if risky else None
        async with client.connect(plan.target) as node:
            if await node.machine_config() != plan.active:
                raise errors.TalmError(
                    "its config has changed since the gates looked at it", hint="run this again"
                )
            return await self._guard.before(node, plan.row, absence)

    async def _send(self, plan: _Plan, mode: model.Mode, target: targets.Target | None = None) -> bool:
        async def call() -> None:
            async with client.connect(target or plan.target) as node:
                reply = await node.apply(plan.composed.text.encode(), mode, False, self._options.try_timeout)
            known = {problem.message for problem in plan.composed.warnings}
            for warning in set(reply.warnings) - known:
                plan.row.warn(f"the node says: {failures.scrub(warning)}")

        return await self._guard.request(plan.row, "the config", call())

    def _places(self, plan: _Plan) -> list[targets.Target]:
        """Only a dialled address of the node's own ever moves, so a tunnel or NAT stays as it is."""
        return list(dict.fromkeys([plan.target.moved(plan.forecast.moves), plan.target]))

    async def _find(
        self, plan: _Plan, places: Sequence[targets.Target], which: str = "v1alpha1"
    ) -> targets.Target:
        async def probe(node: client.Node) -> str:
            return "" if plan.holds(await node.machine_config(which)) else "it does not have the new config"

        try:
            return await watch.until(places, probe, self._guard.timing.wait)
        except watch.GaveUpError as error:
            plan.row.detail += f"; {error.reason}"
            raise

    async def _install(self, plan: _Plan) -> None:
        replied = await self._send(plan, _Mode.AUTO)
        if plan.forecast.moves or not replied or self._options.verify:
            self._guard.say(plan.row, "waiting for the node to come up with its config")
            plan.target = apply_plan.configured_target(self._dialer, plan)
            found = await self._find(plan, self._places(plan))
            plan.row.record(_Result.APPLIED, "the node is up with its config")
            self._follow(plan, found)
        else:
            plan.row.record(_Result.APPLIED, "the node is leaving maintenance mode")

    async def _plain(self, plan: _Plan, before: guards.Before) -> None:
        assert plan.mode is not None
        # From v1.14 an apply never reboots.
        two_calls = plan.mode is _Mode.REBOOT and not plan.subject.release.reports_due_reboot
        mode = _Mode.STAGED if two_calls else plan.mode
        if mode is _Mode.TRY:
            await self._mark(plan)
        replied = await self._send(plan, mode)
        if mode is _Mode.STAGED:
            if not replied:
                await self._find(plan, [plan.target], "persistent")
            plan.row.record(_Result.STAGED, "for the next boot")
            if not two_calls:
                if plan.forecast.lost:
                    plan.row.warn(
                        "its address changes at the next boot", "update the modeline and the talosconfig then"
                    )
                return
            async with client.connect(plan.target) as node:
                await self._guard.request(plan.row, "the reboot", node.reboot())
        places = self._places(plan)
        if plan.reboots:
            places = [await self._guard.rebooted(places, plan.row, before)]
        look = plan.reboots or plan.touches_network or not replied
        found = await self._find(plan, places) if look else plan.target
        if mode is _Mode.TRY:
            plan.row.record(
                _Result.ON_TRIAL,
                f"reverts after {watch.spelled(self._options.try_timeout)} unless applied again",
            )
            plan.target = found
        else:
            plan.row.record(_Result.APPLIED, intent(plan))
            self._follow(plan, found)

    async def _mark(self, plan: _Plan) -> None:
        """After a boot a node shows no stored config, and a later run could not tell a trial from the real thing."""
        if plan.stored is None and plan.active and plan.subject.release.shows_stored_config:
            async with client.connect(plan.target) as node:
                await node.apply(plan.active.encode(), _Mode.STAGED)

    async def _confirmed(self, plan: _Plan, before: guards.Before) -> None:
        timeout, settle = self._options.try_timeout, self._guard.timing.settle

        async def probe(node: client.Node) -> str:
            if not plan.holds(await node.machine_config()):
                return "it does not run the new config"
            return (await health.read(node)).services_lost(before.health) if self._guard.checks_health else ""

        if plan.mode is _Mode.TRY:
            await self._mark(plan)
        start = time.monotonic()
        # The change may well cut off its own reply, which must not use up the trial.
        if plan.mode is _Mode.TRY:
            await self._send(plan, _Mode.TRY, watch.hurried(plan.target, timeout / 4))
        # The node's timer started at some moment of that call.
        due = time.monotonic() + timeout
        plan.row.record(_Result.ON_TRIAL, "not confirmed, so the node reverts by itself")
        self._guard.say(plan.row, f"watching it for {watch.spelled(settle)}")
        try:
            left = start + timeout * TRIAL_SHARE - time.monotonic()
            found = await watch.until(self._places(plan), probe, left, hold=settle)
        except watch.GaveUpError as error:
            raise await self._reverted(plan, error.reason, due) from None
        try:
            confirmed = await self._send(plan, _Mode.NO_REBOOT, watch.hurried(found, timeout / 4))
        except failures.ApiError as error:
            raise await self._reverted(plan, str(error).removeprefix(f"{error.node}: "), due) from None
        if not confirmed:
            # Only once the try has run out does the active config show whether the confirmation arrived.
            await asyncio.sleep(max(due + timeout * (1 - TRIAL_SHARE) - time.monotonic(), 0))
            if not await self._keeps_new_config(plan, found):
                raise await self._reverted(plan, "the confirmation got no reply", due)
        plan.row.record(_Result.APPLIED, "tried, then confirmed")
        self._follow(plan, found)

    async def _keeps_new_config(self, plan: _Plan, target: targets.Target) -> bool:
        try:
            async with client.connect(watch.hurried(target, self._guard.timing.wait)) as node:
                stored = await node.machine_config("persistent")
                return plan.holds(await node.machine_config()) and (stored is None or plan.holds(stored))
        except failures.ApiError:
            return False

    async def _reverted(self, plan: _Plan, reason: str, due: float) -> errors.TalmError:
        async def probe(node: client.Node) -> str:
            return "it still runs the new config" if plan.holds(await node.machine_config()) else ""

        self._guard.say(plan.row, f"not confirming ({reason}); waiting for the node to revert")
        hint = "correct the network settings; for a network that is only slow to come up, raise --timeout"
        try:
            seconds = max(due - time.monotonic(), 0) + min(_REVERT_GRACE, self._guard.timing.wait)
            await watch.until([plan.target], probe, seconds)
        except watch.GaveUpError as error:
            plan.row.record(_Result.UNKNOWN, f"not confirmed, and not seen to revert: {error.reason}")
            message = f"the change was not confirmed ({reason}), and the node was not seen to revert ({error.reason})"
            return errors.TalmError(message, hint="look at it with `talm-py status`, or on its console")
        plan.row.record(_Result.REVERTED, f"back on its earlier config: {reason}")
        return errors.TalmError(
            f"the change was not confirmed ({reason}), and the node is back on its earlier config", hint=hint
        )

    def _follow(self, plan: _Plan, found: targets.Target) -> None:
        if found == plan.target:
            return
        moves = plan.forecast.moves
        self._moves |= moves
        plan.target, plan.row.address = found, found.node
        plan.row.detail += f"; now at {', '.join(moves.values())}"
        workspace = self._dialer.workspace
        writes = follow.writes(workspace, plan.composed.file, moves)
        files.write(writes)
        if writes:
            names = ", ".join(workspace.project.name_of(write.path) for write in writes)
            self._guard.say(plan.row, f"the new address is in {names}")


def _leaves_reboot_due(plan: _Plan) -> bool:
    return bool(plan.due_at_boot) and not plan.reboots and plan.mode is not _Mode.STAGED

"""The checks before and after each change of a node, whichever command makes it."""

from collections.abc import Awaitable, Collection, Sequence
from dataclasses import dataclass

from .. import errors
from ..api import client, failures
from ..api import target as targets
from ..gates import model as gates
from . import health, pods, quorum, results, watch
from . import ui as uis

_Result = results.Result
# Time for Talos to turn a config into the pods that it asks for.
_POD_RENDERING = 0.5


@dataclass(frozen=True)
class Before:
    """How a node was before its change. `members` is etcd's size, or 0 if that was not asked."""

    health: health.Health
    boot_id: str
    members: int


@dataclass(frozen=True, kw_only=True)
class Guard:
    """Runs those checks for one rollout, and keeps each node's row true meanwhile.

    The `absent` nodes were skipped as unreachable, and count as down.
    """

    timing: watch.Timing
    skipped: Collection[gates.Gate]
    ui: uis.UI
    absent: Sequence[results.Row] = ()

    @property
    def checks_health(self) -> bool:
        return gates.Gate.HEALTH not in self.skipped

    def say(self, row: results.Row, text: str) -> None:
        """Report progress under the node's name."""
        self.ui.say(f"{row.name}: {text}")

    async def check_before(
        self, node: client.Node, row: results.Row, absence: quorum.Absence | None
    ) -> Before:
        """Refuse a node that is busy, or whose `absence` would cost etcd its quorum, and note how it is now."""
        state = await health.read(node)
        if state.stage in (*health.GOING_DOWN, "installing"):
            raise errors.TalmError(
                f"the node is busy: its stage is `{state.stage}`", hint="try again when it is back"
            )
        members = 0
        if absence and gates.Gate.QUORUM not in self.skipped:
            members = await quorum.check(node.target, state, absence, row, self.absent)
        elif absence is quorum.Absence.LEAVES:
            members = await quorum.count_voters(node.target, state)
        return Before(state, await node.boot_id() if absence else "", members)

    async def send_once(self, row: results.Row, what: str, call: Awaitable[object]) -> bool:
        """Make a call that must not be repeated, and return whether it got a reply.

        Without a reply, only the node's state can tell whether the call arrived.
        """
        earlier = row.result, row.detail
        row.record(_Result.UNKNOWN, f"{what} was sent, and no reply came")
        try:
            await call
        except (failures.ConnectError, failures.StatusError):
            row.record(*earlier)
            raise
        except failures.ApiError:
            self.say(row, f"no reply to {what}; looking at the node instead of sending it again")
            return False
        row.record(_Result.UNKNOWN, f"{what} was accepted, and its outcome was not seen")
        return True

    async def wait_for_reboot(
        self, places: Sequence[targets.Target], row: results.Row, before: Before
    ) -> targets.Target:
        """Wait until the node shows another boot ID, and return the place where it answered."""

        async def probe(node: client.Node) -> str:
            return "it has not rebooted" if await node.boot_id() == before.boot_id else ""

        self.say(row, "waiting for the node to come back")
        try:
            return await watch.wait_until(places, probe, self.timing.wait)
        except watch.GaveUpError as error:
            row.detail += "; it has not rebooted" if error.answered else "; the node has not come back"
            raise

    async def wait_for_health(
        self, target: targets.Target, row: results.Row, before: Before, *, steady: bool = True
    ) -> None:
        """Wait until the node is as healthy as `before`, and its pods that ran then run the new config.

        With `steady` it must stay so for a moment.
        """
        failing: frozenset[str] = frozenset()
        replaced: list[str] = []

        async def probe(node: client.Node) -> str:
            nonlocal failing, replaced
            state = await health.read(node)
            failing = state.failing & before.health.failing
            replaced = pods.list_replaced(state.pods, before.health.pods)
            return state.worse_than(before.health)

        least = min(self.timing.steady, _POD_RENDERING) if before.health.pods else 0.0
        await self._wait(target, row, probe, self.timing.steady if steady else least)
        if replaced:
            # A pod with no probe counts as ready for the moment before it crashes.
            self.say(
                row,
                f"watching the new {', '.join(replaced)} for {watch.format_seconds(self.timing.pod_steady)}",
            )
            await self._wait(target, row, probe, self.timing.pod_steady)
        if failing:
            row.warn(
                f"not healthy, as before the change: {', '.join(sorted(failing))}", "see `talm-py status`"
            )

    async def require_health(self, target: targets.Target, row: results.Row) -> None:
        """Wait until a node that needs no change is healthy, as an earlier run may have stopped at it."""

        async def probe(node: client.Node) -> str:
            return (await health.read(node)).complaint

        await self._wait(target, row, probe, 0.0)

    async def _wait(self, target: targets.Target, row: results.Row, probe: watch.Probe, hold: float) -> None:
        said = False

        async def telling(node: client.Node) -> str:
            nonlocal said
            if (complaint := await probe(node)) and not said:
                said = True
                self.say(row, f"waiting for it to be healthy ({complaint})")
            return complaint

        if not self.checks_health:
            return
        try:
            await watch.wait_until([target], telling, self.timing.wait + hold, hold=hold)
        except watch.GaveUpError as error:
            row.record(_Result.UNHEALTHY, f"{row.result.value}, but {error.reason}")
            hint = gates.Gate.HEALTH.hint("look at it with `talm-py status`, mend it and run this again")
            raise errors.TalmError(str(error), hint=hint) from None

"""What comes before and after each change of a node, whichever command makes it."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass

from .. import errors
from ..api import client, failures
from ..api import target as targets
from ..gates import model as gates
from . import health, quorum, sequence, watch

_Result = sequence.Result


@dataclass(frozen=True)
class Before:
    health: health.Health
    boot_id: str
    members: int


@dataclass(frozen=True, kw_only=True)
class Guard:
    timing: watch.Timing
    skipped: Collection[gates.Gate]
    progress: Callable[[str], None]

    @property
    def checks_health(self) -> bool:
        return gates.Gate.HEALTH not in self.skipped

    def say(self, row: sequence.Row, text: str) -> None:
        self.progress(f"{row.name}: {text}")

    async def before(self, node: client.Node, row: sequence.Row, absence: quorum.Absence | None) -> Before:
        state = await health.read(node)
        if state.stage in ("rebooting", "upgrading", "resetting", "shutting down", "installing"):
            raise errors.TalmError(
                f"the node is busy: its stage is `{state.stage}`", hint="try again when it is back"
            )
        members = 0
        if absence and gates.Gate.QUORUM not in self.skipped:
            members = await quorum.check(node, state, absence, row)
        return Before(state, await node.boot_id() if absence else "", members)

    async def request(self, row: sequence.Row, what: str, call: Awaitable[object]) -> bool:
        """Send what must not be sent twice. False if no reply came, so that only the node's state can tell."""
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

    async def rebooted(
        self, places: Sequence[targets.Target], row: sequence.Row, before: Before
    ) -> targets.Target:
        """Wait for another boot."""

        async def probe(node: client.Node) -> str:
            return "it has not rebooted" if await node.boot_id() == before.boot_id else ""

        self.say(row, "waiting for the node to come back")
        try:
            return await watch.until(places, probe, self.timing.wait)
        except watch.GaveUpError as error:
            row.detail += "; it has not rebooted" if error.answered else "; the node has not come back"
            raise

    async def healthy(
        self, target: targets.Target, row: sequence.Row, before: Before, *, steady: bool = True
    ) -> None:
        failing: frozenset[str] = frozenset()

        async def probe(node: client.Node) -> str:
            nonlocal failing
            state = await health.read(node)
            failing = state.failing & before.health.failing
            return state.worse_than(before.health)

        await self._wait(target, row, probe, self.timing.steady if steady else 0.0)
        if failing:
            row.warn(
                f"not healthy, as before the change: {', '.join(sorted(failing))}", "see `talm-py status`"
            )

    async def still_well(self, target: targets.Target, row: sequence.Row) -> None:
        """For a node that needs no change: an earlier run may have stopped here, and must not be overtaken."""

        async def probe(node: client.Node) -> str:
            return (await health.read(node)).complaint

        await self._wait(target, row, probe, 0.0)

    async def _wait(self, target: targets.Target, row: sequence.Row, probe: watch.Probe, hold: float) -> None:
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
            await watch.until([target], telling, self.timing.wait + hold, hold=hold)
        except watch.GaveUpError as error:
            row.record(_Result.UNHEALTHY, f"{row.result.value}, but {error.reason}")
            hint = gates.Gate.HEALTH.hint("look at it with `talm-py status`, mend it and run this again")
            raise errors.TalmError(str(error), hint=hint) from None

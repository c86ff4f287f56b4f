"""The order of a rollout, and its account of each node."""

import asyncio
import collections
import enum
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from .. import errors


class Result(enum.Enum):
    """The values are what the final table shows."""

    UNTOUCHED = "not touched"
    UNCHANGED = "unchanged"
    CHECKED = "dry run"
    APPLIED = "applied"
    STAGED = "staged"
    ON_TRIAL = "on trial"
    REVERTED = "reverted"
    UPGRADED = "upgraded"
    ROLLED_BACK = "rolled back"
    REBOOTED = "rebooted"
    RESET = "reset"
    STARTED = "started"
    UNHEALTHY = "unhealthy"
    UNKNOWN = "unknown"


@dataclass
class Row:
    """Kept true at every step, so that it can be shown after an interruption too."""

    name: str
    address: str
    result: Result = Result.UNTOUCHED
    detail: str = ""
    error: errors.TalmError | None = None
    warnings: list[errors.Problem] = field(default_factory=list)

    def record(self, result: Result, detail: str = "") -> None:
        self.result, self.detail = result, detail

    def warn(self, message: str, hint: str | None = None) -> None:
        self.warnings.append(errors.Problem(f"{self.name}: {message}", hint=hint))


Step = tuple[Row, Callable[[], Awaitable[None]]]


async def run(steps: Sequence[Step], at_once: int) -> bool:
    """After a failure no further step starts, and those under way finish. True if all went well."""
    waiting = collections.deque(steps)
    failed = False

    async def lane() -> None:
        nonlocal failed
        while waiting and not failed:
            row, work = waiting.popleft()
            try:
                await work()
            except errors.TalmError as error:
                row.error, failed = error, True
                if row.result is Result.UNTOUCHED:
                    row.detail = error.problems[0].message.partition("\n")[0].removeprefix(f"{row.address}: ")

    await asyncio.gather(*(lane() for _ in range(min(at_once, len(steps)))))
    return not failed


async def run_stages(stages: Sequence[tuple[Sequence[Step], int]]) -> None:
    for steps, at_once in stages:
        if not await run(steps, at_once):
            return

"""The one way to change nodes: in turn, stopping at the first failure."""

import asyncio
import collections
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import NamedTuple

from .. import errors
from . import asking, results
from . import ui as uis


class Turn(NamedTuple):
    """One node's part in a rollout. Without `changes`, its `work` only checks that the node is well."""

    row: results.Row
    controlplane: bool
    work: Callable[[], Awaitable[None]]
    changes: bool = True


def run(
    turns: Sequence[Turn],
    ui: uis.UI,
    *,
    parallel: int = 1,
    workers_first: bool = False,
    absent: Sequence[results.Row] = (),
) -> list[results.Row]:
    """Change control planes one at a time, then workers `parallel` at a time, and report on every node.

    After a failure no further node starts, and those under way finish. The error is in the node's row.
    The `absent` nodes have no turn, and are only reported.
    """

    async def run_stages() -> None:
        for stage, at_once in _stages(turns, parallel, workers_first):
            if not await _run_stage(stage, at_once):
                return

    rows = [*(turn.row for turn in turns), *absent]
    ui.track(rows)
    try:
        asyncio.run(run_stages())
    finally:
        ui.report(rows)
    return rows


def _stages(turns: Sequence[Turn], parallel: int, workers_first: bool) -> Iterator[tuple[list[Turn], int]]:
    """Yield each group of turns, and how many of it go at once."""
    remaining = list(turns)
    for controlplane in (False, True) if workers_first else (True, False):
        group = [turn for turn in remaining if turn.controlplane is controlplane]
        # An earlier run may have stopped at a node that now needs no change. It must be well before others go.
        if any(turn.changes for turn in remaining):
            yield [turn for turn in group if not turn.changes], asking.AT_ONCE
        yield [turn for turn in group if turn.changes], 1 if controlplane else parallel
        remaining = [turn for turn in remaining if turn.controlplane is not controlplane]


async def _run_stage(turns: Sequence[Turn], at_once: int) -> bool:
    """Return whether every turn went well."""
    waiting = collections.deque(turns)
    failed = False

    async def lane() -> None:
        nonlocal failed
        while waiting and not failed:
            turn = waiting.popleft()
            try:
                await turn.work()
            except errors.TalmError as error:
                row, failed = turn.row, True
                row.error = error
                if row.result is results.Result.UNTOUCHED:
                    row.detail = error.problems[0].message.partition("\n")[0].removeprefix(f"{row.address}: ")

    await asyncio.gather(*(lane() for _ in range(min(at_once, len(turns)))))
    return not failed

"""Look at a node over fresh connections, until it is as it should be."""

import asyncio
import dataclasses
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from ..api import client, failures
from ..api import target as targets
from ..talos import literals

# Says what is still wrong; nothing if all is well.
Probe = Callable[[client.Node], Awaitable[str]]
_LONGEST_LOOK = 10.0


@dataclass(frozen=True, kw_only=True)
class Timing:
    """How long to wait, in seconds: `wait` bounds each wait for a node, and `settle` is how long a trial is watched."""

    wait: float = 600.0
    settle: float = 10.0

    @property
    def steady(self) -> float:
        """How long a node must stay healthy. Services restart a moment after a change, so one look is too few."""
        return self.settle / 5

    @property
    def pod_steady(self) -> float:
        """How long a new pod must stay ready. By default that is over the 15 s between Talos's looks at it."""
        return self.settle * 1.6


class GaveUpError(failures.ApiError):
    """A wait ran out. `answered` tells whether the last look reached the node."""

    def __init__(self, node: str, seconds: float, reason: str, *, answered: bool) -> None:
        hint = "look at it with `talm-py status`; running this again continues where it stopped"
        super().__init__(node, f"gave up after {format_seconds(seconds)}: {reason}", hint=hint)
        self.reason, self.answered = reason, answered


def format_seconds(seconds: float) -> str:
    """Write a duration as Talos does, to a tenth of a second."""
    return literals.spell_duration(round(seconds * 10) * 10**8)


def shorten_deadline(target: targets.Target, seconds: float) -> targets.Target:
    """Give a target's calls at most `seconds`, which leaves time for another endpoint and another look."""
    return dataclasses.replace(target, timeout=min(target.timeout, _LONGEST_LOOK, seconds))


def choose_pause(elapsed: float, seconds: float) -> float:
    """Return the pause between two looks in a wait of `seconds`: short at first, for what is quick, and at most 2 s."""
    return min(max(elapsed / 4, 0.02), 2.0, seconds / 10)


async def wait_until(
    places: Sequence[targets.Target], probe: Probe, seconds: float, *, hold: float = 0.0
) -> targets.Target:
    """Probe the places in turn until one shows nothing wrong for `hold` seconds on end, and return it.

    Raises GaveUpError after `seconds`.
    """
    start = time.monotonic()
    order = list(places)
    good_since: float | None = None
    reason, answered = "it did not stay up long enough", False
    while (began := time.monotonic()) < start + seconds:
        try:
            async with (
                asyncio.timeout(start + seconds - began),
                client.connect(shorten_deadline(order[0], seconds / 3)) as node,
            ):
                complaint = await probe(node)
            answered = True
        except TimeoutError:
            reason = reason if answered or began > start else "it does not answer"
            break
        except failures.ApiError as error:
            complaint, answered = error.problems[0].message.removeprefix(f"{error.node}: "), False
        if complaint:
            reason, good_since = complaint, None
            order.append(order.pop(0))
        else:
            good_since = began if good_since is None else good_since
            if began - good_since >= hold:
                return order[0]
        await asyncio.sleep(choose_pause(began - start, seconds))
    raise GaveUpError(places[0].node, seconds, reason, answered=answered)

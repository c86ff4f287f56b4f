"""`reboot`: one control plane at a time, then the workers."""

import asyncio
import functools
from collections.abc import Sequence

from ..api import client
from ..fleet import guard as guards
from ..fleet import quorum, sequence
from . import lifecycle


def run(
    chosen: Sequence[lifecycle.Member], guard: guards.Guard, *, powercycle: bool, wait: bool, parallel: int
) -> None:
    async def one(member: lifecycle.Member) -> None:
        row = member.row
        async with client.connect(member.target) as node:
            before = await guard.before(node, row, quorum.Absence.CERTAIN)
            if await guard.request(row, "the reboot", node.reboot(powercycle=powercycle)) and not wait:
                row.record(sequence.Result.STARTED, "the node is rebooting")
                return
        await guard.rebooted([member.target], row, before)
        row.record(sequence.Result.REBOOTED)
        await guard.healthy(member.target, row, before)

    turns = [
        lifecycle.Turn(each.row, each.config.is_controlplane, functools.partial(one, each)) for each in chosen
    ]
    asyncio.run(lifecycle.roll(turns, parallel))

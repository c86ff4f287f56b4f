"""`apply`: send a node its config."""

import asyncio

from ..api import client, model
from ..api import target as targets


def send(target: targets.Target, text: str, mode: str, *, dry_run: bool, try_timeout: float) -> model.Applied:
    async def call() -> model.Applied:
        async with client.connect(target) as node:
            return await node.apply(text.encode(), mode, dry_run, try_timeout)

    return asyncio.run(call())

"""`template` against live nodes, all at once."""

import asyncio
from collections.abc import Sequence

from .. import errors
from ..api import client
from ..fleet import live
from ..project import nodefile
from . import template

AT_ONCE = 64


def run(
    templating: template.Templating, selected: Sequence[nodefile.NodeFile], progress: template.Progress
) -> list[template.Outcome]:
    if not templating.dialer.options.insecure:
        templating.dialer.credentials  # noqa: B018 - a missing talosconfig is one error, not one for each node

    async def each(file: nodefile.NodeFile, slots: asyncio.Semaphore) -> template.Outcome:
        async with slots:
            try:
                outcome = await _one(templating, file)
            except errors.TalmError as error:
                outcome = template.Outcome(file=file.file, error=error)
        progress(outcome)
        return outcome

    async def every() -> list[template.Outcome]:
        slots = asyncio.Semaphore(AT_ONCE)
        return await asyncio.gather(*(each(file, slots) for file in selected))

    return asyncio.run(every())


async def _one(templating: template.Templating, file: nodefile.NodeFile) -> template.Outcome:
    templating.modeline(file)  # a missing template is found before any node is waited for
    addresses = templating.dialer.nodes(file)
    if len(addresses) > 1:
        hint = "make one file for each node with `talm-py discover --nodes A,B -t TEMPLATE`"
        raise errors.TalmError("a render describes one node, and several are named", hint=hint)
    async with client.connect(templating.dialer.target(addresses[0], file)) as node:
        begun = templating.begin(file, await live.read_facts(node), live=True)
        result = await live.with_lookups(node, begun.lookups, lambda: templating.render(begun))
    return templating.finish(file, result)

"""Render node files from their live nodes, all at once."""

import functools
from collections.abc import Callable, Sequence

from ... import errors
from ...api import client
from ...compose import refresh
from ...fleet import asking, live, selection
from ...machine import facts as node_facts
from ...project import nodefile
from . import rendering


def render_all(
    templating: rendering.Templating, files: Sequence[nodefile.NodeFile], on_done: Callable[[], None]
) -> list[rendering.Outcome]:
    """Dial each file's node, and render the file from what it reports. A failure is that file's outcome."""
    templating.dialer.require_credentials()
    question, skip = (
        functools.partial(_dial_and_render, templating),
        templating.dialer.options.skip_unreachable,
    )
    answers = asking.ask_all(files, question, on_done, skip_unreachable=skip)
    return [to_outcome(file.file, answer) for file, answer in zip(files, answers, strict=True)]


def to_outcome(file: str, answer: rendering.Outcome | errors.TalmError) -> rendering.Outcome:
    """Make an outcome of what asking a node gave."""
    if isinstance(answer, asking.SkippedError):
        return rendering.Outcome(file=file, notes=answer.problems, skipped=True)
    return rendering.Outcome(file=file, error=answer) if isinstance(answer, errors.TalmError) else answer


async def render(
    templating: rendering.Templating, file: nodefile.NodeFile, node: client.Node, facts: node_facts.Facts
) -> refresh.Refreshed:
    """Render one file from a connected node's facts. The node answers the templates' lookups."""
    begun = templating.begin(file, facts, live=True)
    return await live.render_with_lookups(node, begun.lookups, lambda: templating.render(begun))


async def _dial_and_render(templating: rendering.Templating, file: nodefile.NodeFile) -> rendering.Outcome:
    templating.modeline(file)  # a missing template is found before any node is waited for
    declared = templating.workspace.as_declared(file)
    addresses = selection.addresses_of(templating.dialer, declared)
    if len(addresses) > 1:
        hint = "make one file for each node with `talm-py discover --nodes A,B -t TEMPLATE`"
        raise errors.TalmError("a render describes one node, and several are named", hint=hint)
    async with client.connect(templating.dialer.target(addresses[0], declared)) as node:
        return templating.finish(file, await render(templating, file, node, await live.read_facts(node)))

"""What the commands that change nodes share: whom they act on, and in which order."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from .. import errors
from ..api import client
from ..api import target as targets
from ..discovery import inventory
from ..fleet import dialling, health, live, sequence
from ..gates import identity
from ..gates import model as gates
from ..machine import facts
from ..project import nodefile
from ..secrets import fields
from ..talos import config as configs

_T = TypeVar("_T")
_AT_ONCE = 64


class Turn(NamedTuple):
    """For a node that needs no change, `work` only checks that it is well."""

    row: sequence.Row
    controlplane: bool
    work: Callable[[], Awaitable[None]]
    changes: bool = True


@dataclass(kw_only=True)
class Member:
    """A configured node. What follows `findings` is filled by `survey`."""

    file: nodefile.NodeFile | None
    target: targets.Target
    row: sequence.Row
    findings: gates.Findings
    live: facts.Facts = field(init=False)
    config: configs.Config = field(init=False)
    state: health.Health = field(init=False)


def members(
    dialer: dialling.Dialer, files: Sequence[nodefile.NodeFile], skipped: Collection[gates.Gate]
) -> list[Member]:
    """With no files, the nodes of --nodes or of the talosconfig."""
    found = []
    named: Sequence[nodefile.NodeFile | None] = files
    for file in named or [None]:
        addresses = dialer.nodes(file)
        for address in addresses:
            row = sequence.Row(file.name if file and len(addresses) == 1 else address, address)
            target = dialer.target(address, file)
            found.append(Member(file=file, target=target, row=row, findings=gates.Findings(skipped)))
    check_distinct([member.row for member in found])
    return found


def check_distinct(rows: Sequence[sequence.Row]) -> None:
    first: dict[targets.Address, sequence.Row] = {}
    for row in rows:
        if (other := first.setdefault(targets.parse_address(row.address), row)) is not row:
            hint = "each node file needs its own address in its modeline; --nodes goes with one file"
            raise errors.TalmError(f"{other.name} and {row.name} are both at {row.address}", hint=hint)


async def each(items: Iterable[_T], work: Callable[[_T], Awaitable[None]]) -> None:
    slots = asyncio.Semaphore(_AT_ONCE)

    async def one(item: _T) -> None:
        async with slots:
            await work(item)

    await asyncio.gather(*map(one, items))


def survey(
    dialer: dialling.Dialer,
    chosen: Sequence[Member],
    more: Callable[[Member, client.Node], Awaitable[None]] | None = None,
) -> None:
    """Look at every node, and check that it is the recorded machine. Refusals go into the findings."""

    async def one(member: Member) -> None:
        try:
            async with client.connect(member.target) as node:
                await _look(dialer, member, node)
                if more and not member.findings.refusals:
                    await more(member, node)
        except errors.TalmError as error:
            member.findings.refusals += error.problems

    asyncio.run(each(chosen, one))


async def _look(dialer: dialling.Dialer, member: Member, node: client.Node) -> None:
    member.live = await live.read_facts(node)
    member.state = await health.read(node)
    running = member.live.get(facts.MACHINE_CONFIG, "v1alpha1")
    text = facts.config_text(running) if running else ""
    member.config = configs.load_leniently(text, f"the config of {member.target.node}")
    dialer.workspace.redactor.add(fields.secrets_of(member.config))
    if member.file and (recorded := dialer.workspace.facts.load(member.file.name)):
        strangers = identity.other_machine(
            inventory.read(member.live), inventory.read(recorded), member.file.file
        )
        member.findings.refuse(gates.Gate.IDENTITY, strangers)


def ordered(chosen: Sequence[Member]) -> list[Member]:
    """Control planes first, and of those the ailing ones, which etcd can best do without."""
    return sorted(chosen, key=lambda member: (not member.config.is_controlplane, not member.state.complaint))


async def roll(turns: Sequence[Turn], parallel: int) -> None:
    """Control planes one at a time, then the workers. Nodes that need no change must be well before others follow."""
    stages = []
    for controlplane in (True, False):
        group = [turn for turn in turns if turn.controlplane is controlplane]
        later = turns if controlplane else group
        if any(turn.changes for turn in later):
            stages.append(([(turn.row, turn.work) for turn in group if not turn.changes], _AT_ONCE))
        changing = [(turn.row, turn.work) for turn in group if turn.changes]
        stages.append((changing, 1 if controlplane else parallel))
    await sequence.run_stages(stages)

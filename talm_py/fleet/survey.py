"""Look at every node before any is changed, and stop if a gate refuses one."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from .. import errors
from ..api import client
from ..api import target as targets
from ..discovery import profile
from ..gates import identity
from ..gates import model as gates
from ..machine import facts
from ..project import nodefile
from ..secrets import fields
from ..talos import config as configs
from . import asking, dialling, health, live, results, selection
from . import ui as uis


@dataclass(kw_only=True)
class Candidate:
    """A node that a command means to change: how to reach it, its row, and what the gates found."""

    target: targets.Target
    row: results.Row
    findings: gates.Findings


@dataclass(kw_only=True)
class Member(Candidate):
    """A candidate that runs a config. `inspect_members` fills in `live`, `config` and `state`."""

    file: nodefile.NodeFile | None
    live: facts.Facts = field(init=False)
    config: configs.Config = field(init=False)
    state: health.Health = field(init=False)


_Candidate = TypeVar("_Candidate", bound=Candidate)


def inspect(candidates: Sequence[_Candidate], look: Callable[[_Candidate], Awaitable[None]]) -> None:
    """Run `look` on all nodes at once. An error, such as a node that does not answer, becomes its refusal."""
    for candidate, answer in zip(candidates, asking.ask_all(candidates, look), strict=True):
        if isinstance(answer, errors.TalmError):
            candidate.findings.refusals += answer.problems


def enforce_gates(candidates: Sequence[Candidate], ui: uis.UI) -> None:
    """Pass on the gates' warnings and notes, and raise with every refusal if there is any."""
    refusals = []
    for candidate in candidates:
        row, findings = candidate.row, candidate.findings
        ui.warn(row.label(findings.warnings))
        for note in findings.notes:
            ui.say(f"{row.name}: {note}")
        refusals += row.label(findings.refusals)
    if refusals:
        closing = [errors.Problem("no node was changed")] if len(candidates) > 1 else []
        raise errors.ProblemsError(refusals + closing)


def list_members(
    dialer: dialling.Dialer,
    files: Sequence[nodefile.NodeFile],
    skipped: Collection[gates.Gate],
    *,
    wait: bool = True,
) -> list[Member]:
    """Make a member of each chosen node, without dialling. A command that will not `wait` may take only one."""
    chosen = selection.list_nodes(dialer, files, to_change=True)
    members = [
        Member(
            file=node.file,
            target=dialer.target(node.address, node.file),
            row=results.Row(node.name, node.address),
            findings=gates.Findings(skipped),
        )
        for node in chosen
    ]
    if len(members) > 1 and not wait:
        raise errors.UsageError("--wait=false takes one node, as several would all be down at once")
    return members


def inspect_members(
    dialer: dialling.Dialer,
    members: Sequence[Member],
    more: Callable[[Member, client.Node], Awaitable[None]] | None = None,
) -> None:
    """Read each member's facts, config and health, and check that it is the recorded machine.

    `more` then runs a command's own gates, over the same connection.
    """

    async def look(member: Member) -> None:
        async with client.connect(member.target) as node:
            await _read_member(dialer, member, node)
            if more and not member.findings.refusals:
                await more(member, node)

    inspect(members, look)


async def _read_member(dialer: dialling.Dialer, member: Member, node: client.Node) -> None:
    member.live = await live.read_facts(node)
    member.state = await health.read(node)
    running = member.live.get(facts.MACHINE_CONFIG, "v1alpha1")
    text = facts.config_text(running) if running else ""
    member.config = configs.load_leniently(text, f"the config of {member.target.node}")
    dialer.workspace.redactor.add(fields.secrets_of(member.config))
    if member.file and (recorded := dialer.workspace.facts.load(member.file.name)):
        strangers = identity.check_machine(
            profile.read(member.live), profile.read(recorded), member.file.file
        )
        member.findings.refuse(gates.Gate.IDENTITY, strangers)


def order_for_reboot(members: Sequence[Member]) -> list[Member]:
    """Sort control planes first, and of those the unhealthy ones, which etcd can best do without."""
    return sorted(members, key=lambda member: (not member.config.is_controlplane, not member.state.complaint))

"""Look at every node before any is changed, and stop if a gate refuses one."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from .. import errors
from ..api import client, failures
from ..api import target as targets
from ..discovery import profile
from ..gates import identity
from ..gates import model as gates
from ..machine import facts
from ..project import nodefile
from . import asking, dialling, health, live, results, selection
from . import ui as uis

_MACHINE_TYPE = ("MachineTypes.config.talos.dev", "config", "machine-type")


@dataclass(kw_only=True)
class Candidate:
    """A node that a command means to change: how to reach it, its row, and what the gates found."""

    target: targets.Target
    row: results.Row
    findings: gates.Findings


@dataclass(kw_only=True)
class Member(Candidate):
    """A candidate that runs a config. `inspect_members` fills in `live`, `controlplane` and `state`."""

    file: nodefile.NodeFile | None
    live: facts.Facts = field(init=False)
    controlplane: bool = field(init=False)
    state: health.Health = field(init=False)


_Candidate = TypeVar("_Candidate", bound=Candidate)


def inspect(
    dialer: dialling.Dialer, candidates: Sequence[_Candidate], look: Callable[[_Candidate], Awaitable[None]]
) -> tuple[list[_Candidate], list[results.Row]]:
    """Run `look` on all nodes at once. Return those to go on with, and the rows of those that are skipped.

    An error becomes the node's refusal. So does its silence, but for --skip-unreachable.
    """
    kept, absent = [], list(dialer.options.absent)
    answers = asking.ask_all(candidates, look, skip_unreachable=dialer.options.skip_unreachable)
    may_skip = not all(map(failures.is_silence, answers))
    for candidate, answer in zip(candidates, answers, strict=True):
        if isinstance(answer, asking.SkippedError):
            candidate.row.record(results.Result.SKIPPED, answer.reason)
            absent.append(candidate.row)
            continue
        if isinstance(answer, errors.TalmError):
            more = "; --skip-unreachable goes on without it" * (may_skip and failures.is_silence(answer))
            candidate.findings.refusals += (
                each._replace(hint=each.hint and each.hint + more) for each in answer.problems
            )
        kept.append(candidate)
    return kept, absent


def enforce_gates(candidates: Sequence[Candidate], ui: uis.UI, absent: Sequence[results.Row] = ()) -> None:
    """Name the `absent`, pass on the gates' warnings and notes, and raise with every refusal if there is any."""
    ui.track([*(candidate.row for candidate in candidates), *absent])
    ui.warn(errors.Problem(f"{row.name}: skipped: {row.detail}") for row in absent)
    refusals = []
    for candidate in candidates:
        row, findings = candidate.row, candidate.findings
        ui.warn(row.label(findings.warnings))
        for note in findings.notes:
            ui.say(f"{row.name}: {note}")
        if findings.refusals:
            row.error = errors.ProblemsError(findings.refusals)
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
) -> tuple[list[Member], list[results.Row]]:
    """Read each member's facts, role and health, and check that it is the recorded machine. Any role may do that.

    `more` then runs a command's own gates, over the same connection. The result is that of `inspect`.
    """

    async def look(member: Member) -> None:
        async with client.connect(member.target) as node:
            await read_member(dialer, member, node)
            if more and not member.findings.refusals:
                await more(member, node)

    return inspect(dialer, members, look)


async def read_member(dialer: dialling.Dialer, member: Member, node: client.Node) -> None:
    """Do for one member what `inspect_members` does."""
    member.live = await live.read_facts(node, with_config=False)
    member.state, role = await asyncio.gather(health.read(node), node.get(*_MACHINE_TYPE))
    member.controlplane = role is None or role.spec != "worker"  # in doubt, take the greater care
    if member.file and (recorded := dialer.workspace.facts.load(member.file.name)):
        strangers = identity.check_machine(
            profile.read(member.live), profile.read(recorded), member.file.file
        )
        member.findings.refuse(gates.Gate.IDENTITY, strangers)


def refuse_containers(members: Sequence[Member], what: str) -> None:
    """Refuse each inspected member that is a container, which Talos can neither reboot, upgrade nor wipe."""
    for member in members:
        if not member.findings.refusals and member.live.platform == "container":
            hint = "restart, replace or remove the container with the program that runs it"
            member.findings.refusals.append(
                errors.Problem(f"a node in a container cannot be {what}", hint=hint)
            )


def order_for_reboot(members: Sequence[Member]) -> list[Member]:
    """Sort control planes first, and of those the unhealthy ones, which etcd can best do without."""
    return sorted(members, key=lambda member: (not member.controlplane, not member.state.complaint))

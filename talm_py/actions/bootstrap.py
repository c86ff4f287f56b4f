"""`bootstrap`: start etcd, once. A node does not notice that another has, and two would split the cluster."""

import asyncio
from collections.abc import Sequence

from .. import errors
from ..api import client, failures
from ..compose import node as composition
from ..fleet import dialling, health, watch
from ..gates import model as gates
from ..project import nodefile
from . import lifecycle


def control_planes(dialer: dialling.Dialer, files: Sequence[nodefile.NodeFile]) -> list[nodefile.NodeFile]:
    return [
        file
        for file in files
        if composition.from_file(
            dialer.workspace, file, allow_stale=True, scrutiny=composition.Scrutiny.NONE
        ).config.is_controlplane
    ]


def peers(dialer: dialling.Dialer, named: Sequence[lifecycle.Member]) -> list[lifecycle.Member]:
    """The project's other control planes, each at the address in its modeline."""
    workspace = dialer.workspace
    own = dialling.Dialer(workspace, dialer.options._replace(nodes=()))
    taken = {member.file.file for member in named if member.file}
    files = (workspace.node_file(path) for path in workspace.project.node_files())
    others = control_planes(
        dialer, [f for f in files if f.file not in taken and f.modeline and f.modeline.nodes]
    )
    return lifecycle.members(own, others, named[0].findings.skipped) if others else []


def check(dialer: dialling.Dialer, chosen: lifecycle.Member, others: Sequence[lifecycle.Member]) -> None:
    """Refusals go into the findings."""
    lifecycle.survey(dialer, [chosen])
    if chosen.findings.refusals:
        return
    if not chosen.config.is_controlplane:
        raise errors.TalmError(f"{chosen.row.name} is a worker", hint="bootstrap one of the control planes")
    if chosen.state.has_etcd:
        raise errors.TalmError(
            f"{chosen.row.name} already has etcd", hint="a cluster is bootstrapped only once"
        )

    async def ask(member: lifecycle.Member) -> None:
        try:
            async with client.connect(member.target) as node:
                if not (await health.read(node)).has_etcd:
                    return
            problem = errors.Problem(
                "it already has etcd", hint="the other control planes join it by themselves"
            )
        except failures.ApiError as error:
            if isinstance(error, failures.ConnectError) and error.cause is failures.Cause.NODE_IN_MAINTENANCE:
                return
            problem = errors.Problem(f"cannot tell whether it has etcd: {error}", hint="wait until it is up")
        member.findings.refuse(gates.Gate.ETCD, [problem])

    asyncio.run(lifecycle.each(others, ask))


def run(chosen: lifecycle.Member, seconds: float) -> None:
    async def started(node: client.Node) -> str:
        try:
            await node.bootstrap()
        except failures.StatusError as error:
            if error.code is failures.Code.FAILED_PRECONDITION:
                raise  # not ready, or its clock is not set yet: ask again
            # It had no etcd when we looked, so that is an earlier request whose reply was lost.
            if error.code is not failures.Code.ALREADY_EXISTS:
                raise errors.ProblemsError(error.problems) from None
        return ""

    async def running(node: client.Node) -> str:
        return "" if "etcd" in (await health.read(node)).healthy else "etcd is bootstrapped, but not healthy"

    async def both() -> None:
        await watch.until([chosen.target], started, seconds)
        await watch.until([chosen.target], running, seconds)

    asyncio.run(both())

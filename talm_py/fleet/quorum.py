"""Check whether etcd can do without a control plane."""

import asyncio
import contextlib
import dataclasses
import enum
import urllib.parse

from .. import errors
from ..api import client, failures, model
from ..api import target as targets
from ..gates import model as gates
from . import health, results, watch


class Absence(enum.Enum):
    """How a change takes a node away from etcd."""

    POSSIBLE = enum.auto()  # a network change, which is not meant to take the node away
    CERTAIN = enum.auto()
    LEAVES = enum.auto()  # the member is removed first


async def check(node: client.Node, state: health.Health, absence: Absence, row: results.Row) -> int:
    """Raise if etcd would lose its quorum. Return its number of members, or 0 if this node is none of them."""
    if not state.has_etcd:
        return 0
    try:
        own, members = await asyncio.gather(node.etcd_status(), node.etcd_members())
    except failures.StatusError:
        if "etcd" in state.healthy:
            raise
        return 0  # it has no vote to lose
    voters = [member for member in members if not member.is_learner]
    others = [member for member in voters if member.id != own.member_id]
    if not others:
        if absence is Absence.CERTAIN:
            row.warn("this is etcd's only member, so Kubernetes has no API while it is away")
        return 1
    verdicts = await asyncio.gather(*(_is_healthy(node.target, member) for member in others))
    down = [member.hostname for member, well in zip(others, verdicts, strict=True) if not well]
    size = len(others) if absence is Absence.LEAVES else len(voters)
    left = len(others) - len(down)
    if own.is_learner or 2 * left > size or (absence is Absence.POSSIBLE and not down):
        return len(voters)
    message = f"etcd would lose its quorum without this node: {left} of {size} members would be left"
    remedy = f"mend {', '.join(down)} first" if down else "add a third control plane first"
    raise errors.TalmError(message, hint=gates.Gate.QUORUM.hint(remedy))


async def _is_healthy(through: targets.Target, member: model.EtcdMember) -> bool:
    """Ask a member through the endpoints in use, as its own address may be out of our reach."""
    endpoints = tuple(str(route.endpoint) for route in through.routes())
    hosts = [urllib.parse.urlsplit(url).hostname for url in member.peer_urls]
    for host in filter(None, hosts):
        target = dataclasses.replace(through, node=host, endpoints=endpoints)
        with contextlib.suppress(failures.ApiError):
            async with client.connect(watch.shorten_deadline(target, target.timeout)) as peer:
                status = await peer.etcd_status()
            if status.member_id == member.id:
                return bool(status.leader) and not status.errors
    return False

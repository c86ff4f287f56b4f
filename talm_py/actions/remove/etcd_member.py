"""Find a retiring node's member of etcd, check that etcd can do without it, and remove it."""

from collections.abc import Iterator, Sequence

from ... import errors
from ...api import client, failures, model
from ...api import target as targets
from ...fleet import membership, quorum, watch


def find(
    view: membership.View, node: membership.Identity, others: Sequence[membership.Identity]
) -> model.EtcdMember | None:
    """Return the node's member, or None if etcd has none. Raises rather than guess."""
    name, found = node.file.name, []
    hint = "see `talm-py etcd members`; `talm-py etcd remove-member ID` removes the right one"
    for member in view.members:
        owners = membership.find_owners(member, [node, *others], view.ids)
        if name in owners and len(owners) > 1:
            raise errors.TalmError(
                f"the etcd member {membership.describe(member)} fits {' and '.join(owners)}", hint=hint
            )
        if not owners and name not in view.ids and node.hosts.intersection(quorum.list_hosts(member)):
            message = f"the etcd member {membership.describe(member)} has its address, but another hostname"
            raise errors.TalmError(message, hint=hint)
        found += [member] if name in owners else []
    if len(found) > 1:
        raise errors.TalmError(
            f"several etcd members fit it: {', '.join(map(membership.describe, found))}", hint=hint
        )
    return next(iter(found), None)


def list_down(view: membership.View, member: model.EtcdMember | None) -> list[str]:
    """Name the other voting members that are not healthy."""
    return [each.hostname for each in _list_other_voters(view, member) if each.id not in view.healthy]


def check_quorum(view: membership.View, member: model.EtcdMember) -> Iterator[errors.Problem]:
    """Report a removal after which the healthy members would be no majority."""
    size, down = len(_list_other_voters(view, member)), list_down(view, member)
    if not size:
        yield errors.Problem(
            "it is etcd's only member, and has the only copy of the data",
            hint="add another control plane first",
        )
    elif not member.is_learner and 2 * (size - len(down)) <= size:
        message = f"etcd would lose its quorum without it: {size - len(down)} of {size} members would be left"
        yield errors.Problem(message, hint=f"mend, replace or remove {', '.join(down)} first")


def _list_other_voters(view: membership.View, member: model.EtcdMember | None) -> list[model.EtcdMember]:
    return [each for each in view.members if each != member and not each.is_learner]


async def remove(through: Sequence[targets.Target], member: model.EtcdMember, seconds: float) -> None:
    """Remove a member by its ID, and wait until etcd no longer lists it. It refuses for a while after an election."""

    async def removed(node: client.Node) -> str:
        try:
            await node.remove_etcd_member(member.id)
        except failures.StatusError as error:
            if error.lacks_role:
                raise errors.ProblemsError(error.problems) from None
            if error.code is not failures.Code.NOT_FOUND:
                raise
        return "etcd still lists it" if member.id in {each.id for each in await node.etcd_members()} else ""

    await watch.wait_until(through, removed, seconds)

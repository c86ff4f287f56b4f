"""The calls about etcd: its bootstrap, status, members and data."""

import posixpath

from ..api import wire
from . import calls, refusals
from . import cluster as clusters

_Code = refusals.Code


def bootstrap(call: calls.Call) -> calls.Fields:
    """Start a new etcd. Like a node, it looks at no other machine."""
    machine = call.machine
    if not machine.started or machine.phase != "running":
        raise refusals.Refusal(_Code.FAILED_PRECONDITION, "bootstrap is not available yet")
    if not machine.is_controlplane and not machine.release.one_api:
        text = "bootstrap can only be performed on a control plane node"
        raise refusals.Refusal(_Code.FAILED_PRECONDITION, text)
    call.require_control_plane("bootstrap")
    if call.cluster.etcd_of(machine):
        raise refusals.Refusal(_Code.ALREADY_EXISTS, "etcd data directory is not empty")
    call.cluster.bootstrap(machine)
    machine.log("bootstrapped etcd")
    machine.changed()
    return {}


def status(call: calls.Call) -> calls.Fields:
    """Describe the machine's own member, which takes no leader."""
    etcd = _connect(call, "etcd status")
    member = etcd.member(call.machine)
    assert member is not None
    found: calls.Fields = {"member_id": member.id, "raft_term": etcd.term}
    found |= {"leader": etcd.leader.id} if etcd.leader else {"errors": ["etcdserver: no leader"]}
    return {"member_status": found}


def list_members(call: calls.Call) -> calls.Fields:
    """List etcd's members, which takes a leader."""
    etcd = _connect(call, "member list")
    if etcd.leader is None:
        raise refusals.Refusal(_Code.UNKNOWN, "etcdserver: no leader")
    members = []
    for member in etcd.members:
        host = f"[{member.ip}]" if ":" in member.ip else member.ip
        urls = {"peer_urls": [f"https://{host}:2380"], "client_urls": [f"https://{host}:2379"]}
        members.append({"id": member.id, "hostname": member.hostname, **urls})
    return {"members": members, "legacy_members": [member["hostname"] for member in members]}


def check_for_upgrade(call: calls.Call) -> None:
    """Refuse an upgrade unless etcd can do without this control plane, and every member is healthy."""
    etcd = call.cluster.etcd_of(call.machine)
    if etcd is None or not etcd.has_quorum:
        raise refusals.Refusal(_Code.UNKNOWN, "failed to acquire upgrade mutex: context deadline exceeded")
    if len(etcd.members) == 2:
        reason = "etcd member count(2) is insufficient to maintain quorum if upgrade commences"
    elif sick := [member for member in etcd.members if member not in etcd.healthy]:
        reason = (
            f"etcd member {sick[0].id:016x} is not healthy; all members must be healthy to perform an upgrade: "
            "context deadline exceeded"
        )
    else:
        return
    raise refusals.Refusal(_Code.UNKNOWN, f"error validating etcd for upgrade: {reason}")


def list_files(call: calls.Call) -> list[calls.Fields]:
    """List etcd's data folder, the only one that a simulated node has. It is there while its volume is mounted."""
    machine, root = call.machine, posixpath.join("/", call.request.root).rstrip("/")
    if root != wire.ETCD_DATA_PATH or not (machine.is_controlplane and machine.mounted):
        raise refusals.Refusal(_Code.UNKNOWN, f"lstat {root or '/'}: no such file or directory")
    names = [".", "member"] if call.cluster.etcd_of(machine) else ["."]
    return [
        {"name": posixpath.normpath(f"{root}/{name}"), "relative_name": name, "is_dir": True}
        for name in names
    ]


def _connect(call: calls.Call, what: str) -> clusters.Etcd:
    """Return the machine's etcd. Talos sets no deadline here, so the call hangs while that does not serve."""
    call.require_control_plane(what)
    etcd = call.cluster.etcd_of(call.machine)
    if etcd is None or not call.machine.etcd_runs:
        raise refusals.Hang
    return etcd

"""What a simulated node does for each call, and who may make it."""

import re
import uuid
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from .. import errors
from ..api import wire
from ..talos import versions
from . import applying, kubeconfig, refusals, resources
from . import cluster as clusters
from . import machine as machines
from . import release as releases

_Code = refusals.Code
Fields = dict[str, Any]

_ADMIN = ("os:admin",)
_OPERATOR = (*_ADMIN, "os:operator")
_READER = (*_OPERATOR, "os:reader")


class Call(NamedTuple):
    """One request to one machine, with the caller's roles."""

    cluster: clusters.Cluster
    machine: machines.Machine
    request: Any
    roles: Collection[str]


def handle(method: wire.Method, call: Call) -> list[Fields]:
    """Answer a call: the node's entry for a plain one, or its messages for a stream."""
    handler, allowed = HANDLERS[method]
    if not call.machine.configured:
        if not call.machine.release.one_api and method not in (wire.APPLY, wire.GET, wire.LIST):
            raise refusals.Refusal(_Code.UNIMPLEMENTED, "maintenance mode does not serve this call")
        call = call._replace(roles=_ADMIN if method is wire.APPLY else ("os:reader",))
    if not set(call.roles) & set(allowed):
        raise refusals.Refusal(_Code.PERMISSION_DENIED, "not authorized")
    replies = handler(call)
    return replies if isinstance(replies, list) else [replies]


def label(method: wire.Method, request: Any) -> str:
    """Name a call for logs and faults: `Reboot`, `ApplyConfiguration/try`, `ApplyConfiguration/dry-run`."""
    if method is not wire.APPLY:
        return method.name
    return f"{method.name}/{'dry-run' if request.dry_run else applying.mode_of(request).value}"


def _version(call: Call) -> Fields:
    return {
        "version": {"tag": call.machine.release.tag, "sha": "simulated", "os": "linux", "arch": "amd64"},
        "platform": {"name": "metal", "mode": "metal"},
        "features": {"rbac": True},
    }


def _get(call: Call) -> list[Fields]:
    return resources.read(call.cluster, call.machine, call.request, admin="os:admin" in call.roles, one=True)


def _list(call: Call) -> list[Fields]:
    return resources.read(call.cluster, call.machine, call.request, admin="os:admin" in call.roles, one=False)


def _read(call: Call) -> Fields:
    if call.request.path != wire.BOOT_ID_PATH:
        raise refusals.Refusal(_Code.NOT_FOUND, "a simulated node has no file but its boot id")
    return {"bytes": f"{call.machine.boot_id}\n".encode()}


def _services(call: Call) -> Fields:
    machine = call.machine
    # True or False for a service that runs, by its health; None for one that waits to start.
    health: dict[str, bool | None] = dict.fromkeys(["apid", "containerd", "machined", "udevd"], True)
    if machine.configured:
        started = machine.phase == "running"
        health |= {"cri": started or None, "kubelet": machine.services_run if started else None}
        if machine.is_controlplane:
            has_data = started and call.cluster.etcd_of(machine) is not None
            health |= {"trustd": True, "etcd": call.cluster.etcd_healthy(machine) if has_data else None}
    listed = [
        {
            "id": name,
            "state": "Preparing" if healthy is None else "Running",
            "events": {},
            "health": {"unknown": healthy is None, "healthy": bool(healthy)},
        }
        for name, healthy in sorted(health.items())
    ]
    return {"services": listed}


def _only_control_planes(call: Call, code: refusals.Code = _Code.UNIMPLEMENTED) -> None:
    if not call.machine.is_controlplane:
        raise refusals.Refusal(code, "only control planes serve this call")


def _bootstrap(call: Call) -> Fields:
    machine = call.machine
    _only_control_planes(call, _Code.UNIMPLEMENTED if machine.release.one_api else _Code.FAILED_PRECONDITION)
    if machine.phase != "running":
        raise refusals.Refusal(_Code.FAILED_PRECONDITION, "the node is not ready to bootstrap")
    if call.cluster.etcd_of(machine):
        raise refusals.Refusal(_Code.ALREADY_EXISTS, "the node already has etcd data")
    call.cluster.bootstrap(machine)
    machine.log("bootstrapped etcd")
    machine.changed()
    return {}


def _etcd(call: Call) -> clusters.Etcd:
    _only_control_planes(call)
    etcd = call.cluster.etcd_of(call.machine)
    if etcd is None or not call.machine.services_run:
        raise refusals.Refusal(_Code.UNKNOWN, "etcd is not running on this node")
    return etcd


def _etcd_status(call: Call) -> Fields:
    etcd = _etcd(call)
    member = etcd.member(call.machine)
    assert member is not None
    status: Fields = {"member_id": member.id, "raft_term": etcd.term}
    status |= {"leader": etcd.leader.id} if etcd.leader else {"errors": ["etcdserver: no leader"]}
    return {"member_status": status}


def _etcd_members(call: Call) -> Fields:
    members = []
    for member in _etcd(call).members:
        host = f"[{member.ip}]" if ":" in member.ip else member.ip
        urls = {"peer_urls": [f"https://{host}:2380"], "client_urls": [f"https://{host}:2379"]}
        members.append({"id": member.id, "hostname": member.hostname, **urls})
    return {"members": members, "legacy_members": [member["hostname"] for member in members]}


def _kubeconfig(call: Call) -> Fields:
    _only_control_planes(call)
    assert call.machine.active is not None
    return {"bytes": kubeconfig.archive(call.machine.active.config)}


def _reboot(call: Call) -> Fields:
    call.machine.reboot()
    return {"actor_id": str(uuid.uuid4())}


def _upgrade(call: Call) -> Fields:
    machine, request = call.machine, call.request
    tag = versions.image_tag(request.image)
    try:
        release = releases.parse(tag) if versions.parse_image(request.image) else None
    except errors.TalmError:
        release = None
    if release is None:
        raise refusals.Refusal(_Code.UNKNOWN, "cannot pull the installer: its tag is not a Talos release")
    forced = request.force or (request.preserve and machine.release.preserve_skips_etcd_check)
    if machine.is_controlplane and not forced:
        etcd = _etcd(call)
        if len(etcd.members) == 2:
            raise refusals.Refusal(_Code.UNKNOWN, "an etcd of two members loses its quorum in an upgrade")
        if len(etcd.healthy) < len(etcd.members):
            raise refusals.Refusal(_Code.UNKNOWN, "not every etcd member is healthy")
    schematic = re.search(r"/([0-9a-f]{64})[:@]", request.image)
    machine.upgrade(release, schematic[1] if schematic else "")
    return {"ack": "upgrading", "actor_id": str(uuid.uuid4())}


def _reset(call: Call) -> Fields:
    machine, request = call.machine, call.request
    labels = {item.label for item in request.system_partitions_to_wipe if item.wipe}
    if unknown := labels - {"STATE", "EPHEMERAL", "META", "BOOT", "EFI", "BIOS"}:
        raise refusals.Refusal(_Code.UNKNOWN, f"there is no system partition {min(unknown)}")
    labels, disk = (set(), False) if request.mode == 2 else (labels, not labels)  # 2: user disks only
    etcd = call.cluster.etcd_of(machine)
    if request.graceful and etcd and etcd.has_quorum and len(etcd.members) > 1:
        call.cluster.forget(machine, leave=True)

    def wiped() -> None:
        if disk or "EPHEMERAL" in labels:
            call.cluster.forget(machine, leave=etcd is not None and len(etcd.members) == 1)

    machine.reset(config=disk or "STATE" in labels, disk=disk, reboot=request.reboot, wiped=wiped)
    return {"actor_id": str(uuid.uuid4())}


HANDLERS: dict[wire.Method, tuple[Callable[[Call], Fields | list[Fields]], tuple[str, ...]]] = {
    wire.VERSION: (_version, _READER),
    wire.GET: (_get, _READER),
    wire.LIST: (_list, _READER),
    wire.EVENTS: (lambda call: [], _READER),  # only admitted here: the server streams them
    wire.SERVICES: (_services, _READER),
    wire.ETCD_STATUS: (_etcd_status, _READER),
    wire.ETCD_MEMBERS: (_etcd_members, _READER),
    wire.REBOOT: (_reboot, _OPERATOR),
    wire.APPLY: (lambda call: applying.apply(call.machine, call.request), _ADMIN),
    wire.BOOTSTRAP: (_bootstrap, _ADMIN),
    wire.KUBECONFIG: (_kubeconfig, _ADMIN),
    wire.READ: (_read, _ADMIN),
    wire.UPGRADE: (_upgrade, _ADMIN),
    wire.RESET: (_reset, _ADMIN),
}

"""What a node's config does to the other nodes of its project: ports that they need, and addresses that are theirs."""

import contextlib
import functools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .. import errors
from ..api import target as targets
from ..compose import node as composition
from ..compose import workspace as workspaces
from ..machine import firewall as firewalls
from ..machine import state
from ..project import nodefile
from ..talos import literals
from . import firewall

_NAMES_IN_MESSAGE = 3


class Port(NamedTuple):
    """A port that nodes call on one another. `on` and `callers` are `all`, `control planes` or `workers`."""

    number: int
    protocol: str
    service: str
    on: str
    callers: str
    harm: str
    is_vital: bool


_PORTS = (
    Port(
        2379,
        "tcp",
        "etcd",
        "control planes",
        "control planes",
        "no control plane could join through it",
        True,
    ),
    Port(2380, "tcp", "etcd", "control planes", "control planes", "it would drop out of etcd", True),
    Port(50001, "tcp", "trustd", "control planes", "workers", "a worker's API goes down without it", True),
    Port(6443, "tcp", "the Kubernetes API", "control planes", "all", "kubelets could not reach it", True),
    Port(10250, "tcp", "the kubelet", "all", "control planes", "`kubectl logs` and `exec` would fail", False),
)
_FLANNEL = Port(4789, "udp", "Flannel", "all", "all", "pods on other nodes could not reach its pods", False)
_KUBESPAN = Port(51820, "udp", "KubeSpan", "all", "all", "they could not open a tunnel to it", False)


class Use(NamedTuple):
    """An address that a config uses as a gateway or as a VIP."""

    what: str
    ip: str
    where: errors.Location


class Member(NamedTuple):
    """All that the checks across nodes need of one. `preferred` are the addresses that Kubernetes uses."""

    file: nodefile.NodeFile
    is_controlplane: bool
    addresses: frozenset[literals.Interface]
    preferred: frozenset[literals.Interface]
    uses: tuple[Use, ...]
    firewall: firewalls.Firewall
    ports: tuple[Port, ...]
    has_kubespan: bool

    @property
    def ips(self) -> set[str]:
        return {str(address.ip) for address in self.addresses}

    def has_role(self, role: str) -> bool:
        """Tell whether it is among `all`, the `control planes` or the `workers`."""
        return role == "all" or self.is_controlplane == (role == "control planes")


class Verdict(NamedTuple):
    """`taken` are addresses of other nodes, and `closed` the ports that the cluster cannot do without."""

    taken: list[errors.Problem]
    closed: list[errors.Problem]
    warnings: list[errors.Problem]


def summarise(composed: composition.Composed) -> Member:
    """Keep what the checks across nodes need of a composed config."""
    machine, place = composed.machine, composed.render.location
    links = [link for link in machine.links.values() if link.kind != "dummy" and link.name != "lo"]
    addresses = {address.prefix for link in links for address in link.addresses}
    if machine.facts:
        # A lease counts only where DHCP still runs.
        leasing = {name for link in links if link.dhcp for name in (link.name, *link.members)}
        found = state.read(machine.facts).addresses.values()
        addresses |= {literals.prefix(each["address"]) for each in found if each["linkName"] in leasing}
    uses = [Use("VIP", str(vip.ip), place(vip.origin.where)) for vip in machine.vips]
    gateways = (route for link in links for route in link.routes if route.gateway and not route.destination)
    uses += [Use("gateway", str(route.gateway), place(route.origin.where)) for route in gateways]
    # Between nodes that share a KubeSpan, all else goes through its tunnel.
    ports = (_KUBESPAN,) if machine.has_kubespan else (*_PORTS, *([_FLANNEL] if machine.runs_flannel else []))
    wall = machine.firewall
    return Member(
        file=composed.file,
        is_controlplane=composed.config.is_controlplane,
        addresses=frozenset(addresses),
        preferred=frozenset(each for each in addresses if machine.node_subnets.admit(each.ip)),
        uses=tuple(uses),
        firewall=wall._replace(
            where=wall.where and place(wall.where),
            rules=tuple(rule._replace(where=place(rule.where)) for rule in wall.rules),
        ),
        ports=ports,
        has_kubespan=machine.has_kubespan,
    )


class Cluster:
    """The nodes of a project. One that is not among the `known` is composed only if a check needs it."""

    def __init__(self, workspace: workspaces.Workspace, known: Sequence[Member]) -> None:
        self._workspace = workspace
        self._members: dict[str, Member | None] = {member.file.file: member for member in known}
        self._owners = {ip: member for member in known for ip in member.ips}

    def check(self, member: Member, endpoints: Collection[str]) -> Verdict:
        """Hold one node against the others. `endpoints` are the addresses that it is reached through."""
        verdict = Verdict(list(self._taken_addresses(member)), [], [])
        if not member.firewall.filters:
            return verdict
        api = Port(firewalls.API_PORT, "tcp", "", "all", "control planes", "", True)
        if member.firewall.sources(api.number) and not member.has_kubespan:
            self._check_api(member, api, endpoints, verdict)
        for port in member.ports:
            # Whether a worker lets other workers in shows well enough in how it treats the control planes.
            role = port.callers if member.is_controlplane else "control planes"
            callers = [other for other in self._with_role(role) if other.file.file != member.file.file]
            if member.has_role(port.on) and (shut_out := _shut_out(member, port, callers, member.preferred)):
                where, remedy = member.firewall.blame(port.number, port.protocol)
                what = f"{port.service} ({port.number}/{port.protocol})"
                message = f"the firewall of {member.file.name} closes {what} to {shut_out}: {port.harm}"
                (verdict.closed if port.is_vital else verdict.warnings).append(
                    errors.Problem(message, where, remedy)
                )
        return verdict

    def _check_api(self, member: Member, api: Port, endpoints: Collection[str], verdict: Verdict) -> None:
        planes = self._with_role("control planes")
        named = [[each for each in planes if _answers_at(each, endpoint)] for endpoint in endpoints]
        # A VIP, a load balancer or a host name may lead to any control plane.
        through = {each.file.file: each for found in named for each in found or planes}
        callers = [each for each in through.values() or planes if each.file.file != member.file.file]
        dialled = frozenset(each for each in member.addresses if str(each.ip) in hosts_of(member.file))
        if shut_out := _shut_out(member, api, callers, dialled):
            where, remedy = member.firewall.blame(api.number)
            whom = f"the endpoint {shut_out}" if through else f"{shut_out}, which could not be its endpoint"
            problem = errors.Problem(
                f"{firewall.closes_api()} of {member.file.name} to {whom}", where, remedy
            )
            (verdict.closed if through else verdict.warnings).append(problem)

    def _taken_addresses(self, member: Member) -> Iterator[errors.Problem]:
        for use in member.uses:
            owner = self._owners.get(use.ip) or (
                self._load(self._by_host[use.ip]) if use.ip in self._by_host else None
            )
            if owner and use.ip in owner.ips and use.ip not in member.ips:
                message = f"the {use.what} {use.ip} of {member.file.name} is the address of {owner.file.name}"
                hint = "use the router's address" if use.what == "gateway" else "pick one that no machine has"
                yield errors.Problem(message, use.where, hint)

    @functools.cached_property
    def _other_files(self) -> list[nodefile.NodeFile]:
        project, found = self._workspace.project, []
        for path in project.node_files():
            if project.name_of(path) not in self._members:
                with contextlib.suppress(errors.TalmError):  # it is reported when that node is checked
                    found.append(self._workspace.node_file(path))
        return found

    @functools.cached_property
    def _by_host(self) -> dict[str, nodefile.NodeFile]:
        return {host: file for file in self._other_files for host in hosts_of(file)}

    @functools.cached_property
    def _by_role(self) -> dict[str, list[Member]]:
        for file in self._other_files:
            self._load(file)
        everyone = list(filter(None, self._members.values()))
        return {
            role: [m for m in everyone if m.has_role(role)] for role in ("all", "control planes", "workers")
        }

    def _with_role(self, role: str) -> list[Member]:
        return self._by_role[role]

    def _load(self, file: nodefile.NodeFile) -> Member | None:
        if file.file not in self._members:
            self._members[file.file] = None
            with contextlib.suppress(errors.TalmError):
                unchecked = composition.CheckLevel.NONE
                composed = composition.from_file(
                    self._workspace, file, allow_stale=True, check_level=unchecked
                )
                self._members[file.file] = summarise(composed)
        return self._members[file.file]


def hosts_of(file: nodefile.NodeFile, *, endpoints: bool = False) -> list[str]:
    """Return the hosts of a node file's `nodes`, and on request those of its `endpoints`."""
    found = []
    for address in (
        (*file.modeline.nodes, *(file.modeline.endpoints if endpoints else ())) if file.modeline else ()
    ):
        with contextlib.suppress(errors.TalmError):  # the command that dials it reports a bad one
            found.append(targets.parse_address(address).host)
    return found


def _answers_at(member: Member, endpoint: str) -> bool:
    named = member.file.modeline.nodes if member.file.modeline else ()
    with contextlib.suppress(errors.TalmError):
        address = targets.parse_address(endpoint)
        return address.host in member.ips or address in map(targets.parse_address, named)
    return False


def _shut_out(
    member: Member, port: Port, callers: Sequence[Member], called: Collection[literals.Interface]
) -> str:
    """Name the callers that the firewall keeps from a port. One whose address is not known is not among them."""
    admitted, called = member.firewall.sources(port.number, port.protocol), called or member.addresses
    versions = {address.version for address in called} or {4, 6}
    names = []
    for caller in callers:
        # A caller uses its address in the subnet of the one that it calls, if it has one.
        near = [each for each in caller.addresses if any(address.ip in each.network for address in called)]
        sources = sorted(str(each.ip) for each in near or caller.addresses if each.version in versions)
        if not any(source in admitted for source in sources) and (sources or not admitted):
            names.append(f"{caller.file.name} ({sources[0]})" if sources else caller.file.name)
    more = len(names) - _NAMES_IN_MESSAGE
    return ", ".join(names[:_NAMES_IN_MESSAGE]) + (f" and {more} more" if more > 0 else "")

"""The network around a node, as data and as namespaces.

One namespace is the router, with a bridge as the switch of each segment. The operator and the far host have one each.
"""

import socket
import struct
from ipaddress import ip_interface, ip_network
from typing import NamedTuple

from tests.kernel import namespaces

LINK_LOCAL_GATEWAY = "fe80::1"
# A new namespace inherits the host's IPv4 settings, so the kernel's own defaults are set again.
# Duplicate address detection is off because it takes a second or two.
SYSCTLS = {
    f"{family}/conf/{scope}/{name}": 0
    for scope in ("all", "default")
    for family, names in (
        ("ipv4", "rp_filter arp_filter arp_ignore arp_announce proxy_arp promote_secondaries"),
        ("ipv4", "ignore_routes_with_linkdown"),
        ("ipv6", "disable_ipv6 accept_dad router_solicitations"),
    )
    for name in names.split()
}
HOST_SYSCTLS = {"ipv4/ip_forward": 0, "ipv6/conf/default/accept_ra": 0}
ROUTER_SYSCTLS = {
    "ipv4/ip_forward": 1,
    "ipv6/conf/all/forwarding": 1,
    # Like a router that is not Linux, it answers ARP only for its addresses on that segment.
    "ipv4/conf/all/arp_ignore": 1,
    "ipv4/conf/all/arp_announce": 2,
    "ipv4/conf/all/send_redirects": 0,
    "ipv4/conf/default/send_redirects": 0,
    "bridge/bridge-nf-call-iptables": 0,
    "bridge/bridge-nf-call-ip6tables": 0,
}


class Segment(NamedTuple):
    """A switch. If it is routed, the router has host numbers 1 and 2 on it.

    With `tunnel_to`, it also has a VXLAN port with the id 100, which leads to that address or group.
    """

    ipv4: str
    ipv6: str
    routed: bool = True
    has_dhcp: bool = False
    advertises: bool = False
    tunnel_to: str = ""

    def get_network(self, family):
        """Return the subnet of one IP version."""
        return ip_network(self.ipv4 if family == 4 else self.ipv6)

    def get_host(self, family, number):
        """Return an address in the subnet."""
        return str(self.get_network(family)[number])

    def get_address(self, family, number):
        """Return an address in the subnet, with its prefix length."""
        return f"{self.get_host(family, number)}/{self.get_network(family).prefixlen}"


class Nic(NamedTuple):
    """A NIC of the node. It has no cable if `segment` is None. DHCP gives its MAC the host number `lease`."""

    name: str
    mac: str
    segment: int | None
    lease: int
    driver: str = "igb"
    bus_path: str = "0000:01:00.0"

    @property
    def alt_name(self):
        return "enx" + self.mac.replace(":", "")


class Host(NamedTuple):
    segment: int
    number: int


class Lease(NamedTuple):
    address: str
    router: str


class World(NamedTuple):
    """All that a config cannot change."""

    segments: tuple[Segment, ...]
    nics: tuple[Nic, ...]
    operator: Host
    far_host: Host

    def get_ip(self, host, family):
        """Return the address of the operator or of the far host."""
        return self.segments[host.segment].get_host(family, host.number)

    def offer_lease(self, mac, nic_names):
        """Stand in for the DHCP servers: return the lease for a MAC that asks through these NICs, or None."""
        nics = [nic for nic in self.nics if nic.name in nic_names and nic.segment is not None]
        for nic in sorted(nics, key=lambda nic: nic.mac != mac):
            segment = self.segments[nic.segment]
            if segment.has_dhcp:
                address = segment.get_address(4, nic.lease if nic.mac == mac else nic.lease + 10)
                return Lease(address, segment.get_host(4, 1) if segment.routed else "")
        return None


class Network:
    """A world, built. `node` has the NICs, all down. `stack` closes the namespaces."""

    def __init__(self, world, stack):
        self.world = world
        self.router = self._add_namespace(stack, ROUTER_SYSCTLS)
        self.operator = self._add_namespace(stack, HOST_SYSCTLS)
        self.far_host = self._add_namespace(stack, HOST_SYSCTLS)
        self.node = self._add_namespace(stack, {})

    @staticmethod
    def _add_namespace(stack, sysctls):
        space = namespaces.Namespace()
        stack.callback(space.close)
        space.set_sysctls(SYSCTLS | sysctls)
        return space

    def connect(self):
        """Make the switches and cables, and give the router and the two hosts their addresses."""
        commands = ["link set lo up"]
        for number, segment in enumerate(self.world.segments):
            switch = f"switch{number}"
            commands.append(
                f"link add {switch} index {100 + number} address 02:ff:00:00:00:{number:02x} up"
                " type bridge mcast_snooping 0"
            )
            if segment.routed:
                own = [segment.get_address(family, host) for family in (4, 6) for host in (1, 2)]
                commands += [
                    f"address add {each} dev {switch}" for each in (*own, f"{LINK_LOCAL_GATEWAY}/64")
                ]
            if segment.tunnel_to:
                far_end = "group" if ip_interface(segment.tunnel_to).is_multicast else "remote"
                commands.append(
                    f"link add tunnel{number} master {switch} up"
                    f" type vxlan id 100 {far_end} {segment.tunnel_to} dev switch0 dstport 4789"
                )
        for number, nic in enumerate(self.world.nics):
            port = f"port{number}"
            commands.append(
                f"link add {port} index {200 + number} type veth"
                f" peer name {nic.name} index {8 + number} address {nic.mac} netns {self.node.path}"
            )
            if nic.segment is not None:
                # Isolated from each other, two NICs in one bridge cannot start a broadcast storm.
                commands += [
                    f"link set {port} master switch{nic.segment} up",
                    f"link set {port} type bridge_slave isolated on",
                ]
        hosts = {self.operator: self.world.operator, self.far_host: self.world.far_host}
        for number, (space, host) in enumerate(hosts.items()):
            commands += [
                f"link add host{number} index {300 + number} type veth peer name eth0 netns {space.path}",
                f"link set host{number} master switch{host.segment} up",
            ]
        self.router.ip(commands)
        for space, host in hosts.items():
            segment = self.world.segments[host.segment]
            commands = ["link set lo up", "link set eth0 up"]
            for family in (4, 6):
                commands.append(f"address add {segment.get_address(family, host.number)} dev eth0")
                if segment.routed:
                    commands.append(f"route add default via {segment.get_host(family, 1)}")
            space.change(commands)

    def advertise(self):
        """Send a router advertisement on each segment that has them. Returns whether any has."""
        chosen = [
            (number, segment) for number, segment in enumerate(self.world.segments) if segment.advertises
        ]
        for number, segment in chosen:
            prefix = ip_interface(segment.ipv6).packed
            header = struct.pack("!BBHBBHII", 134, 0, 0, 64, 0, 1800, 0, 0)
            on_link_and_autonomous = struct.pack("!BBBBIII", 3, 4, 64, 0xC0, 86400, 14400, 0) + prefix
            with self.router.open_socket(6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6) as sender:
                sender.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
                sender.bind((LINK_LOCAL_GATEWAY, 0, 0, 100 + number))
                sender.sendto(header + on_link_and_autonomous, ("ff02::1", 0, 0, 100 + number))
        return bool(chosen)

    def forget_neighbours(self):
        """Empty the ARP and neighbour caches, as time would."""
        for space in (self.router, self.operator, self.node):
            space.ip(["neighbour flush nud all"])

"""Facts of machines that do not exist, for the demo and for practice."""

import ipaddress
from typing import Any

from ..machine import facts


class Machine:
    """Builds the facts of one machine. `number` makes its UUID, MAC addresses and disk serials its own."""

    def __init__(self, hostname: str, number: int, version: str) -> None:
        self._number, self._resources = number, list[facts.Resource]()
        self._indexes: dict[str, int] = {}
        self.add(facts.VERSION, "version", version=version)
        self.add(facts.HOSTNAME, "hostname", hostname=hostname)
        self.add(facts.RESOLVERS, "resolvers", dnsServers=["192.0.2.53"])
        uuid = f"5eed0000-0000-4000-8000-{number:012x}"
        self.add(
            facts.SYSTEM, "systeminformation", manufacturer="Example", productName="Simulated", uuid=uuid
        )

    def add(self, of: facts.Kind, name: str, /, **spec: Any) -> "Machine":
        """Add a resource."""
        self._resources.append(facts.Resource(namespace=of.namespace, type=of.type, id=name, spec=spec))
        return self

    def index(self, link: str) -> int:
        """Return the kernel's number for a link."""
        return self._indexes.setdefault(link, len(self._indexes) + 2)

    def link(self, name: str, kind: str = "", **spec: Any) -> "Machine":
        """Add a link that is up."""
        state = {"flags": "UP,BROADCAST,RUNNING,LOWER_UP", "operationalState": "up", "linkState": True}
        return self.add(
            facts.LINKS, name, index=self.index(name), type="ether", kind=kind, mtu=1500, **state, **spec
        )

    def nic(self, name: str, bond: str = "") -> "Machine":
        """Add a NIC, alone or as a member of a bond."""
        index = self.index(name)
        mac = f"02:00:5e:00:{self._number:02x}:{index:02x}"
        member: dict[str, Any] = {"masterIndex": self.index(bond), "slaveKind": "bond"} if bond else {}
        return self.link(
            name,
            hardwareAddr=mac,
            permanentAddr=mac,
            busPath=f"0000:{index:02x}:00.0",
            driver="igb",
            **member,
        )

    def vlan(self, parent: str, vlan_id: int) -> "Machine":
        """Add a VLAN."""
        vlan = {"vlanID": vlan_id, "vlanProtocol": "802.1q"}
        return self.link(f"{parent}.{vlan_id}", "vlan", linkIndex=self.index(parent), vlan=vlan)

    def address(self, link: str, address: str, gateway: str = "", *, leased: bool = False) -> "Machine":
        """Add an IPv4 address with its subnet's route, and a default route if there is a gateway."""
        common = {"family": "inet4", "scope": "global"}
        if leased:
            spec = {"address": address, "linkName": link, "layer": "operator"}
            self.add(facts.ADDRESS_SPECS, f"{link}/{address}", **spec, **common)
        self.add(
            facts.ADDRESSES, f"{link}/{address}", address=address, linkName=link, flags="permanent", **common
        )
        route = {"outLinkName": link, "table": "main", "type": "unicast", **common}
        subnet = str(ipaddress.ip_interface(address).network)
        self.add(
            facts.ROUTES, f"inet4//{subnet}/0", dst=subnet, gateway="", priority=0, protocol="kernel", **route
        )
        if gateway:
            self.add(
                facts.ROUTES,
                f"inet4/{gateway}//1024",
                dst="",
                gateway=gateway,
                priority=1024,
                protocol="boot" if leased else "static",
                **route,
            )
        return self

    def disk(self, name: str, serial: str = "") -> "Machine":
        """Add a SATA disk."""
        size = {"size": 480 * 10**9, "pretty_size": "480 GB"}
        serial = serial or f"SIM{self._number}{name.upper()}"
        return self.add(
            facts.DISKS,
            name,
            dev_path=f"/dev/{name}",
            transport="sata",
            model="Example SSD",
            serial=serial,
            **size,
        )

    def facts(self) -> facts.Facts:
        """Return all that was added."""
        return facts.Facts(self._resources)


def just_booted(number: int, ip: ipaddress.IPv4Address, version: str) -> facts.Facts:
    """Return the facts of a machine with two NICs and two disks, which has leased `ip` on the first NIC."""
    gateway = ipaddress.ip_interface(f"{ip}/24").network[1]
    machine = Machine(f"talos-sim-{number:03}", number, version).disk("sda").disk("sdb")
    return machine.nic("eth0").nic("eth1").address("eth0", f"{ip}/24", str(gateway), leased=True).facts()


def small_cluster(version: str) -> list[facts.Facts]:
    """Return the facts of cp1, with a bond and two VLANs, and of the workers w1 and w2."""
    bonded = Machine("cp1", 1, version).disk("sda").nic("eno1", "bond0").nic("eno2", "bond0")
    bonded.link(
        "bond0",
        "bond",
        bondMaster={
            "mode": "802.3ad",
            "xmitHashPolicy": "layer3+4",
            "miimon": 100,
            "updelay": 200,
            "downdelay": 200,
        },
    )
    bonded.vlan("bond0", 100).address("bond0.100", "192.0.2.11/24", "192.0.2.1")
    bonded.vlan("bond0", 200).address("bond0.200", "198.51.100.11/24")
    workers = [
        Machine(f"w{n}", n + 1, version)
        .disk("sda")
        .nic("eth0")
        .address("eth0", f"192.0.2.2{n}/24", "192.0.2.1")
        for n in (1, 2)
    ]
    return [machine.facts() for machine in (bonded, *workers)]

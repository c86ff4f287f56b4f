"""The machines that charts are tried on."""

from collections.abc import Callable
from typing import NamedTuple

from ...machine import facts as node_facts
from ...sim import invented
from ...talos import contract as contracts

ENDPOINT = "https://192.0.2.100:6443"
_GATEWAY = "192.0.2.1"


class Sample(NamedTuple):
    """A node of the scratch project."""

    name: str
    role: str
    address: str
    facts: node_facts.Facts
    sets: tuple[str, ...] = ()


def _static(machine: invented.Machine, address: str) -> invented.Machine:
    return machine.nic("eth0").address("eth0", f"{address}/24", _GATEWAY)


def _leased(machine: invented.Machine, address: str) -> invented.Machine:
    return machine.nic("eth0").nic("eth1").address("eth0", f"{address}/24", _GATEWAY, leased=True)


def _bonded(machine: invented.Machine, address: str) -> invented.Machine:
    machine.nic("eno1", "bond0").nic("eno2", "bond0")
    machine.link("bond0", "bond", bondMaster={"mode": "active-backup", "miimon": 100})
    return machine.vlan("bond0", 100).address("bond0.100", f"{address}/24", _GATEWAY)


# name: (its role, the last number of its address, its network)
_MACHINES: dict[str, tuple[str, int, Callable[[invented.Machine, str], invented.Machine]]] = {
    "cp-static": ("controlplane", 11, _static),
    "cp-bond": ("controlplane", 12, _bonded),
    "worker-static": ("worker", 21, _static),
    "worker-dhcp": ("worker", 22, _leased),
}


def make_cluster(contract: contracts.Contract) -> list[Sample]:
    """Make the sample machines, each installed on sda and with sdb free.

    They run the first patch release, so that no installer of that minor release is older.
    """
    samples = []
    for name, (role, number, connect) in _MACHINES.items():
        machine = invented.Machine(name, number, contract.releases[0]).disk("sda").disk("sdb")
        machine.add(node_facts.SYSTEM_DISK, "system-disk", diskID="sda", devPath="/dev/sda")
        address = f"192.0.2.{number}"
        samples.append(Sample(name, role, address, connect(machine, address).facts()))
    return samples

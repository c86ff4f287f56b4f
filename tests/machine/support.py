"""Small machines, and configs resolved on them."""

from talm_py.machine import facts, model
from talm_py.sim import invented
from tests.talos import samples

document = samples.document


def machine(version="v1.13.9", macs=(0xB, 0xA, 0xC)):
    """NICs eth0, eth1 and so on, whose MAC addresses end in `macs`. eth0 has the address and the gateway."""
    made = invented.Machine("node", 1, version).disk("sda")
    for number, last in enumerate(macs):
        mac = f"02:00:5e:00:53:{last:02x}"
        hardware = {"hardwareAddr": mac, "permanentAddr": mac, "busPath": f"0000:0{number}:00.0"}
        made.link(f"eth{number}", driver="igb", altNames=[f"enp{number}s0"], **hardware)
    return made.address("eth0", "192.0.2.11/24", "192.0.2.1")


def with_links(*names):
    return facts.Facts.of(facts.LINKS, {name: {"type": "ether", "driver": "a"} for name in names})


def alias(name, match):
    return document("LinkAliasConfig", f"name: '{name}', selector: {{match: '{match}'}}")


def bus(number):
    return f'link.bus_path == "0000:0{number}:00.0"'


def interfaces(*entries):
    return f"machine: {{network: {{interfaces: [{', '.join(entries)}]}}}}"


def resolved(*patches, release="v1.13", on=None):
    """`on` is an invented machine; by default the usual one, running `release`."""
    return model.resolve(samples.composed(*patches, release=release), (on or machine(f"{release}.0")).facts())


BLOCK = document("NetworkDefaultActionConfig", "ingress: block")


def rule(name, *subnets, ports="50000", protocol="tcp"):
    ingress = ", ".join("{subnet: " + subnet.replace("::/0", "'::/0'") + "}" for subnet in subnets)
    selector = f"portSelector: {{ports: [{ports}], protocol: {protocol}}}"
    return document("NetworkRuleConfig", f"name: {name}, {selector}, ingress: [{ingress}]")

"""Links on links, filters on links and VRFs, with no kernel. `tests/kernel/test_child_links.py` asks Linux."""

import pytest

from talm_py.gates import lockout
from talm_py.machine import change, lint
from tests.machine import support
from tests.machine.support import BLOCK, document, rule
from tests.talos import samples

ROUTED = "addresses: [{address: 192.0.2.11/24}], routes: [{gateway: 192.0.2.1}]"
ETH0 = document("LinkConfig", f"name: eth0, {ROUTED}")
BRIDGE = document("BridgeConfig", "name: br0, links: [eth1]")
GUEST = "name: vm, cpu: {count: 1}, memory: {size: 1GiB}, networking: {interfaces: [{name: a, link: %s}]}"


def macvlan(fields="parent: eth0", name="mv0"):
    return document("MacVLANConfig", f"name: {name}, {fields}")


def vxlan(fields="parent: eth0, id: 100", name="vx0"):
    return document("VXLANConfig", f"name: {name}, {fields}")


def ingress(fields=""):
    return document("NetworkLinkIngressConfig", f"name: eth0, {fields}")


def findings(*patches):
    machine = support.resolved(ETH0, *patches, release="v1.15")
    kinds = {
        "fault": lint.find_faults(machine),
        "missing": machine.missing_links,
        "warning": lint.check(machine),
    }
    assert all(each.where.file == "patch.yaml" for found in kinds.values() for each in found)
    return [f"{kind}: {each.message}" for kind, found in kinds.items() for each in found]


@pytest.mark.parametrize(
    ("patches", "expected"),
    [
        ([macvlan(), vxlan("parent: enp0s0, id: 100, local: 192.0.2.11, mtu: 1450"), ingress()], ""),
        ([vxlan(), vxlan("parent: eth0, id: 100, port: 8472", "vx1"), BRIDGE, macvlan("parent: br0")], ""),
        (
            [
                document("LinkConfig", "name: lo, addresses: [{address: 10.0.0.1/32}]"),
                vxlan("parent: eth0, id: 7, local: 10.0.0.1"),
            ],
            "",
        ),
        ([macvlan("parent: eth7")], "missing: the node has no link `eth7`"),
        ([document("NetworkLinkIngressConfig", "name: eth7")], "missing: the node has no link `eth7`"),
        ([document("VirtualMachineConfig", GUEST % "eth7")], "missing: the node has no link `eth7`"),
        (
            [BRIDGE, document("VirtualMachineConfig", GUEST % "eth1")],
            "fault: a virtual machine cannot attach",
        ),
        (
            [macvlan("parent: vx0"), vxlan("parent: mv0, id: 7")],
            "fault: these links stand on each other in a circle: mv0 on vx0 on mv0",
        ),
        (
            [document("BridgeConfig", "name: br0, links: [vx0]"), vxlan("parent: br0, id: 7")],
            "fault: these links stand",
        ),
        (
            [BRIDGE, macvlan("parent: eth1")],
            "fault: eth1 cannot be both the parent of the MacVLAN mv0 and a member",
        ),
        (
            [macvlan(), macvlan("parent: mv0", "mv1")],
            "fault: the kernel moves mv1 from the MacVLAN mv0 to eth0",
        ),
        (
            [macvlan("parent: eth0, hardwareAddr: '02:00:5e:00:53:0b'")],
            "fault: mv0 has the MAC address of its parent",
        ),
        (
            [macvlan("parent: eth1"), macvlan("parent: eth1, mode: passthru", "mv1")],
            "fault: mv0 and mv1 share eth1",
        ),
        ([vxlan(), vxlan("parent: eth1, id: 100", "vx1")], "fault: vx1 has the id and port of vx0"),
        ([macvlan("parent: eth0, mode: passthru")], "warning: mv0 takes all traffic of eth0"),
        ([vxlan("parent: eth0, id: 7, mtu: 1500")], "warning: the kernel refuses the MTU 1500 for vx0"),
        ([vxlan("parent: eth0, id: 1")], "warning: vx0 has the id and port of flannel's"),
        ([vxlan("parent: eth0, id: 7, local: 192.0.2.12")], "warning: vx0 sends from 192.0.2.12"),
        ([BRIDGE, vxlan("parent: eth1, id: 7, group: 239.1.1.1")], "warning: vx0 hears nothing of its group"),
        ([vxlan(), BLOCK, rule("api", "0.0.0.0/0")], "warning: the firewall closes port 4789/udp"),
        (
            [ingress("destinationAddresses: []")],
            "warning: NetworkLinkIngressConfig/eth0 drops what is sent to 192.0.2.11",
        ),
    ],
)
def test_each_finding(patches, expected):
    assert [each[: len(expected)] for each in findings(*patches)] == [expected] * bool(expected)


def forecast(*patches, node="192.0.2.11"):
    found = change.Change(samples.composed(*patches, release="v1.15"), support.machine("v1.15.0").facts())
    verdict = lockout.forecast(found, node, (), "203.0.113.7")
    return [each.message for each in verdict.problems + verdict.closed], verdict.doubts


def test_the_default_filter_drops_an_address_in_the_service_subnet():
    subnets = document("KubeNetworkConfig", "serviceSubnets: [192.0.2.0/24]")
    assert forecast(ETH0, ingress()) == ([], [])
    assert "as that lies in Kubernetes's 192.0.2.0/24" in forecast(ETH0, ingress(), subnets)[0][0]


def test_a_filter_is_only_doubted_behind_a_host_name():
    refusals, doubts = forecast(ETH0, ingress("destinationAddresses: [10.0.0.0/8]"), node="node.example.com")
    assert (refusals, doubts) == ([], ["NetworkLinkIngressConfig/eth0 drops what is sent to 192.0.2.11"])


def test_our_address_may_not_move_into_a_vrf():
    vrf = "name: blue, table: '7', links: [%s]"
    accept = document("SysctlConfig", "params: {net.ipv4.tcp_l3mdev_accept: '1'}")
    assert forecast(ETH0, document("VRFConfig", vrf % "eth1")) == ([], [])
    assert forecast(ETH0, document("VRFConfig", vrf % "eth0"))[0] == [
        "192.0.2.11 would be in the VRF blue, where the API does not listen"
    ]
    assert forecast(ETH0, document("VRFConfig", vrf % "eth0"), accept) == (
        [],
        ["192.0.2.11 would be in the VRF blue, which has routes of its own"],
    )

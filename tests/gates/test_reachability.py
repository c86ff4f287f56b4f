"""The lock-out gate on one machine at 192.0.2.11, with no project and no node."""

import pytest

from talm_py.gates import hostname, lockout, paths
from talm_py.machine import change, facts, lint
from talm_py.sim import invented
from tests.machine import support
from tests.machine.support import BLOCK, document, rule
from tests.talos import samples

NODE, NEAR, FAR = "192.0.2.11", "192.0.2.200", "203.0.113.7"
ADDRESSED = "addresses: [{address: 192.0.2.11/24}]"
ROUTED = f"{ADDRESSED}, routes: [{{gateway: 192.0.2.1}}]"
SOUND = document("LinkConfig", f"name: eth0, {ROUTED}")


def changed(*patches, running=None, made=None):
    old = samples.composed(*running, release="v1.13") if running is not None else None
    return change.Change(
        samples.composed(*patches, release="v1.13"), (made or support.machine()).facts(), old
    )


def verdict(*patches, source=FAR, node=NODE, endpoints=(), **options):
    found = lockout.forecast(changed(*patches, **options), node, endpoints, source)
    refusals = "; ".join(each.message for each in found.problems + found.closed)
    return (
        f"refused: {refusals}"
        if refusals
        else f"doubted: {'; '.join(found.doubts)}"
        if found.doubts
        else "passed"
    )


def eth0(fields):
    return document("LinkConfig", f"name: eth0, {fields}")


@pytest.mark.parametrize(
    ("patches", "expected"),
    [
        ([SOUND], "passed"),
        ([document("DHCPv4Config", "name: eth0")], "passed"),
        ([document("BridgeConfig", f"name: br0, links: [eth0], {ROUTED}")], "passed"),
        ([SOUND, document("LinkConfig", "name: eth1, addresses: [{address: 10.0.0.4/24}]")], "passed"),
        (
            [eth0(f"{ADDRESSED}, routes: [{{gateway: 192.0.2.2}}]")],
            "doubted: its default route goes via 192.0.2.1 on eth0 now, and would go via 192.0.2.2 on eth0",
        ),
        (
            [document("VLANConfig", f"name: v, parent: eth0, vlanID: 7, {ROUTED}")],
            "doubted: 192.0.2.11 works on eth0 now, and moves to VLAN 7 on eth0",
        ),
        (
            [document("BondConfig", f"name: b, links: [eth0, eth1], bondMode: 802.3ad, {ROUTED}")],
            "doubted: 192.0.2.11 works on eth0 now, and moves to a bond (802.3ad) of eth0 and eth1",
        ),
        (
            [document("LinkConfig", f"name: eth1, {ROUTED}")],
            "doubted: 192.0.2.11 works on eth0 now, and moves to eth1",
        ),
        (
            [SOUND, document("PCIDriverRebindConfig", "name: '0000:00:00.0', targetDriver: vfio-pci")],
            "doubted: PCIDriverRebindConfig/0000:00:00.0 hands eth0 to the driver vfio-pci",
        ),
        (
            [SOUND, document("PCIDriverRebindConfig", "name: '0000:01:00.0', targetDriver: vfio-pci")],
            "passed",
        ),
        (
            [SOUND, "machine: {install: {extraKernelArgs: [module_blacklist=igb]}}"],
            "doubted: the kernel argument",
        ),
        (
            [SOUND, document("LinkConfig", "name: eth1, addresses: [{address: 203.0.113.4/24}]")],
            "doubted: its route to 203.0.113.7 (the address that we come from) goes via 192.0.2.1",
        ),
        (
            [SOUND, document("BlackholeRouteConfig", "name: 203.0.113.0/24")],
            "refused: the node would lose its route",
        ),
        (
            [SOUND, document("RoutingRuleConfig", "name: '100', dst: 203.0.113.0/24, action: blackhole")],
            "refused: the node would lose its route",
        ),
        ([SOUND, document("RoutingRuleConfig", "name: '100', src: 192.0.2.0/24, table: '7'")], "passed"),
        (
            [eth0(f"{ADDRESSED}, routes: [{{gateway: 192.0.2.1}}, {{destination: 203.0.113.0/24}}]")],
            "refused: the node would lose its route to 203.0.113.7",
        ),
        (
            [eth0(f"{ADDRESSED}, routes: [{{gateway: 192.0.2.1, table: '7'}}]")],
            "refused: the node would lose its default",
        ),
        (
            [eth0(f"{ADDRESSED}, routes: [{{gateway: 192.0.2.1, source: 192.0.2.12}}]")],
            "refused: the node would lose its default",
        ),
    ],
)
def test_the_path(patches, expected):
    assert verdict(*patches).startswith(expected)


@pytest.mark.parametrize(
    ("rules", "options", "expected"),
    [
        ([BLOCK], {}, "refused: the firewall would close the Talos API (port 50000) to everyone"),
        (
            [rule("a", "::/0")],
            {},
            "refused: the firewall would close the Talos API (port 50000) to every IPv4",
        ),
        (
            [BLOCK, rule("a", "192.0.2.0/24")],
            {},
            "refused: the firewall would close the Talos API (port 50000) to 203",
        ),
        ([BLOCK, rule("a", "192.0.2.0/24")], {"source": NEAR}, "passed"),
        ([BLOCK, rule("a", "192.0.2.0/24")], {"endpoints": ["192.0.2.10"]}, "passed"),
        ([BLOCK], {"endpoints": ["192.0.2.10"]}, "refused"),
        # Behind a tunnel or a host name, the node sees another address than ours.
        (
            [BLOCK, rule("a", "192.0.2.0/24")],
            {"node": "cp1.example.com"},
            "doubted: the firewall lets only 192.0.2.0/24",
        ),
        ([BLOCK, rule("a", "0.0.0.0/0", "::/0")], {"node": "cp1.example.com"}, "passed"),
        ([BLOCK, rule("a", "0.0.0.0/0")], {"node": "cp1.example.com"}, "passed"),
        # The present firewall would not admit our own address either, so there is NAT.
        ([BLOCK, rule("a", "10.0.0.0/9")], {"running": [SOUND, BLOCK, rule("a", "10.0.0.0/8")]}, "doubted"),
        ([BLOCK, rule("a", "10.0.0.0/7")], {"running": [SOUND, BLOCK, rule("a", "10.0.0.0/8")]}, "passed"),
    ],
)
def test_the_firewall(rules, options, expected):
    assert verdict(SOUND, *rules, **options).startswith(expected)


def test_a_node_that_is_reached_through_siderolink_needs_no_rule():
    made = support.machine().link("siderolink", "wireguard").address("siderolink", "10.9.0.2/24")
    assert verdict(SOUND, BLOCK, node="10.9.0.2", source="10.9.0.1", made=made) == "passed"


def test_another_gateway_is_doubted_for_an_address_of_the_platform_too():
    made = support.machine()
    made.add(
        facts.ADDRESS_SPECS, "eth0/192.0.2.11/24", address="192.0.2.11/24", linkName="eth0", layer="platform"
    )
    assert verdict(eth0("mtu: 1400"), made=made) == "passed"
    assert verdict(eth0(f"{ADDRESSED}, routes: [{{gateway: 192.0.2.2}}]"), made=made).startswith("doubted")


def test_a_fixed_address_that_is_left_to_dhcp_may_stay_unless_a_move_is_expected():
    leased = changed(document("DHCPv4Config", "name: eth0"), running=[SOUND])
    found = lockout.forecast(leased, NODE, (), FAR)
    assert (found.problems, found.lost, found.needs_trial, found.needs_yes) == ([], set(), True, True)
    assert lockout.forecast(leased, NODE, (), FAR, may_move=True).lost == {NODE}
    assert verdict(document("DHCPv4Config", "name: eth1"), running=[SOUND]).startswith("refused")


def test_of_two_ipv4_routes_that_differ_only_in_their_link_the_last_stays():
    stray = document("LinkConfig", "name: eth1, routes: [{gateway: 192.0.2.1}]")
    assert verdict(SOUND, stray).startswith("refused: the node would lose its default route")
    assert verdict(stray, SOUND) == "passed"


@pytest.mark.parametrize(("metric", "expected"), [(1024, "doubted"), (2048, "passed")])
def test_a_route_on_a_missing_link_takes_the_place_of_the_leased_one(metric, expected):
    booted = invented.Machine("node", 1, "v1.13.9").nic("eth0")
    booted.address("eth0", f"{NODE}/24", "192.0.2.1", leased=True)
    route = f"{{network: 0.0.0.0/0, gateway: 192.0.2.1, metric: {metric}}}"
    stray = f"machine: {{network: {{interfaces: [{{interface: eno9, routes: [{route}]}}]}}}}"
    assert verdict(stray, made=booted).startswith(expected)


def test_a_default_action_of_block_lets_the_cluster_subnets_reach_each_other():
    others = (SOUND, BLOCK, rule("a", "198.51.100.0/24"))
    assert verdict(*others, source=NEAR).startswith("refused")
    assert verdict(*others, "cluster: {network: {podSubnets: [192.0.2.0/24]}}", source=NEAR) == "passed"


@pytest.mark.parametrize(("is_seen", "needs_trial"), [(True, False), (False, True)])
def test_a_move_to_a_nic_that_was_never_seen_with_a_cable_needs_a_trial(is_seen, needs_trial):
    off = {"flags": "BROADCAST", "operationalState": "down", "linkState": False}
    made = support.machine(macs=(0xB,))
    made = (
        made.nic("eth1")
        if is_seen
        else made.add(facts.LINKS, "eth1", index=9, type="ether", driver="igb", **off)
    )
    moved = changed(document("LinkConfig", f"name: eth1, {ROUTED}"), running=[SOUND], made=made)
    found = lockout.forecast(moved, NODE, (), FAR)
    assert (found.problems, bool(found.doubts), found.needs_trial) == ([], True, needs_trial)


@pytest.mark.parametrize(
    ("gateway", "missed"),
    [("192.0.2.2", ""), ("", "it has no default route"), ("192.0.2.1", "via 192.0.2.2 on eth0 went untried")],
)
def test_a_trial_counts_only_if_the_node_took_the_new_route(gateway, missed):
    tried = changed(eth0(f"{ADDRESSED}, routes: [{{gateway: 192.0.2.2}}]"), running=[SOUND])
    reported = invented.Machine("node", 1, "v1.13.9").nic("eth0").address("eth0", f"{NODE}/24", gateway)
    outcome = paths.check_outcome(tried, reported.facts())
    assert missed in outcome
    assert bool(outcome) == bool(missed)


VIP = document("Layer2VIPConfig", "name: %s, link: eth0")
ELSEWHERE = "machine: {kubelet: {nodeIP: {validSubnets: [10.0.0.0/24]}}}"


@pytest.mark.parametrize(
    ("patches", "fault"),
    [
        ([SOUND, VIP % "192.0.2.100"], None),
        (
            [eth0(f"{ADDRESSED}, routes: [{{gateway: 192.0.2.11}}]")],
            "the gateway 192.0.2.11 is the node's own address",
        ),
        ([SOUND, VIP % "192.0.2.1"], "the gateway 192.0.2.1 is the node's VIP"),
        ([SOUND, VIP % NODE], "the VIP 192.0.2.11 is the node's own address"),
        (
            [document("DHCPv4Config", "name: eth0"), VIP % NODE],
            "the VIP 192.0.2.11 is the node's own address",
        ),
        ([SOUND, ELSEWHERE], "no address in 10.0.0.0/24, so the kubelet"),
        (
            [SOUND, "cluster: {etcd: {advertisedSubnets: [10.0.0.0/24]}}"],
            "no address in 10.0.0.0/24, so etcd",
        ),
        (
            [SOUND, "machine: {kubelet: {nodeIP: {validSubnets: [192.0.2.0/24, '!192.0.2.11']}}}"],
            "no address in",
        ),
        ([SOUND, ELSEWHERE, document("DHCPv4Config", "name: eth1")], None),
        (
            [SOUND, ELSEWHERE, document("DummyLinkConfig", "name: d, addresses: [{address: 10.0.0.4/32}]")],
            None,
        ),
        ([SOUND, ELSEWHERE.replace("10.0.0.0/24", "100.64.0.0/10")], None),
    ],
)
def test_what_can_never_work(patches, fault):
    found = lint.find_faults(changed(*patches).new)
    assert [(fault in each.message, each.where.file) for each in found] == [(True, "patch.yaml")] * bool(
        fault
    )


def named(name):
    return document("HostnameConfig", f"$patch: replace, hostname: {name}")


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ([named("node")], [named("node")], ""),
        ([], [named("NODE.example.com")], ""),
        ([], [], ""),
        ([named("node")], [named("other")], "other"),
        ([named("node")], [], "whatever DHCP or Talos then calls it"),
        ([named("node")], [named("node.lan"), "machine: {kubelet: {registerWithFQDN: true}}"], "node.lan"),
    ],
)
def test_a_rename_goes_by_the_name_in_kubernetes(old, new, name):
    assert hostname.find_new_name(changed(*new, running=old)) == name

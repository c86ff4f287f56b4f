import pytest

from talm_py.api import failures
from talm_py.machine import facts
from tests.sim import support

FIXTURES = [
    "bond-vlan",
    "bridge",
    "dual-stack",
    "hetzner",
    "multi-nic",
    "no-route",
    "running-leader",
    "single-nic",
]
TYPED_BOND = (
    "kind: BondConfig, name: bond1, links: [ens1f0np0, ens1f1np1], mtu: 9000, bondMode: 802.3ad,"
    " xmitHashPolicy: layer3+4, lacpRate: fast, miimon: 100, updelay: 200, downdelay: 200\n"
    "kind: VLANConfig, name: bond1.100, parent: bond1, vlanID: 100, mtu: 1500,"
    " addresses: [{address: 192.0.2.31/24}], routes: [{gateway: 192.0.2.1}]\n"
    "kind: VLANConfig, name: bond1.200, parent: bond1, vlanID: 200, addresses: [{address: 198.51.100.31/24}]"
)
LEGACY_BOND = """
network:
  interfaces:
    - interface: bond1
      mtu: 9000
      bond:
        deviceSelectors: [{driver: mlx5*}]
        mode: 802.3ad
        xmitHashPolicy: layer3+4
        lacpRate: fast
        miimon: 100
        updelay: 200
        downdelay: 200
      vlans:
        - vlanId: 100
          mtu: 1500
          addresses: [192.0.2.31/24]
          routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]
        - {vlanId: 200, addresses: [198.51.100.31/24]}
"""


def running(lab, name, **change):
    found = support.fixture(name)
    disk = next(disk.id for disk in found.all(facts.DISKS) if not disk.spec["readonly"])
    return lab.add(found, config=support.config(disk=f"/dev/{disk}", **change))


def links(found):
    keys = ("index", "kind", "slaveKind", "masterIndex", "linkIndex", "mtu", "hardwareAddr", "flags")
    keys += ("operationalState", "vlan", "bondMaster", "bridgeMaster")
    return {link.id: {key: link.spec.get(key) for key in keys} for link in found.all(facts.LINKS)}


def specs(found, kind, **wanted):
    return {item.id: item.spec for item in found.all(kind) if wanted.items() <= item.spec.items()}


def same_network(now, before):
    assert links(now) == links(before)
    assert specs(now, facts.ADDRESSES) == specs(before, facts.ADDRESSES)
    assert specs(now, facts.ROUTES, table="main").keys() == specs(before, facts.ROUTES, table="main").keys()


@pytest.mark.parametrize("name", FIXTURES)
def test_a_config_that_says_nothing_leaves_the_network_as_found(lab, name):
    node = running(lab, name)
    same_network(node.facts(), support.fixture(name))
    assert node.facts().spec(facts.HOSTNAME) == support.fixture(name).spec(facts.HOSTNAME)
    assert not node.state().quiet


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("bond-vlan", {"extra": TYPED_BOND}),
        ("bond-vlan", {"machine": LEGACY_BOND}),
        (
            "hetzner",
            {
                "extra": "kind: LinkConfig, name: enp0s31f6, addresses: [{address: 203.0.113.77/32}],"
                " routes: [{gateway: 203.0.113.65}, {destination: 203.0.113.65/32}]\n"
                "kind: VLANConfig, name: enp0s31f6.4000, parent: enp0s31f6, vlanID: 4000, mtu: 1400,"
                " addresses: [{address: 192.0.2.51/24}]"
            },
        ),
        (
            "dual-stack",
            {
                "extra": "kind: LinkConfig, name: ens18, addresses: [{address: 192.0.2.61/24},"
                " {address: '2001:db8::5/128'}, {address: '2001:db8::61/64'}],"
                " routes: [{gateway: 192.0.2.1}, {gateway: '2001:db8::1', metric: 512}]"
            },
        ),
    ],
)
def test_a_config_that_restates_the_network_builds_it_again(lab, name, change):
    now = running(lab, name, **change).facts()
    same_network(now, support.fixture(name))
    assert {spec["layer"] for spec in specs(now, facts.ADDRESS_SPECS).values()} == {"configuration"}


@pytest.mark.parametrize(
    ("change", "ips"),
    [
        ({"extra": "kind: DHCPv4Config, name: eno1"}, ["192.0.2.21"]),
        ({"extra": "kind: LinkConfig, name: eno1"}, []),
        ({"machine": "network: {interfaces: [{interface: eno1}]}"}, ["198.51.100.21"]),
        ({"machine": "network: {interfaces: [{interface: eno1, ignore: true}]}"}, ["198.51.100.21"]),
        ({"machine": "network: {interfaces: [{deviceSelector: {driver: igb}, dhcp: true}]}"}, None),
        (
            {"extra": "kind: BridgeConfig, name: br0, links: [eno1]\nkind: DHCPv4Config, name: br0"},
            ["192.0.2.21"],
        ),
        ({"extra": "kind: BridgeConfig, name: br0, links: [eno1]\nkind: DHCPv4Config, name: eno1"}, []),
        ({"extra": "kind: LinkConfig, name: eno2, addresses: [{address: 192.0.2.21/24}]"}, []),  # no cable
    ],
)
def test_a_lease_lasts_only_where_dhcp_still_runs(lab, change, ips):
    node = running(lab, "multi-nic", **change)
    expected = ["192.0.2.21", "198.51.100.21"] if ips is None else ips
    assert sorted(node.state().ips) == expected
    assert node.state().quiet == ("192.0.2.21" not in expected)


@pytest.mark.parametrize(
    ("match", "link"),
    [
        ('mac(link.permanent_addr) == "00:00:5e:00:53:21"', "eno1"),
        ('glob("ix*", link.driver) && link.link_state', "enp59s0f0"),
        ('link.driver == "igb"', None),  # two links, so neither
    ],
)
def test_an_alias_names_the_one_link_that_its_selector_matches(lab, match, link):
    extra = f"""
        kind: LinkAliasConfig, name: net0, selector: {{match: '{match}'}}
        kind: LinkConfig, name: net0, addresses: [{{address: 192.0.2.9/24}}]
    """
    now = running(lab, "multi-nic", extra=extra).facts()
    assert list(specs(now, facts.LINKS, alias="net0")) == ([link] if link else [])
    assert list(specs(now, facts.ADDRESSES, scope="global")) == ([f"{link}/192.0.2.9/24"] if link else [])


def test_facts_with_only_what_a_render_reads_are_enough(lab):
    rows = [
        (facts.LINKS, "eth0", {"index": 1, "type": "ether", "kind": "", "mtu": 1500}),
        (
            facts.ADDRESSES,
            "eth0/192.0.2.4/24",
            {"address": "192.0.2.4/24", "linkName": "eth0", "scope": "global"},
        ),
        (facts.DISKS, "sda", {"size": 10**11}),
    ]
    found = facts.Facts(facts.Resource(**kind._asdict(), id=name, spec=spec) for kind, name, spec in rows)
    extra = "kind: BondConfig, name: bond0, bondMode: active-backup, links: [eth0]\n"
    extra += "kind: DHCPv4Config, name: bond0"
    node = lab.add(found, version="v1.12", config=support.config(extra=extra))
    assert [status.id for status in support.call(node, "list", *facts.ADDRESSES)] == ["bond0/192.0.2.4/24"]


def test_a_gateway_off_the_link_gives_no_route(lab):
    extra = "kind: LinkConfig, name: eth0, addresses: [{address: 192.168.201.10/24}],"
    extra += " routes: [{gateway: 192.0.2.1}]"
    node = lab.add(support.fixture("single-nic"), needs_gateway=True, config=support.config(extra=extra))
    assert not specs(node.facts(), facts.ROUTES, dst="")
    assert node.state().quiet


def test_what_a_config_added_goes_with_it_but_an_mtu_stays_until_the_reboot(lab):
    plain = "kind: DHCPv4Config, name: eth0"
    extra = f"""{plain}
        kind: LinkConfig, name: eth0, mtu: 9000
        kind: VLANConfig, name: storage, parent: eth0, vlanID: 7, addresses: [{{address: 198.51.100.7/24}}]
        kind: HostnameConfig, hostname: cp1.example.org
        kind: ResolverConfig, nameservers: [{{address: 192.0.2.53}}]
    """
    node = running(lab, "single-nic", extra=extra)
    assert links(node.facts())["storage"]["mtu"] == 9000
    assert node.facts().spec(facts.HOSTNAME) == {"hostname": "cp1", "domainname": "example.org"}
    assert node.facts().spec(facts.RESOLVERS) == {
        "dnsServers": ["192.0.2.53"],
        "searchDomains": ["example.org"],
    }

    support.call(node, "apply", support.config(extra=plain), "no-reboot")
    assert "storage" not in links(node.facts()) and links(node.facts())["eth0"]["mtu"] == 9000
    assert node.facts().spec(facts.HOSTNAME) == support.fixture("single-nic").spec(facts.HOSTNAME)
    support.call(node, "reboot")
    lab.settle()
    assert links(node.facts())["eth0"]["mtu"] == links(support.fixture("single-nic"))["eth0"]["mtu"]


def test_a_typed_vip_is_held_once_etcd_runs(lab):
    extra = "kind: DHCPv4Config, name: eno1\nkind: Layer2VIPConfig, name: 192.0.2.100, link: eno1"
    node = running(lab, "running-leader", extra=extra)
    assert "192.0.2.100" not in node.state().ips
    support.call(node, "bootstrap")
    assert specs(node.facts(), facts.ADDRESS_SPECS)["eno1/192.0.2.100/32"]["layer"] == "operator"
    assert "cilium_host/10.244.0.117/32" in specs(node.facts(), facts.ADDRESSES)


def test_a_node_that_loses_its_address_is_quiet_until_the_try_runs_out(lab):
    node = running(lab, "single-nic")
    moved = support.config(extra="kind: LinkConfig, name: eth0, addresses: [{address: 192.168.201.99/24}]")
    support.call(node, "apply", moved, "try")
    with pytest.raises(failures.ConnectError, match="no answer"):
        support.call(support.aim(node, connect_timeout=0.05), "version")
    node.expire_try()
    assert support.call(node, "machine_config") == support.config().decode()

    support.call(node, "apply", moved, "no-reboot")
    node.follow("192.168.201.99")
    assert support.call(node, "machine_config") == moved.decode()


@pytest.mark.parametrize(
    "extra",
    [
        "kind: NetworkLinkIngressConfig, name: eth0, destinationAddresses: [192.0.2.99/32]",
        "kind: VXLANConfig, name: vx0, parent: eth0, id: 7, local: 192.0.2.99, addresses: [{address: OWN/24}]",
    ],
)
def test_a_filter_or_a_dead_tunnel_keeps_callers_from_a_node(lab, extra):
    node = lab.add(support.fixture("single-nic"), version="v1.15")
    sound = support.config("v1.15")
    support.call(node, "apply", sound, "auto")
    lab.settle()
    broken = sound + f"---\n{{apiVersion: v1alpha1, {extra.replace('OWN', node.ip)}}}\n".encode()
    support.call(node, "apply", broken, "try")
    with pytest.raises(failures.ConnectError, match="no answer"):
        support.call(support.aim(node, connect_timeout=0.05), "version")
    assert node.ip in node.state().ips
    node.expire_try()
    assert support.call(node, "machine_config") == sound.decode()

"""The network and disk rules, on nodes made for each."""

import pytest

from tests import harness
from tests.discovery.made_up import Node

BOND = {"interfaces": ["eth0", "eth1"], "mode": "802.3ad", "miimon": 100, "updelay": 200, "downdelay": 200}
RESTATED = {
    "interface": "bond0",
    "bond": BOND,
    "addresses": ["192.0.2.4/24"],
    "routes": [{"gateway": "192.0.2.1"}],
}
LEGACY = "machine:\n  network:\n    interfaces:\n      - interface: eth0\n        dhcp: true\n"


@pytest.fixture
def render(new_project):
    def run(node, values=None, version="v1.12", role="controlplane"):
        project = new_project(version, values=values, folder=f"p{next(count)}")
        result = project.render(node.file(project), role=role)
        return harness.documents(result.out), result.err

    count = iter(range(99))
    return run


def interfaces(found):
    return found["v1alpha1"]["machine"]["network"]["interfaces"]


def two_nics():
    return Node().uplink().link("eth1")


def test_any_nic_name_and_any_stacking(render):
    node = Node().link("end0", master="bond0").link("wan", master="bond0").link("veth1", "veth", master="br0")
    node.link(
        "bond0",
        "bond",
        bondMaster={"mode": "active-backup", "minLinks": 1, "resendIgmp": 1, "arpInterval": 0},
    )
    node.vlan("bond0", 7, master="br0", protocol="802.1ad").link(
        "br0", "bridge", bridgeMaster={"vlan": {"filteringEnabled": True}}
    )
    found, _ = render(node.address("br0", "192.0.2.4/24").route("br0", "192.0.2.1"))
    header = {"apiVersion": "v1alpha1", "kind": "BondConfig", "name": "bond0", "mtu": 1500}
    assert found["BondConfig/bond0"] == header | {
        "links": ["end0", "wan"],
        "bondMode": "active-backup",
        "minLinks": 1,
    }
    assert found["VLANConfig/bond0.7"]["vlanMode"] == "802.1ad"
    assert (found["BridgeConfig/br0"]["links"], found["BridgeConfig/br0"]["vlan"]) == (
        ["bond0.7"],
        {"filtering": True},
    )
    assert not [name for name in found if name.startswith("LinkConfig")]
    assert "cannot describe the 802.1ad VLAN" in render(node, version="v1.11")[1]


def test_primary_link_goes_by_metric_and_other_gateways_are_named(render):
    node = two_nics().address("eth1", "198.51.100.4/24").route("eth1", "198.51.100.1", priority=100)
    node.route("eth0", "192.0.2.9", "10.244.3.0/24").route("eth0", "192.0.2.9", "203.0.113.0/24", table="100")
    found, err = render(node)
    assert found["LinkConfig/eth1"]["routes"] == [{"gateway": "198.51.100.1", "metric": 100}]
    assert "routes" not in found["LinkConfig/eth0"]
    assert "default route via 192.0.2.1 on eth0 is left out" in err
    assert render(node, {"network": {"keepAllGateways": True}})[0]["LinkConfig/eth0"]["routes"] == [
        {"gateway": "192.0.2.1"}
    ]


def test_ipv6_only_nodes_get_their_vip_and_distinct_names(render):
    values = {"advertisedSubnets": ["2001:db8::/64"], "floatingIP": "2001:DB8:1::5"}
    nodes = [
        Node("talos").link("eth0").address("eth0", f"2001:db8::{n}/64").route("eth0", "2001:db8::1")
        for n in (4, 6)
    ]
    first, second = (render(node, values)[0] for node in nodes)
    assert first["Layer2VIPConfig/2001:DB8:1::5"]["link"] == "eth0"
    assert first["HostnameConfig"] != second["HostnameConfig"]


def test_a_lease_is_fixed_and_named_unless_kept_dynamic(render):
    node = (
        Node()
        .link("eth0")
        .address("eth0", "192.0.2.4/24", leased=True)
        .route("eth0", "192.0.2.1", protocol="boot")
    )
    found, err = render(node)
    assert found["LinkConfig/eth0"]["addresses"] == [{"address": "192.0.2.4/24"}]
    assert "192.0.2.4/24 on eth0 came from DHCP" in err
    dynamic = {"network": {"keepDynamic": True}}
    found, err = render(node, dynamic)
    assert "DHCPv4Config/eth0" in found
    assert not {"addresses", "routes"} & found["LinkConfig/eth0"].keys()
    assert found["v1alpha1"]["cluster"]["etcd"]["advertisedSubnets"] == ["192.0.2.0/24"]
    assert interfaces(render(node, dynamic, "v1.11")[0]) == [{"interface": "eth0", "mtu": 1500, "dhcp": True}]


def test_vips(render):
    node = two_nics().address("eth1", "192.0.2.130/25").address("eth0", "203.0.113.9/32")
    values = {"floatingIP": "192.0.2.200", "vips": [{"ip": "203.0.113.9", "link": "later0"}]}
    found, _ = render(node, values)
    assert (found["Layer2VIPConfig/192.0.2.200"]["link"], found["Layer2VIPConfig/203.0.113.9"]["link"]) == (
        "eth1",
        "later0",
    )
    assert found["LinkConfig/eth0"]["addresses"] == [{"address": "192.0.2.4/24"}]
    assert render(node, values | {"vipLink": "eth0"})[0]["Layer2VIPConfig/192.0.2.200"]["link"] == "eth0"
    assert [name for name in render(node, values, role="worker")[0] if "VIP" in name] == [
        "Layer2VIPConfig/203.0.113.9"
    ]
    assert interfaces(render(node, values, "v1.11")[0])[-1] == {
        "interface": "later0",
        "vip": {"ip": "203.0.113.9"},
    }


def test_a_vip_of_the_running_config_is_never_static(render):
    node = Node().uplink().address("eth0", "192.0.2.99/32")
    found, _ = render(
        node.running("apiVersion: v1alpha1\nkind: Layer2VIPConfig\nname: 192.0.2.99\nlink: eth0\n")
    )
    assert found["LinkConfig/eth0"]["addresses"] == [{"address": "192.0.2.4/24"}]


def test_extra_links_move_an_addressed_nic_into_a_bond(render):
    entry = RESTATED | {"vlans": [{"vlanId": 9, "addresses": ["198.51.100.4/24"], "mtu": 1400}]}
    found, _ = render(two_nics(), {"network": {"extraLinks": [entry]}, "floatingIP": "192.0.2.100"})
    assert [name for name in found if "/" in name] == [
        "BondConfig/bond0",
        "VLANConfig/bond0.9",
        "Layer2VIPConfig/192.0.2.100",
    ]
    assert found["Layer2VIPConfig/192.0.2.100"]["link"] == "bond0"
    assert found["v1alpha1"]["cluster"]["etcd"]["advertisedSubnets"] == ["192.0.2.0/24"]


def test_a_declared_link_replaces_the_discovered_one(render):
    found, err = render(
        two_nics().address("eth1", "198.51.100.4/24"),
        extra({"interface": "eth1", "addresses": ["203.0.113.4/24"]}),
    )
    assert found["LinkConfig/eth1"]["addresses"] == [{"address": "203.0.113.4/24"}]
    assert "loses 198.51.100.4/24" in err


def extra(*entries):
    return {"network": {"extraLinks": list(entries)}}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"floatingIP": "192.0.2.100/24"}, "floatingIP is not an IP address"),
        ({"vips": [{"ip": "x", "link": "eth1"}]}, "is not an IP address"),
        ({"vips": [{"ip": "192.0.2.9"}]}, "has no `link`"),
        ({"floatingIP": "2001:db8::5", "vips": [{"ip": "2001:0DB8::5", "link": "eth1"}]}, "declared twice"),
        (extra({"addresses": ["192.0.2.9/24"]}), "has no `interface`"),
        (extra({"interface": "eth1"}), "declares nothing"),
        (extra({"interface": "eth1", "mtu": 9000}), "without a bond or addresses"),
        (
            extra(*[{"interface": "eth1", "addresses": ["198.51.100.4/24"]}] * 2),
            "already in network.extraLinks",
        ),
        (extra({"interface": "eth1", "addresses": ["198.51.100.4"]}), "not in CIDR form"),
        (
            extra({"interface": "eth1", "addresses": ["192.0.2.100/24"]}) | {"floatingIP": "192.0.2.100"},
            "is a VIP",
        ),
        (extra(RESTATED | {"routes": [{"destination": "10.0.0.0/8"}]}), "no valid gateway"),
        (extra(RESTATED | {"routes": [{"gateway": "192.0.2.1", "destination": "x"}]}), "not in CIDR form"),
        (extra(RESTATED | {"bond": {"mode": "802.3ad"}}), "has no members"),
        (extra(RESTATED | {"bond": {"interfaces": ["eth1"]}}), "no known mode"),
        (extra(RESTATED | {"bond": BOND | {"mode": "lacp"}}), "no known mode"),
        (extra({"interface": "eth1", "vlans": [{"vlanId": 4095}]}), "no valid `vlanId`"),
        (extra({"interface": "eth9", "vlans": [{"vlanId": 9}]}), "neither discovered nor declared"),
        (extra(RESTATED | {"addresses": []}), "would lose what `eth0` carries: 192.0.2.4/24"),
        (extra(RESTATED | {"routes": []}), "default route via 192.0.2.1"),
        (extra(RESTATED), "203.0.113.0/24 via 192.0.2.2"),
    ],
)
def test_refusals(render, values, message):
    found, err = render(two_nics().route("eth0", "192.0.2.2", "203.0.113.0/24"), values)
    assert not found
    assert err.startswith("error: values.yaml:")
    assert message in err
    assert "\nhint: " in err


@pytest.mark.parametrize(
    ("node", "values", "version", "message"),
    [
        (two_nics(), {"vips": [{"ip": "192.0.2.9", "link": "eth0"}]}, "v1.11", "is the primary link"),
        (
            two_nics(),
            {"vips": [{"ip": f"192.0.2.{n}", "link": "eth1"} for n in (8, 9)]},
            "v1.11",
            "already holds the VIP",
        ),
        (
            two_nics().running(LEGACY.replace("eth0", "eth1")),
            {"floatingIP": "192.0.2.9", "vipLink": "eth1"},
            "v1.11",
            "copied as they are",
        ),
        (two_nics().running(LEGACY), {}, "v1.12", "talm-py migrate"),
        (
            two_nics().running(LEGACY + "        vip: {ip: 192.0.2.9}\n"),
            {"floatingIP": "192.0.2.9", "network": {"preserveExisting": True}},
            "v1.12",
            "also in the preserved",
        ),
        (
            two_nics().running(LEGACY),
            {
                "network": {
                    "preserveExisting": True,
                    "extraLinks": [{"interface": "eth0", "addresses": ["192.0.2.4/24"]}],
                }
            },
            "v1.12",
            "already in the preserved",
        ),
        (
            two_nics().running(LEGACY.replace("interface: eth0", "deviceSelector: {physical: true}")),
            {
                "network": {
                    "preserveExisting": True,
                    "extraLinks": [{"interface": "eth1", "addresses": ["198.51.100.4/24"]}],
                }
            },
            "v1.12",
            "use a `deviceSelector`",
        ),
        (two_nics().link("v", "vlan", vlan={"vlanID": 3}), {}, "v1.12", "no parent link"),
        (two_nics().link("v", "vlan", parent="eth0"), {}, "v1.12", "no VLAN id"),
        (
            Node().uplink().link("eth1", busPath="0000:02:00.0"),
            {"network": {"linkIdentity": "busPath"}},
            "v1.12",
            "eth0 and eth1 share",
        ),
        (
            Node().uplink().link("eth1", busPath=""),
            {"network": {"linkIdentity": "busPath"}},
            "v1.11",
            "eth1 has no busPath",
        ),
        (
            Node(disk=False).uplink().disk("sr0", cdrom=True, model="DVD"),
            {},
            "v1.12",
            "/dev/sr0: sata, DVD, CD drive",
        ),
        (Node(disk=False).uplink(), {}, "v1.12", "no disk at all"),
    ],
)
def test_refusals_that_depend_on_the_node(render, node, values, version, message):
    found, err = render(node, values, version)
    assert not found
    assert message in err
    assert "\nhint: " in err


def test_running_interfaces_are_copied_or_preserved(render):
    node, copied = two_nics().running(LEGACY), [{"interface": "eth0", "dhcp": True}]
    assert interfaces(render(node, version="v1.11")[0]) == copied
    preserving = {"network": {"preserveExisting": True}, "floatingIP": "192.0.2.100"}
    found, _ = render(node, preserving)
    assert interfaces(found) == copied
    assert [name for name in found if "/" in name] == ["Layer2VIPConfig/192.0.2.100"]
    assert "LinkConfig/eth0" in render(two_nics(), preserving)[0]


@pytest.mark.sampled
@pytest.mark.parametrize("identity", ["mac", "busPath"])
@pytest.mark.parametrize("name", ["bond-vlan", "bridge", "hetzner"])
@pytest.mark.parametrize("version", ["v1.11", "v1.12"])
def test_pinned_links_are_not_named_by_the_kernel(new_project, identity, name, version):
    project = new_project(
        version, values={"network": {"linkIdentity": identity}, "floatingIP": "192.0.2.100"}
    )
    result = project.render(name, "--full")
    assert result.err == ""
    assert not any(word.strip("-,") in ("ens1f0np0", "ens18", "enp0s31f6") for word in result.out.split())
    project.talosctl_accepts(result.out)


def test_usb_is_the_last_resort(render):
    node = (
        Node(disk=False).uplink().disk("sda", transport="usb").disk("sdb", size=0).disk("sdc", readonly=True)
    )
    assert render(node)[0]["v1alpha1"]["machine"]["install"]["disk"] == "/dev/sda"
    assert render(node.disk("vda"))[0]["v1alpha1"]["machine"]["install"]["disk"] == "/dev/vda"


@pytest.mark.parametrize("version", harness.SHAPES)
def test_with_no_facts_nothing_is_invented(new_project, version):
    project = new_project(version)
    result = project.ok("template", "-t", harness.CONTROLPLANE, "--offline")
    assert "/dev/" not in result.out
    assert "lacks the node's install disk" in result.err
    project.write("nodes/a.yaml", result.out)
    assert "names no install disk" in project.refused("template", "-f", "nodes/a.yaml", "--full")


def test_a_replaced_link_names_what_it_loses_and_keeps_a_way_out(render):
    node = (
        Node()
        .uplink()
        .link("eth1", mtu=9000)
        .address("eth1", "198.51.100.4/24")
        .route("eth1", "198.51.100.1", "203.0.113.0/24")
    )
    _, err = render(node, extra({"interface": "eth1", "addresses": ["198.51.100.4/24"]}))
    assert "loses 203.0.113.0/24 via 198.51.100.1, MTU 9000" in err
    found, err = render(node, extra({"interface": "eth0", "addresses": ["192.0.2.4/24", "192.0.2.5/24"]}))
    assert not found
    assert "restate `routes: [{gateway: 192.0.2.1}]`" in err


def test_what_is_not_written_is_named(render):
    node = (
        two_nics()
        .link("dummy0", "dummy")
        .address("dummy0", "203.0.113.9/32")
        .address("dummy0", "10.96.0.1/32")
    )
    node.route("eth0", "192.0.2.2", "172.16.0.0/24", src="192.0.2.4").route("eth0", "192.0.2.3", table="100")
    _, err = render(node.route("eth1", priority=2000))
    for lost in (
        "203.0.113.9/32 on dummy0",
        "the source 192.0.2.4",
        "in table 100",
        "on eth1 has no gateway",
    ):
        assert lost in err
    assert "10.96.0.1" not in err


def test_a_vip_cannot_be_the_gateway_or_sit_on_a_member(render):
    assert "is the node's gateway" in render(two_nics(), {"floatingIP": "192.0.2.1"})[1]
    assert (
        "is a member of bond0"
        in render(two_nics(), extra(RESTATED) | {"floatingIP": "192.0.2.9", "vipLink": "eth1"})[1]
    )


def test_a_disk_too_small_for_talos_is_not_picked(render):
    node = Node().uplink().disk("mmcblk0boot0", size=4 * 2**20)
    assert render(node)[0]["v1alpha1"]["machine"]["install"]["disk"] == "/dev/sda"


def test_a_vip_that_is_the_nodes_own_address_is_named(render):
    assert (
        "the VIP 192.0.2.4 is this node's only IPv4 address"
        in render(two_nics(), {"floatingIP": "192.0.2.4"})[1]
    )

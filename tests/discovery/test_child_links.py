"""MacVLANs and VXLANs: those that a node's config made, those that the values declare, and those of a CNI."""

import pytest

from talm_py.talos import contract, network, schema
from tests.discovery import made_up
from tests.discovery.test_odd_networks import FILE, read
from tests.talos.samples import document

TUNNEL = {"id": 100, "parent": "eth0", "local": "192.0.2.4", "learning": False}
MAC = "02:00:5e:00:53:aa"
RUNNING = [
    document("VXLANConfig", "name: vx0, id: 100, parent: wan, local: 192.0.2.4, port: 4789, learning: false"),
    document("MacVLANConfig", f"name: mv0, parent: eth0, hardwareAddr: '{MAC}'"),
]


def node_with_children(running=RUNNING):
    """mv0 and vx0 are the config's. The others are flannel's, Cilium's, a DaemonSet's and a virtual machine's."""
    node = made_up.Node(version="v1.15.0").uplink()
    node.link("vx0", "vxlan", "br0", "eth0", mtu=1450, vxlan={"id": 100, "port": 4789})
    node.link("br0", "bridge", mtu=1450).address("br0", "172.30.0.4/24").vlan("vx0", 7, mtu=1450)
    node.link("mv0", "macvlan", parent="eth0", macvlan={"mode": "bridge"}).address("mv0", "198.51.100.4/24")
    node.route("mv0", "198.51.100.1", "203.0.113.0/24").own_addresses()
    node.link("flannel.1", "vxlan", parent="eth0", vxlan={"id": 1, "port": 4789})
    node.link("cilium_vxlan", "vxlan", vxlan={"port": 8472}).link("macvtap0", "macvtap", parent="eth0")
    node.link("shim", "macvlan", parent="eth0", macvlan={"mode": "bridge"})
    node.address("flannel.1", "10.244.1.0/32")
    return node.running("---\n".join(running)) if running else node


def link_documents(project):
    found = project.full()
    return {
        name: {key: value for key, value in each.items() if key not in ("apiVersion", "kind", "name")}
        for name, each in found.items()
        if each.get("kind") in network.LINK_KINDS
    }


def test_the_table_of_link_kinds_agrees_with_the_field_tables():
    newest = schema.Schema(contract.NEWEST)
    for kind in network.LINKS.values():
        assert schema.Schema(contract.Contract(11)).first_release_with(kind.document) == contract.parse(
            kind.since
        )
        assert newest.has(kind.document, ["parent"]) == kind.has_parent
        own = newest.root(kind.document).fields.keys() - newest.root("DummyLinkConfig").fields.keys()
        assert not kind.settings or own == {"parent", *kind.settings}
    with_addresses = {
        kind for kind in newest.kinds if newest.has(kind, ["addresses"]) and newest.has(kind, ["mtu"])
    }
    assert with_addresses == network.LINK_KINDS.keys()


def test_only_the_links_that_the_config_made_are_written(new_project):
    project = new_project("v1.15")
    said = read(project, node_with_children())
    found = link_documents(project)
    assert found.keys() == {
        "LinkConfig/eth0",
        "BridgeConfig/br0",
        "VXLANConfig/vx0",
        "VLANConfig/vx0.7",
        "MacVLANConfig/mv0",
    }
    assert found["VXLANConfig/vx0"] == TUNNEL | {"mtu": 1450}
    assert found["BridgeConfig/br0"]["links"] == ["vx0"]
    assert found["MacVLANConfig/mv0"] == {
        "parent": "eth0",
        "hardwareAddr": MAC,
        "mtu": 1500,
        "addresses": [{"address": "198.51.100.4/24"}],
        "routes": [{"destination": "203.0.113.0/24", "gateway": "198.51.100.1"}],
    }
    assert "flannel" not in said + project.read("facts/cp1.yaml")


def test_with_no_config_to_tell_none_is_written_and_talos_s_addresses_are_named(new_project):
    project = new_project("v1.15")
    node = node_with_children(running=())
    node.link("vx1", "vxlan", parent="eth0").address("vx1", "172.31.0.4/24", leased=True)
    said = read(project, node)
    assert link_documents(project).keys() == {"LinkConfig/eth0"}
    assert "does not write 198.51.100.4/24 on mv0" in said
    assert "does not write 172.31.0.4/24 on vx1" in said


@pytest.mark.parametrize(
    ("pin", "reason"),
    [
        ("v1.11", "VXLANConfig needs Talos v1.15, and this project pins v1.11"),
        ("v1.14", "VXLANConfig needs Talos v1.15, and this project pins v1.14"),
        ("v1.15", "the library in charts/talm is too old"),
    ],
)
def test_what_a_project_cannot_write_is_named_and_left_out(new_project, pin, reason):
    project = new_project(pin)
    project.replace("charts/talm/Chart.yaml", "0.3.0", "0.2.0")
    said = read(project, node_with_children())
    assert f"the VXLAN vx0 is left out: {reason}" in said
    assert "vx0.7 is left out, as vx0 is" in said
    assert "vx0" not in project.read(FILE)
    assert "mv0" not in project.read(FILE)
    project.set_values({"network": {"extraLinks": [{"interface": "vx1", "vxlan": TUNNEL}]}})
    error = project.refused("template", "-f", FILE, "-I", "--offline")
    assert "values.yaml:" in error
    assert f"the VXLAN `vx1` cannot be written: {reason}" in error


def test_the_values_declare_them_on_a_nic_that_is_picked_by_its_address(new_project):
    links = [
        {"interface": "vx0", "vxlan": TUNNEL | {"port": 4789}, "mtu": 1400},
        {
            "interface": "mv0",
            "macvlan": {"parent": {"mac": "02-00-5E-00-53-03"}, "mode": "private"},
            "dhcp": True,
        },
    ]
    project = new_project("v1.15", values={"network": {"extraLinks": links}})
    read(project, made_up.Node(version="v1.15.0").uplink().link("eth1"))
    found = link_documents(project)
    assert found["VXLANConfig/vx0"] == TUNNEL | {"mtu": 1400}
    assert found["MacVLANConfig/mv0"] == {"parent": "nic-02005e005303", "mode": "private"}
    assert {"DHCPv4Config/mv0", "LinkAliasConfig/nic-02005e005303"} <= project.full().keys()


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"macvlan": {"parent": "new"}}, "the MacVLAN `new` has no parent"),
        ({"macvlan": {}}, "parent"),
        ({"macvlan": {"parent": "eth0"}, "vxlan": TUNNEL}, "`new` is both a macvlan and a vxlan"),
        ({"macvlan": {"parent": "eth0"}, "mac": MAC}, "`mac` picks a NIC"),
        ({"vxlan": TUNNEL | {"id": 2**24}}, "16777215"),
        ({"vxlan": TUNNEL, "interface": "sixteen-letters-"}, "longer than the 15 characters"),
    ],
)
def test_a_bad_entry_is_refused_at_its_line(new_project, entry, words):
    project = new_project("v1.15", values={"network": {"extraLinks": [{"interface": "new", **entry}]}})
    result = project.render(made_up.Node(version="v1.15.0").uplink().file(project))
    assert (result.code, "values.yaml:" in result.err, words in result.err) == (1, True, True), result.err


def test_a_bridge_of_the_config_stays_although_only_virtual_machines_are_in_it(new_project):
    project = new_project("v1.15")
    node = made_up.Node(version="v1.15.0").uplink().link("br0", "bridge").link("vnet0", "tun", "br0")
    node.link("docker0", "bridge").link("veth1", "veth", "docker0")
    read(project, node.running(document("BridgeConfig", "name: br0")))
    assert link_documents(project).keys() == {"LinkConfig/eth0", "BridgeConfig/br0"}


@pytest.mark.parametrize(("pin", "primary"), [("v1.13", None), ("v1.15", "eth1")])
def test_a_bond_keeps_its_primary_member_where_its_document_can(new_project, pin, primary):
    project = new_project(pin)
    node = made_up.Node(version="v1.15.0").link("eth0", master="bond0").link("eth1", master="bond0")
    node.link("bond0", "bond", bondMaster={"mode": "active-backup", "primaryIndex": node.index("eth1")})
    said = read(project, node.address("bond0", "192.0.2.4/24").route("bond0", "192.0.2.1"))
    assert link_documents(project)["BondConfig/bond0"].get("primary") == primary
    assert ("cannot keep eth1 as the primary" in said) == (primary is None)
    assert "primaryIndex" not in project.read("facts/cp1.yaml")  # the kernel numbers links anew at each boot

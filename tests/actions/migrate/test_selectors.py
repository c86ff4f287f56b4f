import pytest

from talm_py.machine import model
from talm_py.yamltree import writer
from tests import harness
from tests.actions.migrate.helpers import FILE, changed_settings, loaded, migrated, settled, whole
from tests.discovery import made_up

FAST = {"driver": "ixgbe"}


def machine(ports=2, hostname="n1"):
    """Its fast NICs have falling MAC addresses, so Talos numbers their aliases against the order of their names."""
    node = made_up.Node(hostname).uplink()
    for number in range(1, ports + 1):
        mac = f"02:00:5e:00:54:0{9 - number}"
        node.link(f"eth{number}", hardwareAddr=mac, permanentAddr=mac, pciID="8086:10FB", **FAST)
    return node


def interfaces(*entries):
    return writer.dump_data({"machine": {"network": {"interfaces": list(entries)}}})


def bond(*selectors, **settings):
    members = {"mode": "active-backup", "deviceSelectors": list(selectors), **settings}
    return {"interface": "bond1", "bond": members, "addresses": ["198.51.100.11/24"]}


@pytest.mark.sampled
@pytest.mark.parametrize("version", ["v1.12", "v1.13"])
@pytest.mark.parametrize(
    ("selectors", "members"),
    [
        ([FAST], "eth1 eth2"),
        ([{"pciID": "8086:*"}], "eth1 eth2"),
        ([{"hardwareAddr": "02:00:5e:00:54:*"}], "eth1 eth2"),
        ([{"physical": True}], "eth0 eth1 eth2"),
        ([{"busPath": "0000:04:00.0"}, FAST], "eth2 eth1"),
        ([FAST, {"busPath": "0000:02:*"}, {"driver": "absent"}], "eth1 eth2 eth0"),
    ],
)
def test_a_bond_keeps_its_members_in_their_order(tmp_path, version, selectors, members):
    node = machine()
    (tmp_path / "facts.yaml").write_text(node.text())
    text = whole(tmp_path, interfaces(bond(*selectors)), role="worker")
    result = migrated(tmp_path, text, version, "--facts", "facts.yaml")
    assert "deviceSelectors" not in result.out, result.err
    links = model.resolve(loaded(result.out, version), node.facts()).links
    assert [name for name in links["bond1"].members if name.startswith("eth")] == members.split()
    assert bool(links["eth0"].dhcp) == ("eth0" not in members)
    if version == "v1.12":
        harness.Project(tmp_path / "project").talosctl_accepts(result.out, mode="cloud")


@pytest.mark.parametrize(
    ("entry", "facts", "reason"),
    [
        (bond(FAST, {"busPath": "0000:02:*"}), False, "--facts"),
        (bond({"driver": "absent"}), True, "Talos makes no bond"),
        ({"deviceSelector": {"driver": "bonding"}, "dhcp": True}, False, "only physical links"),
        ({"deviceSelector": FAST, "dhcp": True, "vip": {"ip": "192.0.2.100"}}, True, "names one link"),
    ],
)
def test_a_selector_that_no_alias_can_stand_for_stays(tmp_path, entry, facts, reason):
    (tmp_path / "facts.yaml").write_text(machine().text())
    result = migrated(tmp_path, interfaces(entry), "v1.14", *["--facts", "facts.yaml"] * facts)
    assert result.out == interfaces(entry)
    assert reason in result.err


def test_an_entry_that_picks_several_nics_configures_each(tmp_path):
    (tmp_path / "facts.yaml").write_text(machine().text())
    entry = {"deviceSelector": FAST, "dhcp": True, "mtu": 9000, "vlans": [{"vlanId": 7, "dhcp": True}]}
    result = migrated(tmp_path, whole(tmp_path, interfaces(entry)), "v1.14", "--facts", "facts.yaml")
    found = harness.documents(result.out)
    assert [found[f"VLANConfig/eth{number}.7"]["parent"] for number in (1, 2)] == [
        "port-ixgbe-1",
        "port-ixgbe-0",
    ]
    assert "differs: link." not in result.err


@pytest.mark.exhaustive
def test_a_node_with_more_ports_than_the_others_gets_the_rest_in_its_own_part(new_project):
    project = new_project("v1.11")
    project.add_node(facts=machine().file(project))
    project.add_node("w1", machine(3, "n2").file(project), "worker")
    project.write(FILE, interfaces(bond(FAST)))
    assert "one alias names several from v1.13" in project.ok("migrate", "--to", "v1.12", "--dry-run").err
    assert changed_settings(project.ok("migrate", "--to", "v1.14").out) == set()
    assert project.full()["BondConfig/bond1"]["links"] == ["port-ixgbe-1", "port-ixgbe-0"]
    assert project.full("nodes/w1.yaml")["BondConfig/bond1"]["links"] == [
        f"port-ixgbe-{n}" for n in (2, 1, 0)
    ]
    settled(project, "v1.14")


def test_a_primary_member_converts_once_the_document_has_one(tmp_path):
    members = {"mode": "active-backup", "interfaces": ["eth1", "eth2"], "primary": "eth2"}
    text = whole(tmp_path, interfaces({"interface": "bond1", "bond": members, "dhcp": True}), role="worker")
    assert "BondConfig" not in migrated(tmp_path, text, "v1.13").out
    assert harness.documents(migrated(tmp_path, text, "v1.15").out)["BondConfig/bond1"]["primary"] == "eth2"

"""Declared nodes meet their machines, which have booted on leases."""

import ipaddress

import pytest

from talm_py.sim import invented
from talm_py.talos import contract
from tests import harness

ENTRY = """\
# The lab.
nodes:
  cp1:
    role: controlplane
    address: 127.0.8.11/24
    gateway: 127.0.8.1
    link: {mac: "02:00:5e:00:01:02"}
    values: {disks: [{match: {serial: SIM1SDB}, role: system}]}
"""


@pytest.fixture
def booted(lab):
    def boot(number=1, version="v1.12"):
        ip = ipaddress.IPv4Address(f"127.0.8.{100 + number}")
        found = invented.just_booted(number, ip, contract.parse(version).default_release)
        return lab.add(found, listen=f"{ip}:0", moves=True)

    return boot


def declare(project, text=ENTRY):
    project.write("inventory.yaml", text)
    project.ok("template", "-I", "--offline")


def install(node, *flags):
    return "apply", "-i", "-f", "nodes/cp1.yaml", "--nodes", node.address, *flags


@pytest.mark.sampled
@pytest.mark.parametrize("version", harness.SHAPES)
def test_the_reviewed_config_is_sent_and_the_node_is_followed(new_project, booted, version):
    project, node = new_project(version), booted(1, version)
    declare(project)
    reviewed, before = project.ok("template", "-f", "nodes/cp1.yaml", "--full").out, project.files()
    result = project.ok(*install(node))
    assert "127.0.8.11/24       127.0.8.101/24 on eth0 (DHCP)" in result.err
    assert "now at 127.0.8.11" in result.out
    state = node.state()
    assert (state.received, state.system_disk, state.ips) == ((reviewed.encode(),), "sdb", ("127.0.8.11",))
    assert {name for name, text in project.files().items() if before.get(name) != text} == {"facts/cp1.yaml"}
    project.ok("template", "--check")
    moved = node.address.replace(".101", ".11")
    project.ok("template", "-I", "--nodes", moved, "-e", moved, "-f", "nodes/cp1.yaml")
    assert project.files()["nodes/cp1.yaml"] == before["nodes/cp1.yaml"]


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("00:01:02", "00:09:02", 7, "no NIC with the MAC address 02:00:5e:00:09:02"),
        ('{mac: "02:00:5e:00:01:02"}', "eno1", 7, "the node has no link `eno1`"),
        ("SIM1SDB", "SIM2SDB", 8, "SIM1SDA"),
        ("serial: SIM1SDB", "model: Example SSD", 8, "SIM1SDB"),
    ],
)
def test_a_contradiction_is_refused_whatever_the_answer(project, booted, old, new, line, message):
    node = booted()
    declare(project, ENTRY.replace(old, new))
    error = project.refused(*install(node, "--yes"))
    assert f"inventory.yaml:{line}" in error
    assert message in error
    assert not node.state().received


@pytest.mark.sampled
@pytest.mark.parametrize(
    "changes",
    [{"gateway: 127.0.8.1": "gateway: 127.0.8.2"}, {"127.0.8.": "127.0.9."}, {"00:01:02": "00:01:03"}],
)
def test_another_way_than_the_one_that_works_needs_a_yes(project, booted, changes):
    node, ((old, new),) = booted(), changes.items()
    declare(project, ENTRY.replace(old, new))
    assert "--yes" in project.refused(*install(node))
    assert not node.state().received


def test_a_dry_run_compares_and_records_nothing(project, booted):
    node = booted()
    declare(project)
    before = project.files()
    assert "DECLARED" in project.ok(*install(node, "--dry-run")).err
    assert (project.files(), node.state().received) == (before, ())


def test_recorded_facts_go_on_judging_the_declaration(project, booted):
    declare(project)
    project.ok(*install(booted()))
    project.replace("inventory.yaml", "SIM1SDB", "SIM1SDC")
    assert "inventory.yaml:8" in project.refused("template", "-I", "--offline")


def test_one_machine_cannot_be_two_nodes(project, booted):
    node = booted()
    disks = "disks: [{match: {device: /dev/sda}, role: system}]"
    second = f"  cp2: {{role: controlplane, address: 127.0.8.12, values: {{{disks}}}}}\n"
    declare(project, ENTRY + second)
    project.ok("template", "-I", "-i", "-f", "nodes/cp1.yaml", "--nodes", node.address)
    error = project.refused("apply", "-i", "-f", "nodes/cp2.yaml", "--nodes", node.address, "--yes")
    assert "declared as cp1" in error


def test_discovery_fills_in_what_is_not_declared(project, booted):
    node = booted()
    declare(project, ENTRY.rpartition("    values")[0])
    project.ok("template", "-I", "-i", "-f", "nodes/cp1.yaml", "--nodes", node.address)
    file = project.read("nodes/cp1.yaml")
    assert 'nodes=["127.0.8.11"]' in file
    assert "SIM1SDA" in file
    assert "hostname: cp1" in file
    assert "address: 127.0.8.101" not in file
    project.ok(*install(node, "--yes"))
    assert node.state().ips == ("127.0.8.11",)


def test_discover_adds_to_the_inventory_and_keeps_its_text(project, booted):
    declare(project, ENTRY.replace("\n", "\r\n"))
    project.write("values/sets/gpu.yaml", "timeServers: [ntp.example.com]\n")
    node = booted(2)
    project.ok("discover", "-i", "--nodes", node.address, "--name", "w1", "--role", "worker", "--sets", "gpu")
    text = project.read("inventory.yaml")
    assert text.startswith(ENTRY.replace("\n", "\r\n"))
    added = harness.documents(text)["v1alpha1"]["nodes"]["w1"]
    assert added == {"role": "worker", "address": node.address, "sets": ["gpu"]}
    assert "ntp.example.com" in project.read("nodes/w1.yaml")
    project.ok("template", "--check")
    other = booted(3).address
    assert "another node's" in project.refused(
        "discover", "-i", "--nodes", other, "--name", "w1", "--role", "worker"
    )


def test_discover_makes_no_inventory_where_there_is_none(project, booted):
    project.ok("discover", "-i", "--nodes", booted().address, "--name", "cp1", "--role", "controlplane")
    assert {"nodes/cp1.yaml", "facts/cp1.yaml"} <= set(project.files())
    assert "inventory.yaml" not in project.files()


@pytest.mark.parametrize("version", harness.SHAPES)
def test_a_lease_need_not_be_restated_when_its_nic_joins_a_bond(new_project, version):
    bond = {"interfaces": ["eth0", "eth1"], "mode": "active-backup"}
    entry = {
        "interface": "bond0",
        "bond": bond,
        "addresses": ["192.0.2.11/24"],
        "routes": [{"gateway": "192.0.2.1"}],
    }
    project = new_project(version, values={"network": {"extraLinks": [entry]}})
    found = invented.just_booted(1, ipaddress.IPv4Address("192.0.2.177"), "v1.14.0")
    project.write("found.yaml", found.dump())
    full = project.render(project.root / "found.yaml", "--full").out
    assert "192.0.2.11/24" in full
    assert "192.0.2.177" not in full


SDA = "values: {disks: [{match: {device: /dev/sda}, role: system}]}"


def test_the_mac_of_a_node_on_dhcp_is_checked(project, booted):
    declare(project, ENTRY.replace("127.0.8.11/24", "127.0.8.101").replace("serial: SIM1SDB", "device: sda"))
    wrong, right = booted(2), booted(1)
    assert "no NIC with the MAC address 02:00:5e:00:01:02" in project.refused(*install(wrong, "--yes"))
    assert not wrong.state().received
    project.ok(*install(right))


def test_a_machine_is_one_node_whichever_command_read_it(project, booted):
    node = booted()
    declare(project, ENTRY + f"  cp2: {{role: controlplane, address: 127.0.8.12, {SDA}}}\n")
    for name in ("cp1", "cp2"):
        project.ok("template", "-I", "-i", "-f", f"nodes/{name}.yaml", "--nodes", node.address)
    assert "declared as cp2" in project.refused(*install(node, "--yes"))


def test_a_new_entry_cannot_take_over_a_running_node(project, booted):
    node = booted()
    declare(project, ENTRY + f"  cp2: {{role: controlplane, address: 127.0.8.12, {SDA}}}\n")
    project.ok(*install(node))
    moved = node.address.replace(".101", ".11")
    flags = "--nodes", moved, "-e", moved, "--allow-address-change", "--yes"
    assert "declared as cp1" in project.refused("apply", "-f", "nodes/cp2.yaml", *flags)
    assert len(node.state().received) == 1


@pytest.mark.sampled
@pytest.mark.parametrize("is_configured", [False, True])
def test_an_address_where_another_machine_answers_is_refused(new_project, lab, booted, is_configured):
    node = booted()
    found = invented.just_booted(2, ipaddress.IPv4Address("127.0.8.11"), "v1.12.6")
    other = lab.add(found, listen=node.address.replace(".101", ".11"))
    if is_configured:
        neighbour = new_project(folder="neighbour")
        declare(neighbour, f"nodes:\n  cp1: {{role: controlplane, address: 127.0.8.11, {SDA}}}\n")
        neighbour.ok(*install(other))
        lab.settle()
    project = new_project()
    declare(project)
    assert "another Talos machine answers at 127.0.8.11" in project.refused(*install(node, "--yes"))
    assert not node.state().received


def test_a_silent_address_says_where_the_machine_may_be(project, booted):
    node, plain = booted(), ("apply", "-f", "nodes/cp1.yaml")
    declare(project)
    assert "apply -i -f nodes/cp1.yaml --nodes ADDRESS" in project.refused(*plain, "-i")
    project.ok(*install(node))
    declare(project, ENTRY.replace("8.11/", "8.31/"))
    assert "apply -f nodes/cp1.yaml --nodes 127.0.8.11 --allow-address-change" in project.refused(*plain)


def test_another_system_disk_waits_for_the_next_install(project, booted):
    node = booted()
    declare(project)
    project.ok(*install(node))
    moved = node.address.replace(".101", ".11")
    project.ok("template", "-I", "--nodes", moved, "-e", moved, "-f", "nodes/cp1.yaml")
    declare(project, ENTRY.replace("SIM1SDB", "SIM1SDA"))
    said = project.ok("validate").err
    assert "is /dev/sda, but Talos is installed on /dev/sdb" in said
    assert "--wipe-mode system-disk" in said


def test_a_declared_vlan_is_rediscovered_with_no_false_warning(project, booted):
    node = booted()
    links = "network: {extraLinks: [{interface: eth0, mtu: 9000, vlans: [{vlanId: 30}]}]}, disks:"
    declare(project, ENTRY.replace('{mac: "02:00:5e:00:01:02"}', "eth0.30").replace("disks:", links))
    project.ok(*install(node, "--yes"))
    moved = node.address.replace(".101", ".11")
    flags = "--nodes", moved, "-e", moved, "-f", "nodes/cp1.yaml"
    assert "warning" not in project.ok("template", "-I", "--rediscover", *flags).err


def test_a_vip_cannot_go_on_a_member_that_is_picked_by_mac(project, booted):
    mac = '{mac: "02:00:5e:00:01:02"}'
    bond = f"{{interface: bond0, bond: {{interfaces: [{mac}], mode: active-backup}}}}"
    values = f"floatingIP: 127.0.8.10, vipLink: eth0, network: {{extraLinks: [{bond}]}}, disks:"
    declare(project, ENTRY.replace(mac, "bond0").replace("disks:", values))
    assert "cannot go on eth0, which is a member of bond0" in project.refused(*install(booted(), "--yes"))


@pytest.mark.sampled
@pytest.mark.parametrize("has_facts", [True, False])
def test_the_declared_v1alpha1_interfaces_are_not_taken_for_someone_elses(new_project, booted, has_facts):
    project, node = new_project("v1.11"), booted(1, "v1.11")
    declare(project, ENTRY.replace("disks:", "floatingIP: 127.0.8.10, disks:"))
    project.ok(*install(node))
    if not has_facts:
        (project.root / "facts/cp1.yaml").unlink()
    moved = node.address.replace(".101", ".11")
    flags = "--nodes", moved, "-e", moved, "-f", "nodes/cp1.yaml"
    project.ok("template", "-I", *["--rediscover"] * has_facts, *flags)
    project.ok("template", "--check")
    declare(project, ENTRY.replace("8.11/", "8.31/"))
    assert "127.0.8.31/24" in project.read("nodes/cp1.yaml")
    assert "127.0.8.11/24" not in project.read("nodes/cp1.yaml")

"""A cluster that is only declared: no facts, and no node."""

import json
import shutil

import pytest

from talm_py.machine import model
from talm_py.talos import config as configs
from tests import harness, judges

DISK = "disks: [{match: {serial: S1}, role: system}]"
THREE = f"""\
defaults:
  gateway: 192.0.2.1
  link: eth0
  values:
    nameservers: [192.0.2.53]
    {DISK}
nodes:
  cp1:
    role: controlplane
    address: 192.0.2.11/24
    link: {{mac: "02:00:5e:00:53:02"}}
  w1:
    role: worker
    address: 192.0.2.21/24
    endpoints: [192.0.2.11]
  w2:
    role: worker
    address: 192.0.2.22
"""
EVERYTHING = """\
nodes:
  cp1:
    role: controlplane
    address: 192.0.2.11/24
    gateway: 192.0.2.1
    link: bond0.100
    values:
      hostname: first
      floatingIP: 192.0.2.100
      nameservers: [192.0.2.53, "2001:db8::53"]
      searchDomains: [lab.example.com]
      disks:
        - {match: {wwid: naa.5000c500a1b2c3d4}, role: system}
        - {match: {model: "Big *", size: {min: 1TB}}, role: userVolume, name: data}
      network:
        extraLinks:
          - interface: bond0
            mtu: 9000
            bond: {interfaces: [eno1, eno2], mode: 802.3ad, miimon: 100, updelay: 200, downdelay: 200}
            vlans:
              - {vlanId: 100}
              - {vlanId: 200, dhcp: true}
          - interface: br0
            bridge: {interfaces: [eno3], stp: true}
            addresses: [198.51.100.11/24, "2001:db8::11/64"]
            routes: [{destination: 203.0.113.0/24, gateway: 198.51.100.1, metric: 50}]
          - {mac: "02-00-5E-00-53-04", dhcp: true, dhcp6: true}
"""


def declare(project, text=THREE):
    project.write("inventory.yaml", text)
    return project.ok("template", "-I", "--offline")


def machine_of(project, name):
    text = project.ok("template", "-f", f"nodes/{name}.yaml", "--full").out
    return text, model.resolve(configs.load_leniently(text, name), None)


def not_valid(project):
    result = project.run("validate")
    assert result.code == 1
    return result.err


def addresses(machine):
    return {name: [str(each.prefix) for each in link.addresses] for name, link in machine.links.items()}


@pytest.mark.sampled
@pytest.mark.parametrize("preset", ["generic", "cozystack"])
@pytest.mark.parametrize("version", harness.SHAPES)
def test_all_that_discovery_tells_can_be_declared(new_project, version, preset):
    project = new_project(version, preset)
    declare(project, EVERYTHING)
    project.ok("validate")
    project.ok("template", "--check")
    text, machine = machine_of(project, "cp1")
    assert addresses(machine)["bond0.100"] == ["192.0.2.11/24"]
    assert addresses(machine)["br0"] == ["198.51.100.11/24", "2001:db8::11/64"]
    routes = {
        (name, str(route.destination or "default"), str(route.gateway))
        for name, link in machine.links.items()
        for route in link.routes
    }
    assert routes == {("bond0.100", "default", "192.0.2.1"), ("br0", "203.0.113.0/24", "198.51.100.1")}
    assert sorted(sorted(link.dhcp) for link in machine.links.values() if link.dhcp) == [[4], [4, 6]]
    assert [each.address for each in machine.resolver.servers] == ["192.0.2.53", "2001:db8::53"]
    assert [str(vip.ip) for vip in machine.vips] == ["192.0.2.100"]
    for part in ("hostname: first", "lab.example.com", "naa.5000c500a1b2c3d4", "02:00:5e:00:53:04", "Big *"):
        assert part in text
    assert not (project.root / "facts").exists()
    if version != "v1.14":
        project.talosctl_accepts(text)


@pytest.mark.parametrize("version", harness.SHAPES)
def test_the_inventory_writes_modelines_hostnames_and_fixed_addresses(new_project, version):
    project = new_project(version)
    declare(project)
    assert project.read("nodes/w1.yaml").startswith(
        '# talm: nodes=["192.0.2.21"], endpoints=["192.0.2.11"], templates=["templates/worker.yaml"]\n'
    )
    text, fixed = machine_of(project, "w1")
    assert addresses(fixed) == {"eth0": ["192.0.2.21/24"]}
    assert "hostname: w1" in text
    assert "192.0.2.0/24" in text
    text, leased = machine_of(project, "w2")
    assert leased.default_dhcp
    assert "192.0.2.22" not in text


def test_a_render_repeats_keeps_the_own_part_and_follows_the_inventory(project):
    declare(project)
    project.append("nodes/w1.yaml", "machine: {nodeLabels: {rack: a}}\n")
    before = project.files()
    declare(project)
    assert project.files() == before
    project.replace("inventory.yaml", "192.0.2.21/24", "192.0.2.31/24")
    assert "out of date" in project.refused("template", "-f", "nodes/w1.yaml", "--full")
    assert project.run("template", "--check").code == 3
    project.ok("template", "-I", "--offline")
    assert 'nodes=["192.0.2.31"]' in project.read("nodes/w1.yaml")
    assert project.full("nodes/w1.yaml")["v1alpha1"]["machine"]["nodeLabels"]["rack"] == "a"


@pytest.mark.sampled
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "---\n" + text.rstrip("\n"),
        lambda text: json.dumps(harness.documents(text)["v1alpha1"], indent="\t"),
        lambda text: text.replace('"02:00:5e:00:53:02"', "02:00:5E:00:53:02"),
    ],
)
def test_an_inventory_as_people_save_it_gives_the_same_files(project, saved):
    declare(project)
    clean = {name: text for name, text in project.files().items() if name.startswith("nodes/")}
    declare(project, saved(THREE))
    assert clean.items() <= project.files().items()


def test_names_and_serials_that_yaml_would_type_stay_text(project):
    inventory = "nodes:\n  010: {role: worker, address: 192.0.2.21, values: {%s}}\n"
    declare(project, inventory % DISK.replace("S1", '"0012"'))
    documents = project.full("nodes/010.yaml")
    assert documents["HostnameConfig"]["hostname"] == "010"
    assert documents["v1alpha1"]["machine"]["install"]["diskSelector"] == {"serial": "0012"}


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("  w2:", "  w1:", 16, "w1"),
        ("  w2:", "  W1:", 16, "W1 has the same name as w1"),
        ("192.0.2.22", "192.0.2.21", 18, "w2 has the same address 192.0.2.21 as w1"),
        ("    endpoints:", "    endpoint:", 15, "unknown key `w1.endpoint`"),
        ("defaults:", "default:", 1, "unknown key `default`"),
        ("role: controlplane", "role: control-plane", 9, "there is no templates/control-plane.yaml"),
        ("role: controlplane", "role: ../x", 9, "cannot name a role"),
        ("  w2:", "  ../w2:", 16, "cannot name a node"),
        ("192.0.2.21/24", "192.0.2.300/24", 14, "is not an address with a prefix length"),
        ("192.0.2.21/24", "192.0.2.0/24", 14, "stands for the whole"),
        ("192.0.2.21/24", "198.51.100.21/24", 14, "is not in its subnet"),
        ("  link: eth0\n", "  sets: []\n", 14, "no `link` to put it on"),
        ("link: eth0", "link: 02:00:5e:00:53:09", 3, "`link` must be a link's name"),
        ("    address: 192.0.2.22\n", "", 16, "w2 has no `address`"),
        ("nameservers:", "nameserver:", 5, "nameserver"),
        ("[192.0.2.53]", "[dns.example.com]", 5, "not an IP address"),
    ],
)
def test_a_fault_is_an_error_at_its_line_and_nothing_is_written(project, old, new, line, message):
    assert old in THREE
    project.write("inventory.yaml", THREE.replace(old, new))
    error = project.refused("template", "-I", "--offline")
    assert f"inventory.yaml:{line}:" in error
    assert message in error
    assert "hint:" in error


def test_a_node_with_no_disk_is_told_so_and_is_not_valid(project):
    result = declare(project, THREE.replace(f"    {DISK}\n", ""))
    assert "w1 has no install disk, and none is guessed" in result.err
    assert "/dev/" not in project.read("nodes/w1.yaml")
    assert "inventory.yaml:11: w1 has no install disk" in not_valid(project)


def test_a_node_that_left_is_named_and_its_file_stays(project):
    declare(project)
    file = project.read("nodes/w2.yaml")
    assert "w2 has left inventory.yaml" in declare(project, THREE.partition("  w2:")[0]).err
    assert project.read("nodes/w2.yaml") == file
    assert "w2 has left inventory.yaml" in project.run("validate").err


def test_an_entry_that_was_never_rendered_is_not_passed_over(project):
    declare(project)
    project.append("inventory.yaml", "  w3: {role: worker, address: 192.0.2.23}\n")
    assert "nodes/w3.yaml has not been rendered" in not_valid(project)
    assert "nodes/w3.yaml" in project.run("template", "--check").out


def test_it_stands_beside_other_node_files_and_templates_see_them_all(project):
    project.add_node("old", "single-nic", address="192.0.2.5")
    file = project.read("nodes/old.yaml")
    project.write("inventory.yaml", THREE.replace("    endpoints:", "    sets: [gpu]\n    endpoints:"))
    project.write(
        "patches/sets/gpu/hosts.yaml.j2",
        "machine:\n  nodeAnnotations:\n    me: {{ NodeName }}\n{% for node in Cluster.nodes %}\n"
        "    {{ node.name }}: {{ [node.role, node.address, node.sets | join] | join(' ') }}\n{% endfor %}\n",
    )
    project.ok("template", "-I", "--offline")
    assert project.read("nodes/old.yaml") == file
    assert project.full("nodes/w1.yaml")["v1alpha1"]["machine"]["nodeAnnotations"] == {
        "me": "w1",
        "cp1": "controlplane 192.0.2.11 ",
        "old": "controlplane 192.0.2.5 ",
        "w1": "worker 192.0.2.21 gpu",
        "w2": "worker 192.0.2.22 ",
    }


def test_an_address_of_a_node_outside_the_inventory_cannot_be_declared(project):
    project.add_node("old", "single-nic", address="192.0.2.22")
    project.write("inventory.yaml", THREE)
    project.run("template", "-I", "--offline")
    assert "192.0.2.22" in not_valid(project)


def test_an_entrys_values_lie_between_its_sets_and_its_own_file(project):
    project.write("values/sets/worker.yaml", "nameservers: [192.0.2.1]\ntimeServers: [ntp.example.com]\n")
    project.write("values/nodes/w2.yaml", "nameservers: [192.0.2.3]\n")
    declare(project)
    servers = {name: project.full(f"nodes/{name}.yaml")["ResolverConfig"] for name in ("w1", "w2")}
    assert servers["w1"]["nameservers"] == [{"address": "192.0.2.53"}]
    assert servers["w2"]["nameservers"] == [{"address": "192.0.2.3"}]
    assert "ntp.example.com" in project.read("nodes/w1.yaml")


def test_the_other_offline_commands_take_declared_nodes(new_project):
    project = new_project("v1.11")
    declare(project)
    assert "inventory.yaml" not in project.ok("explain", "-f", "nodes/w1.yaml", "machine.install").err
    assert "metal-installer" in project.ok("schematic").out
    assert "no facts" not in project.ok("migrate", "--to", "v1.14").err
    project.ok("template", "--check")
    assert addresses(machine_of(project, "w1")[1]) == {"eth0": ["192.0.2.21/24"]}


def test_a_released_project_takes_an_inventory_with_the_library_that_it_vendored(project, tmp_path):
    old = harness.Project(shutil.copytree(judges.ROOT / "tests/released/0.1.0/project", tmp_path / "old"))
    old.write("secrets.yaml", project.read("secrets.yaml"))
    old.replace("Chart.yaml", "values-secret.encrypted.yaml", "")
    shutil.rmtree(old.root / "nodes")
    shutil.rmtree(old.root / "patches")
    entry = f"{{role: worker, address: 192.0.2.77/24, link: eth0, values: {{{DISK}}}}}"
    declare(old, f"nodes:\n  w9: {entry}\n")
    text, machine = machine_of(old, "w9")
    assert addresses(machine) == {"eth0": ["192.0.2.77/24"]}
    assert "hostname: w9" in text
    old.talosctl_accepts(text)


def on_dhcp(values, role="worker", link="eth0"):
    return (
        f"nodes:\n  n1: {{role: {role}, address: 192.0.2.22, link: {link}, values: {{{DISK}, {values}}}}}\n"
    )


STORAGE = "{interface: eth1, addresses: [198.51.100.22/24]}"
BOND = "{interface: bond0, bond: {interfaces: [eth0, eth1], mode: active-backup}}"


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("version", "link", "values", "is_lost"),
    [
        ("v1.12", "eth0", f"network: {{extraLinks: [{STORAGE}]}}", True),
        ("v1.11", "eth0", f"network: {{extraLinks: [{STORAGE}]}}", False),
        ("v1.12", "eth0", f"network: {{extraLinks: [{STORAGE}, {{interface: eth0, dhcp: true}}]}}", False),
        ("v1.11", "bond0", f"network: {{extraLinks: [{BOND}]}}", True),
        ("v1.11", "eth0", "floatingIP: 192.0.2.100, vipLink: eth0", True),
        ("v1.12", "eth0", "floatingIP: 192.0.2.100, vipLink: eth0", False),
    ],
)
def test_a_node_left_to_dhcp_is_told_when_that_is_off(new_project, version, link, values, is_lost):
    project = new_project(version)
    declare(project, on_dhcp(values, "controlplane", link))
    said = project.ok("validate").err
    assert ("inventory.yaml:2: nothing gives the node 192.0.2.22" in said) == is_lost
    assert (f"{{interface: {link}, dhcp: true}}" in said) == is_lost
    # The kubelet and etcd must not settle on the storage network.
    assert "198.51.100.0/24" not in project.read("nodes/n1.yaml")


def test_a_control_plane_on_dhcp_is_told_how_to_get_the_vip(project):
    declare(project, on_dhcp("floatingIP: 192.0.2.100", "controlplane"))
    assert "floatingIP is left out of n1" in project.ok("validate").err
    links = "network: {extraLinks: [{interface: eth0, dhcp: true}]}"
    declare(project, on_dhcp(f"floatingIP: 192.0.2.100, {links}", "controlplane"))
    project.ok("validate", "--strict")
    assert [vip.link for vip in machine_of(project, "n1")[1].vips] == ["eth0"]


@pytest.mark.parametrize("link", ["eth0.100", "bond0"])
def test_a_link_that_nothing_makes_is_pointed_out(project, link):
    declare(project, THREE.replace("link: eth0", f"link: {link}"))
    assert f"inventory.yaml:3: `{link}` is not a NIC's name" in project.ok("validate").err


@pytest.mark.parametrize(
    ("one", "other"), [("serial: S1", "serial: S1"), ("device: sda", "device: /dev/sda")]
)
def test_one_disk_cannot_have_two_roles(project, one, other):
    disks = (
        f"disks: [{{match: {{{one}}}, role: system}}, {{match: {{{other}}}, role: userVolume, name: data}}]"
    )
    project.write("inventory.yaml", THREE.replace(DISK, disks))
    error = project.refused("template", "-I", "--offline")
    assert "inventory.yaml:6: disks[1] (userVolume) and disks[0] (system) both match" in error

"""Recorded facts, and that a node renders the same once it runs its config."""

import asyncio
import socket

import pytest

from talm_py.api import client, talosconfig, target
from talm_py.machine import facts
from talm_py.yamltree import reader
from tests import harness
from tests.discovery.made_up import Node
from tests.sim import support

WIREGUARD_KEY = "wOv8FQ1n0J3yqkq3m0cXk6m0tQm3b9m0Zz8n3R0h3Ww="
BOND = {"interfaces": ["eno1", "eno2"], "mode": "active-backup", "miimon": 100}
ROUTES = [{"gateway": "192.0.2.1"}, {"gateway": "192.0.2.2", "destination": "203.0.113.0/26"}]
EXTRA = [
    {
        "interface": "bond0",
        "bond": BOND,
        "addresses": ["192.0.2.21/24"],
        "routes": ROUTES,
        "vlans": [{"vlanId": 9, "addresses": ["172.16.9.4/24"]}],
    }
]


def configure(project, lab, node, file):
    """Send what `apply` sends, with none of its gates in the way."""
    text = project.ok("template", "-f", file, "--full").out
    chosen = (
        None
        if node.state().maintenance
        else talosconfig.credentials(reader.load_data(project.read("talosconfig"), "t"), "t")
    )

    async def send():
        async with client.connect(target.Target(node.address, (), chosen)) as connected:
            await connected.apply(text.encode(), "auto")

    asyncio.run(send())
    lab.settle()


def discovered(project, lab, name, version=None):
    node = lab.add(support.fixture(name), version=version)
    node.follow("")
    file = project.ok("discover", "--nodes", node.address, "-i", "-t", harness.CONTROLPLANE).out.strip()
    return node, file


def expected_values(name):
    case = reader.load_data(harness.fixture(f"{name}.expect").read_text(), name)
    return [case, *case.get("also", [])][-1]["values"]


# Every fixture in every shape. The default run takes each fixture once, and the shapes in rotation.
CASES = [
    pytest.param(
        name, version, {}, marks=pytest.mark.exhaustive if row % len(harness.SHAPES) != column else ()
    )
    for row, name in enumerate(harness.FIXTURES)
    for column, version in enumerate(harness.SHAPES)
]
CASES += [("multi-nic", version, {"network": {"extraLinks": EXTRA}}) for version in ("v1.12", "v1.14")]
CASES += [("bond-vlan", version, {"network": {"linkIdentity": "mac"}}) for version in ("v1.11", "v1.12")]


@pytest.mark.sampled
@pytest.mark.parametrize(("name", "version", "values"), CASES)
def test_render_apply_render_gives_the_same_bytes(new_project, lab, name, version, values):
    project = new_project(version, values=expected_values(name) | values)
    node, file = discovered(project, lab, name, version)
    first = project.read(file)
    configure(project, lab, node, file)
    project.ok("template", "-f", file, "-I")
    assert project.read(file) == first
    recorded = project.files()
    project.ok("template", "-f", file, "-I")
    project.ok("template", "-f", file, "-I", "--offline")
    assert project.files() == recorded
    assert project.ok("template", "-t", harness.CONTROLPLANE, "--nodes", node.address).out == first


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("version", "patch"),
    [
        (
            "v1.11",
            "machine:\n"
            "  network:\n"
            "    hostname: other\n"
            "    interfaces:\n"
            "      - {interface: eno2, addresses: [172.16.0.4/24], mtu: 1400, vlans: [{vlanId: 5}]}\n",
        ),
        (
            "v1.12",
            "apiVersion: v1alpha1\n"
            "kind: LinkConfig\n"
            "name: eno2\n"
            "mtu: 1400\n"
            "addresses: [{address: 172.16.0.4/24}]\n"
            "---\n"
            "apiVersion: v1alpha1\n"
            "kind: VLANConfig\n"
            "name: eno2.5\n"
            "vlanID: 5\n"
            "parent: eno2\n"
            "---\n"
            "apiVersion: v1alpha1\n"
            "kind: HostnameConfig\n"
            "hostname: other\n",
        ),
    ],
)
def test_a_removed_patch_leaves_the_node_and_a_changed_value_takes_effect(new_project, lab, version, patch):
    project = new_project(version, values={"floatingIP": "192.0.2.100"})
    node, file = discovered(project, lab, "multi-nic", version)
    first = project.read(file)
    project.write("patches/cluster/more.yaml", patch)
    configure(project, lab, node, file)
    assert node.facts().get(facts.ADDRESSES, "eno2/172.16.0.4/24")
    (project.root / "patches/cluster/more.yaml").unlink()
    assert "the next apply removes from the node" in project.ok("template", "-f", file, "-I").err
    assert project.read(file) == first
    project.set_values({"floatingIP": "192.0.2.101"})
    project.ok("template", "-f", file, "-I")
    assert "192.0.2.101" in project.read(file)
    configure(project, lab, node, file)
    assert not node.facts().get(facts.ADDRESSES, "eno2/172.16.0.4/24")
    assert not node.facts().get(facts.LINKS, "eno2.5")


def test_removing_extra_links_restores_the_links_below(new_project, lab):
    project = new_project()
    node, file = discovered(project, lab, "multi-nic")
    first = project.read(file)
    project.set_values({"network": {"extraLinks": EXTRA}})
    project.ok("template", "-f", file, "-I", "-i")
    configure(project, lab, node, file)
    project.set_values({"network": {"extraLinks": []}})
    project.ok("template", "-f", file, "-I")
    assert project.read(file) == first
    project.ok("template", "-f", file, "-I", "--rediscover")
    assert "BondConfig" in project.read(file)


def test_a_patch_is_not_frozen_in_by_a_late_first_recording(project, lab):
    node, file = discovered(project, lab, "multi-nic")
    project.append(
        file, "apiVersion: v1alpha1\nkind: LinkConfig\nname: eno2\naddresses: [{address: 172.16.0.4/24}]\n"
    )
    first = project.read(file)
    configure(project, lab, node, file)
    next((project.root / "facts").iterdir()).unlink()
    project.ok("template", "-f", file, "-I")
    assert project.read(file) == first


def test_facts_hold_no_passing_state(project):
    project.add_node(facts="running-leader")
    recorded = project.read("facts/cp1.yaml")
    assert [
        word
        for word in ("veth", "cni0", "flannel", "created", "linkState", "diskseq", "loop0")
        if word in recorded
    ] == []


def test_a_wireguard_key_reaches_the_node_and_no_committed_file(new_project):
    project = new_project("v1.11")
    running = (
        "machine:\n  token: abcdef.0123456789abcdef\n  network:\n    interfaces:\n"
        f"      - interface: wg0\n        wireguard: {{privateKey: {WIREGUARD_KEY}}}\n"
    )
    path = Node().uplink().running(running).file(project)
    file = project.add_node(facts=path)
    before = project.files()
    assert not any(WIREGUARD_KEY.encode() in data or b"abcdef.0123" in data for data in before.values())
    assert WIREGUARD_KEY in project.ok("template", "-f", file, "--full").out
    project.ok("template", "-f", file, "-I", "--facts", path, "--rediscover")
    assert project.files() == before


def test_lookups_are_recorded(project, lab):
    project.append(
        "templates/worker.yaml",
        "---\n"
        "machine:\n"
        "  nodeLabels:\n"
        '    serial: {{ lookup("systeminformation", "", "systeminformation").spec.serialnumber }}\n'
        '    links: {{ lookup("links").items | length | string }}\n'
        '    none: {{ "some" if lookup("links", "", "eth9") else "none" }}\n',
    )
    node = lab.add(support.fixture("single-nic"))
    file = project.ok("discover", "--nodes", node.address, "-i", "-t", "templates/worker.yaml").out.strip()
    assert 'serial: EX2EA67BA7\n    links: "8"\n    none: none' in project.read(file)
    assert project.ok("template", "-f", file, "--offline").out == project.read(file)
    assert 'links: "8"' in project.render("single-nic", role="worker").out
    project.append("templates/worker.yaml", '# {{ lookup("mc", "", "v1alpha1") }}\n')
    assert "sensitive" in project.refused("template", "-f", file, "-I", "-i")


def test_stale_files(project):
    file = project.add_node()
    assert project.ok("template", "--check").out == ""
    project.set_values({"certSANs": ["new.example.com"]})
    checked = project.run("template", "--check", "-f", "nodes")
    assert checked.code == 3
    assert "+    - new.example.com" in checked.out
    assert "--allow-stale" in project.refused("apply", "-f", file, "-i", "--nodes", "127.0.0.1:1")
    assert "new.example.com" not in project.ok("template", "-f", file, "--full", "--allow-stale").out


def test_with_no_recorded_facts_the_file_is_used_as_written(project):
    project.write("nodes/cp1.yaml", project.render("bond-vlan").out)
    result = project.ok("template", "-f", "nodes/cp1.yaml", "--full")
    assert "record them with `talm-py template -f nodes/cp1.yaml -I`" in result.err
    assert result.out == project.render("bond-vlan", "--full").out
    assert "would drop the discovered links" in project.refused(
        "template", "-f", "nodes/cp1.yaml", "-I", "--offline"
    )


def test_value_files_are_recorded_and_other_flags_are_not(project):
    file = project.add_node()
    project.write("values/cp1.yaml", "certSANs: [a.example.com]\n")
    result = project.ok(
        "template",
        "-f",
        file,
        "-I",
        "--offline",
        "--values",
        "values/cp1.yaml",
        "--kubernetes-version",
        "v1.35.1",
    )
    assert 'values=["values/cp1.yaml"]' in project.read(file)
    assert "not recorded in the node file: --kubernetes-version" in result.err
    assert project.full()["v1alpha1"]["machine"]["certSANs"] == ["a.example.com"]


@pytest.mark.exhaustive
def test_one_dead_node_fails_alone(project, lab):
    nodes = [lab.add(support.fixture(name)) for name in ("bond-vlan", "bridge")]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        dead = f"127.0.0.1:{silent.getsockname()[1]}"
        addresses = ",".join([dead, *(node.address for node in nodes)])
        result = project.run(
            "discover", "--nodes", addresses, "-i", "-t", harness.CONTROLPLANE, "--call-timeout", "2"
        )
    assert (result.code, result.out) == (1, "nodes/cp-31.yaml\nnodes/vm-41.yaml\n")
    assert result.err.endswith(f"Failed for 1 of 3: {dead}\n")
    assert project.ok("template", "-f", "nodes/", "-I", "-i").err.count("Unchanged") == 2
    assert (
        "already has this file"
        in project.ok("discover", "--nodes", nodes[0].address, "-i", "-t", harness.CONTROLPLANE).err
    )


def test_a_hostname_is_never_a_path(project, lab):
    node = lab.add(facts.parse(Node("/etc/x").uplink().text(), "facts"))
    result = project.run("discover", "--nodes", node.address, "-i", "-t", harness.CONTROLPLANE)
    assert result.out == "nodes/etc-x.yaml\n"


def test_values_still_rule_after_rediscovering_our_own_interfaces(new_project, lab):
    project = new_project("v1.11", values={"floatingIP": "192.0.2.100"})
    node, file = discovered(project, lab, "multi-nic", "v1.11")
    configure(project, lab, node, file)
    project.ok("template", "-f", file, "-I", "--rediscover")
    project.set_values({"floatingIP": "", "network": {"linkIdentity": "mac"}})
    project.ok("template", "-f", file, "-I")
    assert "deviceSelector" in project.read(file)
    assert "vip:" not in project.read(file)

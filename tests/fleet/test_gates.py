import re

import pytest

from talm_py.machine import facts
from talm_py.yamltree import reader
from tests import harness
from tests.fleet import support
from tests.machine import support as machines

HEAD = "apiVersion: v1alpha1\nkind: "
NO_ETH0 = f"{HEAD}LinkConfig\nname: eth0\n$patch: delete\n---\n"
VOLUME = f"{HEAD}UserVolumeConfig\nname: data\n"
VOLUME += "provisioning: {minSize: 1GB, diskSelector: {match: 'disk.size > 9u * TB'}}\n"
KEPT = "addresses: [{address: 127.0.6.1/24}]"


@pytest.mark.exhaustive
def test_each_gate_refuses_and_its_own_flag_goes_on(cluster):
    made = cluster()
    file = made.project.read("nodes/cp1.yaml")
    for patch, words, flag in [
        (f"{HEAD}LinkConfig\nname: eth7\nmtu: 9000\n", "no link `eth7`", "--skip-resource-validation"),
        ("machine: {install: {disk: /dev/sdz}}", "matches no writable disk", "--skip-resource-validation"),
        (VOLUME, "UserVolumeConfig/data (disk.size > 9u * TB)", "--skip-resource-validation"),
        (f"cluster: {{id: {'A' * 43}=}}", "the cluster ID", "--skip-secrets-check"),
        (
            f"cluster: {{secretboxEncryptionSecret: {'B' * 43}=}}",
            "etcd encryption key",
            "--skip-secrets-check",
        ),
        ("machine: {kubelet: {image: 'k.example/kubelet:v1.34.0'}}", "downgrade", "--skip-kubernetes-check"),
        (support.link("mtu: 1400"), "the config removes it from eth0", "--allow-address-change"),
        (support.link(KEPT), "lose its default route via 127.0.6.254", "--allow-address-change"),
        (support.link(KEPT, "routes: [{gateway: 127.9.9.9}]"), "in no subnet", "--allow-address-change"),
        (
            f"{NO_ETH0}{HEAD}BondConfig\nname: bond0\nlinks: [eth0]\nbondMode: active-backup\n",
            "becomes a member of bond0",
            "--allow-address-change",
        ),
    ]:
        made.project.write("nodes/cp1.yaml", file + patch)
        error = made.refuses()
        assert words in error
        assert flag in error
        assert support.results(made.apply("--dry-run", flag).out) == {"cp1": "dry run"}


@pytest.mark.exhaustive
def test_a_bond_that_restates_the_address_passes(cluster):
    made = cluster()
    bond = f"BondConfig\nname: bond0\nlinks: [eth0]\nbondMode: active-backup\n{KEPT}\n"
    bond += "routes: [{gateway: 127.0.6.254}]\n"
    made.patch(NO_ETH0 + HEAD + bond)
    assert support.results(made.apply().out) == {"cp1": "applied"}


@pytest.mark.sampled
@pytest.mark.parametrize(("version", "winner", "loser"), [("v1.12", "wan", "lan"), ("v1.13", "lan", "wan")])
def test_the_gate_and_the_node_give_aliases_as_the_release_does(cluster, version, winner, loser):
    made = cluster(version=version, installed=False)
    aliases = [machines.alias(name, 'link.bus_path == "0000:02:00.0"') for name in ("wan", "lan")]

    def address_on(name):
        link = f"{HEAD}LinkConfig\nname: {name}\n{KEPT}\nroutes: [{{gateway: 127.0.6.254}}]\n"
        made.patch(NO_ETH0 + "---\n".join([*aliases, link]))

    address_on(loser)
    assert f"eth0 is already called `{winner}`" in made.refuses("-i")
    address_on(winner)
    assert made.apply("-i").code == 0
    assert made.nodes["cp1"].state().ips == ("127.0.6.1",)


def test_a_link_document_ends_default_dhcp(cluster):
    made = cluster(installed=False)
    made.patch(f"{NO_ETH0}{HEAD}LinkConfig\nname: eth1\nmtu: 9000\n")
    assert "default DHCP" in made.refuses("-i")


def test_kubernetes_may_not_skip_a_minor(cluster):
    made = cluster(installed=False)
    made.patch("machine: {kubelet: {image: 'k.example/kubelet:v1.33.0'}}")
    assert made.apply("-i").code == 0
    made.patch(support.LIVE)
    assert "skips a minor version" in made.refuses()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [("5eed0000", "0ther000", "not the one in the recorded"), ("SIM1SDA", "X", "install disk")],
)
def test_other_hardware_is_refused(cluster, old, new, words):
    made = cluster(installed=False)
    made.project.replace("facts/cp1.yaml", old, new)
    made.project.ok("template", "-f", "nodes", "-I", "--offline")
    assert words in made.refuses("-i")


def test_a_newer_pin_is_refused(cluster):
    made = cluster(installed=False, extend=lambda made: made.add(facts.VERSION, "version", version="v1.11.6"))
    assert "newer than the node's v1.11.6" in made.refuses("-i")


def test_an_automatic_disk_among_several_needs_a_yes(cluster):
    made = cluster(installed=False, extend=lambda made: made.disk("sdb"))
    error = made.refuses("-i")
    assert all(word in error for word in ("/dev/sdb", "SIM1SDA", "--yes"))
    assert made.apply("-i", "--yes").code == 0
    assert made.nodes["cp1"].state().system_disk == "sda"


@pytest.mark.parametrize("version", harness.SHAPES)
@pytest.mark.parametrize(
    "name", ["bond-vlan", "bridge", "hetzner", "dual-stack", "multi-nic", "running-leader"]
)
@pytest.mark.exhaustive
def test_a_fresh_render_passes_every_gate(new_project, lab, name, version):
    project = new_project(version)
    node = lab.add(facts.parse(harness.fixture(name).read_text(), name), version=version)
    file = project.add_node(facts=name, address=node.address)
    project.ok("apply", "-f", file, "-i", "--yes")
    assert support.results(project.ok("apply", "-f", file).out) == {"cp1": "unchanged"}


@pytest.mark.parametrize("version", harness.SHAPES)
@pytest.mark.exhaustive
def test_the_secrets_of_another_cluster_are_refused(cluster, version, tmp_path):
    made = cluster("cp1", "w1", version=version)
    (tmp_path / "other").mkdir()
    other = harness.Project(tmp_path / "other")
    other.ok("init", "--preset", "generic", "--name", "other", "--talos-version", version)
    secret = reader.load_data(made.project.read("secrets.yaml"), "s")["cluster"]["secret"]
    made.project.write("secrets.yaml", other.read("secrets.yaml"))
    error = made.refuses()
    assert (
        "cp1: the config would replace the Talos CA, the Kubernetes CA, the aggregator CA, "
        "the etcd CA, the cluster ID, an etcd" in error
    )
    assert "w1: the config would replace the Talos CA, the Kubernetes CA, the cluster ID" in error
    shown = made.apply("--skip-secrets-check", "--dry-run", "--mode", "staged")
    assert shown.code == 0, shown.err
    assert secret not in shown.out + shown.err
    assert not re.search("PRIVATE KEY|LS0tLS1CRUdJTiB(FRDI1|FQyBQ|SU0Eg)", shown.out + shown.err)


@pytest.mark.exhaustive
def test_a_control_plane_is_not_made_a_worker(cluster):
    made = cluster("cp1", "cp2", "cp3")
    for name in ("cp2", "cp3"):
        made.project.replace(f"nodes/{name}.yaml", "templates/controlplane.yaml", "templates/worker.yaml")
    made.project.ok("template", "-f", "nodes", "-I", "--offline")
    assert "cp2: the node is a control plane, and the config is a worker's" in made.refuses("--parallel", "2")
    forced = made.apply("--parallel", "2", "--skip-identity-check", "--skip-health-check")
    assert support.results(forced.out)["cp3"] == "not touched"
    assert not made.lab.quorum_lost


def test_a_default_route_in_another_table_is_named_as_the_cause(cluster):
    made = cluster(version="v1.13")
    made.patch(support.link(KEPT, "routes: [{gateway: 127.0.6.254, table: '100'}]"))
    assert "is in table 100" in made.refuses()

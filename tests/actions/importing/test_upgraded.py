"""Clusters whose configs were written for a much older Talos than they run."""

import json

import pytest

from talm_py.api import talosconfig
from talm_py.talos import bundle, pki
from talm_py.yamltree import reader, writer
from tests import harness
from tests.actions.importing import support
from tests.sim import support as sim

INSTALLER = "ghcr.io/talos-systems/installer:v0.14.3"
LINK = {"interface": "eth0", "dhcp": True, "cidr": "198.51.100.4/24"}
OF_THE_FIRST_DAY = {
    "machine": {"install": {"image": INSTALLER, "bootloader": True}, "network": {"interfaces": [LINK]}},
    "cluster": {key: {"$patch": "delete"} for key in ("id", "secret", "discovery")},
}
CONTROL_PLANE = {
    "allowSchedulingOnMasters": True,
    "aescbcEncryptionSecret": "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWE=",
    "secretboxEncryptionSecret": {"$patch": "delete"},
    "etcd": {"subnet": "192.0.2.0/24"},
    "apiServer": {"image": "k8s.gcr.io/kube-apiserver:v1.33.2"},
}


def old_configs(tmp_path):
    """As talosctl writes them for v0.14, with the fields and the machine types of that time."""
    texts = {}
    for role, old_name, more in (("controlplane", "init", CONTROL_PLANE), ("worker", "join", {})):
        patches = [json.dumps(OF_THE_FIRST_DAY), *[json.dumps({"cluster": more})] * bool(more)]
        path = support.generated(tmp_path, role, role, "v0.14", patches)
        texts[role] = path.read_text().replace(f"type: {role}", f"type: {old_name}")
        path.write_text(texts[role])
    return texts


@pytest.mark.exhaustive
def test_a_cluster_of_v0_14_that_runs_v1_12_is_kept_and_can_move_on(tmp_path, lab):
    texts = old_configs(tmp_path)
    nodes = [lab.add(sim.fixture("single-nic"), version="v1.12", config=t.encode()) for t in texts.values()]
    secrets = bundle.Bundle(reader.load_data((tmp_path / "secrets.yaml").read_text(), "secrets"))
    (tmp_path / "admin").write_text(writer.dump_data(talosconfig.issue(secrets, "demo", [])))
    addresses = ",".join(node.address for node in nodes)
    project, result = support.imported(tmp_path, "--nodes", addresses, "--talosconfig", "admin")
    assert f"the installer is still {INSTALLER}, and the node runs Talos v1.12" in result.err
    assert "do not follow `kubernetesVersion`: k8s.gcr.io/kube-apiserver:v1.33.2\n" in result.err
    assert "the cluster has no cluster.id, cluster.secret:" in result.err
    assert "secretbox" not in project.read("secrets.yaml")
    project.ok("diff")
    assert "is not Kubernetes" not in project.ok("validate").err
    assert "run `talm-py migrate --to v1.12`" in result.err
    project.ok("migrate", "--to", "v1.12")
    for name in (name for name in project.files() if name.startswith("nodes/")):
        project.talosctl_accepts(project.ok("template", "-f", name, "--full").out)


@pytest.mark.exhaustive
def test_the_files_of_such_a_cluster_tell_its_release_by_their_kubernetes(tmp_path):
    texts = old_configs(tmp_path)
    project, result = support.imported(tmp_path, "--config", "controlplane.yaml", "worker.yaml")
    assert "the nodes run v1.10 or later" in result.err
    assert all(support.differences(project, role, text) == [] for role, text in texts.items())
    assert "once the nodes are on v1.12, run `talm-py migrate --to v1.12`" in result.err
    project.ok("migrate", "--to", "v1.12")


def test_of_releases_with_one_shape_the_pin_is_one_that_runs_the_kubernetes(tmp_path):
    install = "install: {disk: /dev/sda, image: 'ghcr.io/siderolabs/installer:v1.8.0'}"
    (tmp_path / "cp.yaml").write_bytes(sim.config("v1.8", kubernetes="v1.33.2", machine=install))
    project, result = support.imported(tmp_path, "--config", "cp.yaml")
    assert 'talosVersion: "v1.10"' in project.read("Chart.yaml")
    assert "the installer is still" in result.err
    assert "migrate" not in result.err


@pytest.mark.exhaustive
def test_nodes_that_joined_years_apart_each_keep_their_shape(tmp_path):
    texts = {"old": sim.config("v1.3", kubernetes="v1.34.1"), "new": sim.config("v1.12", "worker")}
    for name, text in texts.items():
        (tmp_path / f"{name}.yaml").write_bytes(text)
    project, _ = support.imported(tmp_path, "--config", "old.yaml", "new.yaml")
    for name, text in texts.items():
        project.ok("template", "-f", f"nodes/{name}.yaml", "-I", "--facts", harness.fixture("single-nic"))
        assert support.differences(project, name, text.decode()) == []


@pytest.mark.exhaustive
def test_an_rsa_ca_of_the_earliest_releases_still_issues_a_talosconfig(tmp_path, lab):
    pair = pki.new_ca("talos", "rsa")
    authority = {"crt": bundle.encode_pem(pair.crt), "key": bundle.encode_pem(pair.key)}
    text = sim.config(machine=json.dumps({"ca": authority}))
    node = lab.add(sim.fixture("single-nic"), version="v1.12", config=text)
    (tmp_path / "cp.yaml").write_bytes(text)
    project, _ = support.imported(tmp_path, "--config", "cp.yaml", "--nodes", node.address)
    project.ok("diff")

import subprocess

import pytest

from talm_py.actions.migrate import defaults
from talm_py.actions.migrate.proof import compare, effective
from talm_py.talos import contract, patch, proxy_flags
from talm_py.yamltree import nodes, reader, writer
from tests import harness, judges
from tests.actions.migrate.helpers import FILE, changed_settings, migrated, settled, whole
from tests.discovery import made_up
from tests.talos import samples

ISOLATION = "patches/cluster/100-no-workload-isolation.yaml"
STEPS = [
    (older, newer) for newer in range(12, contract.NEWEST_MINOR + 1) for older in (3, 7, *range(11, newer))
]


@pytest.mark.parametrize("role", ["controlplane", "worker"])
@pytest.mark.parametrize(("older", "newer"), STEPS)
def test_every_default_of_a_newer_base_is_declined(older, newer, role):
    before, after = (samples.generated(f"v1.{minor}", role) for minor in (older, newer))
    old, new = (effective.settings(each, None, after.schema) for each in (before, after))
    for each in defaults.decline([defaults.Node("n", role, before.contract, old, new)], after.schema):
        steps = patch.parse(reader.load(each.text, nodes.Source(each.file)), after.schema)
        after = patch.apply(after, steps, restating=True).normalised()
    left = {each.setting for each in compare.differences(old, effective.settings(after))}
    # A worker's cluster name does nothing, and the identity provider has a patch of its own.
    assert {each for each in left if not each.endswith(".image")} <= {
        "kubernetes.clusterName",
        "etcdEncryption.secrets",
    }


@pytest.mark.sampled
@pytest.mark.parametrize("preset", ["generic", "cozystack"])
def test_a_preset_goes_from_v1_11_to_v1_15_unchanged_and_strictly_valid(new_project, preset):
    project = new_project("v1.11", preset)
    project.add_node(facts=made_up.Node(version=contract.NEWEST.latest_release).uplink().file(project))
    result = project.ok("migrate", "--to", "v1.15")
    # No document may write under /etc/lvm, so the cozystack preset tells LVM of another folder.
    moved = {
        f"file./etc/{folder}/lvm.conf.{key}"
        for folder in ("lvm", "cozystack/lvm")
        for key in ("contents", "mode")
    }
    assert changed_settings(result.out) == (
        moved | {"env.LVM_SYSTEM_DIR"} if preset == "cozystack" else set()
    )
    assert f"note: {ISOLATION}: keeps workload isolation off" in result.err
    assert "in-tree iSCSI" in result.err
    full = project.full()
    assert full["SecurityProfileConfig"]["workloadIsolation"] is False
    assert full["VolumeConfig/EPHEMERAL"]["mount"] == {"secure": False}
    assert full["KubeAuthenticationConfig"]["configuration"]["anonymous"] == {}
    assert full["KubeAPIServerConfig"]["startupProbes"] is False
    assert "readinessCheck" not in full["KubePrismConfig"]
    assert not full.keys() & {"FilesystemTrimConfig", "DiskSMARTConfig"}
    project.ok("validate", "--strict")
    (project.root / "patches/cluster/100-no-kubeprism-readiness-check.yaml").unlink()
    assert "finds no API server" in project.ok("validate").err


def test_a_default_is_taken_by_deleting_its_file_and_stays_taken(new_project):
    project = new_project("v1.13")
    project.add_node(facts="single-nic")
    assert changed_settings(project.ok("migrate", "--to", "v1.14").out) == set()
    assert project.full()["v1alpha1"]["machine"]["install"]["grubUseUKICmdline"] is True
    (project.root / ISOLATION).unlink()
    settled(project, "v1.14")
    assert changed_settings(project.ok("migrate", "--to", "v1.15").out) == set()
    project.write(FILE, "{apiVersion: v1alpha1, kind: UnattendedInstallConfig, reboot: false}\n")
    full = project.full()
    assert full["SecurityProfileConfig"]["workloadIsolation"] is True
    assert "install" not in full["v1alpha1"]["machine"]


@pytest.mark.exhaustive
def test_nodes_that_differ_get_a_patch_each(new_project):
    project = new_project("v1.13")
    project.add_node(facts="single-nic")
    project.add_node("w1", "bridge", "worker")
    project.append(
        "nodes/w1.yaml",
        "apiVersion: v1alpha1\nkind: VolumeConfig\nname: EPHEMERAL\nprovisioning: {maxSize: 40GiB}\n",
    )
    assert changed_settings(project.ok("migrate", "--to", "v1.14").out) == set()
    assert [name for name in project.files() if "ephemeral" in name] == [
        "patches/nodes/cp1/100-no-secure-ephemeral-mount.yaml"
    ]


def test_keeping_anonymous_requests_off_leaves_the_charts_authenticator(new_project):
    project = new_project("v1.13", "cozystack", {"oidcIssuerUrl": "https://sso.lan"})
    project.add_node(facts="single-nic")
    assert "apiServer" not in project.ok("migrate", "--to", "v1.14").out
    configuration = project.full()["KubeAuthenticationConfig"]["configuration"]
    assert (configuration["anonymous"], configuration["jwt"][0]["issuer"]["url"]) == ({}, "https://sso.lan")


@pytest.mark.exhaustive
def test_a_cluster_that_reserves_memory_itself_gets_no_second_reservation(new_project):
    project = new_project("v1.14", values={"extraKubeletExtraArgs": {"systemReserved": {"memory": "2Gi"}}})
    project.add_node(facts="single-nic")
    assert changed_settings(project.ok("migrate", "--to", "v1.15").out) == set()
    assert "WorkloadResourceConfig" not in project.full()


def test_a_whole_config_is_offered_the_defaults_and_gets_none(tmp_path):
    encryption = "{ephemeral: {provider: luks2, keys: [{nodeID: {}, slot: 0}]}}"
    text = whole(tmp_path, f"machine: {{install: {{disk: /dev/sda}}, systemDiskEncryption: {encryption}}}")
    result = migrated(tmp_path, text, "v1.15")
    found = harness.documents(result.out)
    assert "same effective settings" in result.err
    assert "add a SecurityProfileConfig" in result.err
    assert found["VolumeConfig/EPHEMERAL"]["mount"] == {"secure": False}
    assert found["v1alpha1"]["machine"]["install"]["disk"] == "/dev/sda"
    assert "etcd" not in found["v1alpha1"]["cluster"]
    assert found["EtcdCAConfig"]["issuingCA"]["key"].startswith("-----BEGIN")


def test_the_older_etcd_subnet_stops_a_patch_as_etcd_would_listen_on_less(tmp_path):
    result = migrated(tmp_path, "cluster: {etcd: {subnet: 10.0.0.0/8}}\n", "v1.15")
    assert (result.code, "in.yaml:1: `cluster.etcd.subnet`" in result.err) == (1, True)


def test_kube_proxy_reads_the_converted_configuration_as_it_read_the_flags(tmp_path):
    def sample(flag, field):
        words = {"detect-local-mode": "NodeCIDR", "proxy-mode": "ipvs", "bind-address": "192.0.2.1"}
        words["show-hidden-metrics-for-version"] = ""
        text = "192.0.2.1:7" if flag.endswith("-bind-address") else "7m0s"
        on = "false" if flag == "iptables-localhost-nodeports" else "true"
        by_type = {
            str: text,
            int: "7",
            float: "7.5",
            bool: on,
            list: "10.0.0.0/8,192.0.2.0/24",
            dict: "AllBeta=false",
        }
        return words.get(flag, by_type[field.type])

    def written(*arguments):
        command = [judges.program("kube-proxy"), *arguments, f"--write-config-to={tmp_path / 'out.yaml'}"]
        subprocess.run(command, check=True, capture_output=True)
        return reader.load_data((tmp_path / "out.yaml").read_text(), "out.yaml")

    flags = {flag: sample(flag, field) for flag, field in proxy_flags.FIELDS.items()}
    result = migrated(tmp_path, writer.dump_data({"cluster": {"proxy": {"extraArgs": flags}}}), "v1.14")
    header = {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}
    converted = harness.documents(result.out)["KubeProxyConfig"]
    (tmp_path / "config.yaml").write_text(writer.dump_data(header | converted["config"]))
    assert written(f"--config={tmp_path / 'config.yaml'}") == written(
        *(f"--{k}={v}" for k, v in flags.items())
    )


def test_a_kube_proxy_flag_with_no_field_stops_a_patch(tmp_path):
    result = migrated(tmp_path, "cluster: {proxy: {extraArgs: {masquerade-all: 'true'}}}\n", "v1.14")
    assert (result.code, "kube-proxy ignores it" in result.err) == (1, True)

"""What Talos brought after v1.14.0-rc.1. No program of Talos's has judged these: they were read from its source."""

import pytest

from talm_py import errors
from talm_py.talos import contract, schema, superseded, validation
from talm_py.yamltree import nodes

from .. import judges
from . import samples

EXAMPLES = samples.with_pem(judges.data("examples-v1.15.yaml").read_text())
document = samples.document


def messages(*patches, release="v1.15", role="controlplane"):
    return [each.message for each in samples.verdict(*patches, release=release, role=role).errors]


def test_a_beta_is_known_and_is_not_the_default():
    beta = contract.parse("v1.15.0-beta.1")
    assert beta.known
    assert beta.kubernetes_minors == range(33, 39)
    assert contract.parse("") == contract.STABLE < beta
    assert contract.find_kubernetes_release(38) == "v1.38.0"


def test_the_examples_have_every_new_kind_and_are_valid():
    config = samples.composed(EXAMPLES, release="v1.15")
    new_kinds = config.schema.kinds.keys() - schema.Schema(contract.parse("v1.14")).kinds.keys()
    assert len(new_kinds) == 17
    assert all(f"kind: {kind}" in EXAMPLES for kind in new_kinds)
    assert validation.validate(config) == ([], [])
    assert validation.validate(samples.loaded(config.normalised().dump(), "v1.15")) == ([], [])


def test_an_older_pin_names_the_release_that_has_a_kind():
    with pytest.raises(errors.TalmError, match=r"`VXLANConfig` needs Talos v1\.15"):
        samples.composed(document("VXLANConfig", "name: vx0"), release="v1.14")
    with pytest.raises(errors.TalmError, match=r"with no pin the config is read as v1\.14"):
        samples.composed(document("VXLANConfig", "name: vx0"), release="")


@pytest.mark.parametrize(("role", "reserved"), [("controlplane", "512Mi"), ("worker", "384Mi")])
def test_the_base_differs_from_that_of_v1_14_as_talos_s_does(role, reserved):
    def leaves(release):
        documents = samples.generated(release, role, "v1.37.0").documents
        return {
            f"{each}.{nodes.spell_path(path)}": leaf.data()
            for each in documents
            for path, leaf in nodes.leaves(each.body)
            if path not in (("kind",), ("apiVersion",))
        }

    old, new = leaves("v1.14"), leaves("v1.15")
    added = {"DiskSMARTConfig.interval": "30m0s", "KubePrismConfig.readinessCheck": True}
    added["WorkloadResourceConfig.reserved.memory"] = reserved
    if role == "worker":
        added["v1alpha1.machine.features.trustdCheckExtKeyUsage"] = True
    else:
        del old["v1alpha1.cluster.etcd.ca.crt"], old["v1alpha1.cluster.etcd.ca.key"]
        added["EtcdCAConfig.issuingCA.cert"] = samples.secrets().pem("certs.etcd.crt")
        added["EtcdCAConfig.issuingCA.key"] = samples.secrets().pem("certs.etcd.key")
    assert new == old | added
    assert bool(samples.generated("v1.15", role).find("EtcdMemberConfig")) == (role == "controlplane")


def test_etcd_s_ca_reads_the_same_in_both_shapes():
    found = {
        superseded.encoded_pem(samples.generated(pin), "cluster.etcd.ca.crt") for pin in ("v1.14", "v1.15")
    }
    assert found == {samples.secrets().get("certs.etcd.crt")}


def test_etcd_takes_one_shape_and_needs_its_ca():
    assert (
        "`cluster.etcd` cannot be set beside the EtcdMemberConfig document, which superseded it"
        in messages("cluster: {etcd: {image: etcd}}")
    )
    assert messages(document("EtcdCAConfig", "$patch: delete")) == [
        "`EtcdMemberConfig` needs an EtcdCAConfig document"
    ]


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (
            document("ExternalVolumeConfig", "name: isos, mount: {readOnly: true}"),
            "names a volume that is read-only",
        ),
        (document("StoragePoolConfig", "name: b, volume: {name: disks}"), "repeats the volume of"),
        (document("StoragePoolConfig", "name: pool_1, $patch: delete"), "names no StoragePoolConfig"),
        (
            document("SysfsConfig", "params: {devices.system.cpu.cpu0.cpufreq.x: y}"),
            "beside `CPUScalingConfig",
        ),
        ("machine: {seccompProfiles: [{name: log.json, value: {}}]}", "beside `SeccompProfileConfig"),
        (document("ContainerConfig", "name: db, dependsOn: {containers: [web]}"), "goes round in a circle"),
        (
            document(
                "ContainerConfig", "name: db, devices: [{rawVolume: {name: scratch, destination: /dev/a}}]"
            ),
            "repeats the raw volume of",
        ),
        (
            document(
                "ContainerConfig",
                "name: db, mounts: [{volume: {name: site, destination: /a, options: [rw]}}]",
            ),
            "does not fit inline data",
        ),
    ],
)
def test_documents_must_fit_each_other(patch, message):
    (found,) = messages(EXAMPLES, patch)
    assert message in found


@pytest.mark.parametrize("release", ["v1.14", "v1.15"])
def test_a_container_needs_the_containers_that_it_names(release):
    (found,) = messages(
        document("ContainerConfig", "name: a, image: ab, dependsOn: {containers: [b]}"), release=release
    )
    assert found.startswith("`ContainerConfig/a.dependsOn.containers[0]")


def test_disks_merge_by_name_and_interfaces_are_replaced():
    patch = (
        "name: router, disks: [{name: root, size: 9GiB}], networking: {interfaces: [{name: lan, link: eth1}]}"
    )
    config = samples.composed(EXAMPLES, document("VirtualMachineConfig", patch), release="v1.15")
    machine = config.normalised().find("VirtualMachineConfig", "router").body.data()
    root = {"name": "root", "pool": "pool_1", "size": "9GiB", "bootOrder": 1, "provision": {"blank": {}}}
    assert machine["disks"][0] == root
    assert len(machine["disks"]) == 2
    assert machine["networking"] == {"interfaces": [{"name": "lan", "link": "eth1"}]}


def test_a_bare_word_is_short_for_a_mapping():
    short = "security: {seccompProfile: unconfined}, dependsOn: {containers: [b]}"
    long = "security: {seccompProfile: {type: unconfined}}, dependsOn: {containers: [{name: b}]}"
    one, other = (
        samples.loaded(document("ContainerConfig", f"name: a, {each}"), "v1.15") for each in (short, long)
    )
    assert one.dump() == other.dump()


def test_later_patch_releases_of_v1_14_count():
    accepted = [
        document("ContainerConfig", "name: a, image: ab, security: {machinedAccess: true}"),
        document("UserVolumeConfig", "name: a, volumeType: directory, mount: {secure: false}"),
        document(
            "RAIDArrayConfig", """name: a, provisioning: {volumeSelector: {match: 'volume_id == "r-a"'}}"""
        ),
    ]
    assert messages(*accepted, release="v1.14") == []
    assert messages(document("KubeClusterConfig", "$patch: delete"), release="v1.14", role="worker") == [
        "`KubeClusterConfig` is required on a node that runs Kubernetes"
    ]


def test_an_empty_list_of_destinations_is_sent_with_a_warning():
    """It drops everything, where no list lets the node's own addresses in."""
    patch = document("NetworkLinkIngressConfig", "name: eth0, destinationAddresses: []")
    config = samples.composed(EXAMPLES, patch, release="v1.15").normalised()
    assert config.find("NetworkLinkIngressConfig", "eth0").body.data()["destinationAddresses"] == []
    (warning,) = validation.validate(config).warnings
    assert "drops all" in warning.message


def test_a_log_level_does_not_ask_for_host_dns():
    settings = "hostDNS: {enabled: false, forwardKubeDNSToHost: false, logLevel: debug}"
    assert messages(document("ResolverConfig", settings)) == []

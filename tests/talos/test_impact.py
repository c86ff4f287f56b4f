"""The class of each kind of change, for each release."""

import pytest

from talm_py.sim import admission
from talm_py.talos import contract, diff, impact
from talm_py.talos.impact import Impact
from tests.talos import samples
from tests.talos.samples import document

FILE = "machine: {files: [{path: %s, content: x, op: create, permissions: 420}]}"
MANIFEST = "cluster: {inlineManifests: [{name: a, contents: '%s'}]}"
MODULE = "machine: {kernel: {modules: [{name: drbd, parameters: [%s]}]}}"
ENCRYPTION = "encryption: {provider: luks2, keys: [{slot: 0, nodeID: {}}]}"


def volume(kind="UserVolumeConfig", match="disk.rotational", size="10GiB", more=""):
    name = "EPHEMERAL" if kind == "VolumeConfig" else "data"
    provisioning = f"{{diskSelector: {{match: '{match}'}}, maxSize: '{size}'}}"
    return document(kind, f"name: {name}, provisioning: {provisioning}, {more}")


def configs(before, after, pin):
    return [samples.composed(*filter(None, [text]), release=pin).normalised() for text in (before, after)]


def changes(before, after, pin="v1.13"):
    found = diff.changes(*configs(before, after, pin))
    assert found
    return found


CASES = [
    ("", "machine: {sysctls: {vm.swappiness: '1'}}", Impact.LIVE, Impact.LIVE),
    ("", "machine: {features: {kubePrism: {port: 7446}}}", Impact.LIVE, Impact.LIVE),
    ("", "machine: {features: {diskQuotaSupport: false}}", Impact.REBOOT, Impact.REBOOT),
    ("", "machine: {install: {disk: /dev/sdb, image: 'a/b:v1'}}", Impact.INSTALL, Impact.INSTALL),
    ("", "machine: {env: {A: b}}", Impact.REBOOT, Impact.REBOOT),
    ("", FILE % "/var/a", Impact.REBOOT, Impact.REBOOT),
    ("", FILE % "/etc/cri/conf.d/20-customization.part", Impact.REBOOT, Impact.LIVE),
    ("", "machine: {udev: {rules: [a]}}", Impact.REBOOT, Impact.LIVE),
    ("", "machine: {systemDiskEncryption: {state: {provider: luks2}}}", Impact.REBOOT, Impact.INSTALL),
    ("", "cluster: {etcd: {extraArgs: {a: b}}}", Impact.REBOOT, Impact.REBOOT),
    ("", "machine: {registries: {config: {r.example: {auth: {username: u}}}}}", Impact.REBOOT, Impact.REBOOT),
    (
        "",
        "machine: {registries: {config: {auth: {tls: {insecureSkipVerify: true}}}}}",
        Impact.LIVE,
        Impact.LIVE,
    ),
    ("", MODULE % "a=1", Impact.LIVE, Impact.LIVE),
    (MODULE % "a=1", "", Impact.REBOOT, Impact.REBOOT),
    ("", MANIFEST % "a", Impact.LIVE, Impact.LIVE),
    (MANIFEST % "a", MANIFEST % "b", Impact.NO_EFFECT, Impact.NO_EFFECT),
    ("", "cluster: {proxy: {mode: ipvs}}", Impact.NO_EFFECT, Impact.NO_EFFECT),
    ("cluster: {proxy: {disabled: true}}", "", Impact.LIVE, Impact.LIVE),
    ("", document("LinkConfig", "name: eth0, mtu: 9000"), Impact.LIVE, Impact.LIVE),
    ("", document("EnvironmentConfig", "variables: {A: b}"), Impact.REBOOT, Impact.REBOOT),
    ("", volume(), Impact.LIVE, Impact.LIVE),
    (volume(), volume(match="system_disk"), Impact.NO_EFFECT, Impact.NO_EFFECT),
    (volume(), volume(more=ENCRYPTION), Impact.NO_EFFECT, Impact.NO_EFFECT),
    ("", volume("VolumeConfig"), Impact.INSTALL, Impact.INSTALL),
    (volume("VolumeConfig"), volume("VolumeConfig", "system_disk"), Impact.INSTALL, Impact.INSTALL),
]


@pytest.mark.parametrize(("before", "after", "up_to_13", "from_14"), CASES)
def test_class_and_the_nodes_own_decision(before, after, up_to_13, from_14):
    found = changes(before, after)
    for minor, wanted in ((13, up_to_13), (14, from_14)):
        assert {impact.assess(each, contract.Contract(minor), found).impact for each in found} == {wanted}
    forced = impact.forces_reboot(found, contract.Contract(13))
    assert forced == admission.needs_reboot(*configs(before, after, "v1.13"))
    assert up_to_13 is Impact.REBOOT or not forced
    assert not impact.forces_reboot(found, contract.Contract(14))


@pytest.mark.parametrize(
    ("old", "new", "lowered"),
    [
        ("10GiB", "10GB", True),
        ("900MB", "1GB", False),
        ("50%", "5%", True),
        ("-1GB", "-2GB", True),
        ("-2GB", "-1GB", False),
        ("10GB", "5%", False),
    ],
)
def test_lowered_max_size(old, new, lowered):
    (change,) = changes(volume("VolumeConfig", size=old), volume("VolumeConfig", size=new))
    assert impact.classify(change, contract.NEWEST) is (Impact.NO_EFFECT if lowered else Impact.INSTALL)
    assert ("lower maxSize" in impact.reason(change, contract.NEWEST)) == lowered


def test_kinds_and_fields_that_the_node_lacks():
    (kind,) = changes("", document("LinkConfig", "name: eth0, mtu: 9000"))
    assert impact.assess(kind, contract.Contract(11)) == (
        Impact.NEWER_TALOS,
        "it needs Talos v1.12, and the node runs v1.11",
    )
    (field,) = changes("", volume(more="volumeType: partition"))
    assert impact.classify(field, contract.Contract(11)) is Impact.NEWER_TALOS
    assert impact.classify(field, contract.Contract(12)) is Impact.LIVE


def test_an_unknown_kind_needs_a_reboot():
    (change,) = changes("", document("LinkConfig", "name: eth0"))
    unknown = diff.Change("FutureConfig", "", (), None, change.new)
    assert impact.classify(unknown, contract.Contract(15)) is Impact.REBOOT


@pytest.mark.parametrize(
    ("patch", "touches"),
    [
        ("machine: {network: {interfaces: [{interface: eth0, mtu: 9000}]}}", True),
        (document("NetworkDefaultActionConfig", "ingress: block"), True),
        (document("DHCPv4Config", "name: eth0"), True),
        ("machine: {sysctls: {net.ipv6.conf.all.disable_ipv6: '1'}}", True),
        ("machine: {sysctls: {net.core.somaxconn: '1'}}", False),
        ("cluster: {network: {dnsDomain: a.local}}", False),
        (volume(), False),
    ],
)
def test_touches_network(patch, touches):
    assert {impact.touches_network(each) for each in changes("", patch)} == {touches}


def test_an_empty_network_section_cannot_cut_the_node_off():
    empty = "machine: {network: {}}"
    assert not any(map(impact.touches_network, changes("", empty) + changes(empty, "")))
    assert all(map(impact.touches_network, changes(empty, "machine: {network: {nameservers: [192.0.2.1]}}")))

"""The class of each kind of change, for each release."""

import pytest

from talm_py.compose import listing
from talm_py.secrets import redaction
from talm_py.sim import admission
from talm_py.talos import config, contract, diff, impact, schema
from talm_py.talos.impact import Impact, model, tables
from tests.cli import running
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
    (MANIFEST % "a", "", Impact.UPGRADE_K8S, Impact.UPGRADE_K8S),
    ("cluster: {extraManifests: ['https://example.com/a']}", "", Impact.UPGRADE_K8S, Impact.UPGRADE_K8S),
    ("cluster: {extraManifestHeaders: {A: b}}", "", Impact.NO_EFFECT, Impact.NO_EFFECT),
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
    assert ("lower maxSize" in impact.assess(change, contract.NEWEST).reason) == lowered


def test_kinds_and_fields_that_the_node_lacks():
    (kind,) = changes("", document("LinkConfig", "name: eth0, mtu: 9000"))
    assert impact.assess(kind, contract.Contract(11)) == (
        Impact.NEWER_TALOS,
        "it needs Talos v1.12, and the node runs v1.11",
    )
    (field,) = changes("", volume(more="volumeType: partition"))
    assert impact.classify(field, contract.Contract(11)) is Impact.NEWER_TALOS
    assert impact.classify(field, contract.Contract(12)) is Impact.LIVE


def test_every_kind_of_every_release_has_a_class():
    minors = range(contract.OLDEST_MINOR, contract.NEWEST_MINOR + 1)
    kinds = {kind for minor in minors for kind in schema.Schema(contract.Contract(minor)).kinds}
    assert set(tables.classes()) == kinds
    for kind, row in tables.classes().items():
        assert bool(row.reason) == (row.impact_class in (tables.Class.REBOOT, tables.Class.INSTALL)), kind


def test_every_kind_that_shapes_a_link_is_tried():
    rivals = schema.Schema(contract.NEWEST).kinds
    for kind in ("LinkConfig", "Layer2VIPConfig"):
        assert {tables.class_of(each) for each in (kind, *rivals[kind].conflicts_with)} == {
            tables.Class.NETWORK
        }


LOGICAL = "name: a, type: %s, provisioning: {volumeGroup: %s, maxSize: %s}"
SELECTED = "name: a, provisioning: {volumeSelector: {match: '%s'}}"


@pytest.mark.parametrize(
    ("kind", "before", "after", "wanted"),
    [
        ("SecurityProfileConfig", "workloadIsolation: false", "workloadIsolation: true", Impact.REBOOT),
        ("LVMVolumeGroupConfig", "", SELECTED % "true", Impact.LIVE),
        ("LVMVolumeGroupConfig", SELECTED % "true", "", Impact.NO_EFFECT),
        ("RAIDArrayConfig", SELECTED % "false", SELECTED % "true", Impact.LIVE),
        ("RAIDArrayConfig", "name: a, metadata: '1.0'", "name: a, metadata: '1.2'", Impact.NO_EFFECT),
        *(
            ("LVMLogicalVolumeConfig", LOGICAL % ("linear", "a", "2GB"), LOGICAL % after, wanted)
            for after, wanted in [
                (("linear", "a", "3GB"), Impact.LIVE),
                (("linear", "a", "1GB"), Impact.NO_EFFECT),
                (("linear", "b", "2GB"), Impact.LIVE),
                (("raid1", "a", "2GB"), Impact.NO_EFFECT),
            ]
        ),
    ],
)
def test_kinds_of_v1_14(kind, before, after, wanted):
    (change,) = changes(before and document(kind, before), after and document(kind, after), "v1.14")
    assessment = impact.assess(change, contract.NEWEST)
    assert assessment.impact is wanted and assessment != model.UNKNOWN
    assert not impact.needs_trial(change) and impact.warn_of_unknown_kinds([change]) == []


def test_a_kind_that_only_the_node_knows_is_risky_to_remove():
    ours = samples.generated().normalised()
    held = "".join(f"--- {document('FutureConfig', f'name: {name}, odd: abc')}" for name in "ab")
    found = diff.changes(config.load_leniently(ours.dump() + held, "node").normalised(), ours)
    assert [(each.document, each.new) for each in found] == [
        ("FutureConfig/a", None),
        ("FutureConfig/b", None),
    ]
    assert {impact.classify(each, contract.Contract(15)) for each in found} == {Impact.REBOOT}
    assert all(map(impact.needs_trial, found))
    (warning,) = impact.warn_of_unknown_kinds(found)
    assert "FutureConfig" in warning.message
    assert listing.list_changes(found, redaction.Redactor(), from_node=True)[0].old["odd"] == "***"


def test_diff_warns_of_a_kind_that_the_project_lets_in(project, lab):
    running.add(project, lab)
    project.append("Chart.yaml", "validation: {allow: [FutureConfig]}\n")
    running.patch(project, document("FutureConfig", "name: a"))
    result = project.run("diff")
    assert result.code == 3 and "@ FutureConfig/a  [needs a reboot" in result.out
    assert "warning: nodes/cp1.yaml: talm-py does not know what a change to FutureConfig does" in result.err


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
    assert {impact.needs_trial(each) for each in changes("", patch)} == {touches}


def test_an_empty_network_section_cannot_cut_the_node_off():
    empty = "machine: {network: {}}"
    assert not any(map(impact.touches_network, changes("", empty) + changes(empty, "")))
    assert all(map(impact.touches_network, changes(empty, "machine: {network: {nameservers: [192.0.2.1]}}")))


@pytest.mark.parametrize(
    ("written", "release", "reboots"),
    [
        ("files: []", "v1.12", True),
        ("env: {}", "v1.13", True),
        ("disks: []", "v1.11", True),
        ("pods: []", "v1.12", False),
        ("files: []", "v1.14", False),
    ],
)
def test_an_empty_list_is_not_the_same_as_none_to_a_node(written, release, reboots):
    plain = samples.generated(release)
    empty = samples.loaded(plain.dump().replace("\nmachine:\n", f"\nmachine:\n  {written}\n"), release)
    other = samples.patched(plain, "machine: {sysctls: {vm.swappiness: '1'}}").normalised()
    assert impact.list_changes(empty, plain, plain.contract) == []
    assert impact.forces_reboot(impact.list_changes(empty, other, plain.contract), plain.contract) == reboots


def test_up_to_v1_12_a_removed_manifests_objects_stay():
    (removal,) = changes(MANIFEST % "a", "", "v1.12")
    assert impact.classify(removal, contract.Contract(12)) is Impact.NO_EFFECT

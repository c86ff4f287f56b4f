import json

import pytest

from talm_py.machine import facts
from tests import harness, judges
from tests.machine import support
from tests.talos import samples


def test_every_error_at_once_each_with_its_place(project):
    file = project.add_node()
    project.write("patches/cluster/a.yaml", "machine:\n  sysctl: {}\n  install:\n    wipe: maybe\n")
    project.append(file, "apiVersion: v1alpha1\nkind: KubeSpanConfig\n")
    result = project.run("validate", "-o", "json")
    report = json.loads(result.out)
    assert (result.code, report["valid"], report["checked"]) == (1, False, [file])
    places = [(error["file"], error["line"]) for error in report["errors"]]
    assert places == [
        ("patches/cluster/a.yaml", 2),
        ("patches/cluster/a.yaml", 4),
        (file, project.read(file).count("\n")),
    ]
    assert report["errors"][0]["hint"] == "did you mean `sysctls`?"
    assert "needs Talos v1.13; this project pins v1.12" in report["errors"][2]["message"]


def test_template_validates_too(project):
    file = project.add_node()
    project.append(file, "apiVersion: v1alpha1\nkind: VLANConfig\nname: bond1.100\nvlanID: 4095\n")
    assert f"{file}:{project.read(file).count(chr(10))}: " in project.refused(
        "template", "-f", file, "-I", "--offline"
    )


def test_a_member_that_names_nothing_warns(project):
    project.append(project.add_node(), "apiVersion: v1alpha1\nkind: BondConfig\nname: bond1\nlinks: [eth9]\n")
    assert "1 warnings" in project.ok("validate").out
    assert project.run("validate", "--strict").code == 1


def test_any_config_with_no_project(tmp_path):
    judges.talosctl("gen", "config", "x", harness.ENDPOINT, "-o", tmp_path)
    folder = harness.Project(tmp_path)
    folder.ok("validate", "-c", "controlplane.yaml", "-m", "metal", "--strict", "--talos-version", "v1.12")
    assert "needs Talos v1.12" in folder.run("validate", "-c", "worker.yaml", "--talos-version", "v1.11").err
    folder.write("no-disk.yaml", "machine:\n  install:\n    $patch: replace\n    wipe: true\n")
    assert "--replace" in folder.refused(
        "machineconfig", "patch", "worker.yaml", "-p", "@no-disk.yaml", "--talos-version", "v1.12"
    )
    folder.ok(
        "machineconfig",
        "patch",
        "worker.yaml",
        "-p",
        "@no-disk.yaml",
        "-p",
        '{"debug": true}',
        "-o",
        "out.yaml",
    )
    assert harness.documents(folder.read("out.yaml"))["v1alpha1"]["machine"]["install"] == {"wipe": True}
    assert [folder.run("validate", "-c", "out.yaml", "-m", mode).code for mode in ("metal", "cloud")] == [
        1,
        0,
    ]


def test_dropping_the_etcd_key_warns(new_project):
    project = new_project("v1.14")
    project.add_node()
    patch = (
        "apiVersion: v1alpha1\nkind: KubeEtcdEncryptionConfig\nconfig:\n  resources:\n    - $patch: replace\n"
    )
    project.write(
        "patches/cluster/a.yaml", patch + "    - {resources: [secrets], providers: [{identity: {}}]}\n"
    )
    assert "patches/cluster/a.yaml:1: this drops the etcd encryption key" in project.ok("validate").err


NO_ETH0 = support.document("LinkConfig", "name: eth0, $patch: delete")


@pytest.fixture
def recorded(new_project, tmp_path):
    """A project with one node at 192.0.2.11, whose facts are recorded."""

    def make(version, made=None):
        project, path = new_project(version), tmp_path / "found.yaml"
        path.write_text((made or support.machine(f"{version}.0")).facts().dump())
        project.add_node(facts=path, address="192.0.2.11:50000")
        project.ok("validate", "--strict")
        return project

    return make


def warnings_after(project, *documents):
    project.write("patches/cluster/a.yaml", "---\n".join(documents))
    return json.loads(project.ok("validate", "-o", "json").out)["warnings"]


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("version", "patch", "words"),
    [
        ("v1.11", support.interfaces("{interface: eth7, dhcp: true}"), "no link `eth7`"),
        ("v1.11", support.interfaces("{deviceSelector: {driver: mlx5}}"), "selector matches no link"),
        ("v1.12", support.document("LinkConfig", "name: eth7, mtu: 9000"), "no link `eth7`"),
        ("v1.14", support.document("DHCPv4Config", "name: eth7"), "no link `eth7`"),
        ("v1.11", "machine: {install: {disk: /dev/sdz}}", "(/dev/sdz) matches no writable disk"),
        ("v1.11", "machine: {disks: [{device: /dev/sdz}]}", "(/dev/sdz) matches no writable disk"),
        (
            "v1.12",
            support.document(
                "UserVolumeConfig",
                "name: a, provisioning: {minSize: 1GB, diskSelector: {match: '!system_disk'}}",
            ),
            "UserVolumeConfig/a (!system_disk) matches no writable disk",
        ),
    ],
)
def test_what_the_recorded_machine_lacks_is_named_with_its_line(recorded, version, patch, words):
    project = recorded(version)
    (warning,) = warnings_after(project, patch)
    assert words in warning["message"]
    assert (warning["file"], warning["line"]) == ("patches/cluster/a.yaml", 1)
    assert project.run("validate", "--strict").code == 1


def test_an_alternative_name_and_an_array_are_no_faults(recorded):
    patches = (
        support.document("LinkConfig", "name: enp1s0, mtu: 9000"),
        "machine: {disks: [{device: /dev/md0}]}",
    )
    assert warnings_after(recorded("v1.12"), *patches) == []


def test_losing_the_address_in_the_modeline_is_named(recorded):
    bond = support.document("BondConfig", "name: bond0, links: [eth0], bondMode: active-backup")
    found = warnings_after(recorded("v1.12"), NO_ETH0, bond)
    assert any("would lose 192.0.2.11" in each["message"] for each in found)


def test_an_address_of_the_platform_is_not_lost(recorded):
    made = support.machine("v1.12.0")
    made.add(
        facts.ADDRESS_SPECS, "eth0/192.0.2.11/24", address="192.0.2.11/24", linkName="eth0", layer="platform"
    )
    other = support.document("DHCPv4Config", "name: eth1")
    bare = support.document("LinkConfig", "name: eth0, $patch: replace, mtu: 1400")
    assert warnings_after(recorded("v1.12", made), bare, other) == []


def test_the_recorded_release_is_held_against_the_pins(recorded):
    behind = recorded("v1.12", support.machine("v1.11.6"))
    assert "newer than the node's v1.11.6" in behind.ok("validate", "--strict").err
    behind.replace("facts/cp1.yaml", "v1.11.6", "v1.13.9")
    older, warning = warnings_after(behind, "machine: {kubelet: {image: 'k.example/kubelet:v1.30.1'}}")
    assert "older than the node's v1.13.9" in older["message"]
    assert "the versions that Talos v1.13 runs" in warning["message"]


def test_a_lone_config_gets_the_warnings_beyond_talos_and_keeps_talos_verdict(tmp_path):
    config = samples.composed(samples.document("KubeAuthenticationConfig", "$patch: delete"), release="v1.14")
    (tmp_path / "a.yaml").write_text(config.dump())
    result = harness.run("validate", "-c", "a.yaml", "--strict", "--talos-version", "v1.14", cwd=tmp_path)
    assert result.code == 0
    assert "the API server does not start" in result.err

"""A patch that has a setting in the other form than the chart's: a document for v1alpha1, or the reverse."""

import pytest

from tests.talos.samples import document

PATCH, UNATTENDED = "patches/cluster/other.yaml", "UnattendedInstallConfig"
BY_SIZE = "provisioning: {diskSelector: {match: 'disk.size > 1u && disk.dev_path == \"/dev/sda\"'}}"
LVM = "EtcFileConfig/cozystack/lvm/lvm.conf"


@pytest.fixture
def patched(new_project):
    def make(text, values=None, version="v1.14", preset="generic"):
        project = new_project(version, preset, values)
        project.add_node(facts="single-nic")
        project.write(PATCH, text)
        return project

    return make


def test_an_install_document_names_the_disk_and_keeps_the_image_and_the_data(patched):
    project = patched("")
    image = project.full()["v1alpha1"]["machine"]["install"]["image"]
    project.write(PATCH, document(UNATTENDED, BY_SIZE))
    full = project.full()
    assert "install" not in full["v1alpha1"]["machine"]
    assert full[UNATTENDED]["installer"] == {"image": image}
    assert full[UNATTENDED]["provisioning"]["diskSelector"]["match"].startswith("disk.size > 1u")
    assert full[UNATTENDED]["provisioning"]["wipe"] is False
    project.ok("validate", "--strict")
    for path in (f"{UNATTENDED}.provisioning", "machine.install.image"):
        assert f"{PATCH}:1" in project.ok("explain", "-f", "nodes/cp1.yaml", path).out


@pytest.mark.parametrize(("identity", "test"), [("steady", "glob("), ("name", 'disk.dev_path == "/dev/sda"')])
def test_an_install_document_with_no_disk_keeps_the_charts(patched, identity, test):
    project = patched(document(UNATTENDED, "provisioning: {wipe: true}"), {"installDiskIdentity": identity})
    provisioning = project.full()[UNATTENDED]["provisioning"]
    assert provisioning["wipe"] is True
    assert provisioning["diskSelector"]["match"].startswith(test)
    project.ok("validate", "--strict")  # which warns unless one recorded disk matches


def test_nothing_is_carried_over_from_a_section_that_a_patch_deletes(patched):
    project = patched(document(UNATTENDED, BY_SIZE))
    project.write("patches/cluster/z.yaml", "machine: {install: {$patch: delete}}")
    assert "installer" not in project.full()[UNATTENDED]


def test_two_patches_in_two_forms_are_refused_without_blaming_the_templates(patched):
    project = patched(document(UNATTENDED, BY_SIZE))
    project.write("patches/cluster/z.yaml", "machine: {install: {image: example.com/installer:v1.14.0}}")
    error = project.refused("template", "-f", "nodes/cp1.yaml", "--full")
    assert "move each setting into its document" in error
    assert "init --update" not in error


def test_a_chart_field_with_no_place_in_the_document_is_refused_with_a_remedy_that_works(patched):
    project = patched("")
    project.append("charts/talm/install.j2", "    legacyBIOSSupport: true\n")
    project.ok("template", "-f", "nodes/", "-I", "--offline")
    project.write(PATCH, document(UNATTENDED, BY_SIZE))
    assert "`$patch: delete`" in project.refused("template", "-f", "nodes/cp1.yaml", "--full")
    project.append(PATCH, "---\nmachine: {install: {$patch: delete}}\n")
    assert UNATTENDED in project.full()


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("ntp: {servers: [b.example.com]}", {"ntp": {"servers": ["b.example.com"]}}),
        ("ptp: {devices: [/dev/ptp0]}", {"ptp": {"devices": ["/dev/ptp0"]}}),
        ("bootTimeout: 1m0s", {"bootTimeout": "1m0s", "ntp": {"servers": ["a.example.com"]}}),
        ("bootTimeout: 1m0s, $patch: replace", {"bootTimeout": "1m0s"}),
    ],
)
def test_a_time_document_goes_over_the_charts_servers(patched, fields, expected):
    project = patched(document("TimeSyncConfig", fields), {"timeServers": ["a.example.com"]}, "v1.12")
    assert project.full()["TimeSyncConfig"] == {"apiVersion": "v1alpha1", "kind": "TimeSyncConfig"} | expected
    project.talosctl_accepts(project.ok("template", "-f", "nodes/cp1.yaml", "--full").out)


@pytest.mark.parametrize(
    ("mirror", "gives_way"), [("endpoints: ['https://b.example.com']", True), ("overridePath: true", False)]
)
def test_the_charts_mirror_gives_way_only_to_a_whole_one(patched, mirror, gives_way):
    values = {"registryMirrors": {"docker.io": {"endpoints": ["https://a.example.com"]}}}
    project = patched(f"machine: {{registries: {{mirrors: {{docker.io: {{{mirror}}}}}}}}}", values, "v1.12")
    assert ("RegistryMirrorConfig/docker.io" not in project.full()) is gives_way
    assert ("is ignored" not in project.ok("validate").err) is gives_way


def test_a_file_document_takes_the_place_of_the_charts_file(patched):
    files = [{"path": f"/etc/{name}", "op": "overwrite", "content": "a"} for name in ("a.conf", "b.conf")]
    full = patched(
        document("EtcFileConfig", "name: a.conf, contents: b"), {"extraMachineFiles": files}
    ).full()
    assert [file["path"] for file in full["v1alpha1"]["machine"]["files"]] == ["/etc/b.conf"]


@pytest.mark.parametrize("fields", ["op: overwrite, content: a", "$patch: delete"])
def test_a_patch_to_lvm_conf_turns_cozystacks_own_off(patched, fields):
    project = patched("", preset="cozystack")
    full = project.full()
    assert (
        f"{full['EnvironmentConfig']['variables']['LVM_SYSTEM_DIR']}/lvm.conf" == f"/etc/{full[LVM]['name']}"
    )
    project.write(PATCH, f"machine: {{files: [{{path: /etc/lvm/lvm.conf, {fields}}}]}}")
    assert not project.full()["EnvironmentConfig"].get("variables")


def test_an_lvm_conf_in_the_values_does_so_too(patched):
    files = [{"path": "/etc/lvm/lvm.conf", "op": "overwrite", "content": "a"}]
    assert (
        not {LVM, "EnvironmentConfig"}
        & patched("", {"extraMachineFiles": files}, preset="cozystack").full().keys()
    )

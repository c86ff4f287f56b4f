import json

from tests import harness, judges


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

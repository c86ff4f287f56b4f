"""Pins, and the refusal of a config that mixes contracts."""

import pytest

from tests import harness

RENDER = ("template", "-t", harness.CONTROLPLANE, "--facts")


def render_error(project):
    return project.refused(*RENDER, harness.fixture("bond-vlan"))


def test_preset_pins(fresh_projects):
    for preset, kubernetes in (("generic", "v1.37.1"), ("cozystack", "v1.36.5")):
        chart = harness.documents((fresh_projects(preset) / "Chart.yaml").read_text())
        options = next(iter(chart.values()))["templateOptions"]
        assert (options["talosVersion"], options["kubernetesVersion"]) == ("v1.14", kubernetes)


def test_a_missing_kubernetes_version_is_reported_first(project):
    project.pin("", "")
    error = render_error(project)
    assert "Chart.yaml:" in error
    assert "kubernetesVersion is not set" in error
    assert "mixes" not in error


def test_no_kubernetes_version_before_v1_14_is_a_notice(project):
    project.pin("v1.13", "")
    result = project.render("bond-vlan", "--full")
    assert "kubernetesVersion is not set" in result.err
    assert "kube-apiserver:" not in result.out
    assert "/kubelet:" not in result.out


def test_unset_version(project):
    project.pin("", "v1.37.0")
    error = render_error(project)
    assert "`machine.kubelet` cannot be set beside the KubeletConfig" in error
    assert "`cluster.clusterName` cannot be set beside the KubeClusterConfig" in error
    assert error.count("hint:") == 1
    assert "hint: templateOptions.talosVersion is unset" in error


def test_old_templates(new_project):
    project = new_project("v1.14")
    project.replace("templates/_config.j2", "Contract.kubernetes_documents", "false")
    line = project.read("templates/_config.j2").splitlines().index("  kubelet:") + 1
    error = render_error(project)
    assert f"templates/_config.j2:{line}: `machine.kubelet`" in error
    assert "talm-py init --update" in error


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("old", "new", "field"),
    [("v1.12", "v1.14", "machine.kubelet"), ("v1.11", "v1.12", "machine.network.hostname")],
)
@pytest.mark.parametrize("recorded", [True, False])
def test_old_node_file(new_project, old, new, field, recorded):
    project = new_project(old)
    file = project.add_node()
    if not recorded:
        (project.root / "facts/cp1.yaml").unlink()
    project.pin(new)
    for command in (["apply", "-i", "--nodes", "127.0.0.1:1"], ["template", "--full"]):
        error = project.refused(*command, "-f", file)
        assert f"`{field}` cannot be set" in error
        assert f"hint: {file} was rendered for an older contract" in error


def test_a_mix_in_the_own_part_is_named_and_the_generated_part_still_written(project):
    file = project.add_node()
    own = "machine:\n  nodeLabels: {a: b}\n"
    project.append(file, own)
    project.pin("v1.14")
    result = project.ok("template", "-f", file, "-I", "--offline")
    assert f"{file}:{project.read(file).count(chr(10))}: `machine.nodeLabels`" in result.err
    assert "KubeNodeConfig" in project.read(file)
    assert project.read(file).endswith(own)
    assert "talm-py migrate" in project.refused("template", "-f", file, "--full")


@pytest.mark.parametrize(
    ("written", "typed"), [("1.10", False), ("1.12", True), ("v1.14.0-rc.1", True), ("v1.12.6", True)]
)
def test_pins_as_people_write_them(project, written, typed):
    project.replace("Chart.yaml", '"v1.12"', written)
    assert ("HostnameConfig" in project.ok(*RENDER, harness.fixture("bond-vlan")).out) is typed


def test_a_pin_newer_than_the_tables_works_with_a_warning(new_project):
    project = new_project("v1.16")
    file = project.add_node()
    project.append(
        file, "apiVersion: v1alpha1\nkind: FutureConfig\nname: a\nx: [1]\n---\nmachine:\n  future: 1\n"
    )
    assert "unknown kind `FutureConfig`" in project.refused("template", "-f", file, "--full")
    project.append("Chart.yaml", "validation:\n  allow: [FutureConfig, machine.future]\n")
    result = project.ok("template", "-f", file, "--full")
    assert "v1.16 is newer than this talm-py" in result.err
    assert harness.documents(result.out)["FutureConfig/a"]["x"] == [1]
    assert harness.documents(result.out)["v1alpha1"]["machine"]["future"] == 1

import pytest

from tests.cli import test_running_nodes as running

FOREIGN = "machine:\n  network:\n    interfaces:\n      - {interface: dummy1, dummy: true}\n"


@pytest.mark.exhaustive
def test_a_node_that_runs_legacy_interfaces_renders_live_before_and_after_the_apply(new_project, lab):
    project = new_project("v1.11")
    node, file = running.discovered(project, lab, "bond-vlan")
    # A setting that discovery would not write makes the interfaces someone else's.
    project.write("patches/cluster/a.yaml", FOREIGN)
    running.configure(project, lab, node, file)
    (project.root / "patches/cluster/a.yaml").unlink()
    project.ok("template", "-f", file, "-I", "--rediscover")
    project.pin("v1.12", "v1.34.1")
    assert "talm-py migrate --to v1.12" in project.refused("template", "-f", file, "-I")
    project.ok("migrate", "--to", "v1.12")
    migrated = project.read(file)
    project.ok("template", "-f", file, "-I")
    assert project.read(file) == migrated
    running.configure(project, lab, node, file)
    project.ok("template", "-f", file, "-I")
    assert project.read(file) == migrated

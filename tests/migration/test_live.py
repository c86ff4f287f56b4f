from tests.cli import test_running_nodes as running


def test_a_node_that_runs_legacy_interfaces_renders_live_before_and_after_the_apply(new_project, lab):
    project = new_project("v1.11")
    node, file = running.discovered(project, lab, "bond-vlan")
    running.configure(project, lab, node, file)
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

"""--select and --skip-unreachable, through the commands."""

import json
import re

import pytest

from talm_py.sim import faults
from tests.fleet import support

Fault = faults.Fault
SKIP = "--skip-unreachable"
INVENTORY = """\
defaults: {role: worker, values: {disks: [{match: {serial: A1}, role: system}]}}
nodes:
  cp1: {role: controlplane, address: 192.0.2.11}
  w1: {address: 192.0.2.21, sets: [gpu]}
  w2: {address: 192.0.2.22, sets: [gpu, ssd]}
  w10: {address: 192.0.2.30}
"""


@pytest.fixture
def declared(new_project):
    project = new_project("v1.12")
    project.write("inventory.yaml", INVENTORY)
    return project


def chosen(project, *terms, files=()):
    flags = [*(f"--select={term}" for term in terms), *(f"--file={file}" for file in files)]
    groups = json.loads(project.ok("schematic", "-o", "json", *flags).out)
    return sorted(re.sub(r"nodes/|\.yaml", "", file) for group in groups for file in group["files"])


@pytest.mark.parametrize(
    ("terms", "wanted"),
    [
        ("name=w1", "w1"),
        ("name=w?", "w1 w2"),
        ("name=w[1,2]", "w1 w2"),
        ("name=cp1,w10", "cp1 w10"),
        ("name=cp1 name=w10", "cp1 w10"),
        ("role=worker", "w1 w10 w2"),
        ("set=controlplane,ssd", "cp1 w2"),
        ("set=gpu name=w1*", "w1"),
        ("set=gpu,name=w1*", "w1"),
    ],
)
def test_a_node_must_match_one_term_of_each_key(declared, terms, wanted):
    assert chosen(declared, *terms.split()) == wanted.split()


@pytest.mark.parametrize(
    ("term", "message", "hint"),
    [
        ("role=wroker", "role=wroker", "did you mean `worker`?"),
        ("name=w1,db*", "name=db*", "the names here are: cp1, w1, w10, w2"),
        ("role=controlplane,set=gpu", "role=controlplane,set=gpu", "a node must match each of the keys"),
    ],
)
def test_matching_nothing_is_an_error_and_never_means_all(declared, term, message, hint):
    error = declared.refused("template", "-I", "--offline", "--select", term)
    assert f"no node matches --select {message}\nhint: {hint}" in error


@pytest.mark.parametrize("term", ["", "w1", "name=", "zone=a", "role!=worker", "name=w1,"])
def test_a_malformed_term_is_a_usage_error(declared, term):
    result = declared.run("reset", "--yes", "--select", term)
    assert (result.code, "is not name=GLOB, role=ROLE or set=SET" in result.err) == (2, True)


def test_a_project_with_no_nodes_has_nothing_to_select(new_project):
    assert "has no nodes" in new_project("v1.12").refused("disks", "--select", "name=*")


def test_only_the_selected_get_a_file_and_the_inventory_outranks_an_old_one(declared):
    declared.ok("template", "-I", "--offline", "--select", "set=gpu")
    written = [name for name in declared.files() if re.match(r"nodes/.*yaml", name)]
    assert sorted(written) == ["nodes/w1.yaml", "nodes/w2.yaml"]
    report = json.loads(declared.ok("validate", "--select", "set=ssd", "-o", "json").out)
    assert report["checked"] == ["nodes/w2.yaml"]
    assert chosen(declared, "set=gpu", files=["nodes/w1.yaml", "nodes/cp1.yaml"]) == ["w1"]
    declared.replace("inventory.yaml", "sets: [gpu]}", "role: controlplane}")
    assert chosen(declared, "role=controlplane") == ["cp1", "w1"]
    assert chosen(declared, "set=gpu") == ["w2"]


def test_the_role_of_a_file_with_a_template_or_a_type_of_its_own(new_project):
    project = new_project("v1.12")
    project.write("templates/storage.yaml", project.read("templates/worker.yaml"))
    for name, role in (("a", "worker"), ("b", "worker"), ("c", "storage")):
        project.add_node(name, "single-nic", role)
    project.append("nodes/b.yaml", "machine: {type: controlplane}\n")
    found = {role: chosen(project, f"role={role}") for role in ("controlplane", "worker", "storage")}
    assert found == {"controlplane": ["b"], "worker": ["a", "c"], "storage": ["c"]}


@pytest.mark.parametrize("words", ["upgrade-k8s --select name=w1", f"rotate-ca {SKIP}", "apply"])
def test_what_takes_every_node_cannot_be_narrowed_and_apply_never_takes_them_unasked(declared, words):
    assert declared.run(*words.split()).code == 2


@pytest.mark.exhaustive
def test_reading_goes_on_without_a_silent_node_and_names_it(cluster):
    made = cluster("cp1", "w1", bootstrap=False)
    project, before = made.project, made.project.read("nodes/w1.yaml")
    made.nodes["w1"].inject(Fault.DOWN)
    warning = f"skipped {made.nodes['w1'].address}: "
    status = json.loads(project.ok("status", SKIP, "-o", "json").out)["nodes"]
    assert [(each["skipped"], each["drift"]) for each in status] == [(False, False), (True, None)]
    assert re.search(r"^w1 .* skipped +- +unknown$", project.ok("status", SKIP, "--wait", "300ms").out, re.M)
    compared = json.loads(project.ok("diff", SKIP, "-o", "json").out)["nodes"]
    assert [each["state"] for each in compared] == ["same", "skipped"]
    assert warning in compared[1]["warnings"][0]["message"]
    assert "no differences" not in project.ok("diff", SKIP).err.lower()
    assert warning in project.ok("diff", SKIP, "-o", "markdown").out
    assert warning in project.ok("get", "links", "--select", "name=*", SKIP).err
    assert "Skipped: nodes/w1.yaml" in project.ok("template", "-I", SKIP).err
    assert project.read("nodes/w1.yaml") == before
    assert project.run("status").code == 1
    assert project.run("status", "--select", "name=w1", SKIP).code == 1


@pytest.mark.exhaustive
def test_changes_reach_only_the_selected_nodes_that_answer(cluster):
    made = cluster("cp1", "w1", "w2", bootstrap=False)
    made.patch(support.LIVE)
    made.nodes["w2"].inject(Fault.DOWN)
    assert SKIP in made.refuses()
    assert SKIP not in made.refuses("--select", "name=w2", SKIP)
    result = made.project.ok("apply", "--select", "role=worker", SKIP, *support.QUICK)
    assert support.results(result.out) == {"w1": "applied", "w2": "skipped"}
    assert made.sent() == {"cp1": 1, "w1": 2, "w2": 1}


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("words", "done"),
    [
        ("reboot --settle-time 20ms", "rebooted"),
        ("upgrade --settle-time 20ms --reinstall", "upgraded"),
        ("reset --yes", "reset"),
    ],
)
def test_the_other_changes_skip_a_node_that_hangs(cluster, words, done):
    made = cluster("cp1", "w1", "w2")
    made.nodes["w1"].inject(Fault.QUIET)
    result = made.project.ok(*words.split(), "--select", "role=worker", SKIP, "--call-timeout", "2")
    assert support.results(result.out) == {"w1": "skipped", "w2": done}


def test_a_node_that_answers_with_a_refusal_is_not_skipped(cluster):
    made = cluster("cp1", "w1", bootstrap=False)
    made.patch(support.LIVE)
    made.nodes["w1"].inject(Fault.REFUSE, times=None)
    assert "skipped" not in made.refuses(SKIP)


@pytest.mark.parametrize(
    "fault", [pytest.param(Fault.DOWN, marks=pytest.mark.exhaustive), Fault.DROP_REQUEST]
)
def test_a_skipped_control_plane_counts_as_down_even_if_its_etcd_answers(cluster, fault):
    made = cluster("cp1", "cp2", "cp3")
    made.nodes["cp3"].inject(fault, **({} if fault is Fault.DOWN else {"on": "Version", "times": None}))
    result = made.project.run("reboot", "--select", "role=controlplane", SKIP, *support.QUICK)
    assert (result.code, "1 of 3 members would be left" in result.err) == (1, True)
    assert support.results(result.out) == {"cp1": "not touched", "cp2": "not touched", "cp3": "skipped"}
    assert not made.lab.quorum_lost


@pytest.mark.exhaustive
def test_discover_and_import_name_the_node_that_they_left_out(cluster, tmp_path):
    made = cluster("cp1", "w1", bootstrap=False)
    project, (up, down) = made.project, made.nodes.values()
    down.inject(Fault.DOWN)
    flags = ["--nodes", f"{up.address},{down.address}", SKIP]
    imported = project.ok("import", *flags, "--talosconfig", "talosconfig", "--root", tmp_path / "new")
    for name in made.nodes:
        (project.root / f"nodes/{name}.yaml").unlink()
    discovered = project.ok("discover", *flags, "--role", "controlplane")
    for result in (imported, discovered):
        assert f"skipped {down.address}: " in result.err
        assert re.findall(r"nodes/\w+", result.out) == ["nodes/cp1"]

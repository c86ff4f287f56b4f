"""`diff --against`: the working tree and a git revision."""

import json
import subprocess

import pytest

from tests import harness, judges
from tests.cli import running

VOLUME = """{apiVersion: v1alpha1, kind: UserVolumeConfig, name: data,
  provisioning: {diskSelector: {match: "%s"}, maxSize: %s}}
---
cluster: {inlineManifests: [{name: a, contents: "kind: Namespace\\nname: %s"}]}
"""


def git(project, *arguments):
    command = [judges.program("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
    return subprocess.run(command, cwd=project.root.parent, check=True, capture_output=True, text=True).stdout


def commit(project):
    git(project, "add", ".")
    git(project, "commit", "-qm", "state")


@pytest.fixture
def project(new_project):
    """In a subfolder of its repository."""
    made = new_project(folder="repo/the cluster")
    made.add_node("cp1", "single-nic")
    git(made, "init", "-q")
    commit(made)
    return made


def against(project, *flags, code=3):
    result = project.run("diff", "--against", "HEAD", "-o", "json", *flags)
    assert result.code == code, result.err
    return json.loads(result.out)


def gap(project, *flags):
    """What the one node's comparison left out, where it found no change."""
    text = project.run("diff", "--against", "HEAD", *flags)
    assert (text.code, text.err.splitlines()[-1]) == (3, "Nodes: 1 not compared in full.")
    found = against(project, *flags)
    (node,) = found["nodes"]
    assert (found["different"], found["complete"], node["state"]) == (False, False, "skipped")
    return node["notCompared"][0]["message"]


def inventory(workers):
    """Each is named `w` and a number."""
    defaults = "defaults: {role: worker, link: eth0, gateway: 192.0.2.1, values: {disks: [%s]}}\nnodes:\n"
    listed = (f"  {name}: {{address: 192.0.2.{20 + int(name[1:])}/24}}\n" for name in workers)
    return defaults % "{match: {serial: S1}, role: system}" + "".join(listed)


def test_no_change_and_the_repository_is_left_alone(project):
    before = project.files(), (project.root.parent / ".git/index").read_bytes()
    found = against(project, code=0)
    assert (found["different"], found["standIns"], found["notes"]) == (False, False, [])
    assert before == (project.files(), (project.root.parent / ".git/index").read_bytes())


def test_without_secrets_only_the_real_changes_show(project):
    project.set_secret_values({"one": "first-secret", "two": "steady-secret"})
    running.patch(project, "machine: {env: {A: !ref one, B: !ref two}}")
    commit(project)
    project.set_secret_values({"one": "second-secret", "two": "steady-secret"})
    with_key = against(project)["nodes"]
    project.forget_secrets()
    found = against(project)
    assert found["standIns"]
    assert found["nodes"] == with_key
    assert [(c["path"], c["old"], c["new"]) for c in with_key[0]["changes"]] == [
        ("machine.env.A", "***", "***")
    ]
    assert "stand-ins" in project.run("diff", "--against", "HEAD").err


def test_plain_secrets_with_no_key_serve_both_sides(project):
    (project.root / "talm.key").unlink()
    found = against(project, code=0)
    assert not found["standIns"]
    assert "does not have secrets.yaml, so today's served both sides" in found["notes"][0]["message"]


def test_changed_secrets_are_named_when_they_cannot_be_read(project):
    project.forget_secrets()
    project.append("secrets.encrypted.yaml", "# changed\n")
    assert "secrets.encrypted.yaml differs" in against(project)["notes"][0]["message"]
    assert "secrets.encrypted.yaml differs" in gap(project)


def test_a_plain_file_does_not_hide_a_change_of_its_twin(project):
    project.set_secret_values({"one": "first-secret"})
    project.replace("Chart.yaml", "values-secret.encrypted.yaml", "values-secret.yaml")
    running.patch(project, "machine: {env: {A: !ref one}}")
    commit(project)
    project.set_secret_values({"one": "second-secret"})
    project.write("values-secret.yaml", "one: second-secret\n")
    assert against(project)["complete"]
    project.write("values-secret.yaml", "one: first-secret\n")
    stopped = project.run("diff", "--against", "HEAD")
    assert stopped.code == 1 and "differs from values-secret.encrypted.yaml" in stopped.err
    (project.root / "talm.key").unlink()
    assert "values-secret.encrypted.yaml differs" in gap(project)


def test_inputs_that_did_not_reach_a_node_file_are_a_gap(project):
    project.set_values({"timeServers": ["ntp.example.com"]})
    assert "is out of date" in gap(project, "--allow-stale")
    commit(project)
    assert against(project, "--allow-stale", code=0)["complete"]
    project.append(harness.CONTROLPLANE, "---\nmachine: {env: {A: b}}\n")
    assert "is out of date" in gap(project, "--allow-stale")


def test_changed_values_of_a_node_with_no_facts_are_a_gap(project):
    (project.root / "facts/cp1.yaml").unlink()
    commit(project)
    assert against(project, code=0)["complete"]
    project.set_values({"timeServers": ["ntp.example.com"]})
    assert "cannot be rendered without facts" in gap(project)


def test_a_node_that_needs_the_key_is_a_gap(project):
    project.set_secret_values({"stage": "prod"})
    project.write("patches/cluster/a.yaml.j2", "machine: {env: {A: {{ Values.stage | length | quote }} }}\n")
    commit(project)
    project.forget_secrets()
    assert "the secret `stage`" in gap(project)


def test_nodes_that_join_and_leave_an_inventory(project):
    def declare(*nodes):
        project.write("inventory.yaml", inventory(nodes))

    def states(*flags):
        return {node["file"][6:-5]: node["state"] for node in against(project, *flags)["nodes"]}

    declare("w1", "w2", "w3")
    project.ok("template", "-I", "--offline")
    assert states() == {"cp1": "same", "w1": "added", "w2": "added", "w3": "added"}
    commit(project)
    project.forget_secrets()
    declare("w1", "w4")
    (project.root / "nodes/w3.yaml").unlink()
    assert "has not been rendered" in project.run("diff", "--against", "HEAD").err
    expected = {"cp1": "same", "w1": "same", "w2": "removed", "w3": "removed", "w4": "added"}
    assert states("--allow-stale") == expected
    project.ok("template", "-I", "--offline")
    assert states() == expected
    commit(project)
    assert against(project, code=0)["complete"]
    project.replace("inventory.yaml", "w1: {", "w1: {sets: [gpu], ")
    assert "is out of date" in gap(project, "--allow-stale", "-f", "nodes/w1.yaml")
    project.replace("inventory.yaml", "192.0.2.21/", "192.0.2.99/")
    project.ok("template", "-I", "--offline")
    assert "now dialled at 192.0.2.99, and was at 192.0.2.21" in project.run("diff", "--against", "HEAD").err


def test_added_moved_and_removed_nodes(project):
    project.add_node("w1", "multi-nic", "worker")
    commit(project)
    project.add_node("w2", "bridge", "worker")
    project.write("nodes/cp/cp1.yaml", project.read("nodes/cp1.yaml"))
    for name in ("w1", "cp1"):
        (project.root / f"nodes/{name}.yaml").unlink()
    states = {node["file"]: node["state"] for node in against(project)["nodes"]}
    assert states == {"nodes/cp/cp1.yaml": "same", "nodes/w2.yaml": "added", "nodes/w1.yaml": "removed"}
    against(project, "-f", "nodes/cp", code=0)


def test_a_revision_from_before_the_project(project):
    empty = git(project, "hash-object", "-w", "-t", "tree", "/dev/null").strip()
    assert "nodes/cp1.yaml (Talos v1.12.6): a new node" in project.run("diff", "--against", empty).out


def test_a_changed_pin(project):
    project.pin("v1.11")
    assert "out of date" in against(project, code=1)["nodes"][0]["errors"][0]["message"]
    project.ok("template", "-f", "nodes", "-I", "--offline")
    found = against(project)
    assert found["notes"][0]["message"] == "the pin talosVersion moves from v1.12 to v1.11"
    changes = {(each["document"], each["path"]): each["change"] for each in found["nodes"][0]["changes"]}
    assert changes["LinkConfig/eth0", ""] == "removed"
    assert changes["v1alpha1", "machine.network.interfaces"] == "added"


def test_changes_that_will_do_nothing(project):
    running.patch(project, VOLUME % ("disk.rotational", "20GB", "one"))
    commit(project)
    running.patch(project, VOLUME % ("!disk.rotational", "10GB", "two"))
    assert {each["impact"] for each in against(project)["nodes"][0]["changes"]} == {"no-effect"}
    text = project.run("diff", "--against", "HEAD").out
    for said in ("changed disk selector does nothing", "lower maxSize does nothing", "not update those that"):
        assert said in text


def test_errors_name_the_revision(project, new_project):
    assert "no revision `--nope`" in project.refused("diff", "--against=--nope")
    running.patch(project, "machine: {nonsense: 1}")
    commit(project)
    running.patch(project, "machine: {env: {A: b}}")
    assert "HEAD:patches/cluster/change.yaml:1" in project.refused("diff", "--against", "HEAD")
    assert project.run("diff", "--against", "HEAD", "-i").code == 2
    assert "git repository" in new_project(folder="loose").refused("diff", "--against", "HEAD")


def test_a_removed_node_shows_only_if_it_is_selected(project):
    project.add_node("w1", "multi-nic", "worker")
    commit(project)
    (project.root / "nodes/w1.yaml").unlink()
    assert [each["state"] for each in against(project, "--select", "name=*1")["nodes"]] == ["same", "removed"]
    assert len(against(project, "--select", "role=controlplane", code=0)["nodes"]) == 1

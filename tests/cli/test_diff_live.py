"""`diff`, `status` and `get` against simulated nodes."""

import json
import os
import subprocess
import sys

import pytest

from talm_py.actions import get
from talm_py.machine import facts
from talm_py.sim import definitions
from talm_py.sim import lab as labs
from talm_py.yamltree import reader
from tests import judges
from tests.cli import running
from tests.sim import support

SYSCTL = "machine: {sysctls: {vm.swappiness: '7'}}\n"


def diffed(project, *flags, code=3):
    result = project.run("diff", "-o", "json", *flags)
    assert result.code == code, result.err
    return json.loads(result.out)["nodes"]


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("pin", "release", "preset"),
    [("v1.11", "v1.13", "generic"), ("v1.12", "v1.12", "cozystack"), ("v1.14", "v1.14", "generic")],
)
def test_a_node_that_runs_the_project_has_no_differences(new_project, lab, pin, release, preset):
    project = new_project(pin, preset)
    node = running.add(project, lab, version=release)
    result = project.ok("diff")
    assert (result.out, "No differences" in result.err) == ("", True)
    assert not node.state().received


def test_a_stale_file_that_the_node_runs_is_not_called_the_same(project, lab):
    running.add(project, lab)
    project.ok("diff", "--allow-stale")
    project.set_values({"timeServers": ["ntp.example.com"]})
    (node,) = diffed(project, "--allow-stale")
    assert (node["state"], node["changes"]) == ("skipped", [])
    assert "is out of date" in project.run("diff", "--allow-stale", "-o", "markdown").out


def test_changes_are_listed_by_field_with_their_class(project, lab):
    running.add(project, lab)
    running.patch(project, "machine: {env: {A: b}, install: {wipe: true}, sysctls: {vm.swappiness: '7'}}")
    (node,) = diffed(project)
    assert {each["path"]: (each["old"], each["new"], each["impact"]) for each in node["changes"]} == {
        "machine.env.A": (None, "b", "reboot"),
        "machine.install.wipe": (False, True, "install"),
        "machine.sysctls.vm.swappiness": (None, "7", "live"),
    }
    assert node["needsReboot"]
    text = project.run("diff").out
    assert "@ v1alpha1 machine.install.wipe  [only at install: " in text
    assert "\n- false\n+ true\n" in text
    assert "\x1b" not in text


def test_the_class_follows_the_nodes_release_not_the_pin(new_project, lab):
    project = new_project("v1.13")
    running.add(project, lab, version="v1.13")
    running.add(project, lab, "cp2", "multi-nic", version="v1.14")
    running.patch(project, "machine: {udev: {rules: [a]}}")
    assert [node["changes"][0]["impact"] for node in diffed(project)] == ["reboot", "live"]


def test_a_pin_ahead_of_the_node(new_project, lab):
    project = new_project("v1.11")
    running.add(project, lab, version="v1.11")
    project.pin("v1.12", "v1.34.1")
    project.ok("template", "-f", "nodes", "-I", "--offline")
    (node,) = diffed(project)
    assert {each["document"]: each["impact"] for each in node["changes"]}["LinkConfig/eth0"] == "newer-talos"
    assert "newer than the node" in node["warnings"][0]["message"]


def test_one_dead_node_fails_alone(project, lab):
    running.add(project, lab).inject(labs.Fault.DOWN)
    running.add(project, lab, "cp2", "multi-nic")
    running.patch(project, SYSCTL)
    assert [node["state"] for node in diffed(project, code=1)] == ["failed", "changed"]
    result = project.run("status")
    assert result.code == 1
    assert [line.split()[-1] for line in result.out.splitlines()] == ["DRIFT", "unknown", "change"]


def test_nodes_picks_among_several_files(project, lab):
    running.add(project, lab)
    second = running.add(project, lab, "cp2", "multi-nic")
    assert [node["file"] for node in diffed(project, "--nodes", second.address, code=0)] == ["nodes/cp2.yaml"]
    assert "no selected node file names" in project.refused("diff", "--nodes", "127.0.0.1:1")


def test_a_staged_config_is_noticed(project, lab):
    node = running.add(project, lab)
    running.patch(project, SYSCTL)
    running.call(
        project, node, "apply", project.ok("template", "-f", "nodes", "--full").out.encode(), "staged"
    )
    assert diffed(project)[0]["staged"] == {"matchesProject": True, "changes": []}
    (project.root / "patches/cluster/change.yaml").unlink()
    (found,) = diffed(project)
    assert found["changes"] == []
    assert [each["change"] for each in found["staged"]["changes"]] == ["removed"]
    assert "other config staged" in project.ok("status").out


def test_secrets_are_masked_and_so_are_their_predecessors(project, lab):
    project.set_secret_values({"one": "first-secret", "two": "second-secret"})
    running.patch(project, "machine: {env: {GONE: !ref two}, nodeAnnotations: {a: !ref one}}")
    running.add(project, lab)
    project.set_secret_values({"one": "third-secret"})
    running.patch(project, "machine: {nodeAnnotations: {a: !ref one}}")
    token = reader.load_data(project.read("secrets.yaml"), "s")["trustdinfo"]["token"]
    project.replace("secrets.yaml", token, "abcdef.0123456789abcdef")
    secrets = ["first-secret", "second-secret", "third-secret", "0123456789abcdef", token]
    for form in ("text", "json"):
        hidden, shown = (project.run("diff", "-o", form, *flag) for flag in ([], ["--show-secrets"]))
        assert hidden.code == 3, hidden.err
        assert not [each for each in secrets if each in hidden.out + hidden.err or each not in shown.out]


@pytest.mark.exhaustive
def test_status(project, lab):
    first = running.add(project, lab)
    fresh = lab.add(support.fixture("multi-nic"), version="v1.13.2")
    project.add_node("w1", "multi-nic", "worker", address=fresh.address)
    assert "cp1 is not ready: services" in project.ok("status").err
    running.call(project, first, "bootstrap")
    assert [line.split() for line in project.ok("status").out.splitlines()] == [
        ["NAME", "NODE", "VERSION", "STAGE", "READY", "DRIFT"],
        ["cp1", first.address, "v1.12.11", "running", "yes", "none"],
        ["w1", fresh.address, "v1.13.2", "maintenance", "no", "no", "config"],
    ]
    found = json.loads(project.ok("status", "-o", "json").out)["nodes"]
    assert [(each["ready"], each["drift"]) for each in found] == [(True, False), (False, True)]
    assert [node["state"] for node in diffed(project)] == ["same", "unconfigured"]


def test_status_of_a_stale_file_still_shows_the_node(project, lab):
    running.add(project, lab)
    project.set_values({"clusterName": "other"})
    result = project.run("status")
    assert (result.code, "v1.12.11" in result.out, "out of date" in result.err) == (1, True, True)


@pytest.mark.sampled
@pytest.mark.parametrize(("command", "wanted"), [("diff", "\x1b[32m+ "), ("status", "\x1b[1mNAME")])
def test_a_terminal_gets_colour(project, lab, command, wanted):
    running.add(project, lab)
    running.patch(project, SYSCTL)
    ours, theirs = os.openpty()
    variables = {"TERM": "xterm", "PYTHONPATH": str(judges.ROOT)}
    subprocess.run(
        [sys.executable, "-m", "talm_py", command],
        cwd=project.root,
        stdout=theirs,
        env=variables,
        check=False,
    )
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert wanted in shown


@pytest.mark.exhaustive
def test_get_in_maintenance_mode_agrees_with_talosctl(project, lab):
    node = lab.add(support.fixture("bond-vlan"), version="v1.12")
    for name in ("links", "disks", "resolvers", "machinetype"):
        theirs = judges.talosctl("get", name, "-i", "-n", node.address).stdout.splitlines()
        ours = project.ok("get", name, "-i", "--nodes", node.address).out.splitlines()
        # Less the node, which talosctl leaves empty here, and the resource's version.
        assert [line.split()[1:] for line in ours[1:]] == [
            line.split()[:3] + line.split()[4:] for line in theirs[1:]
        ]
        assert len(ours) > 1
    listed = facts.parse(project.ok("get", "disks", "-i", "--nodes", node.address, "-o", "yaml").out, "out")
    assert listed.all(facts.DISKS) == support.fixture("bond-vlan").all(facts.DISKS)


def test_get_one_resource(project, lab):
    node = running.add(project, lab)
    found = json.loads(project.ok("get", "link", "eth0", "-f", "nodes", "-o", "json").out)
    assert (found["node"], found["metadata"]["id"], found["spec"]["type"]) == (node.address, "eth0", "ether")
    assert "no LinkStatus with the id `eth9`" in project.refused("get", "link", "eth9", "-f", "nodes")
    assert "get rd" in project.refused("get", "nonsense", "-f", "nodes")


def test_get_masks_all_of_another_sensitive_type(project, lab, monkeypatch):
    kind = facts.Kind("OSRootSecrets.secrets.talos.dev", "secrets")
    monkeypatch.setattr(
        definitions, "_KNOWN", (*definitions._KNOWN, definitions.Definition(kind, sensitive=True))
    )
    root = facts.Resource(
        namespace=kind.namespace, type=kind.type, id="os", spec={"ca": {"key": "unheard-of"}}
    )
    config = project.ok("template", "-f", project.add_node(facts="single-nic"), "--full").out.encode()
    node = lab.add(
        facts.Facts([*support.fixture("single-nic").resources, root]), version="v1.12", config=config
    )
    shown = project.ok("get", "osrootsecrets", "--nodes", node.address, "-e", node.address, "-o", "json").out
    assert json.loads(shown)["spec"] == {"ca": {"key": "***"}}


@pytest.mark.sampled
@pytest.mark.parametrize("has_key", [True, False])
def test_get_masks_a_machine_config(project, lab, has_key):
    project.set_secret_values({"one": "first-secret"})
    running.patch(project, "machine: {env: {A: !ref one}}")
    running.add(project, lab)
    secrets = ["first-secret", reader.load_data(project.read("secrets.yaml"), "s")["certs"]["os"]["key"]]
    if not has_key:
        (project.root / "talm.key").unlink()
    for form in ("yaml", "json"):
        hidden, shown = (
            project.ok("get", "mc", "-f", "nodes", "-o", form, *flag).out for flag in ([], ["--show-secrets"])
        )
        assert not [each for each in secrets if each in hidden or each not in shown]
        assert "kind: LinkConfig" in hidden


@pytest.mark.parametrize(
    ("path", "wanted"),
    [
        ("{.a[*].b}", "1 true"),
        ("{.a[1].b}", "true"),
        ("{.c}", '["x","y"]'),
        ("{.c[:]}", "x y"),
        ("{.z.z}", ""),
    ],
)
def test_column_paths(path, wanted):
    assert get.cell({"a": [{"b": 1}, {"b": True}], "c": ["x", "y"]}, path) == wanted

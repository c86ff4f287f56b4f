"""`schema add`, and the commands of a project that has learned a release."""

import json
import shutil
import subprocess

import jsonschema
import pytest

from talm_py.sim import admission
from talm_py.talos import config as configs
from talm_py.talos import contract, schema
from talm_py.talos.learning import novelty
from tests import harness
from tests.actions.importing import support as importing
from tests.actions.importing import test_moving, test_talm
from tests.fleet import support as fleet
from tests.fleet import test_apply
from tests.talos import published_samples as made
from tests.talos.published_samples import NEXT
from tests.talos.samples import document

STORED = f"talos-schemas/{NEXT}.yaml"
TUNNEL = document("TunnelConfig", "name: t0, note: 1.10, mtu: 1400")
SECRETS = document("TunnelConfig", "name: t0, password: LEAK, peers: [{sharedKey: Zk3+LEAK81x}]")
FIELD = document("WatchdogTimerConfig", "device: /dev/watchdog0, patience: 3")


@pytest.fixture
def published(tmp_path):
    path = tmp_path / "config.schema.json"
    path.write_text(made.sample())
    return path


@pytest.fixture
def ahead(new_project):
    """A project with one node, pinned to a release that talm-py does not know."""
    project = new_project(str(NEXT))
    project.add_node(facts="single-nic")
    return project


@pytest.fixture
def newer_nodes(monkeypatch):
    """Simulated nodes take what the sample schema has, as real ones of its release would."""
    learned = [novelty.learn(made.sample(), "schema.json")]

    def load(data, release):
        by = schema.Schema(release.contract, (), learned)
        return admission.Loaded(data, configs.load(data.decode(), "config", by))

    monkeypatch.setattr(admission, "load", load)


def test_the_hints_lead_from_a_refusal_to_a_valid_project(ahead, published):
    ahead.write("patches/cluster/new.yaml", f"{TUNNEL}---\n{FIELD}")
    before = ahead.run("validate")
    assert (
        before.code == 1 and before.err.count("run `talm-py schema add`") == 3
    )  # the pin, the kind, the field
    added = ahead.ok("schema", "add", published)
    assert added.out.split() == made.NAMES and f"Wrote {STORED}" in added.err
    assert "newer than this talm-py" not in ahead.ok("validate", "--strict").err
    assert ahead.full()["TunnelConfig/t0"]["note"] == "1.10"
    assert "patches/cluster/new.yaml:1" in ahead.ok("explain", "-f", "nodes/cp1.yaml", "TunnelConfig").out
    (published.parent / "whole.yaml").write_text(ahead.ok("template", "-f", "nodes/cp1.yaml", "--full").out)
    ahead.ok("validate", "-c", published.parent / "whole.yaml")
    ahead.forget_secrets()
    ahead.ok("validate")


def test_adding_again_changes_nothing_however_the_file_was_saved(project, published):
    assert "pins v1.12, so it cannot use these yet" in project.ok("schema", "add", published).err
    before = project.files()
    published.write_bytes(("\ufeff" + made.sample().replace("\n", "\r\n")).encode())
    assert f"{STORED} is up to date" in project.ok("schema", "add", published).err
    assert project.files() == before


def test_a_later_schema_of_the_release_takes_the_place_of_the_earlier(project, published):
    project.ok("schema", "add", published)
    published.write_text(made.publish({}, quantum=made.BOOLEAN))
    assert "lacks what was learned before: TunnelConfig, " in project.ok("schema", "add", published).err
    assert "Tunnel" not in project.read(STORED)


def test_a_patch_release_adds_a_field_until_talm_py_knows_it(project, published):
    project.add_node(facts="single-nic")
    project.write("patches/cluster/new.yaml", FIELD)
    project.append("Chart.yaml", "validation: {allow: [WatchdogTimerConfig.patience]}\n")
    added = project.ok("schema", "add", published, "--talos-version", "1.12")
    assert "still lets `WatchdogTimerConfig.patience` through" in added.err
    project.replace("Chart.yaml", "WatchdogTimerConfig.patience", "")
    assert "delete the file" not in project.ok("validate").err
    project.write("patches/cluster/new.yaml", "")
    project.write("talos-schemas/v1.12.yaml", "WatchdogTimerConfig: {timeout: duration}\n")
    assert "talos-schemas/v1.12.yaml: talm-py itself now knows all of this" in project.ok("validate").err
    published.write_text(made.publish({}, contract.parse("v1.12")))
    assert "nothing that talm-py lacks" in project.ok("schema", "add", published).err
    assert not (project.root / "talos-schemas/v1.12.yaml").exists()


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("\n<!DOCTYPE html><html>", "config.schema.json: this is a web page"),
        (made.sample()[:200], "config.schema.json:8: this is not JSON, or is cut off"),
        ("", "not JSON"),
        ("[1]", "not the schema of Talos's machine config"),
        ('{"$defs": [], "oneOf": [1, {"$ref": 2}]}', "not the schema of Talos's machine config"),
        ("[" * 100_000, "not the schema of Talos's machine config"),
        (made.sample().replace("$id", "id"), "name the release with --talos-version"),
    ],
    ids=["page", "cut", "empty", "list", "other", "deep", "no-release"],
)
def test_another_file_gets_one_error(project, published, text, error):
    published.write_text(text)
    said = project.refused("schema", "add", published)
    assert error in said and said.count("error:") == said.count("hint:") == 1


def test_a_damaged_file_is_named_and_adding_again_mends_it(ahead, published):
    ahead.ok("schema", "add", published)
    ahead.replace(STORED, "mtu: number", "mtu: [a, b]")
    assert f"{STORED}:5: this is not the type of a field" in ahead.run("validate").err
    ahead.ok("schema", "add", published)
    ahead.write("talos-schemas/notes.yaml", "")
    assert "notes.yaml: the file is not named after a Talos release" in ahead.run("validate").err


def test_editors_know_what_was_learned(ahead, published):
    ahead.ok("schema", "export")
    ahead.ok("schema", "add", published)
    ahead.ok("schema", "export", "--check")
    check = jsonschema.Draft7Validator(json.loads(ahead.read(".schemas/patch.schema.json"))).validate
    tunnel = {"apiVersion": "v1alpha1", "kind": "TunnelConfig", "name": "t0"}
    check(tunnel | {"mtu": 1400, "mode": "gre", "labels": {"a": "b"}, "peers": [{"address": "192.0.2.1"}]})
    check(tunnel | {"kind": "UserVolumeConfig", "filesystem": {"type": "hammer2"}})
    check({"machine": {"quantum": True}})
    for wrong in (tunnel | {"mut": 1}, tunnel | {"mtu": "1400"}, {"machine": {"quantum": 3}}):
        with pytest.raises(jsonschema.ValidationError):
            check(wrong)


def test_a_base_chart_hands_it_down(ahead, published, tmp_path):
    ahead.ok("schema", "add", published)
    ahead.write("patches/cluster/new.yaml", TUNNEL)
    base = tmp_path / "base"
    for name in ("charts", "templates", "patches", "talos-schemas"):
        shutil.copytree(ahead.root / name, base / name)
    for name in ("Chart.yaml", "values.yaml"):
        shutil.copy(ahead.root / name, base)
    child = harness.Project(tmp_path / "child")
    child.root.mkdir()
    child.ok("init", "--extends", base, "--name", "child", "--cluster-endpoint", harness.ENDPOINT)
    child.add_node(facts="single-nic")
    assert not (child.root / "talos-schemas").exists()
    assert child.full()["TunnelConfig/t0"]["mtu"] == 1400


def test_a_review_shows_what_was_learned_as_risky_and_masks_its_secrets(ahead, published):
    git = ["git", "-C", ahead.root, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "before"]):
        subprocess.run([*git, *command], check=True)
    ahead.ok("schema", "add", published)
    ahead.write("patches/cluster/new.yaml", f"{SECRETS}---\n{FIELD}")
    result = ahead.run("diff", "--against", "HEAD")
    assert result.code == 3 and "@ TunnelConfig/t0  [needs a reboot" in result.out
    assert "does not know what a change to WatchdogTimerConfig.patience does" in result.err
    explained = ahead.ok("explain", "-f", "nodes/cp1.yaml", "TunnelConfig")
    assert result.out.count("***") == explained.out.count("***") == 2
    assert "LEAK" not in result.out + result.err + explained.out + explained.err


@pytest.mark.exhaustive
def test_apply_tries_a_learned_field_and_then_all_agree(new_project, lab, published, newer_nodes):
    project = new_project(str(NEXT))
    project.ok("schema", "add", published)
    cluster = fleet.Cluster(project, lab, ["cp1"], str(NEXT))
    cluster.patch(FIELD)
    applied = cluster.apply()
    assert (
        applied.code == 0
        and "does not know what a change to WatchdogTimerConfig.patience does" in applied.err
    )
    assert test_apply.applies(cluster.nodes["cp1"])[-2:] == ["try", "no-reboot"]
    assert "left out" not in project.ok("diff").err
    plan = project.run("sync", "--dry-run").out
    assert "Fetch the kubeconfig" in plan and "Apply" not in plan


@pytest.mark.exhaustive
def test_import_learns_pins_and_moves_secrets_out(ahead, published, tmp_path):
    ahead.ok("schema", "add", published)
    ahead.write("patches/cluster/new.yaml", f"{SECRETS}---\n{FIELD}")
    text = ahead.ok("template", "-f", "nodes/cp1.yaml", "--full").out
    (tmp_path / "cp.yaml").write_text(text)
    project, result = importing.imported(tmp_path, "--config", "cp.yaml", "--schema", published)
    assert f"Talos {NEXT}" in result.err and "unchecked" not in result.err
    assert project.read(STORED) == ahead.read(STORED)
    assert "LEAK" not in importing.committed(project) + result.err
    (file,) = (project.root / "nodes").iterdir()
    assert project.full(file) == harness.documents(text)


def test_a_talm_project_is_imported_with_a_schema_too(published, tmp_path):
    old = test_talm.talm_project(tmp_path, shape="legacy", pinned=True)
    old.append("nodes/worker.yaml", f"---\n{TUNNEL}")
    published.write_text(made.sample(contract.parse("v1.11")))
    project, result = importing.imported(tmp_path, "--talm", "old", "--schema", published)
    assert "unchecked" not in result.err
    assert project.full("nodes/worker.yaml")["TunnelConfig/t0"]["note"] == "1.10"


def test_so_is_a_project_of_topf(published, tmp_path):
    old = test_moving.Old(tmp_path / "old")
    old.topf(test_moving.ONE_HOST.replace("DATA", "{}"))
    old.write("all/10-tunnel.yaml", SECRETS)
    published.write_text(made.sample(contract.parse("v1.12")))
    project, result = old.move("--schema", published)
    assert "unchecked" not in result.err and "LEAK" not in importing.committed(project)
    assert project.full()["TunnelConfig/t0"]["password"] == "LEAK"

"""Configs that hold more than the tables know."""

import pytest

from talm_py.api import talosconfig
from talm_py.sim import admission
from talm_py.talos import config as configs
from talm_py.talos import contract, schema
from talm_py.yamltree import reader, writer
from tests import harness
from tests.actions.importing import support, test_talm
from tests.sim import support as sim

TOKEN = "q8Zr4LEAKx0Tn27bVw9Hk3Pd"
VOLUME = "provisioning: {diskSelector: {match: '!system_disk'}, minSize: 1GB}"
FUTURE = f"""\
kind: FutureThingConfig, name: b, mode: 1.10, list: [z, a, z], join: {TOKEN}, signingKey: Sh0rt+LEAK
kind: FutureThingConfig, name: a, enabled: false, empty: {{}}
kind: OOMConfig, patience: 0
kind: UserVolumeConfig, name: data, {VOLUME}, filesystem: {{type: hammer2}}
"""
FIELDS = "{quantum: {level: 3}, network: {interfaces: [{interface: eth0, dhcp: true, offload: [b, a]}]}}"
NAMES = [
    "FutureThingConfig",
    "OOMConfig.patience",
    "UserVolumeConfig.filesystem.type",
    "machine.network.interfaces.offload",
    "machine.quantum",
]


def allowed(project):
    return reader.load_data(project.read("Chart.yaml"), "Chart.yaml")["validation"]["allow"]


@pytest.mark.exhaustive
def test_unknown_kinds_fields_and_words_are_kept_and_named(tmp_path):
    folder = harness.Project(tmp_path)
    for role in ("controlplane", "worker"):
        text = sim.config("v1.12", role, machine=FIELDS, extra=FUTURE).decode()
        folder.write(f"{role}.yaml", text + "---\napiVersion: v1beta1\nkind: LaterConfig\n")
    project, result = support.imported(tmp_path, "--config", "controlplane.yaml", "worker.yaml")
    assert allowed(project) == sorted([*NAMES, "LaterConfig"])
    assert all(f"`{name}` is kept unchecked" in result.err for name in NAMES)
    assert "cannot be applied" not in result.err
    assert "LEAK" not in support.committed(project) + result.err
    project.ok("template", "-f", "nodes/worker.yaml", "-I", "--facts", harness.fixture("single-nic"))
    project.ok("validate")
    for role in ("controlplane", "worker"):
        given, full = harness.documents(folder.read(f"{role}.yaml")), project.full(f"nodes/{role}.yaml")
        assert full == given
        assert [name for name in full if "Future" in name] == ["FutureThingConfig/b", "FutureThingConfig/a"]


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("machine", "extra", "name", "guess"),
    [
        ("sysctl: {a: b}", "", "machine.sysctl", "sysctls"),
        ("", "kind: KmsgLogsConfig, name: a", "KmsgLogsConfig", "KmsgLogConfig"),
    ],
)
def test_a_likely_typo_is_refused_with_a_remedy_that_works(tmp_path, machine, extra, name, guess):
    folder = harness.Project(tmp_path)
    folder.write("cp.yaml", sim.config(machine=machine, extra=extra).decode())
    error = folder.refused("import", "--config", "cp.yaml", "--root", "new")
    assert f"did you mean `{guess}`?" in error
    assert f"--allow {name}" in error
    project, _ = support.imported(tmp_path, "--config", "cp.yaml", "--allow", name)
    assert allowed(project) == [name]


@pytest.mark.exhaustive
def test_what_a_node_runs_is_no_typo_and_does_not_lift_the_pin_above_it(tmp_path, lab, monkeypatch):
    """The node stands for a patch release that was given a kind of the next minor one."""
    names = ["machine.sysctl", "EnvironmentConfig"]
    patched = schema.Schema(contract.parse("v1.12"), names)
    monkeypatch.setattr(
        admission, "load", lambda data, _: admission.Loaded(data, configs.load(data.decode(), "c", patched))
    )
    text = sim.config(machine="sysctl: {a: b}", extra="kind: EnvironmentConfig, variables: {A: b}")
    node = lab.add(sim.fixture("single-nic"), version="v1.12", config=text)
    (tmp_path / "admin").write_text(writer.dump_data(talosconfig.issue(sim.secrets(), "lab", [])))
    project, result = support.imported(tmp_path, "--nodes", node.address, "--talosconfig", "admin")
    assert 'talosVersion: "v1.12"' in project.read("Chart.yaml")
    assert allowed(project) == sorted(names)
    assert "talm-py knows it from Talos v1.13 on" in result.err
    assert "warning" not in project.ok("diff").err


@pytest.mark.parametrize("pinned", [True, *support.exhaustive(False)])
def test_a_talm_project_may_be_ahead_of_its_pin_and_of_the_tables(tmp_path, pinned):
    old = test_talm.talm_project(tmp_path, shape="legacy", pinned=pinned)
    old.append("nodes/worker.yaml", "---\napiVersion: v1alpha1\nkind: OOMConfig\nsampleInterval: 1s\n")
    old.append("nodes/worker.yaml", "---\napiVersion: v1alpha1\nkind: FutureThingConfig\non: true\n")
    old.write("templates/plain.yaml", "machine: {quantum: 3}\n")
    old.replace(
        "nodes/worker.yaml", '"templates/worker.yaml"', '"templates/worker.yaml","templates/plain.yaml"'
    )
    project, _ = support.imported(tmp_path, "--talm", "old")
    assert f'talosVersion: "{"v1.11" if pinned else "v1.12"}"' in project.read("Chart.yaml")
    assert allowed(project) == ["FutureThingConfig", *["OOMConfig"] * pinned, "machine.quantum"]
    full = project.full("nodes/worker.yaml")
    assert full["OOMConfig"]["sampleInterval"] == "1s"
    assert full["FutureThingConfig"]["on"] is True
    assert full["v1alpha1"]["machine"]["quantum"] == 3

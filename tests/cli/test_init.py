import json
import shutil
import textwrap

import pytest

from talm_py.project import presets
from talm_py.yamltree import reader
from tests import harness, judges

INIT = ("init", "--preset", "generic", "--name", "lab")
SECRET_FILES = ("secrets.yaml", "secrets.encrypted.yaml", "talosconfig", "talosconfig.encrypted", "talm.key")
RENDER = ("template", "-t", harness.CONTROLPLANE, "--offline")


@pytest.mark.sampled
@pytest.mark.parametrize(("flags", "start"), [([], ""), (["--root", "my lab"], "cd '{}/my lab' && ")])
def test_the_next_step_works_from_where_the_user_stands(tmp_path, flags, start):
    start = start.format(tmp_path.resolve())
    assert f"Next: {start}talm-py discover " in harness.Project(tmp_path).ok(*INIT, *flags).err


def test_pins_endpoints_and_names(tmp_path):
    project = harness.Project(tmp_path)
    project.ok(
        "init", "-p", "cozystack", "-N", "1.10", "--talos-version", "1.6", "--endpoints", "2001:db8::4"
    )
    chart = reader.load_data(project.read("Chart.yaml"), "chart")
    assert chart["name"] == "1.10"
    assert (chart["templateOptions"]["talosVersion"], chart["templateOptions"]["kubernetesVersion"]) == (
        "v1.6",
        "v1.29.7",
    )
    assert reader.load_data(project.read("values.yaml"), "values")["endpoint"] == "https://[2001:db8::4]:6443"
    assert (
        "2001:db8::4" in judges.talosctl("--talosconfig", tmp_path / "talosconfig", "config", "info").stdout
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--name", "Not DNS"], "cannot name a cluster"),
        (["--preset", "generik"], "there is no preset"),
        (["--cluster-endpoint", "192.0.2.100:6443"], "needs https, a host and a port"),
        (["--image", "installer"], "needs a path"),
        (["--talos-version", "latest"], "not a Talos version"),
    ],
)
def test_bad_flags_write_nothing(tmp_path, flags, message):
    assert message in harness.Project(tmp_path).refused(*INIT, *flags)


def test_clashes_and_nesting_are_refused(project):
    assert "  templates/worker.yaml\n" in project.refused(*INIT)
    (project.root / "inner").mkdir()
    assert "inside the project" in harness.Project(project.root / "inner").refused(*INIT)


@pytest.mark.parametrize(
    "missing", [(), ("secrets.yaml", "talosconfig"), ("secrets.yaml", "talosconfig", "talm.key")]
)
def test_force_never_replaces_secrets(project, missing):
    for name in missing:
        (project.root / name).unlink()
    before = project.files()
    project.ok(*INIT, "--force")
    assert {name: project.files().get(name) for name in SECRET_FILES} == {
        name: before.get(name) for name in SECRET_FILES
    }


def test_library_drift_warns_and_is_an_error_when_strict(project):
    project.write("charts/talm/install.j2", project.read("charts/talm/install.j2").replace("\n", "\r\n"))
    project.append("templates/worker.yaml", "# mine\n")
    assert "differs" not in project.ok(*RENDER, "--strict-charts").err
    project.append("charts/talm/install.j2", "{# changed #}")
    project.write("charts/talm/stray.j2", "")
    assert "modified charts/talm/install.j2, extra charts/talm/stray.j2" in project.ok(*RENDER).err
    project.refused(*RENDER, "--strict-charts")
    assert "-{# changed #}" in project.ok("init", "--update").out
    project.ok(*RENDER, "--strict-charts")
    assert project.read("templates/worker.yaml").endswith("# mine\n")
    (project.root / presets.LOCK).unlink()
    project.append("Chart.yaml", "strictCharts: true\n")
    assert presets.LOCK in project.refused(*RENDER)


def test_an_own_preset_and_its_updates(tmp_path):
    preset = harness.Project(shutil.copytree(judges.ROOT / "presets/generic", tmp_path / "my preset"))
    (tmp_path / "cluster").mkdir()
    project = harness.Project(tmp_path / "cluster")
    project.ok(
        "init",
        "--preset",
        "../my preset",
        "--name",
        "lab",
        "--talos-version",
        "v1.6",
        "--cluster-endpoint",
        harness.ENDPOINT,
    )
    chart, values = project.read("Chart.yaml"), project.read("values.yaml")
    for name in ("templates/worker.yaml", "templates/controlplane.yaml"):
        preset.append(name, "{# newer: {{ Values.added }} #}\n")
    preset.append("values.yaml", "\n# A new value.\nadded: 1\n")
    assert "has changed since it was copied" in project.ok(*RENDER).err
    project.append("templates/worker.yaml", "# mine\n")
    before = project.files()
    stopped = project.run("init", "--update")
    assert (stopped.code, project.files()) == (1, before)
    assert "templates/worker.yaml has edits" in stopped.err
    assert "-# mine" in stopped.out
    project.ok("init", "--update", "--force")
    assert project.read("templates/worker.yaml") == preset.read("templates/worker.yaml")
    assert (project.read("Chart.yaml"), project.read("values.yaml")) == (
        chart,
        values + "\n# A new value.\nadded: 1\n",
    )
    project.ok(*RENDER, "--strict-charts")


FORMS = {
    "end marker": lambda text: f"---\n{text}...\n",
    "trailing separator": lambda text: f"{text}---\n",
    "indented": lambda text: textwrap.indent(text, "  "),
    "four spaces": lambda text: text.replace("\n  ", "\n    "),
    "flat lists": lambda text: text.replace("\n  - ", "\n- "),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "json": lambda text: json.dumps(reader.load_data(text, "f")),
    "json with tabs": lambda text: json.dumps(reader.load_data(text, "f"), indent="\t") + "\n",
}


@pytest.mark.sampled
@pytest.mark.parametrize("form", FORMS)
def test_an_update_adds_values_in_the_form_that_the_file_has(project, form):
    last = "\n# Flags of kube-scheduler, without the dashes.\nextraSchedulerArgs: {}\n"
    current = project.read("values.yaml")
    project.replace("values.yaml", last, "")
    project.write("values.yaml", FORMS[form](project.read("values.yaml")))
    assert "extraSchedulerArgs" in project.ok("init", "--update").out
    assert project.read("values.yaml") == FORMS[form](current)
    assert "Nothing to update" in project.ok("init", "--update").err


@pytest.mark.parametrize("text", ["", "# mine", "---\n", "{}\n", "clusterName: 1.10"])
def test_an_update_fills_a_bare_values_file(project, text):
    project.write("values.yaml", text)
    project.ok("init", "--update")
    shipped = reader.load_data((judges.ROOT / "presets/generic/values.yaml").read_text(), "f")
    shipped["installDiskIdentity"] = "name"  # what a project without the value has been doing
    assert reader.load_data(project.read("values.yaml"), "f") == shipped | (reader.load_data(text, "f") or {})
    assert project.read("values.yaml").startswith(text.removesuffix("}\n"))


@pytest.mark.parametrize("preset", presets.names())
def test_a_project_gets_one_whole_schema_for_its_values(new_project, preset):
    project = new_project(preset=preset)
    schema = json.loads(project.read("values.schema.json"))
    assert schema["properties"].keys() == reader.load_data(project.read("values.yaml"), "f").keys()
    assert [name for name in project.files() if "schema" in name] == ["values.schema.json"]
    project.append("values.yaml", "rack: 4\n")
    assert "unknown value `rack`" in project.refused(*RENDER)
    schema["properties"]["rack"] = {"type": "integer"}
    project.write("values.schema.json", json.dumps(schema))
    project.ok(*RENDER, "--strict-charts")


@pytest.mark.parametrize("extra", ["{", "[]", '{"properties": 1}', '{"insertAfter": {"a": "b"}}'])
def test_a_broken_extra_schema_is_named(tmp_path, extra):
    preset = harness.Project(shutil.copytree(judges.ROOT / "presets/generic", tmp_path / "mine"))
    preset.write("values.extra.schema.json", extra)
    error = harness.Project(tmp_path).refused("init", "--preset", "./mine", "--name", "lab")
    assert "mine/values.extra.schema.json: not a usable" in error


@pytest.mark.exhaustive
def test_an_update_names_the_defaults_that_changed_and_keeps_the_values(tmp_path):
    preset, project = harness.Project(tmp_path / "preset"), harness.Project(tmp_path / "project")
    preset.write("Chart.yaml", "name: mine\n")
    preset.write("values.yaml", "a: 1\nb: [x]\nc: {d: 1, gone: 1}\nsame: 1\ntaken: 1\n")
    project.root.mkdir()
    project.ok("init", "--preset", "../preset", "--name", "lab")
    project.replace("values.yaml", "[x]", "[own]")
    project.replace("values.yaml", "taken: 1", "taken: 2")
    before, lock = project.read("values.yaml"), project.read(".talm-preset.lock")
    preset.write("values.yaml", "a: 2\nb: [y]\nc: {d: 1, e: 3}\nsame: 1\ntaken: 2\nadded: 1\n")
    said = project.ok("init", "--update").err
    assert [line for line in said.splitlines() if line.startswith("warning")] == [
        "warning: values.yaml:1: the default of `a` changed from 1 to 2",
        'warning: values.yaml:2: the default of `b` changed from ["x"] to ["y"]',
        "warning: values.yaml:3: the default of `c.gone` is gone",
        "warning: values.yaml:1: the default of `c.e` is new: 3",
    ]
    assert "has a value of your own there" in said
    assert project.read("values.yaml").startswith(before)
    assert "default" not in project.ok("init", "--update").err
    project.write(".talm-preset.lock", lock.partition("defaults:")[0])
    assert "these values differ from today's: a, b" in project.ok("init", "--update").err

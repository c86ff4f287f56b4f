"""`init --extends`, and what `dependency update` says of a project's nodes."""

import json
import shutil

import pytest

from tests import harness
from tests.packages import support

PINS = {"talosVersion": "v1.12", "kubernetesVersion": "v1.35.0"}


@pytest.fixture
def fleet(tmp_path):
    return support.addon(tmp_path / "fleet", extends={"name": "generic"}, templateOptions=PINS)


def start(tmp_path, reference, *flags):
    harness.Project(tmp_path).ok("init", "--root", "prod", "--extends", reference, "--name", "prod", *flags)
    return harness.Project(tmp_path / "prod")


@pytest.fixture
def prod(fleet, tmp_path):
    project = start(tmp_path, "fleet", "--cluster-endpoint", harness.ENDPOINT)
    project.add_node("cp1", "single-nic")
    project.add_node("w1", "multi-nic", "worker")
    return project


@pytest.mark.exhaustive
def test_a_project_holds_only_its_overrides_and_renders_as_the_preset_does(project, tmp_path):
    prod = start(tmp_path, "generic", "--cluster-endpoint", harness.ENDPOINT)
    made = ("charts/", ".schemas/", "secrets.", "talosconfig")
    own = {name for name in prod.files() if not name.startswith(made)}
    assert own == {".gitignore", "Chart.lock", "Chart.yaml", "nodes/.gitkeep", "talm.key", "values.yaml"}
    assert harness.documents(prod.read("values.yaml")) == {"v1alpha1": {"endpoint": harness.ENDPOINT}}
    prod.pin("v1.12")
    prod.set_values({"clusterName": "generic"})
    assert prod.render("bond-vlan", "--strict-charts").out == project.render("bond-vlan").out != ""


@pytest.mark.sampled
@pytest.mark.parametrize("form", ["folder", "archive", "url", "repository"])
def test_the_pins_are_copied_from_any_kind_of_base(fleet, tmp_path, web, form):
    file = support.package(fleet, web.folder)
    (web.folder / "index.yaml").write_text(f"entries: {{fleet: [{{version: 1.0.0, urls: [{file.name}]}}]}}")
    remote = {"url": f"{web.url}/{file.name}", "repository": f"{web.url}/fleet:~1.0"}
    prod = start(tmp_path, ({"folder": fleet.root, "archive": file} | remote)[form])
    chart = support.chart_of(prod)
    assert PINS.items() <= chart["templateOptions"].items()
    assert chart["extends"]["repository"].startswith("http://" if form in remote else "file://../")
    assert "up to date" in prod.ok("dependency", "update").err


def test_a_project_as_a_base_passes_on_nothing_of_its_cluster(project, tmp_path):
    project.add_node()
    project.set_secret_values({"password": "correct-horse"})
    project.write("local.yaml", "password: correct-horse\n")
    project.replace("Chart.yaml", "valueFiles: [", "valueFiles: [local.yaml, ")
    for name in (
        "inventory.yaml",
        "values/nodes/cp1.yaml",
        "patches/nodes/cp1/a.yaml",
        "patches/cluster/a.yaml",
    ):
        project.write(name, "{}\n")
    said = (
        harness.Project(tmp_path).ok("init", "--root", "prod", "--extends", "project", "--name", "prod").err
    )
    taken = harness.Project(tmp_path / "prod/charts/generic").files()
    shared = {name for name in taken if not name.startswith("templates/")}
    assert shared == {"Chart.yaml", "values.yaml", "values.schema.json", "patches/cluster/a.yaml"}
    assert "as they belong to one cluster: facts/, inventory.yaml" in said
    assert "the base chart sets `endpoint` for all its clusters" in said


def test_a_base_may_hold_its_clusters(fleet):
    for name in ("staging", "prod"):
        fleet.ok("init", "--root", f"clusters/{name}", "--extends", ".", "--name", name)
    prod = harness.Project(fleet.root / "clusters/prod")
    assert "up to date" in prod.ok("dependency", "update").err
    assert not [name for name in prod.files() if "clusters" in name]


@pytest.mark.parametrize(
    ("reference", "flags", "error"),
    [
        ("nope", (), "--extends names no chart"),
        ("site", (), "has no templates"),
        ("http://127.0.0.1:1/fleet", (), "cannot reach"),
        ("fleet", ("--cluster-endpoint", "nonsense"), "needs https"),
    ],
)
def test_a_refused_init_writes_nothing(fleet, site, tmp_path, reference, flags, error):
    command = ("init", "--root", "prod", "--extends", reference, "--name", "prod", *flags)
    assert error in harness.Project(tmp_path).refused(*command)
    assert not (tmp_path / "prod").exists()


@pytest.mark.sampled
@pytest.mark.parametrize("has_key", [True, False])
def test_update_shows_each_change_once_and_leaves_node_files(prod, fleet, has_key):
    support.addon(fleet.root, "1.1.0", extends={"name": "generic"})
    fleet.write("values.yaml", "certSANs: [api.example.com]\n")
    fleet.write(
        "patches/cluster/login.yaml",
        "machine: {registries: {config: {r.example.com: {auth: {username: u, password: correct-horse}}}}}",
    )
    prod.replace("Chart.yaml", "name: fleet\n", "name: fleet\n  version: ^1.1.0\n")
    if not has_key:
        prod.forget_secrets()
    before = prod.files()
    dry = prod.ok("dependency", "update", "--dry-run")
    assert prod.files() == before
    assert dry.out.startswith("All 2 nodes:\n") and "\ncp1:\n@ v1alpha1 cluster.apiServer.certSANs" in dry.out
    assert dry.out.count("- 1.0.0\n+ 1.1.0") == 1
    assert "password" in dry.out and "correct-horse" not in dry.out + dry.err
    data = json.loads(prod.ok("dependency", "update", "--dry-run", "-o", "json").out)
    assert data["charts"] == [{"folder": "charts/fleet", "from": "1.0.0", "to": "1.1.0"}]
    assert "correct-horse" not in str(data)

    done = prod.ok("dependency", "update")
    assert done.out == dry.out and "talm-py template -I --offline" in done.err
    assert prod.files()["nodes/cp1.yaml"] == before["nodes/cp1.yaml"]
    prod.ok("template", "-I", "--offline")
    assert [
        name for name in ("nodes/cp1.yaml", "nodes/w1.yaml") if prod.files()[name] != before[name]
    ] == data["outOfDate"]


def test_a_new_addon_shows_although_its_values_came_first(prod, site, tmp_path):
    harness.Project(tmp_path).write("common.yaml", "site: {a: 1}\n")
    prod.replace("Chart.yaml", "valueFiles: []", "valueFiles: [../common.yaml]")
    support.ask(prod, {"name": "site", "repository": "file://../site"})
    done = prod.ok("dependency", "update")
    assert done.out == "All 2 nodes:\n@ v1alpha1 machine.sysctls.site  [live]\n+ 1.0.0\n\n"
    assert "template -I" not in done.err


def test_what_cannot_be_compared_is_never_called_the_same(prod, fleet):
    (prod.root / "facts/w1.yaml").unlink()
    fleet.write("patches/cluster/typo.yaml", "machine: {sysctl: {}}\n")
    said = prod.ok("dependency", "update").err
    assert (
        "charts/fleet/patches/cluster/typo.yaml:1" in said
        and "nodes/w1.yaml:1: no facts are recorded" in said
    )
    assert "Nodes: 1 failed, 1 not compared in full." in said


def test_a_base_that_is_not_there_yet_is_fetched_with_nothing_to_compare(prod):
    before = prod.files()
    shutil.rmtree(prod.root / "charts/fleet")
    said = prod.ok("dependency", "update").err
    assert "there is nothing to compare with" in said and "2 not compared in full" in said
    assert prod.files() == before


def test_init_update_refreshes_only_the_library(fleet, tmp_path):
    prod = start(tmp_path, "fleet")
    prod.ok("dependency", "add", "firewall")
    before = prod.files()
    prod.append("charts/talm/install.j2", "{# older #}")
    prod.ok("init", "--update")
    assert prod.files() == before

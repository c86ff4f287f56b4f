"""The manual is true: its tutorial runs, and its reference matches the code."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys

import pyrage
import pytest

from talm_py.machine import facts
from talm_py.project import chartfile
from tests import harness, judges
from tests.discovery.made_up import Node
from tools import reference

PAGES = [
    judges.ROOT / "README.md",
    judges.ROOT / "CONTRIBUTING.md",
    *sorted((judges.ROOT / "docs").glob("*.md")),
]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (judges.ROOT / page).read_text())


def machine(name, number):
    node = Node(name).link("eth0").address("eth0", f"192.0.2.{number}/24").route("eth0", "192.0.2.1")
    return facts.parse(node.text(), name)


def follow(page, folder, **variables):
    """Run the `sh` blocks of a guide, and give what they printed."""
    script = f'talm-py() {{ {shlex.quote(sys.executable)} -m talm_py "$@"; }}\n' + "".join(blocks(page, "sh"))
    git = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    folder.mkdir(exist_ok=True)
    done = subprocess.run(
        ["bash", "-exc", script],
        cwd=folder,
        env=os.environ | git | variables | {"PYTHONPATH": str(judges.ROOT)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=400,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


@contextlib.contextmanager
def simulating(line):
    """Run a guide's `$ talm-py sim ...` meanwhile."""
    command = [sys.executable, "-m", "talm_py", *shlex.split(line.removeprefix("$ talm-py"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=judges.ROOT) as simulator:
        try:
            assert b"listening" in simulator.stdout.readline()
            yield
        finally:
            simulator.terminate()


@pytest.mark.exhaustive
def test_the_tutorial_runs_while_the_installs_take_time(tmp_path, lab):
    control_plane = lab.add(machine("cp1", 11), install_time=3)
    worker = lab.add(machine("w1", 21), install_time=8)
    done = follow("docs/first-cluster.md", tmp_path, CP=control_plane.address, WORKER=worker.address)
    assert "exit code 3: there are differences" in done.stdout
    assert all(b"vm.max_map_count" in node.state().active for node in (control_plane, worker))


@pytest.mark.exhaustive
def test_six_declared_nodes_go_through_a_review_and_onto_machines(tmp_path):
    with simulating(blocks("docs/declaring.md", "console")[1]):
        done = follow("docs/declaring.md", tmp_path / "prod")
    assert blocks("docs/declaring.md", "text")[0] in done.stderr
    assert "exit code 3: there are differences" in done.stdout
    assert "6 nodes" in (tmp_path / "comment.md").read_text()
    project = harness.Project(tmp_path / "prod")
    assert len(list((project.root / "facts").iterdir())) == 6
    for version in ("v1.12", "v1.11"):
        project.pin(version)
        project.ok("template", "-I", "--offline")
        for path in (project.root / "nodes").glob("*.yaml"):
            project.talosctl_accepts(project.ok("template", "-f", path, "--full").out)


@pytest.mark.exhaustive
def test_a_new_version_of_a_base_rolls_through_two_clusters(tmp_path):
    done = follow("docs/base-charts.md", tmp_path / "clusters")
    # Staging's update, then production's dry run and its update.
    assert done.stdout.count(blocks("docs/base-charts.md", "text")[0]) == 3
    assert done.stderr.count("charts/fleet: 1.0.0 -> 1.1.0") == 3
    assert "No differences: 2 compared." in done.stderr
    assert "warning" not in done.stderr
    for name, is_open in (("staging", True), ("production", False)):
        cluster = harness.Project(tmp_path / "clusters" / name)
        for node in ("w1", "cp1"):
            text = cluster.ok("template", "-f", f"nodes/{node}.yaml", "--full").out
            cluster.talosctl_accepts(text)
            config = harness.documents(text)
            assert config["NetworkRuleConfig/metrics-tcp"]["portSelector"]["ports"] == [9100]
            assert config["ResolverConfig"]["nameservers"][1] == {"address": "192.0.2.54"}
        assert config["v1alpha1"]["cluster"]["network"]["cni"] == {"name": "none"}
        assert ({"subnet": "0.0.0.0/0"} in config["NetworkRuleConfig/kubernetes-api"]["ingress"]) is is_open


@pytest.mark.exhaustive
def test_a_cluster_survives_the_loss_of_one_control_plane_and_then_of_all(tmp_path):
    with simulating(blocks("docs/recovery.md", "console")[0]):
        done = follow("docs/recovery.md", tmp_path / "prod")
        project = harness.Project(tmp_path / "prod")
        status = json.loads(project.ok("status", "--wait", "1m", "-o", "json").out)
        project.ok("backup", "-o", "../restored.age")
    assert "cp2 does not answer" in done.stdout
    assert ([node["stage"] for node in status["nodes"]], status["unknownEtcdMembers"]) == (
        ["running"] * 3,
        [],
    )
    # Each new etcd of the simulator has data of its own.
    key = [pyrage.x25519.Identity.from_str(project.read("talm.key").split()[-1])]
    before, after = (
        pyrage.decrypt((tmp_path / name).read_bytes(), key) for name in ("etcd.age", "restored.age")
    )
    assert before == after


def test_the_example_inventory_is_valid(project):
    project.write("inventory.yaml", blocks("docs/inventory.md", "yaml")[0])
    project.ok("template", "-I", "--offline")
    project.ok("validate", "--strict")


def test_the_reference_is_current():
    assert (judges.ROOT / reference.PAGE).read_text() == reference.page(), "run python -m tools.reference"


def test_the_example_chart_has_every_key():
    def keys(section, like):
        return {
            key: keys(inner, like[key]) if isinstance(like[key], dict) else None
            for key, inner in section.items()
        }

    example = chartfile.parse((judges.ROOT / "Chart.yaml.example").read_text())
    assert keys(example.tree.data(), chartfile.KEYS) == keys(chartfile.KEYS, chartfile.KEYS)
    assert len(example.metadata.wanted) == 3


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in {*PAGES, *judges.ROOT.glob("*.md")}:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in PAGES[0].read_text()] == []


def test_the_examples_of_templates_references_and_links_work(project):
    project.write("templates/storage.yaml", blocks("docs/templates.md", "jinja")[0])
    secret, patch = blocks("docs/patches-and-secrets.md", "yaml")
    project.set_secret_values(harness.documents(secret)["v1alpha1"])
    project.write("patches/cluster/registry.yaml", patch)
    full = project.render("single-nic", "--full", role="storage").out
    assert "example.com/serial: EX2EA67BA7" in full
    assert full.count("password: correct-horse") == 2
    project.write("links.yaml", blocks("docs/network.md", "yaml")[0])
    node = Node().uplink("eno1").link("eno2").file(project)
    project.talosctl_accepts(project.render(node, "--values", "links.yaml", "--full").out)


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md", "docs/new-talos-release.md"])
def test_the_files_that_a_guide_for_contributors_names_exist(page):
    text = (judges.ROOT / page).read_text()
    named = re.findall(r"`((?:talm_py|tests|tools|presets|charts|docs|\.ci|\.github)/[\w./-]*)`", text)
    assert named
    assert [path for path in named if "v1.N" not in path and not (judges.ROOT / path).exists()] == []

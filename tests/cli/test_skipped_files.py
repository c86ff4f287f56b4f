"""A file that is meant for a node is used, or named."""

import json
import os
import pathlib
import shutil

import pytest

from talm_py.project import files

FILE = "nodes/cp1.yaml"
FULL = ("template", "-f", FILE, "--full")
REFRESH = ("template", "-I", "--offline")
LABEL = "machine: {nodeLabels: {marker: here}}\n"
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: here, namespace: default}\n"


@pytest.fixture
def node(project):
    project.add_node()
    return project


def link(project, name, target):
    path = project.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(project.root / target, path.parent))


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["patches/cluster", "patches/cluster/common", "patches/nodes/cp1/a/b"])
def test_patches_behind_a_link_are_used(node, name):
    node.write("patches/shared/label.yaml", LABEL)
    link(node, name, "patches/shared")
    assert node.full()["v1alpha1"]["machine"]["nodeLabels"]["marker"] == "here"
    assert "no scope" not in node.ok("validate").err


def test_nodes_and_manifests_behind_a_link_are_used(node):
    node.write("rack/cp1.yaml", node.read(FILE))
    (node.root / FILE).unlink()
    link(node, "nodes/rack", "rack")
    node.write("shared/map.yaml", CONFIG_MAP)
    link(node, "manifests/more", "shared")
    node.set_values({"manifests": ["manifests"]})
    assert "Updated: nodes/rack/cp1.yaml" in node.ok(*REFRESH).err
    assert "kind: ConfigMap" in node.read("rack/cp1.yaml")


@pytest.mark.sampled
@pytest.mark.parametrize(
    "name",
    [
        "patches",
        "patches/cluster",
        "patches/cluster/a.yaml",
        "patches/cluster/common",
        "patches/nodes/cp1",
        "patches/sets",
        "values",
        "values/nodes/cp1.yaml",
        "values.yaml",
        "inventory.yaml",
        "nodes",
        "nodes/w1.yaml",
        "facts",
        "facts/cp1.yaml",
        "manifests/more",
        "charts/firewall",
    ],
)
@pytest.mark.parametrize("reason", ["nowhere", "in a circle"])
def test_a_broken_link_is_an_error(node, name, reason):
    if name.startswith("charts"):
        node.take("firewall")
    if name.startswith("manifests"):
        node.write("manifests/map.yaml", CONFIG_MAP)
        node.set_values({"manifests": ["manifests"]})
    link(node, name, "missing" if reason == "nowhere" else name)
    assert f"error: {name}: this link leads {reason}\nhint: " in node.refused(*REFRESH)


def test_a_link_to_a_folder_above_it_is_an_error(node):
    link(node, "patches/cluster/up", "patches")
    assert "patches/cluster/up: this link leads in a circle" in node.refused(*FULL)


def test_a_broken_link_among_another_nodes_patches_is_a_warning(node):
    link(node, "patches/nodes/w1/a.yaml", "missing")
    assert "warning: patches/nodes/w1/a.yaml: this link leads nowhere" in node.ok(*FULL).err


@pytest.mark.parametrize("name", ["patches/cluster/common", "values/nodes", "facts"])
def test_a_link_out_of_the_project_is_refused(node, name):
    node.write("../outside/cp1.yaml", LABEL)
    link(node, name, "../outside")
    assert f"`{name}/cp1.yaml` is outside the project" in node.refused(*FULL)


@pytest.mark.parametrize("name", ["patches/cluster/a", "patches/sets", "values/nodes", "nodes/rack"])
def test_an_unreadable_folder_is_an_error(node, monkeypatch, name):
    (node.root / name).mkdir(parents=True)
    scandir = os.scandir

    def refusing(path):
        if path == node.root / name:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    result = node.run("validate")
    assert result.code == 1
    assert f"error: {name}: this cannot be read (Permission denied)" in result.err


def test_each_misnamed_or_misplaced_file_is_named(node):
    node.take("firewall")
    node.write("manifests/map.yaml", CONFIG_MAP)
    node.set_values({"manifests": ["manifests"]})
    node.ok(*REFRESH)
    skipped = [
        "patches/cluster/a.YAML",
        "values/nodes/cp1.Yaml",
        "nodes/w1.YML",
        "nodes/w2.yaml.txt",
        "nodes/w3",
    ]
    skipped += ["manifests/b.YAML", "inventory.yml", "charts/firewall/patches/cluster/a.YAML"]
    unscoped = ["values/cluster.yaml", "values/node/cp1.yaml", "patches/a.yaml", "patches/sets/a.yaml"]
    quiet = [
        "nodes/README.md",
        "nodes/cp1.yaml.orig",
        "nodes/.cp1.yaml.swp",
        "values/site.yaml",
        "values/own.yaml",
    ]
    for name in (*skipped, *unscoped, *quiet, "charts/firewall/patches/nodes/cp1/a.yaml"):
        node.write(name, "{}\n")
    node.replace("Chart.yaml", "valueFiles: []", "valueFiles: [values/site.yaml]")
    node.replace(FILE, 'controlplane.yaml"]', 'controlplane.yaml"], values=["values/own.yaml"]')
    for command in (FULL, ("validate",), ("explain", "-f", FILE)):
        said = node.ok(*command).err
        assert [name for name in skipped if f"warning: {name}: this is skipped" not in said] == []
        wanted = (*unscoped, "charts/firewall/patches/nodes")
        assert [name for name in wanted if f"warning: {name}: this is in no scope" not in said] == []
        assert [name for name in quiet if name in said] == []


def test_misnamed_facts_are_named(node):
    (node.root / "facts/cp1.yaml").rename(node.root / "facts/cp1.yml")
    assert "facts/cp1.yml: this is skipped\nhint: name it cp1.yaml" in node.run("validate").err


@pytest.mark.parametrize("command", ["apply", "sync", "diff"])
def test_commands_that_dial_name_them_first(project, command):
    project.add_node(address="127.0.0.1:1")
    project.write("patches/nodes/cp01/a.yaml", LABEL)
    flags = [] if command == "diff" else ["--dry-run"]
    assert "patches/nodes/cp01: this folder matches no node" in project.run(command, "-f", FILE, *flags).err


@pytest.mark.parametrize(
    "pattern", ["*.txt", "**/*.txt", "a/**/*", "*/b/?.txt", "a/1.txt", "a/[12].*", "a/**", "x/*"]
)
def test_a_pattern_matches_what_pathlib_matches(tmp_path, pattern):
    for name in ("0.txt", ".hidden.txt", "a/1.txt", "a/2.md", "a/b/3.txt", "a/b/c/4.txt", "a/.d/5.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    # From Python 3.13 a last `**` matches files too. A render must not depend on that.
    expected = [] if pattern.endswith("**") else sorted(filter(pathlib.Path.is_file, tmp_path.glob(pattern)))
    assert sorted(files.glob(tmp_path, pattern)) == expected


def test_a_pattern_reaches_behind_links(node):
    node.write("shared/a.txt", "")
    link(node, "files/more", "shared")
    assert files.glob(node.root, "files/**/*.txt") == [node.root / "files/more/a.txt"]


@pytest.mark.parametrize("is_declared", [False, True])
def test_an_unknown_key_is_named_and_kept(node, is_declared):
    if is_declared:
        node.write("inventory.yaml", "nodes: {cp1: {role: controlplane, address: 192.0.2.31}}\n")
    node.replace(FILE, 'controlplane.yaml"]', 'controlplane.yaml"], set=["gpu"]')
    said = f"warning: {FILE}:1: the modeline's key `set` is unknown, and has no effect\nhint: did you mean `sets=`?"
    assert said in node.ok(*REFRESH).err
    assert node.read(FILE).split("\n")[0].endswith(', set=["gpu"]')
    assert said in node.ok("disks").err
    assert node.run("validate", "--strict").code == 1


def test_a_repeated_key_and_a_second_mistyped_line_are_named(node):
    node.replace(FILE, "# talm: ", '#talm: sets=["gpu"]\n# talm: templates=[], ')
    said = node.ok("validate").err
    assert f"{FILE}:2: the modeline has `templates` more than once" in said
    assert f"{FILE}:1: this looks like a modeline" in said


@pytest.mark.parametrize(
    "start", ["#talm: ", "# talm:", "# Talm: ", "# talm ", " # talm: ", "# tlam: ", "#\xa0talm: "]
)
def test_a_file_with_a_mistyped_modeline_is_no_side_patch(node, start):
    node.write("nodes/w1.yaml", f'{start}nodes=["192.0.2.21"]\n{LABEL}')
    assert "nodes/w1.yaml:1: this looks like a modeline" in node.refused(*FULL, "-f", "nodes/w1.yaml")


def test_no_nodes_are_not_valid_and_no_failure(project):
    assert project.ok("validate").out.startswith("no nodes to check: 0 checked")
    assert json.loads(project.ok("validate", "-o", "json").out)["valid"] is False
    assert project.run("validate", "--strict").code == 1

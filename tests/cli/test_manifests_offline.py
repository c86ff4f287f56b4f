"""Manifests with `sync: full`, as far as no cluster is needed."""

import base64
import json

import pytest

from tests.cli.test_diff_against import against, commit, git

FULL = {"path": "manifests/app", "sync": "full"}
FILE = "manifests/app/all.yaml"
SETTINGS = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: shop}, data: {colour: %s}}\n"
SECRET = "{apiVersion: v1, kind: Secret, metadata: {name: db}, %s}\n"


@pytest.fixture
def project(new_project):
    made = new_project(folder="repo/cluster", values={"manifests": [FULL]})
    made.write(FILE, SETTINGS % ("a", "red") + "---\n" + SETTINGS % ("b", "red"))
    made.add_node("cp1", "single-nic")
    git(made, "init", "-q")
    commit(made)
    return made


def actions(found):
    return {each["name"]: each["action"] for each in found["manifests"]["changes"]}


def test_only_plain_entries_reach_a_node(project):
    project.write("manifests/once.yaml", SETTINGS % ("once", "green"))
    project.set_values({"manifests": [FULL, {"path": "manifests/once.yaml", "sync": "one-time"}]})
    project.ok("template", "-I", "--offline")
    inline = project.full()["v1alpha1"]["cluster"]["inlineManifests"]
    assert [each["name"] for each in inline] == ["manifests-once"]
    assert "colour: red" not in project.read("nodes/cp1.yaml")


def test_a_change_that_no_node_sees_is_a_difference(project):
    assert against(project, code=0)["manifests"]["changes"] == []
    project.write(FILE, SETTINGS % ("a", "blue") + "---\n" + SETTINGS % ("c", "red"))
    found = against(project)
    assert (found["different"], found["nodes"][0]["state"]) == (True, "same")
    assert actions(found) == {"a": "update", "b": "prune", "c": "create"}
    text = project.run("diff", "--against", "HEAD")
    assert f"update ConfigMap shop/a ({FILE}:1)\n@ data.colour\n- red\n+ blue\n" in text.out
    assert text.err.splitlines()[-1] == "Nodes: 1 same. Manifests: 1 to create, 1 to update, 1 to prune."
    comment = project.run("diff", "--against", "HEAD", "-o", "markdown").out
    assert "### Manifests kept in sync\n\n- `prune ConfigMap shop/b`" in comment


def test_an_entry_that_becomes_plain_is_released(project):
    project.set_values({"manifests": ["manifests/app"]})
    project.ok("template", "-I", "--offline")
    assert actions(against(project)) == {"a": "release", "b": "release"}


def test_a_changed_secret_shows_masked_with_the_key_and_without(project):
    project.write(FILE, SECRET % "stringData: {password: !ref db.password, user: written-here}")
    project.set_secret_values({"db": {"password": "first-secret"}})
    commit(project)
    project.set_secret_values({"db": {"password": "second-secret"}})
    project.replace(FILE, "written-here", "written-anew")
    for _ in ("with the key", "without"):
        found = against(project)
        assert found["manifests"]["changes"][0]["fields"] == [
            {"path": f"data.{key}", "change": "changed", "old": "***", "new": "***"}
            for key in ("password", "user")
        ]
        assert base64.b64encode(b"written-anew").decode() not in json.dumps(found)
        (project.root / "talm.key").unlink(missing_ok=True)


def test_a_name_cannot_be_a_secret(project):
    project.set_secret_values({"db": {"name": "hidden-name"}})
    project.write(FILE, SETTINGS % ("!ref db.name", "red"))
    result = project.run("diff", "--against", "HEAD")
    assert "`metadata.name` is an encrypted value" in result.err
    assert (result.code, "hidden-name" in result.out + result.err) == (1, False)


def test_a_base_charts_manifests_are_found(project):
    (project.root / "charts/fleet").mkdir()
    (project.root / "manifests").rename(project.root / "charts/fleet/manifests")
    project.write("charts/fleet/Chart.yaml", "{apiVersion: v2, name: fleet, version: 1.0.0}")
    project.append("Chart.yaml", "extends: {name: fleet}\n")
    project.replace(f"charts/fleet/{FILE}", "red", "blue")
    changes = against(project)["manifests"]["changes"]
    assert [(each["action"], each["file"]) for each in changes] == [("update", f"charts/fleet/{FILE}")] * 2


BAD = [
    (FILE, "# all gone\n", f"{FILE}: this manifest is empty"),
    (
        FILE,
        "{apiVersion: v1, kind: Pod, metadata: {generateName: a}}",
        ":1: this object has no `metadata.name`",
    ),
    (FILE, "{apiVersion: v1, kind: List, items: [3]}", ":1: this is no Kubernetes object"),
    (FILE, SETTINGS % ("../a", "x"), ":1: this is no valid `metadata.name`"),
    (FILE, SETTINGS % ("a", "!reff x"), ":1: this tag is unknown"),
    (FILE, SETTINGS % ("a", "!ref nothing"), "the values have no such entry"),
    (FILE, SECRET % "data: {a: not base64!}", ":1: `data.a` is not base64"),
    ("manifests/app/more.yaml", SETTINGS % ("a", "x"), f"more.yaml:1: ConfigMap shop/a is also in {FILE}:1"),
    (
        "values/nodes/cp1.yaml",
        "manifests: [{path: other, sync: full}]",
        "cp1.yaml:1: an entry with `sync: full`",
    ),
    ("values/sets/controlplane.yaml", "manifests: [{path: gone, sync: full}]", "`gone` does not exist"),
    (
        "values/sets/controlplane.yaml",
        "manifests: [{path: a, sync: true}]",
        "`manifests[0].sync` must be one of",
    ),
    (
        "values/sets/controlplane.yaml",
        "manifests: [{path: 'https://a.example/b', sync: full}]",
        "takes a file",
    ),
]


def test_validate_names_what_is_wrong(new_project):
    project = new_project(values={"manifests": [FULL]})
    project.write(FILE, SETTINGS % ("a", "red"))
    project.add_node("cp1", "single-nic")
    for name, text, message in BAD:
        project.write(name, text)
        result = project.run("validate")
        assert (result.code, message in result.err) == (1, True), result.err
        (project.root / name).unlink()
        project.write(FILE, SETTINGS % ("a", "red"))
    project.ok("validate")

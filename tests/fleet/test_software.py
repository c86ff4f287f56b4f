"""What a node runs, held against the project's installer, and how `diff` and `status` show that."""

import json

import pytest

from talm_py.compose import images
from talm_py.fleet import software
from tests.fleet import support

A, B = "a" * 64, "b" * 64


@pytest.mark.parametrize(
    ("runs", "schematic", "tag", "is_default", "standing", "differs"),
    [
        ("v1.12.6", A, "v1.12.6", False, "current", False),
        ("v1.12.6", B, "v1.12.6", True, "due", True),
        ("v1.12.6", A, "v1.12.10", False, "due", True),
        ("v1.12.6", A, "v1.12.10", True, "due", False),
        ("v1.12.6", A, "v1.13.0", True, "due", True),
        ("v1.14.0-rc.1", A, "v1.14.0", False, "due", True),
        ("v1.12.10", A, "v1.12.6", False, "ahead", True),
        ("v1.12.10", A, "v1.12.6", True, "current", False),
        ("v1.12.10", B, "v1.12.6", True, "ahead", True),
        ("v1.13.0", A, "v1.12.6", True, "ahead", False),
        ("v1.12.6", A, "latest", False, "unknown", False),
        ("nightly", A, "v1.12.6", False, "unknown", False),
        ("v1.12.6", A, "v1.12.6-build3", False, "unknown", False),
        ("v1.12.6-build2", A, "v1.12.6-build3", False, "due", True),
    ],
)
def test_judgement(runs, schematic, tag, is_default, standing, differs):
    image = images.read_name(f"f.example/metal-installer/{A}:{tag}")._replace(is_default_release=is_default)
    running = software.Software(runs, {"schematic": schematic})
    verdict = software.judge(running, image)
    assert (verdict.standing.value, verdict.differs) == (standing, differs)
    assert software.judge(running._replace(platform="container"), image).standing.value == "unknown"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"schematic": {"version": "v1.13.9"}}, "to v1.13.9"),
        pytest.param({"schematic": {"extensions": ["siderolabs/zfs"]}}, "", marks=pytest.mark.exhaustive),
    ],
)
@pytest.mark.exhaustive
def test_an_upgrade_is_due_after_its_config_is_applied(cluster, values, words):
    project = cluster().project
    project.set_values(values)
    project.ok("template", "-f", "nodes", "-I", "--offline")
    project.ok("apply", "-f", "nodes", *support.QUICK)
    for form in ("text", "markdown"):
        result = project.run("diff", "-o", form)
        assert result.code == 3 and "An upgrade is due" in result.out and words in result.out
    document = json.loads(project.run("diff", "-o", "json").out)
    [node] = document["nodes"]
    assert (document["different"], node["changes"], node["upgrade"]["state"]) == (True, [], "due")
    assert "upgrade due" in project.ok("status").out
    assert json.loads(project.ok("status", "-o", "json").out)["nodes"][0]["upgrade"] == node["upgrade"]

    project.ok("upgrade", "-f", "nodes", *support.QUICK)
    assert project.ok("diff").out == ""


@pytest.mark.exhaustive
def test_a_newer_default_patch_release_is_only_a_note(cluster):
    project = cluster().project
    project.ok("upgrade", "-f", "nodes", "-i", "r.example/installer:v1.12.1", *support.QUICK)
    result = project.ok("diff")
    assert result.out == "" and "An upgrade is due: v1.12.1 to" in result.err


@pytest.mark.exhaustive
def test_a_node_that_is_ahead_differs_only_from_a_release_that_is_named(cluster):
    made = cluster()
    project, old = made.project, made.nodes["cp1"].state().version
    project.ok("upgrade", "-f", "nodes", "-i", "r.example/installer:v1.12.99", *support.QUICK)
    assert project.ok("diff").out == ""
    project.set_values({"schematic": {"version": old}})
    project.ok("template", "-f", "nodes", "-I", "--offline")
    result = project.run("diff")
    assert result.code == 3 and "ahead of the project: v1.12.99 is newer" in result.out
    assert "ahead of the project" in project.ok("status").out

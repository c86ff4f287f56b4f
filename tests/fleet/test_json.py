"""`-o json` of the commands that change nodes: one true document, however they end."""

import json
import signal

import click
import pytest

from talm_py import errors
from talm_py.cli import exits, outcome, state
from talm_py.fleet import results
from talm_py.sim import lab as labs
from tests.cli import test_process as processes
from tests.fleet import support

Fault = labs.Fault
JSON = ("-f", "nodes", "-o", "json")
KEYS = ["command", "state", "exitCode", "nodes", "warnings", "errors"]


def read(code, out):
    """The document's state and each node's result. Anything else on stdout would not parse."""
    document = json.loads(out)
    assert (list(document), document["exitCode"]) == (KEYS, code)
    return document["state"], {node["name"]: node["result"] for node in document["nodes"]}


@pytest.mark.exhaustive
def test_each_command_of_a_life_cycle(cluster):
    made = cluster("cp1", "w1", installed=False)
    for words, expected in [
        (("apply", "-i"), {"cp1": "applied", "w1": "applied"}),
        (("bootstrap",), {"cp1": "started"}),
        (("bootstrap", "--if-needed"), {"cp1": "unchanged"}),
        (("reboot", *support.QUICK), {"cp1": "rebooted", "w1": "rebooted"}),
        (("upgrade", "-i", "r.example/i:v1.13.9", *support.QUICK), {"cp1": "upgraded", "w1": "upgraded"}),
        (("reset", "--yes"), {"cp1": "reset", "w1": "reset"}),
    ]:
        result = made.project.ok(*words, *JSON)
        assert read(result.code, result.out) == ("done", expected)


@pytest.mark.exhaustive
def test_a_refusal_names_the_node_and_a_failure_stops_the_rest(cluster):
    made = cluster("cp1", "w1")
    made.patch(support.LIVE)
    result = made.apply("-o", "json", "--dry-run")
    assert read(result.code, result.out) == ("done", {"cp1": "dry-run", "w1": "dry-run"})
    assert "rack" in result.err

    made.nodes["w1"].inject(Fault.DOWN)
    result = made.apply("-o", "json")
    assert read(result.code, result.out) == ("failed", {"cp1": "not-touched", "w1": "not-touched"})
    document = json.loads(result.out)
    assert [len(node["errors"]) for node in document["nodes"]] == [0, 1]
    assert document["errors"][0] == document["nodes"][1]["errors"][0]

    made.nodes["cp1"].inject(Fault.REFUSE, on="ApplyConfiguration", skip=1)
    result = made.apply("-o", "json", "--skip-unreachable")
    assert read(result.code, result.out) == ("failed", {"cp1": "not-touched", "w1": "skipped"})
    document = json.loads(result.out)
    assert len(document["errors"]) == 1 and "w1: skipped" in document["warnings"][-1]["message"]


def test_errors_before_any_node_is_dialled(project):
    project.add_node()
    project.write("patches/cluster/bad.yaml", "machine: {nope: 1}\n")
    result = project.run("apply", *JSON)
    assert read(1, result.out) == ("failed", {})
    assert [(each["file"], each["line"]) for each in json.loads(result.out)["errors"]] == [
        ("patches/cluster/bad.yaml", 1)
    ]
    result = project.run("reboot", "--timeout", "soon", *JSON)
    assert read(2, result.out) == ("failed", {}) and "soon" in result.out
    assert "exitCode" not in project.ok("reboot", *JSON, "--help").out


def test_a_command_of_several_steps_with_a_key_of_its_own_and_no_secret(capsys):
    @click.command()
    @outcome.json_output
    @state.pass_session
    def command(session):
        session.redactor.add(["made-up-secret-71"])
        outcome.add(session, plan=["apply", "reboot"])
        for step in ("apply", "reboot"):
            row = results.Row("cp1", "192.0.2.4", results.Result.FAILED, "it said made-up-secret-71")
            row.warn("it said made-up-secret-71")
            session.console.begin_step(step)
            session.console.report([row])
        raise errors.TalmError("it said made-up-secret-71", hint="or made-up-secret-71")

    assert exits.run(command, ["-o", "json"]) == 1
    out = capsys.readouterr().out
    document = json.loads(out)
    assert [node["step"] for node in document["nodes"]] == document["plan"] == ["apply", "reboot"]
    assert "it said ***" in out and "secret-71" not in out


@pytest.mark.parametrize(
    ("number", "in_background"),
    [
        (signal.SIGTERM, False),
        pytest.param(signal.SIGTERM, True, marks=pytest.mark.exhaustive),
        pytest.param(signal.SIGINT, False, marks=pytest.mark.exhaustive),
    ],
)
@pytest.mark.exhaustive
def test_a_signal_in_the_middle_of_a_rollout(cluster, number, in_background):
    made = cluster("cp1", "w1", "w2")
    made.nodes["w1"].inject(Fault.NEVER_RETURNS)
    ignoring = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"] if in_background else []
    process = processes.start(
        made.project,
        ["reboot", *JSON, *support.QUICK],
        program=[*ignoring, *processes.PROGRAM],
    )
    assert any("w1: waiting for the node to come back" in line for line in process.stderr)
    process.send_signal(number)
    out, error = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in error) == (128 + number, False)
    assert read(process.returncode, out) == (
        "interrupted",
        {"cp1": "rebooted", "w1": "unknown", "w2": "not-touched"},
    )
    assert "Reboot" not in made.nodes["w2"].state().calls

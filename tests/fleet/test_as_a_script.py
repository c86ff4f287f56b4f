"""Actions called as functions, with no command line."""

import subprocess
import sys

import pytest

from talm_py import errors
from talm_py.actions import apply, bootstrap, reboot, reset, upgrade
from talm_py.compose import workspace as workspaces
from talm_py.fleet import dialling, results, selection
from talm_py.project import layout
from talm_py.secrets import redaction
from tests import judges
from tests.fleet import support

Result = results.Result
SCRIPT = """
import pathlib, sys

sys.modules["click"] = sys.modules["talm_py.cli"] = None  # so importing either fails

from talm_py.actions import apply
from talm_py.compose import workspace as workspaces
from talm_py.fleet import dialling, selection
from talm_py.project import layout
from talm_py.secrets import redaction

class Silent:
    say = warn = show = track = report = lambda *_, **__: None

workspace = workspaces.Workspace(layout.load(pathlib.Path(sys.argv[1])), workspaces.Options(), redaction.Redactor())
dialer = dialling.Dialer(workspace, dialling.Options())
rows = apply.run(dialer, selection.select(workspace, ()), apply.Options(settle_time=0.02), Silent())
print([(row.name, row.result.value) for row in rows])
"""


def opened(made, **flags):
    project = layout.load(made.project.root)
    workspace = workspaces.Workspace(project, workspaces.Options(), redaction.Redactor())
    return dialling.Dialer(workspace, dialling.Options(**flags)), selection.select(workspace, ())


@pytest.mark.exhaustive
def test_apply_runs_without_click_and_prints_nothing(cluster):
    made = cluster()
    made.patch(support.NETWORK)
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, made.project.root], cwd=judges.ROOT, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("[('cp1', 'applied')]\n", "")
    assert b"nas" in made.nodes["cp1"].state().stored


@pytest.mark.exhaustive
def test_a_script_answers_the_questions_and_chains_the_verbs(cluster, capfd):
    made = cluster(installed=False, extend=lambda made: made.disk("sdb"))
    node, no, yes = made.nodes["cp1"], support.Script(answer=False), support.Script(answer=True)
    with pytest.raises(errors.TalmError, match="not confirmed"):
        apply.run(*opened(made, insecure=True), apply.Options(), no)
    assert "Erase /dev/sda?" in no.questions[0]
    assert node.state().maintenance

    def outcome(rows):
        assert yes.reported == rows
        return [row.result for row in rows]

    assert outcome(apply.run(*opened(made, insecure=True), apply.Options(), yes)) == [Result.APPLIED]
    bootstrap.run(*opened(made), bootstrap.Options(), yes)
    assert node.state().etcd_member
    newer = upgrade.Options(image="r.example/i:v1.13.9", settle_time=0.02)
    assert outcome(upgrade.run(*opened(made), newer, yes)) == [Result.UPGRADED]
    assert outcome(reboot.run(*opened(made), reboot.Options(settle_time=0.02), yes)) == [Result.REBOOTED]
    assert outcome(reset.run(*opened(made), reset.Options(), yes)) == [Result.RESET]
    assert "cp1: waiting for the node to come back" in yes.said
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("apply -f nodes --timeout 4s --settle-time 3s", "at most half of --timeout"),
        ("reboot --nodes 127.0.0.1:1,127.0.0.1:2 --wait=false", "takes one node"),
        ("template -f nodes --output-dir out", "needs --full"),
    ],
)
def test_an_actions_usage_error_exits_with_2(project, words, message):
    project.add_node(address="127.0.0.1:1")
    result = project.run(*words.split())
    assert result.code == 2
    assert result.err.startswith(f"Usage: talm-py {words.split()[0]} ")
    assert message in result.err

"""Faults at each step of a sync, and Ctrl-C right after a node was changed.

Whatever the first run's outcome: etcd keeps its quorum and is bootstrapped once, no node is reset, no step starts
after one has failed, and a second run finishes the job.
"""

import json

import pytest

from talm_py.api import client
from talm_py.sim import lab as labs
from tests.fleet import support, tables
from tests.fleet.test_sync import planned, render, sync

Fault = labs.Fault
NODES = ("cp1", "cp2", "cp3", "w1")
# The job, the node, the call, and how many such calls pass first.
STEPS = [
    ("build", "cp2", "Version", 0),
    ("build", "cp2", "ApplyConfiguration/auto", 0),
    ("build", "cp1", "Bootstrap", 0),
    ("build", "w1", "ApplyConfiguration/auto", 0),
    ("build", "cp1", "Kubeconfig", 0),
    ("move", "cp2", "Version", 0),
    ("move", "cp2", "EtcdMemberList", 1),
    ("move", "cp2", "Upgrade", 0),
    ("move", "cp2", "ApplyConfiguration/try", 0),
    ("move", "cp2", "ApplyConfiguration/no-reboot", 0),  # confirms the trial
    ("move", "cp2", "ApplyConfiguration/no-reboot", 1),  # the API server
    ("move", "cp2", "ApplyConfiguration/no-reboot", 2),  # the other components
    ("move", "w1", "ApplyConfiguration/no-reboot", 1),
    ("reboot", "cp2", "Reboot", 0),
]
# The single commands' own table has every other fault.
ANYWHERE = (Fault.DROP_REPLY, Fault.REFUSE, Fault.DOWN)
ONLY_AT = {
    "Upgrade": (Fault.ROLLBACK, Fault.SEQUENCE_FAILS, Fault.NEVER_RETURNS, Fault.BROKEN_POD),
    "Reboot": (Fault.NEVER_RETURNS, Fault.ETCD_WAITS),
    "Bootstrap": (Fault.QUIET, Fault.ETCD_WAITS),
}
TABLE = [(*step, fault) for step in STEPS for fault in (*ANYWHERE, *ONLY_AT.get(step[2], ()))]
SAMPLE = ("build", "cp1", "Bootstrap", 0, Fault.DROP_REPLY)
CHANGING = ("apply", "bootstrap", "upgrade", "reboot")


def prepare(cluster, job):
    made = cluster(*NODES, installed=False)
    if job == "build":
        return made
    render(made.project, "v1.12", "v1.34.1")
    made.project.ok("apply", "-i", "-f", "nodes")
    made.project.ok("bootstrap", "-f", "nodes/cp1.yaml")
    if job == "move":
        made.project.set_values({"schematic": {"version": "v1.12.12"}})
        render(made.project, "v1.12", "v1.35.4")
        made.patch(support.NETWORK)
    else:
        made.project.write("patches/sets/controlplane/etcd.yaml", "cluster: {etcd: {extraArgs: {a: b}}}\n")
        assert made.apply().code == 0
    return made


def finish(made):
    for node in made.nodes.values():
        node.heal()
        node.expire_try()
    sync(made.project)
    states = [node.state() for node in made.nodes.values()]
    assert planned(made.project) == []
    assert not made.lab.quorum_lost
    assert [state.etcd_member for state in states] == [True, True, True, False]
    assert ["Bootstrap" in state.calls for state in states] == [True, False, False, False]
    assert not any("Reset" in state.calls for state in states)


@tables.rows(("job", "victim", "call", "skip", "fault"), TABLE, SAMPLE)
def test_fault(cluster, job, victim, call, skip, fault):
    made = prepare(cluster, job)
    made.nodes[victim].inject(fault, on=call, skip=skip)
    times = ("--timeout", "2s", "--try-timeout", "2s", "--call-timeout", "2")
    result = made.project.run("sync", "--yes", "-o", "json", *support.QUICK, *times)
    done = [step["done"] for step in json.loads(result.out)["steps"]]
    assert done == sorted(done, reverse=True)
    assert result.code == 1 or all(done)
    assert (
        made.nodes[victim].state().faults_struck or result.code == 1
    )  # under load, a deadline may come first
    assert not made.lab.quorum_lost
    finish(made)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("job", "after"),
    [("build", n) for n in (1, 4)] + [("move", n) for n in (2, 6, 7, 18)] + [("reboot", 2)],
)
def test_an_interrupt_right_after_a_change(cluster, monkeypatch, job, after):
    made, sent = prepare(cluster, job), []

    def interrupting(call):
        async def wrapper(*arguments, **options):
            reply = await call(*arguments, **options)
            sent.extend([call] * (not options.get("dry_run")))
            if len(sent) == after:
                raise KeyboardInterrupt
            return reply

        return wrapper

    with monkeypatch.context() as patched:
        for name in CHANGING:
            patched.setattr(client.Node, name, interrupting(getattr(client.Node, name)))
        result = made.project.run("sync", "--yes", "-o", "json", *support.QUICK)
    assert json.loads(result.out)["state"] == "interrupted"
    finish(made)

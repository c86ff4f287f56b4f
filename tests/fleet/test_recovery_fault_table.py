"""Each fault, and Ctrl-C, at each step of `remove` and `replace`, for the last of three control planes, alive or dead.

What must hold whatever the outcome: etcd keeps its quorum, the other nodes and members stay as they were, the result is
true, and a second run finishes the job without wiping the new machine.
"""

import asyncio
import signal

import pytest

from talm_py.actions import reset
from talm_py.actions.apply import sending
from talm_py.actions.remove import etcd_member, retirement
from talm_py.sim import lab as labs
from tests.fleet import support, tables

Fault = labs.Fault
PER_CALL = (Fault.DROP_REQUEST, Fault.DROP_REPLY, Fault.REFUSE)
OUTAGES = (Fault.QUIET, Fault.DOWN, Fault.UNHEALTHY, Fault.ETCD_WAITS, Fault.ETCD_HANGS)
# Whom a fault strikes, at or after which call. An outage of a second member would cost the quorum by itself.
STEPS = [
    *(
        ("old", call, PER_CALL + OUTAGES[:3])
        for call in ("Version", "EtcdStatus", "EtcdMemberList", "Events")
    ),
    ("old", "Reset", (*PER_CALL, *OUTAGES, Fault.SEQUENCE_FAILS, Fault.WIPE_FAILS, Fault.NEVER_RETURNS)),
    *(
        ("peer", call, PER_CALL)
        for call in ("Version", "EtcdStatus", "EtcdMemberList", "EtcdRemoveMemberByID")
    ),
    ("new", "Version", (*PER_CALL, Fault.QUIET, Fault.DOWN)),
    ("new", "ApplyConfiguration/auto", (*PER_CALL, *OUTAGES, Fault.SEQUENCE_FAILS, Fault.NEVER_RETURNS)),
    ("new", "EtcdStatus", PER_CALL + OUTAGES),
]
TABLE = [
    (job, life, who, call, fault)
    for job in ("remove", "replace")
    for life in ("alive", "dead")
    for who, call, faults in STEPS
    for fault in faults
    # The old machine is gone before the new one is sent anything, so its life makes no difference to that.
    if (who, life) not in (("old", "dead"), ("new", "alive")) and (who, job) != ("new", "remove")
    # Only a machine that is to come back can show that its wipe failed, and the old one of a `replace` is switched off.
    if (job, fault) != ("replace", Fault.WIPE_FAILS)
]
SAMPLE = [("remove", "dead", "peer", "EtcdRemoveMemberByID", Fault.DROP_REPLY)]


class Scene:
    def __init__(self, cluster, job, life):
        self.made, self.job = cluster("cp1", "cp2", "cp3", direct=True), job
        self.project, self.lab = self.made.project, self.made.lab
        self.old, self.peer, self.is_dead = self.made.nodes["cp3"], self.made.nodes["cp1"], life == "dead"
        self.new = self.lab.add(support.machine("fresh", 9).facts(), listen="127.0.6.9:0", install_time=0.05)
        [self.etcd] = self.lab.cluster.etcds
        self.ids = [member.id for member in self.etcd.members]
        self.lab.settle()
        self.others = self.read_others()
        if self.is_dead:
            self.old.inject(Fault.DOWN)

    def read_others(self):
        states = (self.made.nodes[name].state() for name in ("cp1", "cp2"))
        return [(state.stored, state.boots) for state in states], [each.id for each in self.etcd.members[:2]]

    def run(self, seconds):
        flags = ("--nodes", self.new.address) if self.job == "replace" else ("--reboot",)
        times = ("--timeout", f"{seconds}s", "--call-timeout", seconds)
        result = self.project.run(self.job, "cp3", "--yes", *flags, *times)
        self.lab.settle()
        assert not self.lab.quorum_lost
        assert self.read_others() == self.others
        assert "Reset" not in self.new.state().calls
        said = support.results(result.out).get("cp3", "not touched")
        assert (result.code == 0) == (said in ("removed", "replaced")) or result.code == 130, result.err
        is_member = self.ids[2] in [member.id for member in self.etcd.members]
        if said == "not touched":
            assert (is_member, bool(self.old.state().stored), self.new.state().stored) == (True, True, None)
        if result.code == 0:
            assert not is_member
            assert (
                (self.project.root / "nodes/cp3.yaml").exists()
                == self.new.state().etcd_member
                == (self.job == "replace")
            )
            assert not (self.project.root / "facts/cp3.replacing").exists()
        return result

    def finish(self, first):
        """Run it again after a failure, with the faults gone."""
        if first.code:
            for node in [self.peer, self.new] + [self.old] * (
                not self.is_dead and bool(self.old.state().stored)
            ):
                node.heal()
            self.lab.settle()
            again = self.run(60)
            assert again.code == 0, again.err
            assert [member.hostname for member in self.etcd.healthy] == ["cp1", "cp2", "cp3"][
                : 2 + (self.job == "replace")
            ]


@tables.rows(("job", "life", "who", "call", "fault"), TABLE, *SAMPLE)
def test_fault(cluster, job, life, who, call, fault):
    scene = Scene(cluster, job, life)
    getattr(scene, who).inject(fault, on=call)
    scene.finish(scene.run(0.8))
    assert getattr(scene, who).state().faults_struck


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("job", "holder", "step"),
    [
        *(
            (job, *step)
            for job in ("remove", "replace")
            for step in [(reset, "wipe_node"), (etcd_member, "remove")]
        ),
        ("remove", retirement.Retirement, "carry_out"),
        ("replace", retirement.Retirement, "carry_out"),
        ("replace", sending.Sender, "_install"),
    ],
)
def test_an_interrupted_run_is_finished_by_the_next(cluster, monkeypatch, job, holder, step):
    scene, original = Scene(cluster, job, "alive"), getattr(holder, step)

    async def interrupted(*arguments):
        await original(*arguments)
        signal.raise_signal(signal.SIGINT)
        await asyncio.Event().wait()

    with monkeypatch.context() as patched:
        patched.setattr(holder, step, interrupted)
        first = scene.run(60)
    assert first.code == 130
    scene.finish(first)


@pytest.mark.exhaustive
@pytest.mark.parametrize("job", ["remove", "replace"])
def test_a_member_that_fails_while_the_question_is_open_stops_it(cluster, monkeypatch, job):
    scene, original = Scene(cluster, job, "alive"), retirement.Retirement.carry_out

    async def later(leaving):
        scene.peer.inject(Fault.DOWN)
        await original(leaving)

    with monkeypatch.context() as patched:
        patched.setattr(retirement.Retirement, "carry_out", later)
        first = scene.run(60)
    assert "etcd would lose its quorum" in first.err
    scene.finish(first)

"""Each fault at each step, on the second of three control planes, and on one of two workers that go at once.

The outcome of a row may vary with the machine's load. What must hold whatever it is: no further node is touched
after a failure, etcd keeps its quorum, the table is true, and a second run finishes the job.

The whole table takes long; `tables` says which rows run when.
"""

import asyncio
import functools
import itertools

import pytest

from talm_py.fleet import guard, rollout, watch
from talm_py.sim import lab as labs
from tests.fleet import support, tables

Fault = labs.Fault
# From which release to which. From v1.13 an upgrade goes in steps, through LifecycleService.
UPGRADES = {"upgrade": ("v1.12", "v1.13.9"), "stepwise": ("v1.13", "v1.14.0")}
NEW = UPGRADES["upgrade"][1]
# The job, and the call that the fault strikes or follows. A lasting fault after the change hits the wait for health.
STEPS = [
    ("network", "Version"),
    ("network", "ApplyConfiguration/dry-run"),
    ("network", "ApplyConfiguration/staged"),
    ("network", "ApplyConfiguration/try"),
    ("network", "ApplyConfiguration/no-reboot"),
    ("reboot", "EtcdMemberList"),
    ("reboot", "ApplyConfiguration/auto"),
    ("upgrade", "Version"),
    ("upgrade", "EtcdMemberList"),
    ("upgrade", "Events"),
    ("upgrade", "Upgrade"),
    ("stepwise", "Pull"),
    ("stepwise", "EtcdMemberList"),
    ("stepwise", "LifecycleUpgrade"),
    ("stepwise", "Events"),
    ("stepwise", "Reboot"),
]
ONLY = {
    Fault.ROLLBACK: (*UPGRADES,),
    Fault.SEQUENCE_FAILS: (*UPGRADES,),
    Fault.NEVER_RETURNS: ("reboot", *UPGRADES),
    Fault.BROKEN_POD: ("reboot", *UPGRADES),
    Fault.WIPE_FAILS: (),
    Fault.SNAPSHOT_CUT: (),
}
OF_CONTROL_PLANES = (Fault.BROKEN_POD, Fault.ETCD_WAITS, Fault.ETCD_HANGS)
TABLE = [(job, call, fault) for job, call in STEPS for fault in Fault if job in ONLY.get(fault, (job,))]
WORKER_TABLE = [row for row in TABLE if row[1] != "EtcdMemberList" and row[2] not in OF_CONTROL_PLANES]
RESET_TABLE = [("reset", call, fault) for call in ("Version", "Events", "Reset") for fault in Fault]
STOPPING = (Fault.QUIET, Fault.DOWN, Fault.UNHEALTHY, Fault.ETCD_WAITS, Fault.REFUSE, *ONLY)
GOOD = ("applied", "upgraded")


def run(made, job, seconds, *flags):
    if job in UPGRADES:
        image = f"r.example/installer:{UPGRADES[job][1]}"
        return made.project.run(
            "upgrade",
            "-f",
            "nodes",
            "--image",
            image,
            "--timeout",
            seconds,
            "--call-timeout",
            seconds[:-1],
            *support.QUICK,
            *flags,
        )
    return made.apply("--timeout", seconds, "--wait-timeout", seconds, "--call-timeout", seconds[:-1], *flags)


def done(job, state):
    mark = b"nas" if job == "network" else b"A: b"
    return state.version == UPGRADES[job][1] if job in UPGRADES else mark in state.stored


def release_of(job):
    return UPGRADES[job][0] if job in UPGRADES else "v1.12"


rows = functools.partial(tables.rows, ("job", "call", "fault"))


def strike(made, victim, job, call, fault, *flags):
    """Each node's result, once it is shown to be true, and whether the fault was one that must stop the rollout."""
    made.patch(support.NETWORK if job == "network" else support.REBOOT)
    made.lab.settle()
    before = {name: node.state() for name, node in made.nodes.items()}
    made.nodes[victim].inject(fault, on=call, seconds=0.05)
    result = run(made, job, "0.8s", *flags)
    made.lab.settle()
    after = {name: node.state() for name, node in made.nodes.items()}
    said = support.results(result.out) or dict.fromkeys(after, "not touched")

    assert not made.lab.quorum_lost
    assert (result.code == 0) == (set(said.values()) <= set(GOOD)), result.err
    for name, state in after.items():
        old = before[name]
        if said[name] == "not touched":
            assert (state.active, state.stored, state.boots) == (old.active, old.stored, old.boots)
            assert not state.upgrade_pending
        elif said[name] == "staged":
            assert (job, state.boots, state.upgrade_pending) == ("stepwise", old.boots, True)
        elif said[name] in (*GOOD, "unhealthy"):
            assert done(job, state)
        elif said[name] in ("reverted", "rolled back", "failed"):
            assert not done(job, state)
            assert state.active == old.active
        else:
            assert said[name] == "unknown"
    # Once the installer has ended, this fault only spoils the shutdown, and the node reboots all the same.
    too_late = (
        job == "stepwise"
        and fault is Fault.SEQUENCE_FAILS
        and call in ("LifecycleUpgrade", "Events", "Reboot")
    )
    return said, bool(after[victim].faults_struck) and fault in STOPPING and not too_late


def finish(made, job, *flags):
    for node in made.nodes.values():  # under load, any of them may have missed a deadline
        node.heal()
        node.expire_try()
    made.lab.settle()
    again = run(made, job, "60s", *flags)
    assert again.code == 0, again.err
    assert all(done(job, node.state()) for node in made.nodes.values())
    assert not made.lab.quorum_lost


@pytest.mark.exhaustive
@rows(
    TABLE,
    ("network", "ApplyConfiguration/no-reboot", Fault.DROP_REPLY),
)
def test_fault(cluster, job, call, fault):
    made = cluster("cp1", "cp2", "cp3", version=release_of(job))
    said, must_stop = strike(made, "cp2", job, call, fault)
    for earlier, later in itertools.pairwise(said.values()):
        assert earlier in GOOD or later == "not touched"
    assert not must_stop or said["cp3"] == "not touched"
    finish(made, job)


@pytest.mark.exhaustive
@rows(
    WORKER_TABLE,
    ("upgrade", "Upgrade", Fault.DROP_REPLY),
)
def test_fault_among_parallel_workers(cluster, monkeypatch, job, call, fault):
    """w2 is held at its first step until w1 has ended, so it is under way then, and w3 still waits."""
    made = cluster("cp1", "w1", "w2", "w3", version=release_of(job))
    (made.project.root / "nodes/cp1.yaml").unlink()  # it only signs for the workers
    del made.nodes["cp1"]
    roll = rollout.run

    def overlapping(turns, ui, **options):
        ended = asyncio.Event()

        async def work(turn):
            if turn.row.name == "w2":
                await ended.wait()
            try:
                await turn.work()
            finally:
                if turn.row.name == "w1":
                    ended.set()

        return roll([turn._replace(work=functools.partial(work, turn)) for turn in turns], ui, **options)

    with monkeypatch.context() as patched:
        patched.setattr(rollout, "run", overlapping)
        said, must_stop = strike(made, "w1", job, call, fault, "--parallel", "2")
    # A worker is held to how it was, so one that ailed before its turn only earns a warning.
    ailed = fault is Fault.UNHEALTHY and call in ("Version", "ApplyConfiguration/dry-run", "Pull")
    assert not must_stop or ailed or said["w1"] not in GOOD
    if said["w1"] not in GOOD:
        assert said["w3"] == "not touched"
    finish(made, job, "--parallel", "2")


@pytest.mark.exhaustive
@rows(RESET_TABLE, ("reset", "Reset", Fault.DROP_REPLY))
def test_a_reset_is_reported_as_it_went(cluster, job, call, fault):
    made = cluster("cp1", "cp2", "cp3")
    node = made.nodes["cp2"]
    node.inject(fault, on=call, seconds=0.05)
    times = ("--timeout", "0.8s", "--call-timeout", "0.8")
    result = made.project.run(job, "-f", "nodes/cp2.yaml", "--yes", "--reboot", *times)
    made.lab.settle()
    said, wiped = support.results(result.out).get("cp2", "not touched"), node.state().stored is None
    assert (result.code == 0) == (said == "reset"), result.err
    assert not made.lab.quorum_lost
    if "wiped STATE" in result.out:
        assert wiped
    elif said in ("not touched", "failed"):
        assert not wiped
    else:
        assert said == "unknown" or "was not seen" in result.out


@pytest.mark.parametrize(
    "command",
    [
        ("upgrade", "--image", f"r.example/installer:{NEW}"),
        ("apply", "--skip-post-apply-verify=false"),
    ],
    ids=lambda command: command[0],
)
@pytest.mark.exhaustive
def test_a_node_that_is_lost_before_the_last_look_is_not_called_done(cluster, monkeypatch, command):
    """An upgrade is looked at once more for a rollback, and a config is read back, after the node was healthy."""
    made = cluster()
    made.patch(support.LIVE)
    wait_for_health, wait_until = guard.Guard.wait_for_health, watch.wait_until

    async def then_down(*arguments, **options):
        await wait_for_health(*arguments, **options)
        made.nodes["cp1"].inject(Fault.DOWN)
        # Only the wait that cannot succeed is cut short.
        monkeypatch.setattr(watch, "wait_until", lambda places, probe, _: wait_until(places, probe, 0.05))

    monkeypatch.setattr(guard.Guard, "wait_for_health", then_down)
    result = made.project.run(*command, "-f", "nodes", *support.QUICK)
    assert (result.code, support.results(result.out)) == (1, {"cp1": "unknown"})

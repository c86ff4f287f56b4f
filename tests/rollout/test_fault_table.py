"""Each fault at each step, on the second of three control planes.

The outcome of a row may vary with the machine's load. What must hold whatever it is: no further node is touched
after a failure, etcd keeps its quorum, the table is true, and a second run finishes the job.

The whole table takes minutes, so every eleventh row runs unless WHOLE_FAULT_TABLE=1.
"""

import os

import pytest

from talm_py.sim import lab as labs
from tests.rollout import support

Fault = labs.Fault
NEW = "v1.13.9"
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
    ("upgrade", "Upgrade"),
]
ONLY = {Fault.ROLLBACK: ("upgrade",), Fault.NEVER_RETURNS: ("reboot", "upgrade")}
TABLE = [(job, call, fault) for job, call in STEPS for fault in Fault if job in ONLY.get(fault, (job,))]
ROWS = TABLE if os.environ.get("WHOLE_FAULT_TABLE") == "1" else TABLE[::11]


def run(made, job, seconds):
    if job == "upgrade":
        image = f"r.example/installer:{NEW}"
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
        )
    return made.apply("--timeout", seconds, "--wait-timeout", seconds, "--call-timeout", seconds[:-1])


def done(job, state):
    mark = b"nas" if job == "network" else b"A: b"
    return state.version == NEW if job == "upgrade" else mark in state.stored


@pytest.mark.parametrize(("job", "call", "fault"), ROWS, ids=lambda value: getattr(value, "name", value))
def test_fault(cluster, job, call, fault):
    made = cluster("cp1", "cp2", "cp3")
    made.patch(support.NETWORK if job == "network" else support.REBOOT)
    before = {name: node.state() for name, node in made.nodes.items()}
    made.nodes["cp2"].inject(fault, on=call, seconds=0.05)
    result = run(made, job, "0.8s")
    made.lab.settle()
    after = {name: node.state() for name, node in made.nodes.items()}
    said = support.results(result.out) or dict.fromkeys(after, "not touched")

    assert not made.lab.quorum_lost
    assert (result.code == 0) == (set(said.values()) <= {"applied", "upgraded"}), result.err
    stopped = False
    for name, state in after.items():
        old = before[name]
        if stopped or said[name] == "not touched":
            assert said[name] == "not touched"
            assert (state.active, state.stored, state.boots) == (old.active, old.stored, old.boots)
        elif said[name] in ("applied", "upgraded", "unhealthy"):
            assert done(job, state)
        elif said[name] in ("reverted", "rolled back"):
            assert not done(job, state)
            assert state.active == old.active
        else:
            assert said[name] == "unknown"
        stopped |= said[name] not in ("applied", "upgraded")
    if after["cp2"].faults_struck and fault in (
        Fault.QUIET,
        Fault.DOWN,
        Fault.UNHEALTHY,
        Fault.REFUSE,
        *ONLY,
    ):
        assert said["cp3"] == "not touched"

    made.nodes["cp2"].heal()
    made.nodes["cp2"].expire_try()
    made.lab.settle()
    again = run(made, job, "20s")
    assert again.code == 0, again.err
    assert all(done(job, node.state()) for node in made.nodes.values())
    assert not made.lab.quorum_lost

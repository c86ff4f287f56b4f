"""Upgrades from v1.13, through LifecycleService, and what that service leaves to us."""

import pytest

from talm_py.api import wire
from talm_py.sim import lab as labs
from talm_py.sim import service
from tests.fleet import support

NEW = "v1.14.0"
STEPS = ["Pull", "LifecycleUpgrade", "Reboot"]
KERNEL_ARGS = "machine: {install: {extraKernelArgs: [quiet], grubUseUKICmdline: false}}\n"


def upgrade(made, *flags, tag=NEW):
    image = f"r.example/installer:{tag}"
    return made.project.run("upgrade", "-f", "nodes/cp1.yaml", "--image", image, *support.QUICK, *flags)


def calls(made):
    return [call for call in made.nodes["cp1"].state().calls if call in (*STEPS, "Upgrade")]


@pytest.mark.parametrize(
    ("patch", "flags", "expected"),
    [
        ("", [], STEPS),
        (KERNEL_ARGS, [], ["Upgrade"]),
        pytest.param("", ["--stage"], ["Upgrade"], marks=pytest.mark.exhaustive),
        pytest.param("", ["--wait=false"], ["Upgrade"], marks=pytest.mark.exhaustive),
    ],
)
@pytest.mark.exhaustive
def test_the_older_call_is_kept_for_what_only_it_does(cluster, patch, flags, expected):
    made = cluster(version="v1.13")
    if patch:
        made.patch(patch)
        assert made.apply().code == 0
    result = upgrade(made, *flags)
    made.lab.settle()
    assert (result.code, calls(made), made.nodes["cp1"].state().version) == (0, expected, NEW), result.err
    assert ("older upgrade call" in result.err) == (expected != STEPS)


@pytest.mark.exhaustive
def test_every_etcd_member_must_be_healthy(cluster):
    made = cluster("cp1", "cp2", "cp3", version="v1.13")
    made.nodes["cp3"].inject(labs.Fault.DOWN)
    for flags in ([], ["--dry-run"]):
        assert "not fit for an upgrade: not healthy: cp3" in upgrade(made, "--skip-quorum-check", *flags).err
    assert "quorum" in upgrade(made, "--force").err
    assert "LifecycleUpgrade" not in calls(made)
    assert upgrade(made, "--skip-quorum-check", "--force", "--skip-health-check").code == 0


@pytest.mark.exhaustive
def test_two_members_are_refused(cluster):
    made = cluster("cp1", "cp2", version="v1.13")
    assert "it has two members" in upgrade(made, "--skip-quorum-check").err
    assert "LifecycleUpgrade" not in calls(made)


@pytest.mark.exhaustive
def test_no_reboot_follows_an_installer_that_did_not_end_well(cluster, monkeypatch):
    made = cluster(version="v1.13")
    assert "not found" in upgrade(made, tag="absent").err
    made.nodes["cp1"].inject(labs.Fault.SEQUENCE_FAILS)
    failed = upgrade(made)
    assert support.results(failed.out) == {"cp1": "failed"}
    assert "exit code 1: pre-flight checks failed" in failed.err
    # A stream can end well before its exit code, whose absence must not read as 0.
    cut = (lambda call: [{"progress": {"message": "installing"}}], ("os:admin",))
    monkeypatch.setitem(service.HANDLERS, wire.LIFECYCLE_UPGRADE, cut)
    assert support.results(upgrade(made).out) == {"cp1": "unknown"}
    assert "Reboot" not in calls(made)

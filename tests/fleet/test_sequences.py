"""`reboot`, `upgrade` and `reset` report what the node's events and its return showed, and no more."""

import contextlib

import pytest

from talm_py.api import client, events
from talm_py.compose import images
from talm_py.fleet import software
from talm_py.machine import facts
from talm_py.sim import lab as labs
from talm_py.sim import sequences
from talm_py.talos import installer
from tests.fleet import support

Fault = labs.Fault
RESET = ("reset", "-f", "nodes/cp1.yaml", "--yes")
ETCD_PARTITION = (
    "apiVersion: v1alpha1\nkind: VolumeConfig\nname: ETCD\nprovisioning: {minSize: 1GB, maxSize: 2GB}\n"
)


def outcome(result):
    return result.code, support.results(result.out).get("cp1", "not touched")


@pytest.mark.exhaustive
def test_a_reset_that_cannot_leave_etcd_is_refused_or_reported_as_failed(cluster):
    made = cluster("cp1", "cp2")
    made.nodes["cp2"].inject(Fault.DOWN)
    refused = made.project.run(*RESET)
    assert outcome(refused) == (1, "not touched") and "etcd has no leader" in refused.err

    failed = made.project.run(*RESET, "--skip-quorum-check")
    assert outcome(failed) == (1, "failed") and "nothing was wiped" in failed.out
    assert "failed to leave cluster: etcdserver: no leader" in failed.err and "--graceful=false" in failed.err
    made.lab.settle()
    state = made.nodes["cp1"].state()
    assert state.stored and state.etcd_member and state.stage == "running"

    assert "wiped STATE, EPHEMERAL" in made.project.ok(*RESET, "--graceful=false", "--reboot").out
    assert made.nodes["cp1"].state().maintenance


@pytest.mark.exhaustive
def test_a_wipe_is_claimed_only_when_the_node_is_back_without_its_config(cluster):
    made = cluster()
    node = made.nodes["cp1"]
    node.inject(Fault.WIPE_FAILS)
    back = made.project.run(*RESET, "--reboot")
    assert outcome(back) == (1, "failed") and "back with a config" in back.out
    node.heal()
    made.lab.settle()
    # The last member must not be asked to leave, even when the gate that counts members is skipped.
    off = made.project.ok(*RESET, "--skip-quorum-check")
    assert "was not seen" in off.out and "wiped" not in off.out
    made.lab.settle()
    assert (node.state().stage, node.state().stored) == ("off", None)


@pytest.mark.exhaustive
def test_reset_wipes_the_partitions_that_outlive_ephemeral(cluster):
    made = cluster(version="v1.14", installed=False)
    made.patch(ETCD_PARTITION)
    made.project.ok("apply", "-f", "nodes", "-i")
    made.project.ok("bootstrap", "-f", "nodes")
    named = made.project.ok(*RESET, "--reboot", "--system-labels-to-wipe", "EPHEMERAL")
    assert "keep their data: ETCD" in named.err
    made.lab.settle()
    assert made.nodes["cp1"].state().etcd_member
    assert "wiped STATE, EPHEMERAL, ETCD;" in made.project.ok(*RESET, "--reboot").out
    assert not made.nodes["cp1"].state().etcd_member


@pytest.mark.exhaustive
def test_a_sequence_that_is_locked_out_or_taken_over_is_not_called_done(cluster, monkeypatch):
    made = cluster()
    machine, reset = made.lab.cluster.machines[0], client.Node.reset
    machine.downtime = 3600

    async def interrupted(self, **options):
        actor = await reset(self, **options)
        await self.reboot()
        return actor

    async def too_late(self, **options):
        await self.reboot()
        return await reset(self, **options)

    for call, result, words in [
        (interrupted, "failed", "a reboot interrupted"),
        (too_late, "not touched", "busy"),
    ]:
        monkeypatch.setattr(client.Node, "reset", call)
        said = made.project.run(*RESET)
        assert outcome(said) == (1, result) and words in said.err
        machine.downtime = 0
        made.lab.do(lambda: sequences.reboot(machine))
        made.lab.settle()
        machine.downtime = 3600
    assert made.nodes["cp1"].state().stored


@pytest.mark.exhaustive
def test_a_stream_that_breaks_is_taken_up_again(cluster, monkeypatch):
    made = cluster()
    made.lab.cluster.machines[0].pace = 3600
    made.nodes["cp1"].inject(Fault.SEQUENCE_FAILS)
    subscribe = events.subscribe

    @contextlib.asynccontextmanager
    async def breaking(target, seconds, past=False):
        async with subscribe(target, seconds, past=past) as queue:
            if not past:
                queue.put_nowait(None)
            yield queue

    monkeypatch.setattr(events, "subscribe", breaking)
    result = made.project.run(*RESET)
    assert outcome(result) == (1, "failed") and "an injected fault" in result.err


@pytest.mark.exhaustive
def test_a_reboot_that_fails_on_its_way_down_is_a_warning(cluster):
    made = cluster()
    made.nodes["cp1"].inject(Fault.SEQUENCE_FAILS)
    result = made.project.run("reboot", "-f", "nodes", *support.QUICK)
    assert outcome(result) == (0, "rebooted") and "did not shut down cleanly" in result.err


@pytest.mark.exhaustive
def test_an_unusual_tag_is_no_rollback_and_hides_none(cluster):
    made = cluster()
    node, name = made.nodes["cp1"], "r.example/installer:"
    made.lab.cluster.images |= {name + "v1.12.8": "v1.12.9", name + "stable": "v1.12.10"}

    def run(tag, *flags):
        return made.project.run("upgrade", "-f", "nodes", "--image", name + tag, *support.QUICK, *flags)

    assert outcome(run("v1.12.7-build3", "--stage")) == (0, "upgraded")
    assert outcome(run("v1.12.7-build3")) == (0, "unchanged")
    node.inject(Fault.ROLLBACK)
    assert outcome(run("v1.12.7-build4")) == (1, "rolled back")
    node.heal()
    other = run("v1.12.8")
    assert "v1.12.7-build3 to v1.12.9" in other.out and "tag says v1.12.8" in other.err
    assert outcome(run("stable")) == (0, "upgraded") and node.state().version == "v1.12.10"


@pytest.mark.parametrize(
    ("tag", "old", "rolled_back"),
    [
        ("v1.12.7", "v1.12.6", True),
        ("v1.12.60", "v1.12.6", True),
        ("v1.12.7-build3", "v1.12.6", True),
        ("v1.14.0", "v1.14.0-rc.1", True),
        ("v1.14.0-rc.1", "v1.14.0", True),
        ("v1.12.6-build3", "v1.12.6", False),
        ("v1.0.5", "v1.12.6", False),
        ("v1.99.0", "v1.12.6", False),
        ("latest", "v1.12.6", False),
    ],
)
def test_a_node_on_its_old_release_has_rolled_back_only_if_the_tag_promised_another(tag, old, rolled_back):
    name = f"r.example/installer:{tag}"
    image = images.Installer(name, installer.release_of(name), None)
    assert (
        bool(software.describe_rollback(software.Software(old, {}), image, old, installed=True))
        == rolled_back
    )


@pytest.mark.parametrize(
    "cure",
    [
        ("reboot", *support.QUICK),
        pytest.param(("reset", "--yes", "--reboot"), marks=pytest.mark.exhaustive),
        pytest.param(
            ("upgrade", "--force", "--image", "r.example/i:v1.12.9", *support.QUICK),
            marks=pytest.mark.exhaustive,
        ),
    ],
    ids=lambda cure: cure[0],
)
@pytest.mark.exhaustive
def test_a_sick_etcd_does_not_block_its_cure(cluster, cure):
    made = cluster("cp1", "cp2", "cp3")
    sick = ("-f", "nodes/cp1.yaml", "--call-timeout", "1")
    made.nodes["cp1"].inject(Fault.ETCD_HANGS)
    # The others are still protected.
    assert "mend cp1 first" in made.project.run("reboot", "-f", "nodes/cp2.yaml", *sick[2:]).err
    if "--force" in cure:
        assert "--force skips it" in made.project.run("upgrade", *cure[2:], *sick).err
    made.project.ok(*cure, *sick)
    [etcd] = made.lab.cluster.etcds
    assert etcd.healthy == etcd.members and not made.lab.quorum_lost
    assert len(etcd.members) == (2 if cure[0] == "reset" else 3)


@pytest.mark.exhaustive
def test_a_node_behind_an_endpoint_is_followed_and_seen_to_return_to_maintenance_mode(cluster):
    made = cluster("cp1", "w1")
    behind = ("-f", "nodes/w1.yaml", "--nodes", made.nodes["w1"].ip, "-e", made.nodes["cp1"].address)
    assert "wiped STATE, EPHEMERAL" in made.project.ok("reset", *behind, "--yes", "--reboot").out
    status = made.project.run("status", *behind)
    assert (
        status.code == 1 and "may be in maintenance mode" in status.err and "nothing was sent" in status.err
    )


@pytest.mark.exhaustive
def test_an_upgrade_to_another_platforms_installer_is_refused(cluster):
    made = cluster(extend=lambda made: made.add(facts.PLATFORM, "platformmetadata", platform="hcloud"))
    command = ("upgrade", "-f", "nodes", "--image", f"factory.talos.dev/metal-installer/{'a' * 64}:v1.12.9")
    assert "comes back as metal" in made.project.refused(*command)
    assert made.nodes["cp1"].state().platform == "hcloud"
    made.project.ok(*command, "--skip-installer-check", *support.QUICK)
    assert made.nodes["cp1"].state().platform == "metal"


@pytest.mark.exhaustive
def test_a_container_is_neither_rebooted_upgraded_nor_wiped(cluster):
    made = cluster()
    made.lab.cluster.machines[0].platform = "container"
    for command in (["reboot"], ["reset", "--yes"], ["upgrade", "--image", "r.example/installer:v1.12.9"]):
        assert "container" in made.project.refused(*command, "-f", "nodes")
    assert not {"Reboot", "Reset", "Upgrade"} & set(made.nodes["cp1"].state().calls)

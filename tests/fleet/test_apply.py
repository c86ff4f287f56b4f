import pathlib

import pytest

from talm_py.actions import demo
from talm_py.actions.apply import sending
from talm_py.fleet import guard
from talm_py.sim import lab as labs
from talm_py.talos.impact import tables
from talm_py.yamltree import reader
from tests import harness
from tests.fleet import support

MOVED = support.link("addresses: [{address: 127.0.6.77/24}]", "routes: [{gateway: 127.0.6.254}]")


def applies(node):
    return [
        call.partition("/")[2]
        for call in node.state().calls
        if call.startswith("Apply") and "dry" not in call
    ]


def test_a_network_change_is_tried_and_then_confirmed(cluster):
    made = cluster()
    made.patch(support.NETWORK)
    result, node = made.apply(), made.nodes["cp1"]
    assert "+ StaticHostConfig/192.0.2.9" in result.err
    assert applies(node) == ["auto", "staged", "try", "no-reboot"]
    assert b"nas" in node.state().stored
    assert support.results(made.apply().out) == {"cp1": "unchanged"}


@pytest.mark.exhaustive
def test_a_kind_with_no_impact_class_is_tried_with_a_warning(cluster, monkeypatch):
    made = cluster()
    monkeypatch.delitem(tables.classes(), "WatchdogTimerConfig")
    made.patch("apiVersion: v1alpha1\nkind: WatchdogTimerConfig\ndevice: /dev/watchdog0\n")
    made.patch(support.REBOOT, "boot")
    assert "an unknown kind or field changes, and the change to machine.env needs a reboot" in made.refuses()
    made.patch("", "boot")
    assert "does not know what a change to WatchdogTimerConfig does" in made.apply().err
    assert applies(made.nodes["cp1"])[-2:] == ["try", "no-reboot"]


@pytest.mark.exhaustive
def test_a_trial_left_behind_survives_a_dry_run_and_is_confirmed_by_the_next_run(cluster):
    made = cluster()
    made.patch(support.NETWORK)
    node = made.nodes["cp1"]
    assert support.results(made.apply("--mode", "try").out) == {"cp1": "on trial"}
    assert made.apply("--dry-run").code == 0
    assert node.state().try_pending
    assert support.results(made.apply().out) == {"cp1": "applied"}
    assert applies(node).count("try") == 1
    assert b"nas" in node.state().stored


@pytest.mark.parametrize("version", ["v1.12", "v1.14"])
@pytest.mark.exhaustive
def test_a_network_change_with_a_reboot_needs_a_named_mode(cluster, version):
    made = cluster(version=version)
    made.patch(support.NETWORK)
    made.patch(support.REBOOT, "env")
    assert "split it" in made.refuses()
    boots = made.nodes["cp1"].state().boots
    assert support.results(made.apply("--mode", "reboot").out) == {"cp1": "applied"}
    assert made.nodes["cp1"].state().boots == boots + 1


@pytest.mark.exhaustive
def test_v1_14_is_told_that_a_reboot_is_due(cluster):
    made = cluster(version="v1.14")
    made.patch(support.REBOOT)
    assert "a reboot is due" in made.apply("--skip-post-apply-verify=false").out


@pytest.mark.exhaustive
def test_modes_are_obeyed(cluster):
    made = cluster()
    made.patch(support.REBOOT)
    assert "machine.env needs a reboot" in made.refuses("--mode", "no-reboot")
    assert support.results(made.apply("--mode", "staged").out) == {"cp1": "staged"}
    assert "already staged" in made.apply("--mode", "staged").out


@pytest.mark.exhaustive
def test_the_project_follows_a_confirmed_address_change(cluster):
    made = cluster(direct=True)
    node, project = made.nodes["cp1"], made.project
    project.replace("talosconfig", "127.0.0.1", node.address)
    new = node.listen_on("127.0.6.77")
    made.patch(MOVED)
    result = made.apply("--allow-address-change")
    assert result.code == 0, result.err
    assert f'nodes=["{new}"], endpoints=["{new}"]' in project.read("nodes/cp1.yaml")
    assert new in project.read("talosconfig")
    assert {line.split(":")[0] for line in project.read("facts/cp1.yaml").split("\n") if "6.77" in line} == {
        "node"
    }
    assert support.results(made.apply().out) == {"cp1": "unchanged"}


@pytest.mark.exhaustive
def test_behind_a_tunnel_only_the_tunnel_is_dialled_and_a_quiet_node_reverts(cluster, monkeypatch):
    made = cluster()
    node = made.nodes["cp1"]
    node.listen_on("127.0.6.77")  # dialling this would have confirmed the change
    made.patch(MOVED)
    before, files = node.state().active, made.project.files()
    say = guard.Guard.say

    def expire_when_given_up(self, row, text):
        if text.startswith("not confirming"):
            node.expire_try()
        say(self, row, text)

    # Only the watch is cut short; every deadline that has to be met stays long.
    monkeypatch.setattr(sending, "TRIAL_SHARE", 0.02)
    monkeypatch.setattr(guard.Guard, "say", expire_when_given_up)
    result = made.apply("--allow-address-change")
    assert (result.code, support.results(result.out)) == (1, {"cp1": "reverted"})
    assert (node.state().active, made.project.files()) == (before, files)


@pytest.mark.exhaustive
def test_a_folder_in_maintenance_mode_continues_and_rolls_before_the_bootstrap(cluster):
    made = cluster("cp1", "cp2", "w1", "w2", installed=False)
    made.nodes["cp2"].inject(labs.Fault.REFUSE, on="ApplyConfiguration/auto")
    assert list(support.results(made.apply("-i").out).values()) == ["applied", *["not touched"] * 3]
    assert list(support.results(made.apply("-i").out).values()) == ["unchanged", *["applied"] * 3]
    made.patch(support.REBOOT)
    assert list(support.results(made.apply("--parallel", "2").out).values()) == ["applied"] * 4


@pytest.mark.exhaustive
def test_no_control_plane_reboots_while_another_is_down(cluster):
    made = cluster("cp1", "cp2", "cp3")
    made.nodes["cp3"].inject(labs.Fault.UNHEALTHY)
    made.patch(support.REBOOT)
    for command in (["apply"], ["reboot"], ["upgrade", "--image", "r.example/installer:v1.13.9"]):
        assert "mend cp3 first" in made.project.refused(
            *command, "-f", "nodes/cp1.yaml", "--call-timeout", "3"
        )
    assert not made.lab.quorum_lost


@pytest.mark.exhaustive
def test_a_former_secret_is_not_shown(cluster):
    made = cluster()
    secret = reader.load_data(made.project.read("secrets.yaml"), "s")["trustdinfo"]["token"]
    made.project.replace("secrets.yaml", secret, "abcdef.0123456789abcdef")
    result = made.apply("--dry-run")
    assert "machine.token" in result.out
    assert secret not in result.out + result.err
    assert secret in made.apply("--dry-run", "--show-secrets-in-drift").out


@pytest.mark.exhaustive
def test_a_replaced_secret_value_that_only_the_node_holds_is_not_shown(cluster):
    made = cluster()
    made.patch("machine: {sysctls: {kernel.domainname: former-hunter2}, env: {TOKEN: gone-hunter2}}")
    assert made.apply().code == 0
    made.patch(support.LIVE)
    made.project.set_secret_values({"extraSysctls": {"kernel.domainname": "present-hunter2"}})
    made.project.ok("template", "-f", "nodes", "-I", "--offline")
    for result in (
        made.apply("--dry-run"),
        made.project.run("diff"),
        made.project.run("diff", "-o", "json"),
        made.apply(),
    ):
        assert "kernel.domainname" in result.out + result.err
        assert "hunter2" not in result.out + result.err


@pytest.mark.exhaustive
def test_mode_reboot_spares_the_unchanged_nodes_of_a_folder(cluster):
    made = cluster("cp1", "w1")
    made.project.write("patches/nodes/w1/env.yaml", support.REBOOT)
    boots = made.nodes["cp1"].state().boots
    assert support.results(made.apply("--mode", "reboot").out) == {"cp1": "unchanged", "w1": "applied"}
    assert made.nodes["cp1"].state().boots == boots
    made.project.ok("apply", "-f", "nodes/cp1.yaml", "--mode", "reboot", *support.QUICK)
    assert made.nodes["cp1"].state().boots == boots + 1


@pytest.mark.exhaustive
def test_dropping_a_staged_config_is_no_trial_and_leaves_no_reboot_due(cluster):
    made = cluster()
    made.patch(support.REBOOT)
    made.apply("--mode", "staged")
    (made.project.root / "patches/cluster/change.yaml").unlink()
    result, state = made.apply(), made.nodes["cp1"].state()
    assert "which this apply drops" in result.err
    assert result.out.rstrip().endswith("applied   without a reboot")
    assert state.stored == state.active


@pytest.mark.sampled
@pytest.mark.parametrize(
    "patch",
    [
        "machine: {systemDiskEncryption: {ephemeral: {provider: luks2, keys: [{nodeID: {}, slot: 0}]}}}",
        "apiVersion: v1alpha1\nkind: VolumeConfig\nname: EPHEMERAL\n"
        "encryption: {provider: luks2, keys: [{nodeID: {}, slot: 0}]}",
    ],
)
def test_encryption_is_not_switched_on_under_a_volume_unless_a_mode_is_named(cluster, patch):
    made = cluster()
    made.patch(patch)
    assert "fails at boot" in made.refuses()
    result = made.apply("--mode", "staged")
    assert support.results(result.out) == {"cp1": "staged"}
    assert "fails at boot" in result.err


def test_encryption_may_move_from_the_old_field_to_a_document(cluster):
    made, settings = cluster(installed=False), "{provider: luks2, keys: [{nodeID: {}, slot: 0}]}"
    made.patch(f"machine: {{systemDiskEncryption: {{ephemeral: {settings}}}}}")
    assert made.apply("-i").code == 0
    made.patch(f"apiVersion: v1alpha1\nkind: VolumeConfig\nname: EPHEMERAL\nencryption: {settings}")
    assert support.results(made.apply("--dry-run").out) == {"cp1": "dry run"}


@pytest.mark.exhaustive
def test_a_late_try_whose_confirmation_is_lost_is_never_called_applied(cluster):
    """The node's timer starts when the try arrives. A missed deadline only ends the run sooner."""
    made = cluster()
    node = made.nodes["cp1"]
    made.patch(support.NETWORK)
    node.inject(labs.Fault.LATENCY, on="ApplyConfiguration/try", seconds=0.4)
    node.inject(labs.Fault.DROP_REQUEST, on="ApplyConfiguration/no-reboot", times=None)
    result = made.apply("--timeout", "2s")
    assert result.code == 1
    assert support.results(result.out).get("cp1") != "applied"
    assert b"nas" not in node.state().stored


@pytest.mark.exhaustive
def test_a_worker_that_ailed_before_is_changed_and_named(cluster):
    made = cluster("cp1", "w1")
    made.nodes["w1"].inject(labs.Fault.UNHEALTHY)
    made.patch(support.LIVE)
    result = made.apply()
    assert support.results(result.out) == {"cp1": "applied", "w1": "applied"}
    assert "w1: not healthy, as before the change: kubelet" in result.err
    assert "cp1: not healthy" not in result.err


@pytest.mark.exhaustive
def test_the_demo_empties_its_own_folder_and_spares_others(tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(demo, "_tour", lambda *_: pathlib.Path("left-over").mkdir())
        assert harness.run("demo", cwd=tmp_path).code == 0
    monkeypatch.setattr(demo, "_QUICK", support.QUICK)
    result = harness.run("demo", cwd=tmp_path)
    assert result.code == 0, result.err
    assert not (tmp_path / "talm-demo/left-over").exists()
    assert "becomes a member of bond0" in result.err
    assert "BondConfig" in (tmp_path / "talm-demo/nodes/cp1.yaml").read_text()
    assert "did not make it" in harness.Project(tmp_path).refused("demo", ".")

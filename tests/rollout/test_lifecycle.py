from talm_py.discovery import facts
from talm_py.sim import lab as labs
from tests.rollout import support


def test_a_cluster_is_bootstrapped_once(cluster):
    made = cluster("cp1", "cp2", "w1", bootstrap=False)
    assert "is a worker" in made.project.refused("bootstrap", "-f", "nodes/w1.yaml")
    made.nodes["cp2"].inject(labs.Fault.DOWN)
    assert "cannot tell" in made.project.refused("bootstrap", "-f", "nodes/cp1.yaml")
    made.project.ok("bootstrap", "-f", "nodes/cp1.yaml", "--skip-etcd-check")
    made.nodes["cp2"].heal()
    assert "already has etcd" in made.project.refused("bootstrap", "-f", "nodes/cp2.yaml")
    assert len(made.lab.cluster.etcds) == 1


def test_reboot_and_reset(cluster):
    made = cluster("cp1", "cp2", "cp3", "w1")
    rebooted = made.project.ok("reboot", "-f", "nodes", *support.QUICK)
    assert set(support.results(rebooted.out).values()) == {"rebooted"}
    assert "Wipe STATE, EPHEMERAL" in made.project.refused("reset", "-f", "nodes")
    made.project.ok("reset", "-f", "nodes/cp3.yaml", "--yes", "--reboot")
    made.lab.settle()
    state = made.nodes["cp3"].state()
    assert (state.maintenance, state.system_disk, state.etcd_member) == (True, "sda", False)
    assert "quorum" in made.project.refused("reset", "-f", "nodes/cp2.yaml", "--yes", "--graceful=false")
    assert not made.lab.quorum_lost


def test_upgrade_takes_the_projects_image_checks_the_step_and_skips_current_nodes(cluster):
    kind = facts.Kind("ExtensionStatuses.runtime.talos.dev", "runtime")
    made = cluster("cp1", "w1", extend=lambda made: made.add(kind, "0", metadata={"name": "zfs"}))
    project = made.project
    assert "skips a minor" in project.refused("upgrade", "-f", "nodes", "--image", "r.example/i:v1.14.0")
    project.set_values({"schematic": {"version": "v1.13.9", "extensions": ["siderolabs/drbd"]}})
    project.ok("template", "-f", "nodes", "-I", "--offline")
    result = project.ok("upgrade", "-f", "nodes", *support.QUICK)
    assert "would drop extensions that the node runs: zfs" in result.err
    assert {node.state().version for node in made.nodes.values()} == {"v1.13.9"}
    assert set(support.results(project.ok("upgrade", "-f", "nodes").out).values()) == {"unchanged"}

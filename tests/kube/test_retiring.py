"""What `remove` and `replace` do in a real Kubernetes API, beside simulated nodes."""

import itertools

import pytest

from talm_py.kube import model
from talm_py.sim import lab as labs
from tests.fleet import support

NUMBERS = itertools.count()


@pytest.fixture
def scene(kube, new_project, lab):
    """A control plane, and a worker whose Node has one pod. No kubelet runs, so the Node is not Ready."""
    name = f"retiring{next(NUMBERS)}"
    made = support.Cluster(new_project(values={"endpoint": kube.url}), lab, ["cp1", name], "v1.12")
    kube.put({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    put_node(kube, name, "127.0.6.2", made.nodes[name].facts().uuid)
    kube.put(
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "db", "namespace": name, "labels": {"app": "db"}},
            "spec": {"nodeName": name, "containers": [{"name": "a", "image": "a"}]},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        }
    )
    yield made, name
    kube.call("delete", model.NODE, name)


def put_node(kube, name, address, uuid):
    status = {"addresses": [{"type": "InternalIP", "address": address}], "nodeInfo": {"systemUUID": uuid}}
    kube.put({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status})


@pytest.mark.exhaustive
@pytest.mark.parametrize("life", ["alive", "dead"])
@pytest.mark.parametrize("job", ["remove", "replace"])
def test_the_node_is_drained_and_deleted(scene, kube, job, life):
    made, name = scene
    new = made.lab.add(support.machine("fresh", 9).facts())
    if life == "dead":
        made.nodes[name].inject(labs.Fault.DOWN)
    result = made.project.ok(job, name, "--yes", *(("--nodes", new.address) if job == "replace" else ()))
    assert "its Kubernetes Node is deleted" in result.out
    assert kube.get("v1", "Node", name) is None
    assert kube.get("v1", "Pod", "db", name)["metadata"]["deletionTimestamp"]


@pytest.mark.exhaustive
def test_a_budget_stops_it_before_the_wipe(scene, kube):
    made, name = scene
    counts = {"currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1, "disruptionsAllowed": 0}
    kube.put(
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": "db", "namespace": name},
            "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}},
            "status": counts | {"observedGeneration": 1},
        }
    )
    assert f"pod {name}/db" in made.project.refused("remove", name, "--yes", "--drain-timeout", "200ms")
    assert made.nodes[name].state().stage == "running"
    assert not kube.get("v1", "Node", name)["spec"].get("unschedulable")
    made.project.ok("remove", name, "--yes", "--no-drain")
    assert kube.get("v1", "Node", name) is None


@pytest.mark.exhaustive
def test_another_machine_under_that_name_stays(scene, kube):
    made, name = scene
    made.nodes[name].inject(labs.Fault.DOWN)
    put_node(kube, name, "127.0.6.77", "5eed0000-0000-4000-8000-000000000077")
    assert "neither its address nor its UUID" in made.project.refused("remove", name, "--yes")
    assert kube.get("v1", "Node", name)

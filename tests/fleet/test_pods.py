"""A control plane is healthy only when its static pods run the new config."""

import asyncio

import pytest

from talm_py.fleet import pods
from talm_py.machine import facts
from tests.fleet import support

FLAG = "cluster: {apiServer: {extraArgs: {%s: x}}}\n"


@pytest.mark.exhaustive
def test_a_bad_flag_stops_at_the_first_control_plane_on_every_run(cluster):
    made = cluster("cp1", "cp2", pod_delay=0.4)
    made.lab.cluster.bad_flags.add("no-such-flag")
    made.lab.settle()
    made.patch(FLAG % "no-such-flag")
    for _ in range(2):
        result = made.apply("--wait-timeout", "1s")
        assert support.results(result.out) == {"cp1": "unhealthy", "cp2": "not touched"}
        assert "kube-apiserver" in result.err
        made.lab.settle()

    # The pod did not run before, so it does not hold up the change that mends it.
    made.patch(FLAG % "audit-log-maxage")
    mended = made.apply()
    assert mended.code == 0 and "cp2: watching the new kube-apiserver" in mended.err
    assert not made.nodes["cp2"].state().busy

    made.patch("machine: {controlPlane: {scheduler: {disabled: true}}}\n", "off")
    assert made.apply().code == 0


@pytest.mark.exhaustive
def test_before_the_bootstrap_no_pod_is_waited_for(cluster):
    made = cluster(bootstrap=False, pod_delay=3600)
    made.patch(FLAG % "audit-log-maxage")
    assert made.apply().code == 0


class Node:
    """Reports one API server, as the kubelet describes it."""

    def __init__(self, version, **container):
        status = {"containerStatuses": [{"name": "kube-apiserver", **container}]} if container else {}
        self.specs = {
            "StaticPods": {
                "kube-apiserver": {"metadata": {"annotations": {"talos.dev/config-version": version}}}
            },
            "StaticPodStatuses": {"kube-system/kube-apiserver-cp1": status},
        }

    async def list(self, type, namespace):
        return facts.Facts.of(facts.Kind(type, namespace), self.specs[type.partition(".")[0]]).resources


@pytest.mark.parametrize(
    ("node", "complaint"),
    [
        (Node("1", containerID="a", ready=True), ""),
        (Node("2", containerID="b", ready=True), ""),
        (Node("2", containerID="a", ready=True), "kube-apiserver does not run the new config yet"),
        (
            Node("2", containerID="b", ready=True, lastState={"terminated": {"containerID": "a"}}),
            "kube-apiserver does not run the new config yet",
        ),
        (Node("2"), "kube-apiserver is not ready"),
        (
            Node("2", ready=False, state={"waiting": {"reason": "ErrImagePull"}}),
            "kube-apiserver is not ready: ErrImagePull",
        ),
    ],
)
def test_a_status_is_the_new_pods_only_once_the_old_container_is_gone(node, complaint):
    before = asyncio.run(pods.read(Node("1", containerID="a", ready=True)))
    assert pods.compare(asyncio.run(pods.read(node)), before) == complaint
    assert pods.compare({}, before) == "its static pods have not started"

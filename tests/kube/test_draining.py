"""Drains of simulated nodes, against a real kube-apiserver. A thread plays their kubelets."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import threading

import pytest

from talm_py import errors
from talm_py.actions import reboot
from talm_py.compose import workspace
from talm_py.fleet import asking, dialling, draining, results, selection
from talm_py.kube import model, nodes
from talm_py.project import layout
from talm_py.secrets import redaction
from talm_py.sim import lab as labs
from tests import judges
from tests.fleet import support, test_roles

NUMBERS = itertools.count()
IMAGE = "r.example/installer:"


class World:
    """A cluster whose control plane is also a Node, with a name and a namespace of its own."""

    def __init__(self, kube, project, lab, version):
        self.kube, self.project, self.name = kube, project, f"cp-drained{next(NUMBERS)}"
        self.made = support.Cluster(project, lab, [self.name], version)
        self.machine = self.made.nodes[self.name]
        self.boots = self.machine.state().boots
        self.ready, self.reports, self.stops_pods, self.seen = True, True, True, []
        kube.put({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name}})
        labels = {"kubernetes.io/os": "linux"}  # Kubernetes tracks no managers of an object that starts empty
        kube.put({"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.name, "labels": labels}})
        self.report(self.boots)

    def report(self, boots):
        ready = {"type": "Ready", "status": str(self.ready)}
        status = {"conditions": [ready], "nodeInfo": {"bootID": f"boot-{boots}"}}
        self.kube.call("patch", model.NODE, self.name, {"status": status}, part="status")

    def add_pod(self, name, owner="ReplicaSet", node=None, **metadata):
        owners = [{"apiVersion": "apps/v1", "kind": owner, "name": name, "uid": "1", "controller": True}]
        metadata |= {"name": name, "namespace": self.name, "labels": {"app": name}}
        metadata["finalizers"] = [
            "example.com/kubelet"
        ]  # it holds an evicted pod until `play_kubelet` ends it
        self.kube.put(
            {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": metadata | ({"ownerReferences": owners} if owner else {}),
                "spec": {
                    "nodeName": node or self.name,
                    "terminationGracePeriodSeconds": 0,
                    "containers": [{"name": "a", "image": "a"}],
                },
                "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
            }
        )

    def set_budget(self, name, allowed):
        counts = {"currentHealthy": 1 + allowed, "desiredHealthy": 1, "expectedPods": 1 + allowed}
        self.kube.put(
            {
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": {"name": f"{name}-budget", "namespace": self.name},
                "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": name}}},
                "status": counts | {"observedGeneration": 1, "disruptionsAllowed": allowed},
            }
        )

    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.kube.call("list_objects", model.POD, self.name)}

    def node(self):
        return self.kube.call("get", model.NODE, self.name)

    def cordon_by_hand(self, cordoned=True):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(model, "FIELD_MANAGER", "kubectl")
            self.kube.call("patch", model.NODE, self.name, {"spec": {"unschedulable": cordoned or None}})

    @property
    def cordoned(self):
        return nodes.is_cordoned(self.node())

    @property
    def reboots(self):
        return self.machine.state().boots - self.boots

    def play_kubelet(self):
        """End the evicted pods, and report a new boot. `seen` gets the reboots so far at each."""
        for name, pod in self.pods().items():
            if self.stops_pods and pod["metadata"].get("deletionTimestamp"):
                self.seen.append((name, self.reboots, self.cordoned))
                self.kube.call("patch", model.POD, name, {"metadata": {"finalizers": None}}, self.name)
        boots, node = self.machine.state().boots, self.node()
        if self.reports and node and nodes.boot_id(node) != f"boot-{boots}":
            self.seen.append(("boot", self.reboots, nodes.is_cordoned(node)))
            self.report(boots)

    @contextlib.contextmanager
    def kubelet(self):
        done = threading.Event()

        def loop():
            while not done.wait(0.05):
                self.play_kubelet()

        thread = threading.Thread(target=loop)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def run(self, *words):
        with self.kubelet():
            command, *flags = words
            patience = (
                "--drain-timeout",
                "60s",
                "--wait-timeout" if command == "apply" else "--timeout",
                "60s",
            )
            return self.project.run(command, "-f", "nodes", *patience, *support.QUICK, *flags)

    def dialer(self):
        opened = workspace.Workspace(
            layout.load(self.project.root), workspace.Options(), redaction.Redactor()
        )
        return dialling.Dialer(opened, dialling.Options())


@pytest.fixture
def world(kube, new_project, lab):
    return lambda version="v1.12": World(
        kube, new_project(version, values={"endpoint": kube.url}), lab, version
    )


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


@pytest.mark.parametrize(
    ("version", "words"),
    [
        slow("v1.12", ["apply"]),
        ("v1.13", ["upgrade", "--image", IMAGE + "v1.14.0"]),
        slow("v1.12", ["reboot"]),
        slow("v1.14", ["apply", "--mode", "reboot"]),
        slow("v1.12", ["upgrade", "--image", IMAGE + "v1.13.9"]),
    ],
)
def test_pods_leave_before_the_reboot_and_the_cordon_outlasts_it(world, version, words):
    made = world(version)
    made.made.patch(support.REBOOT)
    made.add_pod("web")
    made.set_budget("web", 1)
    made.add_pod("bare", owner=None)
    made.add_pod("agent", owner="DaemonSet")
    made.add_pod("static", owner=None, annotations={"kubernetes.io/config.mirror": "1"})
    made.add_pod("far", node="elsewhere")
    result = made.run(*words)
    assert result.code == 0, result.err
    assert sorted(made.seen) == [("bare", 0, True), ("boot", 1, True), ("web", 0, True)]
    assert sorted(made.pods()) == ["agent", "far", "static"]
    assert f"no controller will start these pods again: {made.name}/bare\n" in result.err
    assert not made.cordoned and nodes.MARK not in made.node()["metadata"].get("annotations", {})


@pytest.mark.exhaustive
def test_a_budget_stops_the_reboot_and_the_error_names_the_pod(world):
    made = world()
    made.add_pod("db")
    made.set_budget("db", 0)
    result = made.run("reboot", "--drain-timeout", "100ms")
    assert result.code == 1
    assert f"timed out after 100ms: pod {made.name}/db (The disruption budget db-budget needs 1" in result.err
    assert (made.reboots, made.cordoned, list(made.pods())) == (0, False, ["db"])
    assert made.run("reboot", "--no-drain").code == 0
    assert (made.reboots, made.cordoned, list(made.pods())) == (1, False, ["db"])


@pytest.mark.exhaustive
def test_a_drain_waits_for_a_budget_and_then_checks_etcd_again(world, monkeypatch):
    made, evict = world(), nodes.evict
    made.add_pod("db")
    made.set_budget("db", 0)

    async def then_allow(api, pod):
        if reason := await evict(api, pod):
            budgets = model.Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", True)
            await api.patch(
                budgets, "db-budget", {"status": {"disruptionsAllowed": 1}}, made.name, part="status"
            )
            made.machine.inject(labs.Fault.REFUSE, on="EtcdStatus")
        return reason

    monkeypatch.setattr(nodes, "evict", then_allow)
    result = made.run("reboot")
    assert "EtcdStatus failed" in result.err
    assert (result.code, made.reboots, made.cordoned, made.pods()) == (1, 0, False, {})


@pytest.mark.exhaustive
def test_a_pod_that_does_not_end_is_named(world):
    made = world()
    made.add_pod("web")
    made.stops_pods = False
    result = made.run("reboot", "--drain-timeout", "100ms")
    assert f"pod {made.name}/web (it is still terminating)" in result.err
    assert (result.code, made.reboots, made.cordoned) == (1, 0, False)


@pytest.mark.exhaustive
def test_somebody_elses_cordon_stays_even_beside_an_old_mark(world):
    made = world()
    ours = {"metadata": {"annotations": {nodes.MARK: "was-ready"}}, "spec": {"unschedulable": True}}
    assert nodes.has_our_cordon(made.kube.call("patch", model.NODE, made.name, ours))
    made.cordon_by_hand(False)
    made.cordon_by_hand()
    made.add_pod("web")
    assert made.run("reboot").code == 0
    assert (made.reboots, made.cordoned, made.pods()) == (1, True, {})


@pytest.mark.parametrize("then", ["nothing", slow("a live change")])
@pytest.mark.exhaustive
def test_ready_from_before_the_reboot_does_not_count_and_the_next_run_finishes(world, monkeypatch, then):
    made = world()
    made.made.patch(support.REBOOT)
    made.reports = False
    with monkeypatch.context() as patch:
        repeat = draining.Drainer._repeat  # only the wait that cannot succeed is cut short
        patch.setattr(draining.Drainer, "_repeat", lambda self, step, _: repeat(self, step, 0.05))
        result = made.run("apply")
    assert (result.code, support.results(result.out)) == (1, {made.name: "unhealthy"})
    assert "has not reported since the reboot" in result.err and "it stays cordoned" in result.err
    assert made.name in draining.Drainer(made.dialer(), draining.DEFAULT, support.Script()).list_cordons()
    if then != "nothing":
        made.made.patch(support.LIVE, "more")
    assert made.run("apply", "--dry-run").code == 0 and made.cordoned
    assert made.run("apply").code == 0
    assert (made.reboots, made.cordoned) == (1, False)


@pytest.mark.exhaustive
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_stopped_in_a_drain(world, stop):
    made = world()
    made.add_pod("db")
    made.set_budget("db", 0)
    command = [sys.executable, "-m", "talm_py", "reboot", "-f", "nodes"]
    variables = os.environ | {"PYTHONPATH": str(judges.ROOT)}
    with subprocess.Popen(
        command, cwd=made.project.root, env=variables, stderr=subprocess.PIPE, text=True
    ) as run:
        assert any("cordoned; evicting 1 pod" in line for line in run.stderr)
        run.send_signal(stop)
        run.communicate()
    assert made.cordoned == (stop is signal.SIGKILL)
    made.set_budget("db", 1)
    assert made.run("reboot").code == 0
    assert (made.reboots, made.cordoned) == (1, False)


@pytest.mark.exhaustive
def test_a_dead_node_is_drained_and_deleted(world):
    made = world()
    made.add_pod("web")
    made.ready = False
    made.report(made.boots)
    drainer, row = draining.Drainer(made.dialer(), draining.DEFAULT, support.Script()), results.Row("old", "")
    asking.ask_one(row, lambda row: drainer.drain(made.name, row))
    assert made.cordoned and made.pods()["web"]["metadata"]["deletionTimestamp"]
    assert asking.ask_one(row, lambda row: drainer.delete(made.name, row))
    assert made.node() is None


@pytest.mark.exhaustive
def test_an_operator_drains_with_the_projects_kubeconfig(world):
    made = world()
    made.add_pod("web")
    operator = test_roles.as_role(made.project, "os:operator")
    made.project.forget_secrets()
    assert "there are no credentials for Kubernetes" in made.run("reboot", *operator).err
    assert list(made.pods()) == ["web"]
    made.project.write("kubeconfig", made.kube.kubeconfig.read_text())
    assert made.run("reboot", *operator).code == 0
    assert (made.reboots, made.cordoned, made.pods()) == (2, False, {})


@pytest.mark.exhaustive
def test_a_worker_is_drained_through_a_control_plane_that_was_not_chosen(kube, new_project, lab):
    project = new_project(values={"endpoint": kube.url})
    support.Cluster(project, lab, ["cp1", "w-drained"], "v1.12")
    project.write("nodes/cp2.yaml", '# talm: nodes=["a b"], templates=["templates/controlplane.yaml"]\n')
    kube.put({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "w-drained"}})
    said = project.ok("reboot", "-f", "nodes/w-drained.yaml", *support.QUICK).err
    assert "w-drained: cordoned" in said and "w-drained: uncordoned" in said


@pytest.mark.exhaustive
def test_without_kubernetes_a_command_warns_unless_the_drain_is_required(project, lab):
    made = support.Cluster(project, lab, ["cp1"], "v1.12")
    boots = made.nodes["cp1"].state().boots
    opened = workspace.Workspace(layout.load(project.root), workspace.Options(), redaction.Redactor())
    options = reboot.Options(drain=draining.Options(required=True))
    dialer = dialling.Dialer(opened, dialling.Options())
    [row] = reboot.run(dialer, selection.select(opened, []), options, support.Script())
    assert isinstance(row.error, errors.TalmError) and "cannot be drained" in str(row.error)
    assert made.nodes["cp1"].state().boots == boots
    assert (
        "cp1: not drained, as Kubernetes does not answer"
        in project.ok("reboot", "-f", "nodes", *support.QUICK).err
    )
    assert "drain" not in project.ok("reboot", "-f", "nodes", "--no-drain", *support.QUICK).err

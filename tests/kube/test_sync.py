"""The steps of `sync` that need Kubernetes, against a real kube-apiserver."""

import pytest

from talm_py.kube import nodes
from talm_py.machine import facts
from tests.fleet import support
from tests.fleet.test_sync import planned, render, sync
from tests.kube import test_draining, test_manifests

pytestmark = pytest.mark.exhaustive


def proxy(version):
    labels = {"k8s-app": "kube-proxy"}
    container = {"name": "kube-proxy", "image": f"registry.k8s.io/kube-proxy:{version}"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    return test_manifests.body("DaemonSet", "kube-proxy", "kube-system", "apps/v1", spec=spec)


def test_a_new_cluster_gets_its_manifests_and_one_yes_covers_a_prune(new_project, kube, lab):
    site = test_manifests.Site(new_project, kube)
    site.declare(site.namespace, site.settings("a", key="1"), site.settings("b"))
    support.Cluster(site.project, lab, ["cp1"], "v1.12", installed=False)
    assert planned(site.project)[-1] == ("manifests",)
    sync(site.project)
    assert kube.get("v1", "ConfigMap", "a", site.name)["data"] == {"key": "1"}
    assert planned(site.project) == []
    site.declare(site.namespace, site.settings("a", key="2"))
    assert "1 to prune" in site.project.run("sync", "--dry-run").out
    site.project.refused("sync")
    assert kube.get("v1", "ConfigMap", "b", site.name)
    sync(site.project)
    assert kube.get("v1", "ConfigMap", "a", site.name)["data"] == {"key": "2"}
    assert kube.get("v1", "ConfigMap", "b", site.name) is None


def test_kube_proxy_follows_a_move_of_kubernetes(new_project, kube, lab):
    def with_manifest(machine):
        kind = {"namespace": "controlplane", "type": "Manifests.kubernetes.talos.dev"}
        machine._resources.append(facts.Resource(**kind, id="10-kube-proxy", spec=[proxy("v1.35.4")]))
        return machine

    project = new_project(values={"endpoint": kube.url})
    project.pin("v1.12", "v1.34.1")
    support.Cluster(project, lab, ["cp1"], "v1.12", extend=with_manifest)
    kube.put(proxy("v1.34.1"))
    assert planned(project) == [("kubeconfig",)]
    render(project, "v1.12", "v1.35.4")
    assert [step[0] for step in planned(project)] == ["kubeconfig", "kubernetes", "kubernetes", "kube-proxy"]
    sync(project)
    found = kube.get("apps/v1", "DaemonSet", "kube-proxy", "kube-system")
    assert found["spec"]["template"]["spec"]["containers"][0]["image"].endswith(":v1.35.4")
    assert planned(project) == []


def test_it_drains_before_a_reboot_and_lifts_a_cordon_that_was_left(new_project, kube, lab, monkeypatch):
    made = test_draining.World(kube, new_project(values={"endpoint": kube.url}), lab, "v1.12")
    made.made.patch(support.REBOOT)
    made.add_pod("web")
    uncordon = nodes.set_cordon

    async def killed(api, name, *, cordoned):
        if not cordoned:
            raise KeyboardInterrupt
        return await uncordon(api, name, cordoned=cordoned)

    with monkeypatch.context() as patched:
        patched.setattr(nodes, "set_cordon", killed)
        assert made.run("sync", "--yes").code == 130
    assert (sorted(made.seen), made.cordoned) == ([("boot", 1, True), ("web", 0, True)], True)
    assert planned(made.project) == [("uncordon",)]
    assert made.run("sync", "--yes").code == 0
    assert (made.reboots, made.cordoned) == (1, False)

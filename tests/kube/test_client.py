"""The client and the way to a project's Kubernetes, against a real kube-apiserver."""

import socket
import tempfile

import pytest

from talm_py import errors
from talm_py.compose import workspace
from talm_py.fleet import asking, dialling, kubernetes
from talm_py.kube import model
from talm_py.project import layout
from talm_py.secrets import redaction
from talm_py.talos import bundle, pki
from tests.fleet import support


def list_namespaces(project, kubeconfig=None, **options):
    opened = workspace.Workspace(layout.load(project.root), workspace.Options(), redaction.Redactor())

    async def ask(access):
        async with access.connect() as api:
            [kind] = [each for each in await api.list_kinds("v1") if each.name == "Namespace"]
            return [each["metadata"]["name"] for each in await api.list_objects(kind)]

    return asking.ask_one(
        kubernetes.Access(dialling.Dialer(opened, dialling.Options(**options)), kubeconfig), ask
    )


def test_objects_are_plain_data(kube):
    maps = kube.kind("v1", "ConfigMap")
    metadata = {"name": "plain", "namespace": "default", "labels": {"test": "plain"}}
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "1"}}
    kube.call("apply", maps, body, dry_run=True)
    assert kube.call("get", maps, "plain", "default") is None
    kube.call("apply", maps, body)
    kube.call("patch", maps, "plain", {"data": {"a": None, "b": "2"}}, "default")
    assert [each["data"] for each in kube.call("list_objects", maps, labels={"test": "plain"})] == [
        {"b": "2"}
    ]
    with pytest.raises(
        model.StatusError, match=r"refused to apply ConfigMap default/plain: .*a b"
    ) as refused:
        kube.call("apply", maps, body | {"data": {"a b": "1"}})
    assert refused.value.code == 422
    for _ in range(2):
        kube.call("delete", maps, "plain", "default")
    assert kube.call("get", maps, "plain", "default") is None
    assert kube.call("list_kinds", "example.com/v1") == []


def test_a_control_plane_issues_credentials_that_stay_in_memory(kube, new_project, lab, monkeypatch):
    project = new_project(values={"endpoint": kube.url})
    support.Cluster(project, lab, ["cp1"], "v1.12")
    before = project.files()
    monkeypatch.setattr(tempfile, "tempdir", str(project.root / "absent"))
    assert "default" in list_namespaces(project)
    assert project.files() == before


def test_behind_a_tunnel_only_a_named_address_on_loopback_is_dialled(kube, project, lab):
    support.Cluster(project, lab, ["cp1"], "v1.12")
    project.ok("kubeconfig")
    with pytest.raises(model.SilenceError, match="reached on loopback, and no address of Kubernetes is"):
        list_namespaces(project)
    project.replace("kubeconfig", "https://127.0.0.1:6443", kube.url)
    assert "default" in list_namespaces(project)
    assert "default" in list_namespaces(project, project.root / "kubeconfig")


def test_a_server_of_another_ca_is_not_trusted(kube, project):
    foreign = bundle.encode_pem(pki.new_ca("other", "ecdsa").crt)
    project.write("other", kube.kubeconfig.read_text())
    project.replace(
        "other", "certificate-authority-data: ", f"certificate-authority-data: {foreign}\n      unused: "
    )
    with pytest.raises(model.SilenceError, match="certificate verify failed"):
        list_namespaces(project, project.root / "other")


def test_a_silent_server_is_given_up_on(kube, project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        project.write("other", kube.kubeconfig.read_text().replace(kube.url, url))
        with pytest.raises(model.SilenceError, match=f"{url} gave no answer"):
            list_namespaces(project, project.root / "other", timeout=0.1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("current-context: test", "", "no kubeconfig with a current-context"),
        ("user: admin", "user: nobody", "has no user `nobody`"),
        ("server: https", "server: http", "no https:// URL"),
        ("client-key-data: ", "client-key-data: AAAA", "missing or damaged"),
        ("client-certificate-data: ", "token: wrong\n      unused: ", "does not accept the credentials"),
    ],
)
def test_a_bad_kubeconfig_is_one_error(kube, project, old, new, message):
    project.write("other", kube.kubeconfig.read_text())
    project.replace("other", old, new)
    with pytest.raises(errors.TalmError, match=message):
        list_namespaces(project, project.root / "other")

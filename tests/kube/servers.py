"""Real etcd and kube-apiserver on loopback, with the PKI of a project that `init` made.

No controller and no kubelet runs beside them, so a test writes what those would: a Node's status, a budget's.
"""

import asyncio
import contextlib
import socket
import subprocess
import time

from talm_py.kube import client, kubeconfig, model
from talm_py.talos import bundle as bundles
from talm_py.talos import pki
from talm_py.yamltree import reader, writer
from tests import judges


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@contextlib.contextmanager
def process(log, program, **flags):
    command = [
        judges.program(program),
        *(f"--{key.replace('_', '-')}={value}" for key, value in flags.items()),
    ]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as child:
        try:
            yield child
        finally:
            child.kill()


@contextlib.contextmanager
def etcd(folder):
    """Start etcd on `folder`/etcd, which may hold restored data, and give its client URL."""
    clients, peers = (f"http://127.0.0.1:{port}" for port in free_ports(2))
    with process(
        folder / "etcd.log",
        "etcd",
        data_dir=folder / "etcd",
        listen_client_urls=clients,
        advertise_client_urls=clients,
        listen_peer_urls=peers,
        initial_advertise_peer_urls=peers,
        initial_cluster=f"default={peers}",
    ):
        yield clients


class Kubernetes:
    """`url` is the API server's, `etcd` its store's, and `kubeconfig` an admin's file."""

    def __init__(self, url, etcd, path):
        self.url, self.etcd, self.kubeconfig = url, etcd, path
        self.context = kubeconfig.read(reader.load_data(path.read_text(), "kubeconfig"), "kubeconfig")
        self._kinds = {}

    def call(self, method, *arguments, **options):
        """Call a method of `kube.client.Client`."""

        async def call():
            async with contextlib.aclosing(client.Client(self.context, self.url, 30)) as api:
                return await getattr(api, method)(*arguments, **options)

        return asyncio.run(call())

    def kind(self, api_version, name):
        if (api_version, name) not in self._kinds:
            self._kinds |= {(api_version, each.name): each for each in self.call("list_kinds", api_version)}
        return self._kinds[api_version, name]

    def put(self, body):
        """Apply an object, and then its status."""
        kind, metadata = self.kind(body["apiVersion"], body["kind"]), body["metadata"]
        found = self.call("apply", kind, {key: body[key] for key in body.keys() - {"status"}}, force=True)
        if "status" not in body:
            return found
        status = {"status": body["status"]}
        return self.call("patch", kind, metadata["name"], status, metadata.get("namespace"), part="status")

    def get(self, api_version, kind, name, namespace=None):
        return self.call("get", self.kind(api_version, kind), name, namespace)


@contextlib.contextmanager
def running(folder, secrets):
    """Start both in `folder`, with the CA and the service account key of a secrets.yaml."""
    judges.program("kube-apiserver")
    bundle = bundles.Bundle(reader.load_data(secrets.read_text(), "secrets.yaml"))
    ca = pki.Pair(bundle.pem("certs.k8s.crt"), bundle.pem("certs.k8s.key"))
    serving = pki.issue_server(ca, "kube-apiserver", ["127.0.0.1", "localhost"])
    admin = pki.issue_client(ca, ["system:masters"], common_name="admin")
    accounts = bundle.pem("certs.k8sserviceaccount.key")
    for name, text in {
        "ca.crt": ca.crt,
        "tls.crt": serving.crt,
        "tls.key": serving.key,
        "sa.key": accounts,
    }.items():
        (folder / name).write_text(text)
    with etcd(folder) as store:
        [port] = free_ports(1)
        url, log = f"https://127.0.0.1:{port}", folder / "kube-apiserver.log"
        (folder / "kubeconfig").write_text(_kubeconfig(url, ca, admin))
        with process(
            log,
            "kube-apiserver",
            etcd_servers=store,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            tls_cert_file=folder / "tls.crt",
            tls_private_key_file=folder / "tls.key",
            client_ca_file=folder / "ca.crt",
            anonymous_auth="false",
            authorization_mode="Node,RBAC",
            service_account_issuer=url,
            service_account_key_file=folder / "sa.key",
            service_account_signing_key_file=folder / "sa.key",
            service_cluster_ip_range="10.96.0.0/16",
            disable_admission_plugins="ServiceAccount",  # no controller makes the accounts
        ) as server:
            cluster = Kubernetes(url, store, folder / "kubeconfig")
            deadline = time.monotonic() + 120
            while not _is_ready(cluster):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(0.2)
            yield cluster


def _is_ready(cluster):
    try:
        cluster.call("check")
        return cluster.get("v1", "Namespace", "default") is not None
    except model.SilenceError:
        return False


def _kubeconfig(url, ca, admin):
    cluster = {"server": url, "certificate-authority-data": bundles.encode_pem(ca.crt)}
    user = {
        "client-certificate-data": bundles.encode_pem(admin.crt),
        "client-key-data": bundles.encode_pem(admin.key),
    }
    return writer.dump_data(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
    )

"""Configs, nodes and calls for tests of the client and the simulator."""

import asyncio
import functools

from talm_py.api import client, talosconfig, target
from talm_py.machine import facts
from talm_py.talos import base, bundle, contract, schema
from talm_py.yamltree import reader, writer
from tests import judges


def secrets(cluster="lab"):
    return _secrets(cluster)


@functools.cache
def _secrets(cluster):
    return bundle.generate(rsa_service_account=False)


@functools.cache
def credentials(cluster="lab"):
    return talosconfig.credentials(talosconfig.issue(secrets(cluster), cluster, []), "talosconfig")


@functools.cache
def fixture(name):
    path = judges.data(f"nodes/{name}.yaml")
    return facts.parse(path.read_text(), path.name)


def config(version="v1.12", role="controlplane", *, kubernetes=None, disk="/dev/sda", machine="", extra=""):
    """A generated config. `machine` is YAML whose keys replace those under `machine:`."""
    release = contract.parse(version)
    inputs = base.Inputs(
        secrets=secrets(),
        role=role,
        cluster_name="lab",
        endpoint="https://192.0.2.100:6443",
        kubernetes_version=kubernetes or release.default_kubernetes,
    )
    documents = [document.body.data() for document in base.generate(inputs, schema.Schema(release)).documents]
    documents[0]["machine"]["install"] = {"disk": disk}
    documents[0]["machine"].update(reader.load_data(machine, "test") or {})
    kept = [document for document in documents if f"kind: {document.get('kind')}," not in extra]
    typed = [f"{{apiVersion: v1alpha1, {line.strip()}}}\n" for line in extra.splitlines() if line.strip()]
    return "---\n".join([*map(writer.dump_data, kept), *typed]).encode()


def aim(node, *, insecure=False, via=None, **options):
    options.setdefault("credentials", None if insecure else credentials())
    if via:
        return target.Target(node.ip, tuple(endpoint.address for endpoint in via), **options)
    return target.Target(node.address, (node.address,), **options)


def call(node, method, *args, **arguments):
    """One call over a fresh connection, to a Target or to a node in whichever mode it is in."""
    aimed = node if isinstance(node, target.Target) else aim(node, insecure=node.state().maintenance)

    async def run():
        async with client.connect(aimed) as connected:
            return await getattr(connected, method)(*args, **arguments)

    return asyncio.run(run())


def control_planes(lab, version="v1.12", **options):
    """Three bootstrapped control planes that share a VIP."""
    nodes = []
    for name, link, disk in [
        ("single-nic", "eth0", "sda"),
        ("multi-nic", "eno1", "sdb"),
        ("no-route", "ens18", "sda"),
    ]:
        network = f"network: {{interfaces: [{{interface: {link}, dhcp: true, vip: {{ip: 192.0.2.100}}}}]}}"
        nodes.append(
            lab.add(
                fixture(name),
                version=version,
                config=config(version, disk=f"/dev/{disk}", machine=network),
                **options,
            )
        )
    call(nodes[0], "bootstrap")
    return nodes

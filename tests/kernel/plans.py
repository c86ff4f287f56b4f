"""A config as a person thinks of it, and its text in either shape."""

from dataclasses import dataclass, field
from ipaddress import ip_address

import yaml

EVERYTHING = {4: "0.0.0.0/0", 6: "::/0"}


@dataclass
class Link:
    """One link. `in_documents` chooses its shape. A `selector`, which only v1alpha1 has, stands for the name.

    Routes have the keys of a link document's.
    """

    name: str
    in_documents: bool
    addresses: list[str] = field(default_factory=list)
    routes: list[dict] = field(default_factory=list)
    dhcp: dict | None = None
    ports: list[str] | None = None
    selector: dict | None = None
    route_priority: int = 0
    # Fields that are written as they are, such as mtu.
    fields: dict = field(default_factory=dict)


@dataclass
class Plan:
    """The links, with the one that holds the dialled address first, and any other documents."""

    in_documents: bool
    links: list[Link] = field(default_factory=list)
    documents: list[dict] = field(default_factory=list)
    pod_subnets: tuple[str, ...] = ("10.244.0.0/16",)

    def add(self, kind, **fields):
        """Add a document, in place of any with its kind and name."""
        key = (kind, fields.get("name"))
        self.documents = [each for each in self.documents if (each["kind"], each.get("name")) != key]
        self.documents.append({"kind": kind, **fields})


def _drop_empty(mapping):
    return {key: value for key, value in mapping.items() if value}


def _write_device_route(route):
    network = route.get("destination") or EVERYTHING[ip_address(route["gateway"]).version]
    return {
        "network": network,
        **{key: route[key] for key in ("gateway", "source", "metric") if key in route},
    }


def _write_device(link):
    device = {"deviceSelector": link.selector} if link.selector else {"interface": link.name}
    if link.ports is not None:
        device["bridge"] = {"interfaces": link.ports, "stp": {"enabled": False}}
    device |= _drop_empty(
        {
            "addresses": link.addresses,
            "routes": [_write_device_route(route) for route in link.routes],
            "dhcp": link.dhcp is not None,
            "dhcpOptions": link.dhcp,
        }
    )
    return device | link.fields


def _write_documents(link):
    priority = _drop_empty({"routePriority": link.route_priority})
    addresses = [{"address": address, **priority} for address in link.addresses]
    body = _drop_empty({"links": link.ports, "addresses": addresses, "routes": link.routes}) | link.fields
    if body or link.dhcp is None or link.ports is not None:
        yield {"kind": "LinkConfig" if link.ports is None else "BridgeConfig", "name": link.name, **body}
    if link.dhcp is not None:
        yield {"kind": "DHCPv4Config", "name": link.name, **link.dhcp}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def write_config(devices=(), documents=(), pod_subnets=("10.244.0.0/16",)):
    """Return a worker's whole config, with these v1alpha1 interfaces and further documents."""
    machine = {"type": "worker", "token": "abcdef.0123456789abcdef", "ca": {"crt": "bm9uZQ==", "key": ""}}
    machine["install"] = {"disk": "/dev/sda"}
    if devices:
        machine["network"] = {"interfaces": list(devices)}
    cluster = {
        "controlPlane": {"endpoint": "https://cluster.example:6443"},
        "network": {"podSubnets": list(pod_subnets), "serviceSubnets": ["10.96.0.0/12"]},
    }
    first = {"version": "v1alpha1", "machine": machine, "cluster": cluster}
    others = [{"apiVersion": "v1alpha1", **document} for document in documents]
    return yaml.dump_all([first, *others], Dumper=_Dumper, sort_keys=False)


def write(plan):
    """Return the text of a plan."""
    devices = [_write_device(link) for link in plan.links if not link.in_documents]
    documents = [each for link in plan.links if link.in_documents for each in _write_documents(link)]
    return write_config(devices, documents + plan.documents, plan.pod_subnets)

"""Facts of nodes that the reference data does not have."""

from talm_py.machine import facts
from talm_py.yamltree import writer


class Node:
    def __init__(self, hostname="n1", version="v1.12.6", disk=True):
        self.resources, self.indexes = [], {}
        self.add("HostnameStatuses.net", "hostname", {"hostname": hostname})
        self.add("ResolverStatuses.net", "resolvers", {"dnsServers": ["192.0.2.53"]})
        self.add("Versions.runtime", "version", {"version": version}, "runtime")
        if disk:
            self.disk("sda")

    def add(self, kind, name, spec, namespace="network"):
        metadata = {"namespace": namespace, "type": f"{kind}.talos.dev", "id": name}
        self.resources.append({"metadata": metadata, "spec": spec})
        return self

    def index(self, name):
        return self.indexes.setdefault(name, len(self.indexes) + 2)

    def link(self, name, kind="", master=None, parent=None, **spec):
        number = self.index(name)
        spec = {"index": number, "type": "ether", "kind": kind, "mtu": 1500, **spec}
        if not kind:
            mac = f"02:00:5e:00:53:{number:02x}"
            spec = {"hardwareAddr": mac, "permanentAddr": mac, "busPath": f"0000:{number:02x}:00.0"} | spec
        spec |= {"masterIndex": self.index(master)} if master else {}
        spec |= {"linkIndex": self.index(parent)} if parent else {}
        return self.add("LinkStatuses.net", name, spec)

    def vlan(self, parent, vlan_id, name=None, protocol="802.1q", **spec):
        return self.link(
            name or f"{parent}.{vlan_id}",
            "vlan",
            parent=parent,
            vlan={"vlanID": vlan_id, "vlanProtocol": protocol},
            **spec,
        )

    def address(self, link, address, flags="permanent", leased=False):
        spec = {"address": address, "linkName": link, "scope": "global", "flags": flags}
        if leased:
            self.add("AddressSpecs.net", f"{link}/{address}", spec | {"layer": "operator"})
        return self.add("AddressStatuses.net", f"{link}/{address}", spec)

    def own_addresses(self):
        """Make it a node as Talos reports one: link states, and a spec for each address so far."""
        for each in list(self.resources):
            if each["metadata"]["type"].startswith("LinkStatuses"):
                each["spec"] |= {"operationalState": "up", "flags": "UP"}
            elif each["metadata"]["type"].startswith("AddressStatuses"):
                self.add("AddressSpecs.net", each["metadata"]["id"], each["spec"] | {"layer": "platform"})
        return self

    def route(self, link, gateway="", dst="", priority=1024, **spec):
        family = "inet6" if ":" in gateway + dst else "inet4"
        spec = {"table": "main", "type": "unicast", "protocol": "static", **spec}
        spec |= {"family": family, "dst": dst, "gateway": gateway, "outLinkName": link, "priority": priority}
        return self.add("RouteStatuses.net", f"{spec['table']}/{link}/{gateway}/{dst}/{priority}", spec)

    def disk(self, name, **spec):
        return self.add(
            "Disks.block",
            name,
            {"dev_path": f"/dev/{name}", "size": 10**11, "transport": "sata", **spec},
            "runtime",
        )

    def installed_on(self, name):
        return self.add(
            "SystemDisks.block", "system-disk", {"diskID": name, "devPath": f"/dev/{name}"}, "runtime"
        )

    def running(self, text):
        return self.add("MachineConfigs.config", "v1alpha1", text, "config")

    def uplink(self, name="eth0"):
        return self.link(name).address(name, "192.0.2.4/24").route(name, "192.0.2.1")

    def text(self):
        return "---\n".join(map(writer.dump_data, self.resources))

    def facts(self):
        return facts.parse(self.text(), "made-up.yaml")

    def file(self, project, name="made-up.yaml"):
        path = project.root.parent / name
        path.write_text(self.text())
        return path

"""A stand-in for Talos: it brings a namespace's kernel state in line with a config, and reports that state."""

from ipaddress import ip_interface

import yaml

from tests.kernel import controllers, firewall

# From Talos's kernel_param_defaults.go. It leaves rp_filter off.
SYSCTLS = {
    "ipv4/ip_forward": 1,
    "ipv6/conf/default/forwarding": 1,
    "ipv6/conf/default/accept_ra": 2,
    "bridge/bridge-nf-call-iptables": 1,
    "bridge/bridge-nf-call-ip6tables": 1,
}
LINK_FLAGS = ("UP", "BROADCAST", "LOOPBACK", "RUNNING", "MULTICAST", "LOWER_UP")
# The kernel's reasons not to take or drop a route. Talos logs them, and goes on with the other routes.
ROUTE_REFUSALS = (
    "File exists",
    "No such process",
    "Network is unreachable",
    "No route to host",
    "Network is down",
    "Nexthop has invalid gateway",
    "Device for nexthop is not up",
    "Nexthop device is not up",
    "Gateway can not be a local address",
    "Invalid prefsrc address",
    "Invalid source address",
    "Invalid prefix for given prefix length",
    "FIB table does not exist",
)
# Its reasons not to make, change or enslave a link that has a parent. Talos logs those too.
LINK_REFUSALS = (
    "resource busy",
    "Invalid argument",
    "already in use",
    "VNI already exists",
    "symbolic links",
)


class Node:
    """A node, freshly cabled into its network and powered on. `release` is its Talos version, such as v1.12.6."""

    def __init__(self, network, release):
        self.network, self.release, self.space = network, release, network.node
        self.minor = int(release.split(".")[1])
        self.space.set_sysctls(SYSCTLS)
        network.connect()
        # The links and addresses as last read. Only `_change` alters them.
        self._listed = []
        self._change(
            [f"link property add dev {nic.name} altname {nic.alt_name}" for nic in network.world.nics]
        )
        self._addresses, self._routes, self._leases = {}, {}, {}
        self._places, self._rules, self._ruleset = set(), set(), ""
        self._children = {}

    def apply(self, config):
        """Move from the present state to the config's, without a reboot. Maintenance mode is the empty config."""
        controllers.check_known(config)
        links = self._sync_links(config)
        leases = self._ask_for_leases(config, links)
        # What is static is there at once. A new lease and a router's advertisement come later.
        kept = {name: held for name, held in leases.items() if self._leases.get(name) == held}
        self._sync_rules(config)
        for held in (kept, leases) if kept != leases else (leases,):
            self._sync_addresses(controllers.list_addresses(config, links, held), links)
            self._sync_routes(controllers.list_routes(config, links, held, self.minor), links)
        self._leases = leases
        if self.network.advertise():
            self._change()
        self._sync_firewall(config)

    def _change(self, commands=(), refusals=()):
        self._listed = self.space.change(commands, refusals)

    def _sync_links(self, config):
        """Run the link controllers until they have nothing to do. A new bridge or alias changes what they see."""
        has_children = any("parent" in document for document in config)
        for _ in range(10):
            links = self._describe_links()
            commands = self._plan_aliases(config, links) or self._plan_links(config, links)
            commands += (
                [] if any("link add" in each for each in commands) else self._plan_children(config, links)
            )
            if commands:
                self._change(commands, LINK_REFUSALS * has_children)
            if not commands or (has_children and self._describe_links() == links):
                # Asking for a link makes the kernel pass its carrier on to its children at once.
                if has_children:
                    self._change([f"link show dev {name}" for name in links])
                self.network.router.change()
                return self._describe_links()
        raise RuntimeError(f"the links keep changing: {commands}")

    def _plan_aliases(self, config, links):
        aliases = controllers.assign_aliases(config, links, self.minor)
        changed = [name for name in links if links[name].get("alias") != aliases.get(name)]
        return [f'link set dev {name} alias "{aliases.get(name, "")}"' for name in changed]

    def _plan_children(self, config, links):
        """A link whose settings change is made anew. One whose parent is not there is passed over."""
        specs = {name: spec for name, spec in controllers.list_links(config, links).items() if spec.parent}
        wanted = {name: spec.made_by for name, spec in specs.items()}
        outdated = [
            name for name in links if name in self._children and self._children[name] != wanted.get(name)
        ]
        self._children = wanted
        due = [name for name in sorted(specs) if name not in links and specs[name].parent in links]
        return [f"link delete dev {name}" for name in outdated] + [
            f"link add name {name} {wanted[name]}" for name in due
        ]

    @staticmethod
    def _plan_links(config, links):
        specs = controllers.list_links(config, links)
        wanted = {name for name, spec in specs.items() if spec.is_bridge}
        present = {name for name, link in links.items() if link["kind"] == "bridge"}
        if wanted != present:
            # Spanning tree stays off whatever the config says, as it would hold each port for 30 seconds.
            made = [f"link add name {name} type bridge" for name in sorted(wanted - present)]
            return [*(f"link delete dev {name}" for name in present - wanted), *made]
        commands = []
        for name in sorted(specs.keys() & links.keys()):
            spec, link = specs[name], links[name]
            if spec.up != ("UP" in link["flags"].split(",")):
                commands.append(f"link set dev {name} {'up' if spec.up else 'down'}")
            if spec.mtu and spec.mtu != link["mtu"]:
                commands.append(f"link set dev {name} mtu {spec.mtu}")
            master = links.get(spec.master)
            if link.get("masterIndex") != (master and master["index"]):
                joining = f"master {spec.master}" if master else "nomaster"
                commands += [f"link set dev {name} down", f"link set dev {name} {joining}"]
        return commands

    def _ask_for_leases(self, config, links):
        leases = {}
        for name, client in controllers.list_dhcp_clients(config, links).items():
            link = links.get(name)
            # A bridge takes the replies that arrive on its port.
            if not link or not link["linkState"] or "masterIndex" in link:
                continue
            ports = [port for port, each in links.items() if each.get("masterIndex") == link["index"]]
            ways = [way for way in (name, *ports) if links[way]["linkState"]]
            if lease := self.network.world.offer_lease(link["hardwareAddr"], ways):
                leases[name] = (lease, client)
        return leases

    def _read_addresses(self):
        return {
            (link["ifname"], f"{entry['local']}/{entry['prefixlen']}"): entry
            for link in self._listed
            for entry in link["addr_info"]
        }

    def _sync_addresses(self, specs, links):
        wanted = {}
        for _, spec in sorted(specs.items()):
            if (name := controllers.resolve_name(spec.link, links)) in links:
                wanted[name, spec.address] = spec
        removals = []
        for place, entry in self._read_addresses().items():
            if place in wanted:
                goes = entry.get("dynamic") or entry.get("metric", 0) != wanted[place].metric
            else:
                goes = place in self._places
            if goes:
                removals.append(f"address delete {place[1]} dev {place[0]}")
        additions = [
            f"address add {address} dev {name} metric {spec.metric}"
            for (name, address), spec in wanted.items()
            if name != "lo"
        ]
        # Removing a subnet's first IPv4 address removes the others too.
        gone = ("Cannot assign requested address", "Address not found")
        self._change(removals + additions, refusals=("File exists", "already assigned", *gone))
        self._addresses, self._places = specs, set(wanted)

    def _sync_routes(self, specs, links):
        def describe(route):
            link = controllers.resolve_name(route.link, links)
            if link and link not in links:
                return None
            words = [route.type, route.destination or ("0.0.0.0/0" if route.family == 4 else "::/0")]
            optional = (("via", route.gateway), ("dev", link), ("src", route.source))
            words += [f"{word} {value}" for word, value in optional if value]
            is_on_link = route.type == "unicast" and route.destination and not route.gateway
            words.append(f"scope {'link' if is_on_link else 'global'} metric {route.metric}")
            words.append(f"table {route.table} proto {route.protocol}")
            return " ".join(words)

        wanted = {key: text for key in sorted(specs) if (text := describe(specs[key]))}
        removals = [f"route delete {text}" for key, text in self._routes.items() if wanted.get(key) != text]
        # Like Talos, `add` never replaces a route. Talos tries again, as one route can need another.
        additions = [f"route add {text}" for text in wanted.values()] * 2
        self.space.ip(removals, refusals=(*ROUTE_REFUSALS, "Cannot find device"))
        self.space.ip(additions, refusals=ROUTE_REFUSALS)
        self._routes = wanted

    def _sync_rules(self, config):
        rules = controllers.list_rules(config)
        for verb, changed in (("delete", self._rules - rules), ("add", rules - self._rules)):
            for family, words in sorted(changed):
                self.space.ip([f"rule {verb} {words}"], family=family)
        self._rules = rules

    def _sync_firewall(self, config):
        routed = [
            entry["local"]
            for link in self._listed
            for entry in link["addr_info"]
            if link["operstate"] in ("UP", "UNKNOWN") and entry["scope"] == "global"
        ]
        ruleset = firewall.write_ruleset(config, routed, self._describe_links())
        if ruleset or self._ruleset:
            self.space.nft(ruleset)
        self._ruleset = ruleset

    def _describe_links(self):
        """LinkStatus specs by name. The veths pass for NICs."""
        nics = {nic.name: nic for nic in self.network.world.nics}
        indexes = {link["ifname"]: link["ifindex"] for link in self._listed}
        specs = {}
        for link in sorted(self._listed, key=lambda link: link["ifname"]):
            nic, details = nics.get(link["ifname"]), link.get("linkinfo", {})
            flags = {*link["flags"], *(["RUNNING"] if "LOWER_UP" in link["flags"] else [])}
            spec = specs[link["ifname"]] = {
                "index": link["ifindex"],
                "type": link["link_type"],
                "linkIndex": 0,
                "flags": ",".join(flag for flag in LINK_FLAGS if flag in flags),
                "hardwareAddr": link["address"],
                "permanentAddr": nic.mac if nic else "",
                "mtu": link["mtu"],
                "operationalState": link["operstate"].lower().replace("lowerlayerdown", "down"),
                "kind": "" if nic else details.get("info_kind", ""),
                "slaveKind": details.get("info_slave_kind", ""),
                "linkState": "LOWER_UP" in link["flags"],
            }
            if nic:
                spec |= {"altNames": link["altnames"], "driver": nic.driver, "busPath": nic.bus_path}
            if spec["kind"] == "bridge":
                spec |= {"driver": "bridge", "busPath": "N/A", "bridgeMaster": {"stp": {"enabled": False}}}
            data = details.get("info_data", {})
            if spec["kind"] == "macvlan":
                spec |= {"linkIndex": indexes[link["link"]], "macvlan": {"mode": data["mode"]}}
            if spec["kind"] == "vxlan":
                tunnel = {key: data[key] for key in ("id", "port", "learning") if data[key]}
                spec |= {"linkIndex": indexes[data["link"]], "vxlan": tunnel}
            if "master" in link:
                spec["masterIndex"] = indexes[link["master"]]
            if link.get("ifalias"):
                spec["alias"] = link["ifalias"]
        return specs

    def _describe_addresses(self, links):
        for (name, address), entry in self._read_addresses().items():
            flags = [flag for flag in ("secondary", "tentative") if entry.get(flag)]
            flags.append("mngmtmpaddr" if entry.get("dynamic") else "permanent")
            spec = {
                "address": address,
                "linkIndex": links[name]["index"],
                "linkName": name,
                "family": f"inet{ip_interface(address).version}",
                "scope": entry["scope"],
                "flags": ",".join(flags),
                "priority": entry.get("metric", 0),
            }
            yield f"{name}/{address}", spec

    def _describe_address_specs(self):
        for key, address in self._addresses.items():
            spec = {
                "address": address.address,
                "linkName": address.link,
                "family": f"inet{ip_interface(address.address).version}",
                "scope": "host" if address.link == "lo" else "global",
                "flags": "permanent",
                "priority": address.metric,
                "layer": address.layer,
            }
            yield key, spec

    def _describe_routes(self, links):
        for family in (4, 6):
            for entry in self.space.read_routes(family):
                route = controllers.Route(
                    family=family,
                    link=entry.get("dev", ""),
                    destination="" if entry["dst"] == "default" else str(ip_interface(entry["dst"])),
                    gateway=entry.get("gateway", ""),
                    metric=entry.get("metric", 0),
                    table=entry["table"],
                )
                spec = {
                    "family": f"inet{family}",
                    "dst": route.destination,
                    "src": entry.get("prefsrc", ""),
                    "gateway": route.gateway,
                    "outLinkIndex": links[route.link]["index"] if route.link else 0,
                    "outLinkName": route.link,
                    "table": route.table,
                    "priority": route.metric,
                    "scope": entry["scope"],
                    "type": entry["type"],
                    "flags": "",
                    "protocol": entry["protocol"],
                }
                yield route.id, spec

    def report_facts(self):
        """Read the kernel's state back, in the form of `talosctl get -o yaml`."""
        links = self._describe_links()
        kinds = {
            ("network", "LinkStatuses.net.talos.dev"): links,
            ("network", "AddressStatuses.net.talos.dev"): dict(self._describe_addresses(links)),
            ("network", "AddressSpecs.net.talos.dev"): dict(self._describe_address_specs()),
            ("network", "RouteStatuses.net.talos.dev"): dict(self._describe_routes(links)),
            ("runtime", "Versions.runtime.talos.dev"): {"version": {"version": self.release}},
        }
        resources = (
            {"node": "", "metadata": {"namespace": namespace, "type": kind, "id": key}, "spec": spec}
            for (namespace, kind), specs in kinds.items()
            for key, spec in specs.items()
        )
        return yaml.dump_all(resources, Dumper=yaml.CSafeDumper, sort_keys=False)

    def describe(self):
        """Return the addresses, routes and rules in the kernel, for a person to read."""
        return self.space.describe() + self._ruleset

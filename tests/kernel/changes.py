"""What people do to a config: changes that are meant to be sound, and their mistakes.

Each function edits a `Draft`, or raises `MisfitError`. The lists say what the person meant. Only the
kernel says what comes of it: many a mistake is harmless where the operator happens to sit.
"""

from ipaddress import ip_interface, ip_network

from tests.kernel import plans, world

SOUND, MISTAKES = [], []
NOBODY = 29


class MisfitError(Exception):
    """The change does not fit this config."""


def require(value):
    """Return the value, which the change cannot do without."""
    if not value:
        raise MisfitError
    return value


def attempt(change, draft):
    """Make a change if it fits, and say whether it did."""
    try:
        change(draft)
    except MisfitError:
        return False
    return True


def sound(change):
    SOUND.append(change)
    return change


def mistake(change):
    MISTAKES.append(change)
    return change


class Draft:
    """A plan that is being edited, with what its author knows. The first NIC is the one that is dialled."""

    def __init__(self, rng, surroundings, minor, families, family, plan):
        self.rng, self.world, self.minor, self.families, self.plan = rng, surroundings, minor, families, plan
        self.dialled_family = self.family = family
        self.nic = surroundings.nics[0]
        self.segment = surroundings.segments[self.nic.segment]

    @property
    def main(self):
        """The link that is meant to hold the dialled address. Asking for it writes it into the plan."""
        if not self.plan.links:
            self.plan.links.append(plans.Link(self.nic.name, self.plan.in_documents, dhcp={}))
        return self.plan.links[0]

    @property
    def operator_ip(self):
        return self.world.get_ip(self.world.operator, self.family)

    @property
    def operator_subnet(self):
        return str(self.world.segments[self.world.operator.segment].get_network(self.family))

    @property
    def gateway(self):
        return self.segment.get_host(self.family, 1)

    @property
    def unused_subnet(self):
        return "172.29.7.0/24" if self.family == 4 else "fd00:29:7::/64"

    @property
    def static_addresses(self):
        addresses = self.plan.links[0].addresses if self.plan.links else []
        return [each for each in addresses if ip_interface(each).version == self.family]

    @property
    def default_routes(self):
        routes = self.plan.links[0].routes if self.plan.links else []
        defaults = [route for route in routes if "destination" not in route]
        return [route for route in defaults if ip_interface(route["gateway"]).version == self.family]

    @property
    def is_plain_nic(self):
        """Whether the main link is the first NIC, under its own name."""
        return not self.plan.links or (self.main.name == self.nic.name and not self.main.selector)

    def pick(self, *choices):
        """Return one of the choices."""
        return self.rng.choice(choices)

    def get_own_address(self, family):
        """Return the first NIC's address: the one that it makes itself, where the router advertises a prefix."""
        if family == 6 and self.segment.advertises:
            mac = bytes.fromhex(self.nic.mac.replace(":", ""))
            number = int.from_bytes(bytes([mac[0] ^ 2]) + mac[1:3] + b"\xff\xfe" + mac[3:])
            return self.segment.get_address(6, number)
        return self.segment.get_address(family, 10)

    def find_spare_nic(self):
        """Return a NIC other than the first that the plan does not name, or None."""
        named = {name for link in self.plan.links for name in (link.name, *(link.ports or ()))}
        spare = [nic for nic in self.world.nics[1:] if nic.name not in named]
        return self.rng.choice(spare) if spare else None

    def add_link(self, nic, **fields):
        """Add a link for a NIC, in the shape of the main one."""
        self.plan.links.append(plans.Link(nic.name, self.main.in_documents, **fields))

    def pick_operator_prefix(self):
        """Return a prefix that holds the operator's address."""
        length = self.pick(32, 28, 24, 16, 8) if self.family == 4 else self.pick(128, 64, 64, 48, 16)
        return str(ip_network((self.operator_ip, length), strict=False))

    def pick_metric(self):
        """Return the fields for a route's metric, which may be left out."""
        return self.pick({}, {}, {"metric": 100}, {"metric": 2048})

    def set_default_action(self, action=None):
        """Write the firewall's default action: this one, or either."""
        self.plan.add("NetworkDefaultActionConfig", ingress=action or self.pick("block", "block", "accept"))

    def add_rule(self, ingress, ports=None, protocol="tcp", name="apid"):
        """Add a firewall rule. Its entries are subnets or whole mappings, and its ports cover the API unless given."""
        ports = ports or self.pick([50000], [50000], [50000, 50001], ["50000-50001"], [6443, "49000-51000"])
        entries = [{"subnet": entry} if isinstance(entry, str) else entry for entry in ingress]
        selector = {"ports": ports, "protocol": protocol}
        self.plan.add("NetworkRuleConfig", name=name, portSelector=selector, ingress=entries)

    def add_alias(self, name, match):
        """Add a LinkAliasConfig."""
        self.plan.add("LinkAliasConfig", name=name, selector={"match": match})


# Addresses


@sound
def pin_addresses(draft):
    require(not draft.plan.links or draft.main.dhcp is not None)
    draft.main.dhcp = None
    draft.main.addresses = [draft.get_own_address(family) for family in draft.families]
    draft.main.routes = [{"gateway": draft.segment.get_host(family, 1)} for family in draft.families]


@sound
def add_second_address(draft):
    other = world.Segment("172.29.9.0/24", "fd00:29:9::/64")
    address = draft.pick(draft.segment, other).get_address(draft.family, 25)
    require(address not in draft.main.addresses)
    draft.main.addresses.insert(draft.pick(0, len(draft.main.addresses)), address)


@sound
def raise_mtu(draft):
    draft.main.fields["mtu"] = draft.pick(1400, 9000)


@sound
def configure_second_nic(draft):
    nic = require(draft.find_spare_nic())
    if nic.segment in (None, draft.nic.segment):
        segment = world.Segment(f"172.30.{nic.lease}.0/24", f"fd00:30:{nic.lease}::/64")
    else:
        segment = draft.world.segments[nic.segment]
    draft.add_link(nic, addresses=[segment.get_address(family, nic.lease) for family in draft.families])


@sound
def run_dhcp_on_second_nic(draft):
    nic = require(draft.find_spare_nic())
    draft.add_link(nic, dhcp=draft.pick({}, {"routeMetric": 2048}, {"routeMetric": 100}))


@sound
def use_host_prefix_with_route_to_gateway(draft):
    require(draft.static_addresses and draft.default_routes)
    _set_prefix_length(draft, 32 if draft.family == 4 else 128)
    draft.default_routes[0]["gateway"] = draft.gateway
    draft.main.routes.append({"destination": str(ip_network(draft.gateway))})


def _set_prefix_length(draft, length):
    changed = draft.static_addresses
    addresses = (
        f"{ip_interface(each).ip}/{length}" if each in changed else each for each in draft.main.addresses
    )
    draft.main.addresses = list(dict.fromkeys(addresses))


@mistake
def use_wrong_prefix_length(draft):
    require(draft.static_addresses)
    lengths = (8, 16, 23, 25, 28, 29, 30, 32) if draft.family == 4 else (16, 32, 48, 112, 124, 127, 128)
    _set_prefix_length(draft, draft.pick(*lengths))


@mistake
def mistype_address(draft):
    require(draft.static_addresses)
    index = draft.main.addresses.index(draft.pick(*draft.static_addresses))
    draft.main.addresses[index] = draft.segment.get_address(draft.family, 26)


@mistake
def forget_a_family(draft):
    require(draft.static_addresses)
    draft.main.routes = [route for route in draft.main.routes if route not in draft.default_routes]
    draft.main.addresses = [each for each in draft.main.addresses if each not in draft.static_addresses]


@mistake
def switch_to_dhcp(draft):
    require(draft.static_addresses)
    draft.main.addresses, draft.main.routes, draft.main.dhcp = [], [], {}


@mistake
def stop_dhcp(draft):
    require(draft.main.dhcp is not None)
    if draft.main.in_documents and draft.minor >= 14:
        draft.main.dhcp = draft.pick(None, {"ignoreRoutes": True})
    else:
        draft.main.dhcp = None


@mistake
def move_to_another_nic(draft):
    require(draft.is_plain_nic)
    nic = require(draft.find_spare_nic())
    draft.main.name = nic.name


@mistake
def name_a_missing_nic(draft):
    require(draft.is_plain_nic)
    draft.main.name = "eno9"


@mistake
def put_own_subnet_on_second_nic(draft):
    nic = require(draft.find_spare_nic())
    address = draft.segment.get_address(draft.family, 20 + nic.lease % 10)
    draft.add_link(nic, addresses=[address], route_priority=draft.pick(0, 0, 2048))


@mistake
def put_operators_subnet_on_another_link(draft):
    address = draft.world.segments[draft.world.operator.segment].get_address(draft.family, 27)
    if nic := draft.find_spare_nic():
        draft.add_link(nic, addresses=[address], route_priority=draft.pick(0, 0, 2048))
    elif address not in draft.main.addresses:
        draft.main.addresses.append(address)


# Links and their names


@sound
def change_shape(draft):
    require(
        draft.minor >= 12
        and not any(link.selector or link.fields.keys() - {"mtu"} for link in draft.plan.links)
    )
    draft.plan.in_documents = not draft.main.in_documents
    for link in draft.plan.links:
        link.in_documents = draft.plan.in_documents
        # Neither shape has all that the other has.
        link.routes = [
            route for route in link.routes if route.get("destination") not in ("0.0.0.0/1", "::/1")
        ]
        link.dhcp = link.dhcp and {key: value for key, value in link.dhcp.items() if key != "ignoreRoutes"}


@sound
def move_into_bridge(draft):
    require(draft.is_plain_nic)
    bridge = draft.main
    bridge.name, bridge.ports = "br0", [draft.nic.name]
    spare = draft.find_spare_nic()
    # Two ports on one switch would be a loop.
    if spare and spare.segment != draft.nic.segment and draft.rng.random() < 0.3:
        bridge.ports.append(spare.name)
    elif not bridge.in_documents and draft.rng.random() < 0.3:
        bridge.ports = []
        draft.add_link(draft.nic, fields={"bridgePort": {"master": "br0"}})


@sound
def take_out_of_bridge(draft):
    require(draft.plan.links and draft.nic.name in (draft.main.ports or ()))
    draft.main.name, draft.main.ports = draft.nic.name, None


@sound
def use_alternative_name(draft):
    require(draft.is_plain_nic)
    draft.main.name = draft.nic.alt_name


@sound
def use_selector(draft):
    require(draft.is_plain_nic and not draft.main.in_documents)
    nic = draft.nic
    draft.main.selector = draft.pick(
        {"hardwareAddr": nic.mac},
        {"permanentAddr": nic.mac},
        {"busPath": nic.bus_path},
        {"hardwareAddr": f"*{nic.mac[-5:]}", "driver": nic.driver, "physical": True},
    )


@sound
def use_alias(draft):
    require(draft.minor >= 12 and draft.is_plain_nic)
    nic = draft.nic
    draft.main.name = "uplink"
    by_mac, by_glob = (
        f'mac(link.permanent_addr) == "{nic.mac}"',
        f'glob("*{nic.mac[-5:]}", mac(link.hardware_addr))',
    )
    draft.add_alias("uplink", draft.pick(by_mac, by_glob, f'link.bus_path == "{nic.bus_path}"'))


@mistake
def use_loose_selector(draft):
    require(draft.is_plain_nic and not draft.main.in_documents)
    draft.main.selector = draft.pick(
        {"physical": True},
        {"driver": draft.nic.driver},
        {"busPath": "0000:*"},
        {"hardwareAddr": draft.nic.mac.upper()},
        {"hardwareAddr": draft.world.nics[-1].mac},
    )


@mistake
def use_loose_alias(draft):
    require(draft.minor >= 12 and draft.is_plain_nic)
    draft.main.name = "uplink"
    last = f'mac(link.permanent_addr) == "{draft.world.nics[-1].mac}"'
    draft.add_alias("uplink", draft.pick("true", f'link.driver == "{draft.nic.driver}"', last))


@mistake
def give_two_aliases(draft):
    require(draft.minor >= 12 and draft.is_plain_nic)
    names = draft.rng.sample(["lan", "wan"], 2)
    for name in names:
        draft.add_alias(name, f'mac(link.permanent_addr) == "{draft.nic.mac}"')
    draft.main.name = draft.pick(*names)


@mistake
def number_aliases(draft):
    require(draft.minor >= 13 and draft.is_plain_nic)
    draft.add_alias("net%d", draft.pick("true", f'link.driver == "{draft.nic.driver}"'))
    draft.main.name = draft.pick("net0", "net0", "net1")


@mistake
def leave_address_on_bridge_port(draft):
    # v1alpha1 refuses this.
    require(draft.is_plain_nic and draft.main.in_documents)
    draft.plan.links.append(plans.Link("br1", True, ports=[draft.nic.name]))


@mistake
def bridge_without_address(draft):
    require(draft.is_plain_nic)
    draft.plan.links[0] = plans.Link("br0", draft.main.in_documents, ports=[draft.nic.name])


@mistake
def bridge_the_wrong_port(draft):
    spare = draft.find_spare_nic()
    draft.main.ports = [spare.name if spare else "eno9"]
    draft.main.name, draft.main.selector = "br0", None


@mistake
def take_link_down(draft):
    link = draft.pick(draft.main, *draft.plan.links)
    link.fields |= {"up": False} if link.in_documents else {"ignore": True}


@mistake
def configure_only_second_nic(draft):
    """In documents, this ends the default DHCP on the first NIC too."""
    nic = require(draft.find_spare_nic())
    in_documents = draft.minor >= 12 and draft.rng.random() < 0.7
    draft.plan.links = [plans.Link(nic.name, in_documents, addresses=["172.31.0.5/24"])]


@mistake
def remove_all_links(draft):
    require(draft.plan.links)
    draft.plan.links = []


# Routes


@sound
def use_other_router(draft):
    require(draft.default_routes)
    second = draft.segment.get_host(draft.family, 2)
    draft.default_routes[0]["gateway"] = (
        second if draft.family == 4 else draft.pick(second, world.LINK_LOCAL_GATEWAY)
    )


@sound
def change_metric(draft):
    if draft.default_routes:
        draft.default_routes[0]["metric"] = draft.pick(1, 100, 2048)
    else:
        require(draft.main.dhcp is not None)
        draft.main.dhcp = {"routeMetric": draft.pick(100, 2048)}


@sound
def add_unrelated_route(draft):
    gateway = draft.segment.get_host(draft.family, draft.pick(1, 2, NOBODY))
    draft.main.routes.append({"destination": draft.unused_subnet, "gateway": gateway, **draft.pick_metric()})


@sound
def add_route_to_operator(draft):
    draft.main.routes.append({"destination": draft.pick_operator_prefix(), "gateway": draft.gateway})


@sound
def add_backup_default_route(draft):
    gateway = draft.segment.get_host(draft.family, draft.pick(2, NOBODY))
    draft.main.routes.append({"gateway": gateway, "metric": 4096})


@sound
def split_default_route(draft):
    require(draft.default_routes and not draft.main.in_documents)
    route = draft.default_routes[0]
    draft.main.routes.remove(route)
    halves = ip_network(plans.EVERYTHING[draft.family]).subnets()
    draft.main.routes += [{**route, "destination": str(half)} for half in halves]


@sound
def blackhole_unused_subnet(draft):
    require(draft.minor >= 13)
    draft.plan.add("BlackholeRouteConfig", name=draft.unused_subnet)


@sound
def route_by_source(draft):
    require(draft.minor >= 13 and draft.main.in_documents)
    subnet = str(draft.segment.get_network(draft.family))
    draft.main.routes += [{"destination": subnet, "table": "100"}, {"gateway": draft.gateway, "table": "100"}]
    draft.plan.add("RoutingRuleConfig", name=f"100{draft.family}", src=subnet, table="100")


def _set_gateway(draft, gateway):
    require(draft.default_routes)
    draft.default_routes[0]["gateway"] = gateway


@mistake
def use_gateway_that_is_nobody(draft):
    nobody = draft.segment.get_host(draft.family, NOBODY)
    _set_gateway(draft, nobody if draft.family == 4 else draft.pick(nobody, "fe80::29"))


@mistake
def use_gateway_of_another_subnet(draft):
    others = [segment for segment in draft.world.segments if segment != draft.segment]
    _set_gateway(draft, draft.pick(*others).get_host(draft.family, 1))


@mistake
def use_own_address_as_gateway(draft):
    _set_gateway(draft, str(ip_interface(draft.get_own_address(draft.family)).ip))


@mistake
def forget_gateway(draft):
    require(draft.default_routes)
    draft.main.routes.remove(draft.default_routes[0])


@mistake
def narrow_default_route(draft):
    require(draft.default_routes)
    draft.default_routes[0]["destination"] = draft.pick(draft.pick_operator_prefix(), draft.unused_subnet)


@mistake
def put_default_route_on_second_nic(draft):
    require(draft.default_routes)
    nic = require(draft.find_spare_nic())
    route = draft.default_routes[0]
    draft.add_link(nic, routes=[dict(route)])
    if draft.pick(True, False):
        draft.main.routes.remove(route)


@mistake
def add_competing_default_route(draft):
    if draft.rng.random() < 0.7 and attempt(configure_second_nic, draft):
        link = draft.plan.links[-1]
        subnet = next(
            each for each in map(ip_interface, link.addresses) if each.version == draft.family
        ).network
        link.routes.append({"gateway": str(subnet[1]), **draft.pick_metric()})
    else:
        draft.main.routes.append(
            {"gateway": draft.segment.get_host(draft.family, NOBODY), **draft.pick_metric()}
        )


@mistake
def misroute_operator(draft):
    route = {"destination": draft.pick_operator_prefix(), **draft.pick_metric()}
    nic = draft.find_spare_nic()
    if nic and draft.pick(True, False):
        draft.add_link(nic, routes=[route])
    else:
        gateway = draft.pick({}, {"gateway": draft.segment.get_host(draft.family, NOBODY)})
        draft.main.routes.append(route | gateway)


@mistake
def use_foreign_route_source(draft):
    require(draft.default_routes)
    draft.default_routes[0]["source"] = draft.segment.get_host(draft.family, 28)


@mistake
def blackhole_operator(draft):
    require(draft.minor >= 13)
    draft.plan.add("BlackholeRouteConfig", name=draft.pick_operator_prefix(), **draft.pick_metric())


@mistake
def move_default_route_to_table(draft):
    require(draft.default_routes and draft.main.in_documents)
    draft.default_routes[0]["table"] = "100"


@mistake
def add_rule_to_bad_table(draft):
    require(draft.minor >= 13 and draft.main.in_documents)
    draft.main.routes.append({"gateway": draft.segment.get_host(draft.family, NOBODY), "table": "101"})
    own = str(draft.segment.get_network(draft.family))
    match = draft.pick({"src": own}, {"dst": draft.pick_operator_prefix()}, {"dst": draft.unused_subnet})
    draft.plan.add("RoutingRuleConfig", name="900", table="101", **match)


# The firewall


def _list_admitted(draft):
    subnets = [
        draft.pick_operator_prefix(),
        draft.pick(draft.operator_subnet, plans.EVERYTHING[draft.family]),
    ]
    other = draft.world.segments[draft.world.operator.segment].get_network(10 - draft.family)
    return [draft.pick(*subnets), *([str(other)] if len(draft.families) == 2 else [])]


@sound
def block_all_but_api(draft):
    draft.set_default_action("block")
    draft.add_rule(_list_admitted(draft))


@sound
def restrict_api(draft):
    draft.add_rule([draft.unused_subnet, *_list_admitted(draft)])


@sound
def restrict_another_port(draft):
    ports, protocol = draft.pick(([10250], "tcp"), (["50001-50100", 49999], "tcp"), ([50000], "udp"))
    draft.add_rule([draft.unused_subnet], ports, protocol, name="other")


@sound
def except_another_host(draft):
    draft.set_default_action()
    nobody = draft.world.segments[draft.world.operator.segment].get_host(draft.family, NOBODY)
    entries = [{"subnet": subnet, "except": str(ip_network(nobody))} for subnet in _list_admitted(draft)]
    draft.add_rule(entries)


@sound
def remove_firewall(draft):
    kept = [each for each in draft.plan.documents if not each["kind"].startswith("Network")]
    require(kept != draft.plan.documents)
    draft.plan.documents = kept


@mistake
def block_without_rule(draft):
    attempt(remove_firewall, draft)
    draft.set_default_action("block")


@mistake
def flip_default_action(draft):
    actions = [each for each in draft.plan.documents if each["kind"] == "NetworkDefaultActionConfig"]
    draft.set_default_action("accept" if actions and actions[0]["ingress"] == "block" else "block")


@mistake
def admit_wrong_sources(draft):
    draft.set_default_action()
    own = str(draft.segment.get_network(draft.family))
    near = str(ip_network((draft.gateway, 27 if draft.family == 4 else 123), strict=False))
    draft.add_rule(draft.pick([own], [own], [near], [draft.unused_subnet], []))


@mistake
def admit_wrong_ports(draft):
    draft.set_default_action()
    ports = draft.pick([5000], [50001], ["49000-49999"], ["50001-65535"], ["1-50000"], ["50000-65535"])
    draft.add_rule(draft.pick(_list_admitted(draft), [draft.unused_subnet]), ports)


@mistake
def admit_udp_for_tcp(draft):
    draft.set_default_action()
    draft.add_rule(_list_admitted(draft), protocol="udp")


@mistake
def admit_one_family(draft):
    draft.set_default_action()
    draft.add_rule([plans.EVERYTHING[draft.pick(4, 6)]])


@mistake
def write_two_rules_for_api(draft):
    draft.set_default_action()
    rules = [("apid", _list_admitted(draft)), ("apid-vpn", [draft.unused_subnet])]
    for name, subnets in draft.rng.sample(rules, 2):
        draft.add_rule(subnets, name=name)


@mistake
def except_operator(draft):
    """An `except` also takes away from the rule's other entries."""
    draft.set_default_action()
    wide = {"subnet": plans.EVERYTHING[draft.family], "except": draft.pick_operator_prefix()}
    draft.add_rule(draft.pick([wide], [wide, str(ip_network(draft.operator_ip))]))


@mistake
def block_with_nodes_in_pod_subnet(draft):
    """Pods may talk among themselves under `block`, and so may whatever else is in their subnet."""
    block_without_rule(draft)
    length = draft.pick(16, 24) if draft.family == 4 else draft.pick(48, 64)
    draft.plan.pod_subnets = (str(ip_network((draft.gateway, length), strict=False)),)

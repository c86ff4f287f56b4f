"""Rules for `machine.network` in v1alpha1."""

from .. import literals
from . import fields, formats, legacy_cluster, legacy_machine

section = legacy_machine.section

_ROUND_ROBIN, _LACP = "balance-rr", "802.3ad"
_BALANCING = ("balance-tlb", "balance-alb")
_ARP_MONITORED = (_ROUND_ROBIN, "active-backup", "balance-xor", "broadcast")
_BOND_CHOICES = {
    "mode": (*_ARP_MONITORED, _LACP, *_BALANCING),
    "xmitHashPolicy": ("layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4"),
    "lacpRate": ("slow", "fast"),
    "arpValidate": ("none", "active", "backup", "all", "filter", "filter-active", "filter-backup"),
    "arpAllTargets": ("any", "all"),
    "primaryReselect": ("always", "better", "failure"),
    "failOverMac": ("none", "active", "follow"),
    "adSelect": ("stable", "bandwidth", "count"),
}
_BOND_OPTION_MODES = {
    "lacpRate": (_LACP,),
    "adActorSysPrio": (_LACP,),
    "adUserPortKey": (_LACP,),
    "arpValidate": _ARP_MONITORED,
    "arpInterval": _ARP_MONITORED,
    "primary": ("active-backup", *_BALANCING),
    "tlbDynamicLb": _BALANCING,
    "packetsPerSlave": (_ROUND_ROBIN,),
}


@section("machine.network.interfaces")
def _interfaces(devices: fields.Field) -> None:
    masters = _masters(devices)
    for device in devices:
        if device["bond"].present and device["bridge"].present:
            device["bridge"].clash(device["bond"])
        device["bond.deviceSelectors"].excludes(device["bond.interfaces"])
        for link in (device, *device["vlans"]) if legacy_machine.is_worker(device) else ():
            if link["vip"].present:
                legacy_machine.refuse_on_worker(link["vip"], "Talos elects a VIP's holder through etcd")
        if not device["ignore"]:
            _device(device, masters.get(device["interface"].text))


def _masters(devices: fields.Field) -> dict[str, fields.Field]:
    """The bond or bridge of each member that may have no addressing of its own."""
    owners: dict[str, tuple[fields.Field, fields.Field]] = {}
    for device in devices:
        for master in (device["bond"], device["bridge"]):
            for member in master["interfaces"]:
                other, its_master = owners.setdefault(member.text, (device, master))
                if other["interface"].text != device["interface"].text or its_master.key != master.key:
                    member.error(f"is also a member of {its_master} ({its_master.where})")
    bridges_too = devices.findings.config.contract.bridge_ports_unaddressed
    return {name: master for name, (_, master) in owners.items() if bridges_too or master.key == "bond"}


def _device(device: fields.Field, master: fields.Field | None) -> None:
    name, selector = device["interface"], device["deviceSelector"]
    if name and selector.present:
        selector.clash(name)
    elif not name and not selector.present:
        device.error("needs `interface` or `deviceSelector`")
    elif selector.present and not any(selector) and not selector["physical"].present:
        selector.error("is empty")
    for key in ("dhcp", "cidr", "addresses", "vip") if master is not None else ():
        if device[key] or (key == "vip" and device[key].present):
            device[key].error(f"cannot be set on a member of {master}", "move it to the bond or bridge")
    for link in (device, *device["vlans"]):
        _addresses(link)
    if device["cidr"]:
        device["cidr"].warn("is deprecated", "list it under `addresses`")
    if device["vip"].present:
        formats.address(device["vip.ip"])
    for route in device["routes"]:
        _route(route)
    if device["bond"]:
        _bond(device["bond"])
    if device["wireguard"].present:
        _wireguard(device["wireguard"])


def _addresses(link: fields.Field) -> None:
    link["cidr"].excludes(link["addresses"], "list it under `addresses`")
    for address in (*link["addresses"], *filter(None, [link["cidr"]])):
        address.must_be(
            "an address such as 192.0.2.4/24", lambda text: formats.is_cidr(text) or formats.is_address(text)
        )


def _route(route: fields.Field) -> None:
    if route["network"]:
        formats.cidr(route["network"])
    elif not route["gateway"]:
        route.error("needs `network` or `gateway`")
    for address in filter(None, (route["gateway"], route["source"])):
        formats.address(address)


def _bond(bond: fields.Field) -> None:
    mode, interval = bond["mode"].text or _ROUND_ROBIN, bond["miimon"].number
    for option in filter(None, bond):
        key = str(option.key)
        if key in _BOND_CHOICES:
            option.one_of(_BOND_CHOICES[key])
        modes = _BOND_OPTION_MODES.get(key, (mode,))
        if (
            mode in _BOND_CHOICES["mode"]
            and mode not in modes
            and (key, option.value) != ("packetsPerSlave", 1)
        ):
            option.error(f"needs the bond's mode to be {' or '.join(modes)}")
        if key in ("arpIPTarget", "adActorSystem"):
            option.error("is not supported by Talos")
        if key in ("updelay", "downdelay") and (not interval or option.number % interval):
            option.error("must be a multiple of `miimon`" if interval else "needs `miimon`")


@section("machine.network.interfaces", before="v1.12")
def _arp_filters(devices: fields.Field) -> None:
    for device in devices:
        if device["bond.arpValidate"].text.startswith("filter") and not device["ignore"]:
            device["bond.arpValidate"].error("can filter only from Talos v1.12")


def _is_peer_endpoint(text: str) -> bool:
    host = formats.host_of(text)
    return ":" not in host or bool(literals.address(host))


def _wireguard(wireguard: fields.Field) -> None:
    formats.key_of_32_bytes(wireguard["privateKey"])
    for peer in wireguard["peers"]:
        formats.key_of_32_bytes(peer["publicKey"])
        if peer["endpoint"]:
            peer["endpoint"].must_be("host:port", _is_peer_endpoint)
        for subnet in peer["allowedIPs"]:
            formats.cidr(subnet)


@section("machine.network.kubespan")
def _kubespan(kubespan: fields.Field) -> None:
    if not kubespan["enabled"]:
        return
    if 0 < kubespan["mtu"].number < formats.KUBESPAN_MIN_MTU:
        kubespan["mtu"].error(f"must be at least {formats.KUBESPAN_MIN_MTU}")
    for subnet in kubespan["filters.endpoints"]:
        formats.subnet_filter(subnet)
    for subnet in kubespan["filters.excludeAdvertisedNetworks"]:
        subnet.must_be("a subnet such as 192.0.2.0/24", literals.prefix)


@section("machine.network.kubespan.enabled", before="v1.14")
def _kubespan_needs_discovery(enabled: fields.Field) -> None:
    if enabled:
        if not (discovery := enabled.findings.legacy["cluster.discovery.enabled"]):
            enabled.error(f"needs {discovery} to be true", cause=discovery)
        legacy_cluster.needs_identity(enabled)

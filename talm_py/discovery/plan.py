"""Links as templates see them: what is to be written, whether it was discovered or declared."""

from dataclasses import dataclass, field
from typing import Any

from .. import errors
from ..talos import literals
from ..yamltree import nodes
from . import inventory

BOND_MODES = (
    "balance-rr",
    "active-backup",
    "balance-xor",
    "broadcast",
    "802.3ad",
    "balance-tlb",
    "balance-alb",
)

# What a bond reports: its name in a BondConfig, and the kernel's default, which is not written.
_BOND_SETTINGS: dict[str, tuple[str, object]] = {
    "mode": ("bondMode", None),
    "xmitHashPolicy": ("xmitHashPolicy", None),
    "lacpRate": ("lacpRate", None),
    "miimon": ("miimon", 0),
    "updelay": ("updelay", 0),
    "downdelay": ("downdelay", 0),
    "useCarrier": ("useCarrier", True),
    "arpInterval": ("arpInterval", 0),
    "arpIpTargets": ("arpIpTargets", []),
    "nsIp6Targets": ("nsIp6Targets", []),
    "arpValidate": ("arpValidate", "none"),
    "arpAllTargets": ("arpAllTargets", "any"),
    "failOverMac": ("failOverMac", "none"),
    "adSelect": ("adSelect", "stable"),
    "adActorSysPrio": ("adActorSysPrio", 65535),
    "adUserPortKey": ("adUserPortKey", 0),
    "adLacpActive": ("adLACPActive", "on"),
    "primaryReselect": ("primaryReselect", "always"),
    "resendIgmp": ("resendIGMP", 1),
    "minLinks": ("minLinks", 0),
    "lpInterval": ("lpInterval", 1),
    "packetsPerSlave": ("packetsPerSlave", 1),
    "numPeerNotif": ("numPeerNotif", 1),
    "tlbLogicalLb": ("tlbLogicalLb", 1),
    "allSlavesActive": ("allSlavesActive", 0),
    "peerNotifyDelay": ("peerNotifDelay", 0),
    "missedMax": ("missedMax", 2),
}
# Older releases report this one as a number.
_FAIL_OVER_MAC = {"0": "none", "1": "active", "2": "follow"}


@dataclass(kw_only=True)
class Link:
    """`kind` is nic, bond, vlan or bridge. `carried` also holds the addresses that stay dynamic."""

    name: str
    kind: str = "nic"
    mtu: int = 0
    members: list[str] = field(default_factory=list)
    bond: dict[str, Any] = field(default_factory=dict)
    primary_member: str = ""
    parent: str = ""
    vlan_id: int = 0
    vlan_mode: str = ""
    stp: bool | None = None
    vlan_filtering: bool | None = None
    dhcp4: bool = False
    dhcp6: bool = False
    declared: bool = False
    fixed: list[literals.Interface] = field(default_factory=list)
    carried: list[literals.Interface] = field(default_factory=list)
    kept_routes: list[inventory.Route] = field(default_factory=list)
    seen_routes: list[inventory.Route] = field(default_factory=list)

    @property
    def addresses(self) -> list[str]:
        return [literals.spell_prefix(address) for address in self.fixed]

    @property
    def routes(self) -> list[dict[str, Any]]:
        """With the keys of a link document, default routes first."""
        return [route_fields(route) for route in self.ordered_routes]

    @property
    def ordered_routes(self) -> list[inventory.Route]:
        def order(route: inventory.Route) -> tuple[object, ...]:
            return (
                bool(route.destination),
                route.version,
                str(route.destination),
                route.metric,
                str(route.gateway),
            )

        return sorted(dict.fromkeys(self.kept_routes), key=order)


@dataclass(frozen=True)
class Vip:
    """`ip` keeps the spelling of the value. `floating` marks the one from `floatingIP`."""

    ip: str
    link: str
    floating: bool
    where: errors.Location


def route_fields(route: inventory.Route) -> dict[str, Any]:
    fields = {
        "destination": str(route.destination or ""),
        "gateway": str(route.gateway or ""),
        "metric": 0 if route.metric == inventory.DEFAULT_METRIC else route.metric,
        "mtu": route.mtu,
    }
    return {key: value for key, value in fields.items() if value}


def bond_settings(reported: dict[str, Any]) -> dict[str, Any]:
    settings = {}
    for key, (name, default) in _BOND_SETTINGS.items():
        value = reported.get(key)
        value = _FAIL_OVER_MAC.get(str(value), value) if key == "failOverMac" else value
        if value not in (None, "", default):
            settings[name] = value
    return settings


def refusal(at: nodes.Node | None, message: str, hint: str) -> errors.TalmError:
    return errors.TalmError(message, where=at.where if at else None, hint=hint)

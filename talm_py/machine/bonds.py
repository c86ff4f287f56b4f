"""The settings of a bond: their names in a BondConfig and in what a node reports, and their defaults.

Their names in v1alpha1 are in the table of superseded fields; see `talos.network.document_keys`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

MODES = ("balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb")
DEFAULT_MODE, LACP = "balance-rr", "802.3ad"


class Setting(NamedTuple):
    """`key` is its name in a BondConfig, and `status_key` that in LinkStatus, where it differs.

    A `pinned` setting is written to node files even at its default, as the switch must agree with it.
    """

    key: str
    default: object
    status_key: str = ""
    pinned: bool = False

    @property
    def reported_as(self) -> str:
        return self.status_key or self.key


SETTINGS = (
    Setting("bondMode", DEFAULT_MODE, "mode", pinned=True),
    Setting("xmitHashPolicy", "layer2", pinned=True),
    Setting("lacpRate", "slow", pinned=True),
    Setting("miimon", 0),
    Setting("updelay", 0),
    Setting("downdelay", 0),
    Setting("useCarrier", True),
    Setting("arpInterval", 0),
    Setting("arpIpTargets", []),
    Setting("nsIp6Targets", []),
    Setting("arpValidate", "none"),
    Setting("arpAllTargets", "any"),
    Setting("failOverMac", "none"),
    Setting("adSelect", "stable"),
    Setting("adActorSysPrio", 65535),
    Setting("adUserPortKey", 0),
    Setting("adLACPActive", "on", "adLacpActive"),
    Setting("primaryReselect", "always"),
    Setting("resendIGMP", 1, "resendIgmp"),
    Setting("minLinks", 0),
    Setting("lpInterval", 1),
    Setting("packetsPerSlave", 1),
    Setting("numPeerNotif", 1),
    Setting("tlbLogicalLb", 1),
    Setting("allSlavesActive", 0),
    Setting("peerNotifDelay", 0, "peerNotifyDelay"),
    Setting("missedMax", 2),
)
_DEFAULTS = {setting.key: setting.default for setting in SETTINGS}
# Older releases report this one as a number.
_FAIL_OVER_MAC = {"0": "none", "1": "active", "2": "follow"}


def from_status(reported: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that a BondConfig needs to make the bond that a node reports."""
    settings = {}
    for setting in SETTINGS:
        value = reported.get(setting.reported_as)
        value = _FAIL_OVER_MAC.get(str(value), value) if setting.key == "failOverMac" else value
        if value not in (None, "") and (setting.pinned or value != setting.default):
            settings[setting.key] = value
    return settings


def without_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that have an effect. Talos reads a zero as unset, and always uses the carrier."""
    return {
        key: value
        for key, value in settings.items()
        if value and value != _DEFAULTS.get(key) and key != "useCarrier"
    }


def to_status(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a node reports of a bond with these settings."""
    given = without_defaults(settings)
    defaults = _DEFAULTS | {"adSelect": ""}  # the first value of this enum is not reported
    if given.get("bondMode") != LACP:
        defaults["adActorSysPrio"] = 0
    reported = ((each.reported_as, given.get(each.key, defaults[each.key])) for each in SETTINGS)
    return {key: value for key, value in reported if value}

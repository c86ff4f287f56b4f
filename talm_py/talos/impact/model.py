"""The verdicts on a change."""

import enum
from typing import NamedTuple


class Impact(enum.Enum):
    """When a change takes effect. The values are what JSON output shows."""

    LIVE = "live"
    REBOOT = "reboot"
    INSTALL = "install"
    UPGRADE_K8S = "upgrade-k8s"
    NO_EFFECT = "no-effect"
    NEWER_TALOS = "newer-talos"


class Assessment(NamedTuple):
    """An impact and its reason, which never quotes a value, and is empty if there is nothing to add to "live"."""

    impact: Impact
    reason: str = ""


LIVE = Assessment(Impact.LIVE)
UNKNOWN = Assessment(Impact.REBOOT, "it is not known to take effect without one")

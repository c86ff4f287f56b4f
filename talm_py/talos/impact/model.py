"""The classes of change."""

import enum
from typing import NamedTuple


class Impact(enum.Enum):
    """The values are what JSON output shows."""

    LIVE = "live"
    REBOOT = "reboot"
    INSTALL = "install"
    NO_EFFECT = "no-effect"
    NEWER_TALOS = "newer-talos"


class Assessment(NamedTuple):
    """`reason` is empty where there is nothing to add to "live". It never quotes a value."""

    impact: Impact
    reason: str = ""


LIVE = Assessment(Impact.LIVE)
UNKNOWN = Assessment(Impact.REBOOT, "it is not known to take effect without one")

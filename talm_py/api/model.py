"""What calls take and return. Cheap to import: nothing here dials."""

import enum
from dataclasses import dataclass, field
from typing import Literal


class Mode(enum.Enum):
    """How a config is applied, by talosctl's names."""

    REBOOT = "reboot"
    AUTO = "auto"
    NO_REBOOT = "no-reboot"
    STAGED = "staged"
    TRY = "try"


# A mode's position here is its number on the wire.
WIRE_MODES = (Mode.REBOOT, Mode.AUTO, Mode.NO_REBOOT, Mode.STAGED, Mode.TRY)


@dataclass(frozen=True)
class Applied:
    """A node's answer to a config. `details` can hold a diff with secrets: mask it before showing it."""

    mode: Mode | None  # None where maintenance mode does not say
    warnings: tuple[str, ...]
    details: str = field(repr=False)


@dataclass(frozen=True)
class Definition:
    """A resource type."""

    type: str
    display_type: str
    default_namespace: str
    aliases: tuple[str, ...]
    sensitive: bool
    columns: tuple[tuple[str, str], ...] = ()  # heading and JSON path


@dataclass(frozen=True)
class Service:
    """A service of a node, such as the kubelet."""

    id: str
    state: str
    healthy: bool | None  # None when the service has no health check, or no result yet
    last_event: str = ""


@dataclass(frozen=True)
class EtcdStatus:
    """What one etcd member says of itself."""

    member_id: int
    leader: int  # 0 while there is none
    raft_index: int
    raft_term: int
    is_learner: bool
    errors: tuple[str, ...]


@dataclass(frozen=True)
class EtcdMember:
    """An entry of etcd's member list."""

    id: int
    hostname: str
    peer_urls: tuple[str, ...]
    client_urls: tuple[str, ...]
    is_learner: bool


class Failure(enum.Enum):
    """Why a sequence, such as a reboot, did not end well. The values are the codes on the wire."""

    FATAL = 0  # the node reboots
    LOCKED = 1  # it never began, as another was running
    CANCELLED = 2  # another took over


@dataclass(frozen=True, kw_only=True)
class Event:
    """An event of a sequence or of one of its tasks, or the restart that ends it.

    `actor` is the ID that the node gave the call which caused it.
    """

    kind: Literal["sequence", "task", "restart"]
    actor: str
    name: str = ""
    action: Literal["start", "stop", ""] = ""
    failure: Failure | None = None
    message: str = ""

"""Faults that a test can ask of a node."""

import enum
from dataclasses import dataclass, field

from . import refusals


class Fault(enum.Enum):
    """A way in which a node can fail."""

    # These strike single calls.
    LATENCY = enum.auto()  # the call waits `seconds` before the node acts
    DROP_REQUEST = enum.auto()  # the connection breaks before the node acts
    DROP_REPLY = enum.auto()  # the node acts, and the connection breaks before it answers
    REFUSE = enum.auto()  # the node answers with the status `code`, and does not act
    # These last until the node is healed.
    QUIET = enum.auto()  # nothing answers, as behind a broken network
    DOWN = enum.auto()  # connections fail at once
    NEVER_RETURNS = enum.auto()  # the next reboot does not end
    ROLLBACK = enum.auto()  # an upgrade comes back on the old release
    UNHEALTHY = enum.auto()  # the API answers, but etcd and the kubelet are down
    ETCD_WAITS = enum.auto()  # etcd does not start, as before the clock is set
    ETCD_HANGS = enum.auto()  # etcd runs and does not serve; a reboot ends this too
    SNAPSHOT_CUT = enum.auto()  # a snapshot of etcd ends early, with no error
    BROKEN_POD = enum.auto()  # a static pod that starts from now on crashes
    SEQUENCE_FAILS = enum.auto()  # an install, reboot, upgrade or reset ends with a fatal error
    WIPE_FAILS = enum.auto()  # a reset fails after its API has stopped, and the node reboots


_PER_CALL = (Fault.LATENCY, Fault.DROP_REQUEST, Fault.DROP_REPLY, Fault.REFUSE)


@dataclass
class Injection:
    """A fault that strikes the calls named `on`, once `skip` have passed. A lasting one starts after the call."""

    fault: Fault
    on: str | None = None
    skip: int = 0
    times: int | None = 1
    seconds: float = 0.0
    code: refusals.Code = refusals.Code.INTERNAL

    @property
    def lasting(self) -> bool:
        return self.fault not in _PER_CALL


@dataclass
class Faults:
    """The faults of one machine: those in force, and those that wait for a call."""

    lasting: set[Fault] = field(default_factory=set)
    waiting: list[Injection] = field(default_factory=list)
    struck: int = 0

    def add(self, injection: Injection) -> None:
        """Start a fault, or let it wait for its call."""
        if injection.lasting and injection.on is None:
            self.lasting.add(injection.fault)
            self.struck += 1
        else:
            self.waiting.append(injection)

    def due(self, call: str) -> dict[Fault, Injection]:
        """Return the faults that strike this call, which is named as `Reboot` or `ApplyConfiguration/try`."""
        found = {}
        for injection in self.waiting:
            if injection.on not in (None, call, call.partition("/")[0]) or injection.times == 0:
                continue
            if injection.skip:
                injection.skip -= 1
                continue
            injection.times = None if injection.times is None else injection.times - 1
            found[injection.fault] = injection
        self.struck += len(found)
        return found

    def clear(self) -> None:
        """End every fault."""
        self.lasting.clear()
        self.waiting.clear()

"""The events that a machine has published since it booted."""

import base64
import secrets
from typing import Any

from ..api import model, wire

# A stage's position here is its number on the wire.
_STAGES = ("", "booting", "installing", "maintenance", "running", "rebooting", "", "resetting", "upgrading")
_SEQUENCE_ACTIONS = {"start": 1, "stop": 2}


class EventLog:
    """The events of one boot. Once it is `closed` the API has stopped, and later events reach nobody."""

    def __init__(self) -> None:
        self.events: list[dict[str, Any]] = []
        self.closed = False
        self._status: tuple[str, bool] | None = None

    def publish(self, kind: str, actor: str = "", **fields: Any) -> None:
        """Add an event, whose `kind` is the name of its message."""
        if not self.closed:
            value = wire.message(kind)(**fields).SerializeToString()
            xid = base64.b32hexencode(secrets.token_bytes(12)).decode().rstrip("=").lower()
            data = {"type_url": wire.EVENT_TYPE_PREFIX + kind, "value": value}
            self.events.append({"data": data, "id": xid, "actor_id": actor})

    def sequence(self, name: str, action: str, actor: str = "") -> None:
        """Publish the `start` or the `stop` of a sequence. A sequence that fails stops too."""
        self.publish("SequenceEvent", actor, sequence=name, action=_SEQUENCE_ACTIONS[action])

    def error(self, name: str, failure: model.Failure, message: str, actor: str = "") -> None:
        """Publish why a sequence did not start, or did not end well."""
        self.publish("SequenceEvent", actor, sequence=name, error={"code": failure.value, "message": message})

    def task(self, name: str, action: str, actor: str = "") -> None:
        """Publish the `start` or the `stop` of a task."""
        self.publish("TaskEvent", actor, task=name, action=int(action == "stop"))

    def status(self, stage: str, ready: bool) -> None:
        """Publish the machine's stage and readiness, if either has changed."""
        if stage in _STAGES and (stage, ready) != self._status:
            if stage == "running" and self._status and self._status[0] == "booting":
                self.sequence("boot", "stop")
            self._status = stage, ready
            self.publish("MachineStatusEvent", stage=_STAGES.index(stage), status={"ready": ready})

"""Does the config give a running node another name in Kubernetes?"""

from .. import errors
from ..machine import change as changes
from ..machine import facts, model
from ..talos import superseded

_HINT = (
    "the kubelet registers as a new Kubernetes node, and the old one stays behind with its labels and local "
    "volumes; drain it first, and delete it afterwards"
)


def find_new_name(change: changes.Change) -> str:
    """Say what the node will be called instead, or return "" if it keeps its name."""
    old, new = change.old, change.new
    status = change.live.spec(facts.HOSTNAME)
    if old is None or not status.get("hostname"):
        return ""
    present = ".".join(filter(None, [status["hostname"], status.get("domainname")]))
    before = _registered(old, present)
    if new.hostname.name or not old.hostname.name:
        after = _registered(new, new.hostname.name or present)
        if after != before:
            return after
    if not new.hostname.name and new.hostname[:2] != old.hostname[:2]:
        return "whatever DHCP or Talos then calls it"
    return ""


def warn_of_rename(change: changes.Change) -> list[errors.Problem]:
    """Warn that the node is renamed."""
    name, origin = find_new_name(change), change.new.hostname.origin
    message = f"the node is renamed from {change.live.spec(facts.HOSTNAME).get('hostname')} to {name}"
    return [errors.Problem(message, origin.where if origin else None, _HINT)] if name else []


def _registered(machine: model.Machine, hostname: str) -> str:
    in_full = superseded.find_setting(machine.config, "machine.kubelet.registerWithFQDN")
    return (hostname if in_full else hostname.partition(".")[0]).lower()

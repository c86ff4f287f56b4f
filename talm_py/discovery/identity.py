"""`network.linkIdentity`: picking NICs by MAC address or bus path, which outlast a change of name."""

from dataclasses import dataclass
from typing import Any

from ..machine import selectors
from ..talos import contract as contracts
from ..yamltree import nodes
from . import plan, profile


@dataclass(frozen=True)
class Pin:
    """A NIC picked by one field of its hardware. `name` is the alias that link documents use for it."""

    name: str
    field: str
    value: str
    is_declared: bool = False  # by the values, so the kernel's name for it may not be known

    @property
    def match(self) -> str:
        return selectors.as_expression({self.field: self.value})

    @property
    def selector(self) -> dict[str, Any]:
        # VLANs and bonds take over a NIC's current address, but not its permanent one.
        return {self.field: self.value} | ({"physical": True} if self.field == "hardwareAddr" else {})


def pins(node: profile.Profile, values: nodes.Map, contract: contracts.Contract) -> dict[str, Pin]:
    """Pin each NIC as `network.linkIdentity` asks. The result is keyed by the NIC's present name."""
    setting, mode = values.find("network", "linkIdentity"), values.text("network", "linkIdentity")
    if mode in ("", "name"):
        return {}
    if mode not in ("mac", "busPath"):
        raise plan.value_error(setting, "unknown network.linkIdentity", "use name, mac or busPath")
    if mode == "mac" and not contract.permanent_address_selector:
        raise plan.value_error(
            setting, f"Talos {contract} cannot pick a link by its permanent MAC", "use busPath"
        )
    nics = [link for link in node.links.values() if link.kind == "nic"]
    found = {}
    for nic in nics:
        by_mac = "permanentAddr" if "permanentAddr" in nic.hardware else "hardwareAddr"
        key = by_mac if mode == "mac" else "busPath"
        value = nic.hardware.get(key, "")
        matches = [other.name for other in nics if other.hardware.get(key, "") == value]
        if not value or len(matches) > 1:
            fault = (
                f"{' and '.join(matches)} share the {key} {value}" if value else f"{nic.name} has no {key}"
            )
            hint = (
                f"a selector must match exactly one link; use {'busPath' if mode == 'mac' else 'mac'} or name"
            )
            raise plan.value_error(setting, f"cannot pin links by {mode}: {fault}", hint)
        found[nic.name] = Pin(selectors.alias_name({key: value}), key, value)
    return found

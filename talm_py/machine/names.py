"""Which link a name, an alias or a selector stands for.

Where the facts cannot tell, the answer is a placeholder: the selector's CEL in brackets.
"""

import re
from collections.abc import Mapping, Sequence

from .. import errors
from ..talos import cel
from ..talos import config as configs
from ..talos import contract as contracts
from ..yamltree import nodes
from . import addresses, selectors
from . import facts as node_facts

_PATTERN = "%d"
# All that recorded facts keep of a NIC, by its name in CEL.
_RECORDED_FIELDS = {"type", "kind", "hardware_addr", "permanent_addr", "bus_path", "pciid"}
_RECORDED_FIELDS |= {"driver", "vendor", "product"}
# Links that a node may have and recorded facts never do, by their usual names and by their drivers.
_UNRECORDED_NAME = re.compile(
    r"(dummy|tailscale|wg|wt|zt|tun|tap|ib|ww|sit|ip6tnl|cilium_|cni|flannel|kube-).*"
)
_UNRECORDED_DRIVERS = (
    "dummy",
    "tun",
    "veth",
    "wireguard",
    "bonding",
    "bridge",
    "802.1Q VLAN Support",
    "ib_ipoib",
)

Links = Mapping[str, node_facts.Spec]


def is_unknown(name: str) -> bool:
    """Tell whether a link's name is a placeholder."""
    return name.startswith("(")


class Names:
    """The names that the links of one machine go by. `found` is None where no facts tell of its links."""

    def __init__(
        self,
        documents: Sequence[configs.Document],
        facts: node_facts.Facts | None,
        release: contracts.Contract,
    ) -> None:
        self.found = facts.specs(node_facts.LINKS) if facts else None
        self._release, self.is_complete = release, bool(facts and facts.has_link_states)
        self._physical = {
            name: link for name, link in (self.found or {}).items() if selectors.is_physical(link)
        }
        self.nics = {name: as_booted(link) for name, link in self._physical.items()}
        self.aliases: dict[str, str] = {}
        self._skipped: dict[str, str] = {}
        self._open_patterns: list[str] = []
        for document in sorted(documents, key=_name) if release.sorts_link_aliases else documents:
            self._give_alias(document)
        self._lookup = self._build_lookup()

    def resolve(self, name: str) -> str:
        """Return the kernel's name for a link. One that nothing is known of keeps the name it was given."""
        return self._lookup.get(name, name)

    def select(self, selector: nodes.Map, among: Links, *, bond_member: bool = False) -> list[str]:
        """Return the links that a v1alpha1 selector picks."""
        if self.found is None or (not self.is_complete and self._is_for_virtual_links(selector)):
            patterns = selectors.read_patterns(selector)
            expression = selectors.as_expression(
                selectors.for_bond_member(patterns) if bond_member else patterns
            )
            return [f"({expression}{', virtual' * (selector.get('physical') is False)})"]
        matched = selectors.match(selector, among)
        return matched if bond_member or self._release.selects_several_links else matched[:1]

    def is_in_doubt(self, name: str) -> bool:
        """Tell whether a name may stand for a link although the facts show none."""
        numbered = (re.fullmatch(rf"{re.escape(prefix)}[0-9]+", name) for prefix in self._open_patterns)
        may_be_unrecorded = (
            not self.is_complete and _UNRECORDED_NAME.fullmatch(name) and not self.why_skipped(name)
        )
        return is_unknown(name) or any(numbered) or bool(may_be_unrecorded)

    def why_skipped(self, alias: str) -> str:
        """Say why Talos gives an alias to no link; "" if no document has that name."""
        pattern = re.sub("[0-9]+$", _PATTERN, alias)
        return self._skipped.get(alias) or self._skipped.get(pattern, "")

    def _is_for_virtual_links(self, selector: nodes.Map) -> bool:
        driver = selector.text("driver")
        by_driver = driver and any(cel.glob(driver, each) for each in _UNRECORDED_DRIVERS)
        return selector.get("physical") is False or bool(
            by_driver and not selectors.match(selector, self.nics)
        )

    def _give_alias(self, document: configs.Document) -> None:
        alias = document.name
        is_pattern = self._release.sorts_link_aliases and alias.endswith(_PATTERN)
        matched = self._match(document)
        free = [link for link in matched if link not in self.aliases]
        if is_pattern and any(map(is_unknown, matched)):
            self._open_patterns.append(alias.removesuffix(_PATTERN))
        elif is_pattern:
            free.sort(key=self._mac)
            self.aliases |= {link: alias.replace(_PATTERN, str(number)) for number, link in enumerate(free)}
            self._skipped[alias] = f"`{alias}` numbers only {len(free)} of the links, from 0"
        elif not matched:
            self._skipped[alias] = f"the alias at {document.body.where} matches no link"
        elif len(matched) > 1:
            self._skipped[alias] = f"Talos skips that alias, as it matches {' and '.join(matched)}"
        elif not free:
            order = "by name" if self._release.sorts_link_aliases else "as they are written"
            self._skipped[alias] = (
                f"{matched[0]} is already called `{self.aliases[matched[0]]}`: "
                f"a link keeps its first alias, and Talos {self._release} takes them {order}"
            )
        else:
            self.aliases[free[0]] = alias

    def _match(self, document: configs.Document) -> list[str]:
        expression = document.body.text("selector", "match")
        asks_more = set(re.findall(r"\blink\s*\.\s*(\w+)", expression)) - _RECORDED_FIELDS
        if self.found is None or (asks_more and not self.is_complete):
            return [f"({expression})"]
        try:
            return [name for name, link in self._physical.items() if cel.link_matches(expression, link)]
        except errors.TalmError as error:
            where = (document.body.find("selector", "match") or document.body).where
            raise errors.ProblemsError(each._replace(where=where) for each in error.problems) from None

    def _mac(self, name: str) -> str:
        link = self._physical[name]
        return addresses.spell_mac(str(link.get("permanentAddr") or link.get("hardwareAddr") or ""))

    def _build_lookup(self) -> dict[str, str]:
        """A link's own name wins over another's alias."""
        found = self.found or {}
        lookup: dict[str, str] = {}
        for name in sorted({*found, *self.aliases}):
            others = found.get(name, {}).get("altNames") if self._release.finds_links_by_alt_name else None
            lookup |= dict.fromkeys(filter(None, [self.aliases.get(name), *(others or ())]), name)
        return lookup | {name: name for name in found}


def as_booted(nic: node_facts.Spec) -> node_facts.Spec:
    """Return a NIC as the kernel finds it: in no bond or bridge, and with its own address."""
    own = {key: value for key, value in nic.items() if key != "masterIndex"}
    return own | {"slaveKind": "", "hardwareAddr": nic.get("permanentAddr") or nic.get("hardwareAddr", "")}


def _name(document: configs.Document) -> bytes:
    return document.name.encode()

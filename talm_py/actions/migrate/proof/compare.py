"""The differences between two configs' effective settings, and which of them the new form cannot avoid."""

import json
from typing import Any, NamedTuple

from ....compose import listing
from ....secrets import redaction
from ....yamltree import nodes
from . import effective, effective_files, effective_links

_UNAVOIDABLE = {
    effective_links.DEFAULT_DHCP: "link documents turn it off; a link that needs it takes a DHCPv4Config",
    "apiServer.extraArgs.oidc-signing-algs": "KubeAuthenticationConfig accepts every asymmetric algorithm",
}
_LONGEST = 160


class Difference(NamedTuple):
    """A setting that a migration changes. With no `reason`, nothing accounts for that.

    `cause` is a file that sets it, and that the migration does not convert.
    """

    setting: str
    old: Any
    new: Any
    reason: str = ""
    cause: str = ""

    def describe(self, redactor: redaction.Redactor) -> str:
        """Write the difference on one line, with secrets masked."""
        old, new = (_spell(self.setting, each, redactor) for each in (self.old, self.new))
        why = self.reason or (self.cause and f"set by {self.cause}, which is not converted")
        return f"{redactor.redact(self.setting)}: {old} -> {new}" + (f" ({why})" if why else "")


def differences(before: effective.Settings, after: effective.Settings) -> list[Difference]:
    """List the settings that differ, in the order of their names."""
    return [
        Difference(setting, before.get(setting), after.get(setting), _UNAVOIDABLE.get(setting, ""))
        for setting in sorted(before | after)
        if before.get(setting) != after.get(setting)
    ]


def _spell(setting: str, value: Any, redactor: redaction.Redactor) -> str:
    if value is None:
        return "unset"

    # A setting has no field in the tables, so a short secret is known only from the config that it came from.
    def hidden(each: nodes.Scalar) -> nodes.Node:
        if isinstance(each.value, effective_files.Text):
            return nodes.string(f"({len(each.text)} characters)", each)
        is_secret = isinstance(each.value, str) and redactor.holds(each.text)
        return nodes.string(redaction.MASK, each) if is_secret else each

    node = nodes.map_scalars(nodes.build(value, nodes.Source(setting)), hidden)
    text = json.dumps(listing.mask_data("", tuple(setting.split(".")), node, redactor), ensure_ascii=False)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."

"""The differences between two configs' effective settings, and which of them the new form cannot avoid."""

import json
import re
from typing import Any, NamedTuple

from ....secrets import redaction
from . import effective, effective_links

_UNAVOIDABLE = {
    effective_links.DEFAULT_DHCP: "link documents turn it off; a link that needs it takes a DHCPv4Config",
    "install.grubUseUKICmdline": "whether GRUB boots with the image's own kernel command line",
    "apiServer.extraArgs.oidc-signing-algs": "KubeAuthenticationConfig accepts every asymmetric algorithm",
}
_LONGEST = 160
_SECRET = re.compile(
    r"(?i)\.headers\.|\.(key|privateKey|password|auth|identityToken|apiToken|clusterSecret)$"
)


class Difference(NamedTuple):
    """With no `reason`, nothing accounts for it."""

    setting: str
    old: Any
    new: Any
    reason: str = ""

    def shown(self, redactor: redaction.Redactor) -> str:
        hidden = _SECRET.search(self.setting)
        old, new = (
            _spelled(redaction.MASK if hidden and each else each, redactor) for each in (self.old, self.new)
        )
        return f"{redactor.redact(self.setting)}: {old} -> {new}" + (
            f" ({self.reason})" if self.reason else ""
        )


def differences(before: effective.Settings, after: effective.Settings) -> list[Difference]:
    return [
        Difference(setting, before.get(setting), after.get(setting), _UNAVOIDABLE.get(setting, ""))
        for setting in sorted(before | after)
        if before.get(setting) != after.get(setting)
    ]


def _spelled(value: Any, redactor: redaction.Redactor) -> str:
    text = "unset" if value is None else json.dumps(_masked(value, redactor), ensure_ascii=False)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _masked(value: Any, redactor: redaction.Redactor) -> Any:
    if isinstance(value, dict):
        return {key: _masked(each, redactor) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, redactor) for each in value]
    return redaction.MASK if isinstance(value, str) and redactor.holds(value) else value

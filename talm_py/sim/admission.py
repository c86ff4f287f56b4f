"""What a node makes of a config: whether it is valid there, where it installs, and what it changes."""

import difflib
from dataclasses import dataclass, field
from typing import Any

from .. import errors
from ..discovery.forecast import selectors
from ..machine import facts
from ..talos import compatibility, schema, validation
from ..talos import config as configs
from . import release as releases

_LIVE_MACHINE = (
    *("ca", "acceptedCAs", "certSANs", "time", "install", "network", "sysfs", "sysctls", "logging"),
    *("controlPlane", "kubelet", "kernel", "registries", "pods", "seccompProfiles"),
    *("nodeAnnotations", "nodeLabels", "nodeTaints"),
)
_LIVE_FEATURES = (
    "kubernetesTalosAPIAccess",
    "kubePrism",
    "hostDNS",
    "imageCache",
    "nodeAddressSortAlgorithm",
)


@dataclass(frozen=True)
class Loaded:
    """A config and the bytes that it came as."""

    data: bytes = field(repr=False)
    config: configs.Config = field(repr=False)

    @property
    def complete(self) -> bool:
        """Without a v1alpha1 document a node takes the config and stays in maintenance mode."""
        return self.config.find(configs.LEGACY) is not None


def load(data: bytes, release: releases.Release) -> Loaded:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise errors.TalmError("the config is not UTF-8 text") from None
    return Loaded(data, configs.load(text, "config", schema.Schema(release.contract)))


def check(
    config: configs.Config, release: releases.Release, found: facts.Facts, *, installing: bool
) -> list[str]:
    """The warnings. Raises with every error, those that only a live node can find included."""
    # An installed machine needs no install section, which is all that sets metal apart from cloud.
    verdict = validation.validate(config, mode="metal" if installing else "cloud")
    if verdict.errors:
        raise errors.ProblemsError(verdict.errors)
    problems = (
        compatibility.kubernetes_problems(config, release.contract) if release.checks_kubernetes_range else []
    )
    selector = config.legacy.find("machine", "install", "diskSelector")
    if installing and selector and selectors.install_disk(config, found) is None:
        problems.append(errors.Problem("no disk matches machine.install.diskSelector", selector.where))
    for document in config.all("LinkAliasConfig"):
        # A selector that cannot be evaluated must fail here, and not halfway through activation.
        selectors.cel_links(document.body.text("selector", "match"), _specs(found, facts.LINKS))
    if problems:
        raise errors.ProblemsError(problems)
    return [warning.message for warning in verdict.warnings]


def needs_reboot(active: configs.Config, new: configs.Config) -> bool:
    """Up to v1.13. Only the v1alpha1 document is compared."""
    return _fixed_at_boot(active) != _fixed_at_boot(new)


def diff(active: configs.Config | None, new: configs.Config) -> str:
    """Unredacted, as a node's is."""
    before, after = (
        config.normalised().dump().splitlines(True) if config else [] for config in (active, new)
    )
    return "".join(difflib.unified_diff(before, after, "a", "b"))


def _specs(found: facts.Facts, kind: facts.Kind) -> dict[str, Any]:
    return {resource.id: resource.spec for resource in found.all(kind)}


def _fixed_at_boot(config: configs.Config) -> dict[str, Any]:
    data = config.normalised().legacy.data()
    machine = data.get("machine") or {}
    features = machine.get("features") or {}
    for holder, live in ((data, ("debug", "cluster")), (machine, _LIVE_MACHINE), (features, _LIVE_FEATURES)):
        for key in live:
            holder.pop(key, None)
    return data

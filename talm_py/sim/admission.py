"""What a node makes of a config: whether it is valid there, where it installs, and what it changes."""

from dataclasses import dataclass, field
from typing import Any

from .. import errors, textdiff
from ..machine import facts, model
from ..talos import compatibility, scalar_types, schema, validation
from ..talos import config as configs
from ..yamltree import nodes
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
    """Decode a config as a node of this release does."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise errors.TalmError("the config is not UTF-8 text") from None
    return Loaded(data, configs.load(text, "config", schema.Schema(release.contract)))


def check(
    config: configs.Config, release: releases.Release, found: facts.Facts, *, installing: bool
) -> list[str]:
    """Validate a config as a node does: raise with every error, and return the warnings."""
    # An installed machine needs no install section, which is all that sets metal apart from cloud.
    verdict = validation.validate(config, mode="metal" if installing else "cloud")
    if verdict.errors:
        raise errors.ProblemsError(verdict.errors)
    problems = (
        compatibility.kubernetes_problems(config, release.contract) if release.checks_kubernetes_range else []
    )
    machine = model.resolve(config, found, release=release.contract)
    if installing and (selector := machine.install.selector) and machine.install_disk is None:
        problems.append(errors.Problem("no disk matches machine.install.diskSelector", selector.where))
    # A selector that cannot be evaluated must fail here, and not halfway through activation.
    machine.aliases  # noqa: B018
    if problems:
        raise errors.ProblemsError(problems)
    return [warning.message for warning in verdict.warnings]


def needs_reboot(active: configs.Config, new: configs.Config) -> bool:
    """Tell whether a node up to v1.13 must reboot for a change. Only the v1alpha1 document is compared."""
    return _fixed_at_boot(active) != _fixed_at_boot(new)


def diff(active: configs.Config | None, new: configs.Config) -> str:
    """Write the diff that a node shows. Like a node's, it hides no secret."""
    before, after = (config.normalised().dump().splitlines() if config else [] for config in (active, new))
    return "".join(f"{line}\n" for line in textdiff.unified(before, after, "a", "b"))


def _fixed_at_boot(config: configs.Config) -> dict[str, Any]:
    data: dict[str, Any] = _as_go_value(config.legacy, config.schema.root(configs.LEGACY))
    machine = data.get("machine") or {}
    features = machine.get("features") or {}
    for holder, live in ((data, ("debug", "cluster")), (machine, _LIVE_MACHINE), (features, _LIVE_FEATURES)):
        for key in live:
            holder.pop(key, None)
    return data


def _as_go_value(node: nodes.Node, of: schema.Type) -> Any:
    """Return a value as Go compares it: an empty list or map differs from none, and a zero field does not."""
    if isinstance(node, nodes.Seq):
        return [_as_go_value(item, of.item) for item in node.items]
    if not isinstance(node, nodes.Map):
        return node.data()
    if of.kind != "struct":
        return {key: _as_go_value(item, of.item) for key, item in node.entries.items()}
    found = {}
    for key, item in node.entries.items():
        known = of.fields.get(key, schema.ANY_FIELD)
        value = _as_go_value(item, known.type)
        if isinstance(item, nodes.Scalar):
            is_zero = scalar_types.is_zero(item, known.type)
        else:
            is_zero = known.type.kind == "struct" and not value
        if value is not None and (known.pointer or not is_zero):
            found[key] = value
    return found

"""Talos's verdict on a config, offline, for the config's release."""

from typing import NamedTuple

from ... import errors
from .. import config as configs

# Importing a module of rules registers them.
from . import (  # noqa: F401
    across,
    bgp,
    containers,
    etcd,
    fields,
    hypervisor,
    kubernetes,
    learned,
    legacy_cluster,
    legacy_machine,
    legacy_network,
    links,
    network,
    resources,
    rules,
    system,
    volumes,
    webhooks,
)

MODES = rules.MODES
_Problems = list[errors.Problem]


class Verdict(NamedTuple):
    """What Talos refuses in a config, and what it warns of."""

    errors: _Problems
    warnings: _Problems


def validate(config: configs.Config, *, mode: str = "metal", strict: bool = False) -> Verdict:
    """Run the rules of the config's release.

    As in Talos, `strict` makes errors of the v1alpha1 document's warnings, and of no others.
    """
    if mode not in MODES:
        raise errors.TalmError(f"unknown mode `{mode}`", hint=f"the modes are {', '.join(MODES)}")
    checks = rules.in_force(config.contract, mode)
    findings = fields.Findings(config)
    for document in config.documents:
        if config.schema.addition:
            learned.check(findings.root(document), config.schema.root(document.kind), document.kind)
        if not config.schema.is_in_tables(document.kind):
            continue
        root, earlier = findings.root(document), len(findings.warnings)
        for check in checks.get(document.kind, ()):
            check(root)
        if strict and document.kind == configs.LEGACY:
            findings.errors += findings.warnings[earlier:]
            del findings.warnings[earlier:]
    for check in checks[rules.WHOLE_CONFIG]:
        check(findings.legacy)
    return Verdict(list(dict.fromkeys(findings.errors)), findings.warnings)

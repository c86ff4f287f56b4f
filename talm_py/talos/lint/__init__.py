"""Warnings beyond Talos: what it accepts, and what then does not work as its author meant."""

from collections.abc import Collection

from ... import errors
from .. import compatibility, network
from .. import config as configs
from ..validation import fields
from . import addressing, cluster, references, traps

__all__ = ["Summary", "check", "check_cluster", "summarise"]

Summary = cluster.Summary
summarise = cluster.summarise
check_cluster = cluster.check


def check(config: configs.Config, *, known_links: Collection[str] | None) -> list[errors.Problem]:
    """`known_links` are the node's physical links, or None if nobody knows them."""
    findings = fields.Findings(config)
    declared = network.declared(config)
    if known_links is not None:
        references.check(findings, declared, known_links)
    addressing.check(findings, declared)
    traps.check(findings)
    # The generated images all carry one version, so the first of them speaks for the rest.
    unsupported = {problem.where: problem for problem in reversed(compatibility.kubernetes_problems(config))}
    return list(dict.fromkeys([*findings.warnings, *reversed(unsupported.values())]))

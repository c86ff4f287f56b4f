"""Warnings beyond Talos's verdict: what it accepts, and what then does not work as its author meant."""

from ... import errors
from ...talos import compatibility, traps
from ...talos.validation import fields
from .. import model
from . import addressing, cluster, faults, stacking

__all__ = ["Summary", "check", "check_cluster", "find_faults", "summarise"]

Summary = cluster.Summary
summarise = cluster.summarise
check_cluster = cluster.check
find_faults = faults.find


def check(machine: model.Machine) -> list[errors.Problem]:
    """Return the warnings for one node's config."""
    config = machine.config
    findings = fields.Findings(config)
    addressing.check(findings, machine)
    findings.warnings += traps.find(config, in_container=bool(machine.facts and machine.facts.in_container))
    # A node that is known to run a later release than the pin is held to that one's range, by the gates.
    problems = compatibility.kubernetes_problems(config) if machine.release <= config.contract else []
    # The generated images all carry one version, so the first of them speaks for the rest.
    unsupported = {problem.where: problem for problem in reversed(problems)}
    return list(
        dict.fromkeys([*findings.warnings, *stacking.find_warnings(machine), *reversed(unsupported.values())])
    )

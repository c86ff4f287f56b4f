"""A declared node that nobody has read yet: hold the machine against the declaration, and record its facts."""

import dataclasses
from collections.abc import Sequence

from ... import errors
from ...api import target as targets
from ...compose import node as composition
from ...discovery import baseline, profile, record, verification
from ...discovery import node as template_node
from ...gates import identity
from ...gates import model as gates
from ...machine import facts, model
from . import plan as plans


def verify(plan: plans.Plan, live: facts.Facts, options: plans.Options) -> None:
    """Show a declared node beside what it reports, if it has no facts yet. Raises if the two contradict each other.

    In maintenance mode the config is then composed again with those facts. Its node file stays as it was reviewed:
    they only bring the patches of its UUID, and feed the gates.
    """
    rendering = plan.composed.render
    if rendering.entry is None or rendering.known.profile:
        return
    values, machine = rendering.values.tree, model.resolve(plan.composed.config, live)
    seen = baseline.choose(profile.read(live, template_node.cluster_subnets(values)), None)
    lines = verification.compare(values, seen, machine)
    if plan.target.maintenance:
        plan.findings.notes.append(f"as declared, and as found:\n{verification.format_table(lines)}")
    if contradictions := verification.find_contradictions(lines):
        raise errors.ProblemsError(contradictions)
    if plan.target.maintenance:
        seen = dataclasses.replace(seen, node=rendering.entry.address, only_verifies=True)
        plan.new_facts, known = record.to_facts(seen, {}), plan.composed.warnings
        plan.composed = composition.from_file(
            rendering.workspace,
            rendering.file,
            plan.side_patches,
            allow_stale=options.allow_stale,
            facts=plan.new_facts,
        )
        plan.findings.warnings += (each for each in plan.composed.warnings if each not in known)


def find_destination(plan: plans.Plan) -> str:
    """Return the declared address that a node in maintenance mode is to take, or "" if it keeps what it has."""
    entry = plan.composed.render.entry
    host = targets.parse_address(entry.address).host if entry and plan.target.maintenance else ""
    stated = (each for link in plan.subject.resolved.links.values() for each in link.addresses)
    return host if any(str(each.prefix.ip) == host for each in stated) else ""


def refuse_known_machines(planned: Sequence[plans.Plan]) -> None:
    """Refuse a machine that is already another node's, in the recorded facts or earlier in this run."""
    new = [plan for plan in planned if plan.new_facts]
    if not new:
        return
    workspace = new[0].composed.render.workspace
    recorded = ((path.stem, workspace.facts.load(path.stem)) for path in workspace.project.node_files())
    owners = {name: profile.read(found) for name, found in recorded if found}
    for plan in new:
        seen = plan.subject.hardware
        for name in (name for name, other in owners.items() if identity.is_one_machine(seen, other)):
            message = f"the machine at {plan.target.node} is the one that is declared as {name}"
            hint = f"check the address; if it changes hands, delete facts/{name}.yaml"
            plan.findings.refuse(gates.Gate.IDENTITY, [errors.Problem(message, hint=hint)])
        owners[plan.composed.file.name] = seen

"""Look at each node, run the gates on it and choose its mode. Nothing here changes a node."""

import contextlib
import functools
from collections.abc import Sequence

from ... import errors
from ...api import client, failures, model
from ...api import target as targets
from ...fleet import address_changes, dialling, endpoints, live, results, survey
from ...gates import before_apply, cluster, lockout
from ...gates import model as gates
from ...machine import facts
from ...secrets import fields
from ...talos import config as configs
from ...talos import impact
from . import first_contact, modes, proof
from . import plan as plans

_Mode = model.Mode


def inspect(
    dialer: dialling.Dialer, planned: Sequence[plans.Plan], options: plans.Options
) -> tuple[list[plans.Plan], list[results.Row]]:
    """Fill in each plan from its live node, and return those to go on with and the rows of the skipped.

    What is refused is in the plan's findings.
    """
    planned, absent = survey.inspect(dialer, planned, functools.partial(_inspect_one, dialer, options))
    first_contact.refuse_known_machines([plan for plan in planned if not plan.findings.refusals])
    _check_cluster(dialer, [plan for plan in planned if not plan.findings.refusals])
    if any(plan.forecast.moves for plan in planned):
        holders = address_changes.list_holders(dialer.workspace) | {
            targets.parse_address(plan.target.node).host: plan.composed.file.name
            for plan in planned
            if not plan.forecast.is_declared_move
        }
        for plan in planned:
            plan.findings.refusals += address_changes.claim(
                holders, plan.composed.file.name, plan.forecast.moves
            )
    return planned, absent


def _check_cluster(dialer: dialling.Dialer, planned: Sequence[plans.Plan]) -> None:
    """Hold each node against the project's others. A firewall that does not change is only warned of."""
    members = [cluster.summarise(plan.composed) for plan in planned]
    others = cluster.Cluster(dialer.workspace, members)
    for plan, member in zip(planned, members, strict=True):
        verdict = others.check(member, endpoints.find(dialer, member.file) if member.firewall.filters else ())
        plan.findings.warnings += verdict.warnings
        for gate, problems, changes in (
            (gates.Gate.RESOURCES, verdict.taken, plan.needs_trial),
            (gates.Gate.FIREWALL, verdict.closed, plan.changes_firewall),
        ):
            if changes or plan.target.maintenance:
                plan.findings.refuse(gate, problems)
            else:
                plan.findings.warnings += problems


async def _inspect_one(dialer: dialling.Dialer, options: plans.Options, plan: plans.Plan) -> None:
    try:
        source = await _read_node(plan, options)
    except failures.ConnectError as error:
        if failures.is_silence(error) and (hint := first_contact.explain_silence(plan)):
            error.problems = tuple(each._replace(hint=hint) for each in error.problems)
        if not plan.rolling or error.cause is not failures.Cause.NODE_CONFIGURED:
            raise
        # An earlier run over this folder got as far as this node.
        plan.target = plan.configured_target(dialer)
        source = await _read_node(plan, options)
        if not plan.holds(plan.active):
            hint = "apply its file without -i, and the other files with it"
            raise errors.TalmError(
                "the node is not in maintenance mode, and has another config", hint=hint
            ) from None
    before_apply.check(plan.subject, plan.findings)
    if plan.findings.refusals:
        return
    _check_reachability(dialer, plan, source)
    if not plan.findings.refusals:
        await first_contact.refuse_taken_address(plan)
    if plan.findings.refusals:
        return
    if (
        plan.forecast.moves and not plan.forecast.is_declared_move
    ):  # a project that cannot follow must fail now
        address_changes.plan_writes(dialer.workspace, plan.composed.file, plan.forecast.moves)
    modes.choose(plan, options)
    _weigh_doubts(plan)
    if plan.confirm and plan.subject.resolved.firewall.blocks and proof.is_forwarded(plan.target):
        await _prepare_proof(plan)
    if plan.mode and not plan.findings.refusals and (options.dry_run or plan.rolling):
        await _dry_run(plan)


def _check_reachability(dialer: dialling.Dialer, plan: plans.Plan, source: str) -> None:
    def hosts(addresses: Sequence[str]) -> list[str]:
        return [targets.parse_address(each).host for each in addresses]

    (host,), through = hosts([plan.target.node]), hosts(plan.target.endpoints)
    needs_later = plan.target.maintenance and plan.subject.resolved.firewall.filters
    later = hosts(endpoints.find(dialer, plan.composed.file)) if needs_later else None
    may_move = gates.Gate.LOCK_OUT in plan.findings.skipped
    destination = first_contact.find_destination(plan)
    plan.forecast = lockout.forecast(
        plan.subject.change, host, through, source, later, may_move=may_move, destination=destination
    )
    plan.findings.refuse(gates.Gate.LOCK_OUT, plan.forecast.problems)
    plan.findings.refuse(
        gates.Gate.FIREWALL, map(plan.composed.render.point_at_template, plan.forecast.closed)
    )


def _weigh_doubts(plan: plans.Plan) -> None:
    """A trial settles them. Where there is none, the user must, unless a flag has said so already."""
    listed = "".join(f"\n  {doubt}" for doubt in plan.forecast.doubts)
    if plan.forecast.needs_yes and plan.mode is _Mode.TRY:
        plan.findings.questions.append(
            f"the node may be out of reach until the trial reverts:{listed}\nTry it?"
        )
    if not plan.forecast.doubts or plan.mode in (None, _Mode.TRY):
        return
    if plan.target.maintenance and gates.Gate.LOCK_OUT not in plan.findings.skipped:
        plan.findings.questions.append(
            f"maintenance mode has no trial, and this differs from what works now:{listed}\nInstall it all the same?"
        )
    if plan.forecast.needs_trial and not plan.target.maintenance:
        problems = (
            errors.Problem(doubt, hint="leave out --mode, to try it first") for doubt in plan.forecast.doubts
        )
        plan.findings.refuse(gates.Gate.LOCK_OUT, problems)
        return
    hint = None if plan.target.maintenance else "leave out --mode, and the change is tried out first"
    plan.findings.warnings += (
        errors.Problem(f"not tried first: {doubt}", hint=hint) for doubt in plan.forecast.doubts
    )


async def _prepare_proof(plan: plans.Plan) -> None:
    """See that the endpoint can be made to dial anew while all is still well."""
    plan.needs_fresh_proof = await proof.takes_new_connections(plan.target)
    if not plan.needs_fresh_proof and plan.changes_firewall:
        message = (
            "the trial could not prove the new firewall: the endpoint opens no new connection to the node"
        )
        hint = "dial the node itself with --endpoints, or name a --mode"
        plan.findings.refuse(gates.Gate.FIREWALL, [errors.Problem(message, hint=hint)])


async def _read_node(plan: plans.Plan, options: plans.Options) -> str:
    """Put the node's facts, configs and changes into the plan, and return the address that we come from."""
    async with client.connect(plan.target) as node:
        found = await live.read_facts(node)
        plan.stored = None if plan.target.maintenance else await node.machine_config("persistent")
        source = node.source
    resource = found.get(facts.MACHINE_CONFIG, "v1alpha1")
    plan.active = facts.config_text(resource) if resource else None
    running = None if plan.active is None else _load_config(plan, plan.active)
    first_contact.verify(plan, found, options)
    plan.subject = gates.Subject(composed=plan.composed, live=found, running=running)
    # Where the new config is active and not stored, it is on trial, and the change is from the stored one.
    start = _load_config(plan, plan.stored) if plan.stored and plan.holds(plan.active) else running
    plan.changes = impact.list_changes(start, plan.composed.config, plan.subject.release) if start else []
    return source


def _load_config(plan: plans.Plan, text: str) -> configs.Config:
    name = f"the config of {plan.target.node}"
    config = configs.load_leniently(text, name, plan.composed.config.schema)
    plan.composed.render.workspace.redactor.add(fields.secrets_of(config))
    with contextlib.suppress(errors.TalmError):
        return configs.load(text, name, plan.composed.config.schema)
    return config


async def _dry_run(plan: plans.Plan) -> None:
    """Have the node check the config. Only in mode try does a dry run leave a pending revert alone."""
    mode = _Mode.AUTO if plan.target.maintenance else _Mode.TRY
    async with client.connect(plan.target) as node:
        try:
            await node.apply(plan.composed.text.encode(), mode, dry_run=True)
        except failures.StatusError as error:
            # The node validates first, and only then finds that a try cannot take a reboot.
            only_reboot = error.code is failures.Code.INVALID_ARGUMENT and "diff:" in error.raw
            if not (only_reboot and plan.mode in (_Mode.AUTO, _Mode.REBOOT, _Mode.STAGED)):
                raise

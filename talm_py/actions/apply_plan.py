"""`apply`, first half: compose every config, look at every node, pass the gates and choose each mode."""

import asyncio
import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from .. import errors
from ..api import client, failures, model
from ..api import target as targets
from ..compose import node as composition
from ..fleet import dialling, follow, live, selection, sequence
from ..gates import before_apply, disks, lockout
from ..gates import model as gates
from ..machine import facts
from ..project import nodefile
from ..secrets import fields
from ..talos import config as configs
from ..talos import diff, impact
from . import lifecycle

_Mode, _Impact = model.Mode, impact.Impact


@dataclass(frozen=True, kw_only=True)
class Options:
    """With no `mode`, the safest one is chosen for each node. `rolling` is for a folder, or several nodes."""

    mode: model.Mode | None = None
    dry_run: bool = False
    try_timeout: float = 60.0
    parallel: int = 1
    verify: bool = False
    rolling: bool = False
    skipped: frozenset[gates.Gate] = frozenset()


@dataclass(kw_only=True)
class Plan:
    """One node. `mode` is None where nothing is to be sent, and `confirm` marks a trial that we make permanent."""

    composed: composition.Composed
    target: targets.Target
    row: sequence.Row
    findings: gates.Findings
    subject: gates.Subject = field(init=False)
    active: str | None = None
    stored: str | None = None
    changes: list[diff.Change] = field(default_factory=list)
    forecast: lockout.Forecast = field(default_factory=lockout.Forecast)
    mode: model.Mode | None = None
    confirm: bool = False

    def holds(self, text: str | None) -> bool:
        """Whether a node's config has the settings of the composed one."""
        if text is None or text == self.composed.text:
            return text is not None
        try:
            config = configs.load(text, "config", self.composed.config.schema)
        except errors.TalmError:
            return False
        return not diff.changes(config.normalised(), self.composed.config.normalised())

    @functools.cached_property
    def forces_reboot(self) -> bool:
        return impact.forces_reboot(self.changes, self.subject.release)

    @functools.cached_property
    def due_at_boot(self) -> list[diff.Change]:
        release = self.subject.release
        return [change for change in self.changes if impact.classify(change, release) is _Impact.REBOOT]

    @property
    def touches_network(self) -> bool:
        return any(map(impact.touches_network, self.changes))

    @property
    def controlplane(self) -> bool:
        """Now or afterwards."""
        running = self.subject.running
        return self.composed.config.is_controlplane or bool(running and running.is_controlplane)

    @property
    def reboots(self) -> bool:
        return self.mode is _Mode.REBOOT or (self.mode is _Mode.AUTO and self.forces_reboot)


def compose(
    dialer: dialling.Dialer, chosen: selection.Selection, options: Options, *, allow_stale: bool
) -> list[Plan]:
    """Everything that can be refused without a node."""
    if options.mode in (_Mode.NO_REBOOT, _Mode.STAGED, _Mode.TRY) and dialer.options.insecure:
        raise errors.TalmError(
            f"a node in maintenance mode has no config to fall back on, so it has no mode `{options.mode.value}`",
            hint="leave out --mode; --dry-run checks the config and changes nothing",
        )
    plans, problems = [], []
    for file in chosen.files:
        try:
            composed = composition.from_file(
                dialer.workspace, file, chosen.side_patches, allow_stale=allow_stale
            )
            addresses = dialer.nodes(file)
            _check_one_body(file, addresses, chosen)
        except errors.TalmError as error:
            problems += [
                each.in_file(file.file) if len(chosen.files) > 1 else each for each in error.problems
            ]
            continue
        plans += [
            Plan(
                composed=composed,
                target=dialer.target(address, file),
                row=sequence.Row(file.name if len(addresses) == 1 else f"{file.name} ({address})", address),
                findings=gates.Findings(options.skipped),
            )
            for address in addresses
        ]
    if problems:
        raise errors.ProblemsError(problems)
    lifecycle.check_distinct([plan.row for plan in plans])
    return sorted(plans, key=lambda plan: not plan.composed.config.is_controlplane)


def _check_one_body(file: nodefile.NodeFile, addresses: Sequence[str], chosen: selection.Selection) -> None:
    personal = chosen.side_patches or nodefile.has_content(file.body + file.own)
    if len(addresses) > 1 and personal and file.modeline and file.modeline.templates:
        message = f"this file describes one machine, and {len(addresses)} nodes are named"
        hint = "make one file for each node with `talm-py discover --nodes A,B -t TEMPLATE`"
        raise errors.TalmError(message, where=file.where, hint=hint)


def survey(dialer: dialling.Dialer, plans: Sequence[Plan], options: Options) -> None:
    """Fills each plan. It changes no node, and what it refuses is in the plans' findings."""

    async def one(plan: Plan) -> None:
        try:
            await _survey(dialer, plan, options)
        except errors.TalmError as error:
            plan.findings.refusals += error.problems

    asyncio.run(lifecycle.each(plans, one))
    if any(plan.forecast.moves for plan in plans):
        holders = follow.holders(dialer.workspace) | {
            targets.parse_address(plan.target.node).host: plan.composed.file.name for plan in plans
        }
        for plan in plans:
            plan.findings.refusals += follow.claim(holders, plan.composed.file.name, plan.forecast.moves)


async def _survey(dialer: dialling.Dialer, plan: Plan, options: Options) -> None:
    try:
        source = await _look(plan)
    except failures.ConnectError as error:
        if not options.rolling or error.cause is not failures.Cause.NODE_CONFIGURED:
            raise
        # An earlier run over this folder got as far as this node.
        plan.target = configured_target(dialer, plan)
        source = await _look(plan)
        if not plan.holds(plan.active):
            hint = "apply its file without -i, and the other files with it"
            raise errors.TalmError(
                "the node is not in maintenance mode, and has another config", hint=hint
            ) from None
    before_apply.check(plan.subject, plan.findings)
    if plan.findings.refusals:
        return
    host, *endpoints = (
        targets.parse_address(each).host for each in (plan.target.node, *plan.target.endpoints)
    )
    plan.forecast = lockout.forecast(plan.subject, host, endpoints, source)
    plan.findings.refuse(gates.Gate.LOCK_OUT, plan.forecast.problems)
    if plan.findings.refusals:
        return
    if plan.forecast.moves:  # a project that cannot follow must fail now
        follow.writes(dialer.workspace, plan.composed.file, plan.forecast.moves)
    _choose_mode(plan, options)
    if plan.mode and (options.dry_run or options.rolling):
        await _rehearse(plan)


def configured_target(dialer: dialling.Dialer, plan: Plan) -> targets.Target:
    """A node that was dialled in maintenance mode, at the same address once it has a config."""
    options = dialer.options._replace(insecure=False, fingerprints=(), endpoints=(plan.target.node,))
    return dialling.Dialer(dialer.workspace, options).target(plan.target.node)


async def _look(plan: Plan) -> str:
    """Gives the address that we come from."""
    async with client.connect(plan.target) as node:
        found = await live.read_facts(node)
        plan.stored = None if plan.target.maintenance else await node.machine_config("persistent")
        source = node.source
    resource = found.get(facts.MACHINE_CONFIG, "v1alpha1")
    plan.active = facts.config_text(resource) if resource else None
    running = None if plan.active is None else _load(plan, plan.active)
    plan.subject = gates.Subject(composed=plan.composed, live=found, running=running)
    # Where the new config is active and not stored, it is on trial, and the change is from the stored one.
    start = _load(plan, plan.stored) if plan.stored and plan.holds(plan.active) else running
    plan.changes = diff.changes(start.normalised(), plan.composed.config.normalised()) if start else []
    return source


def _load(plan: Plan, text: str) -> configs.Config:
    name = f"the config of {plan.target.node}"
    config = configs.load_leniently(text, name)
    plan.composed.render.workspace.redactor.add(fields.secrets_of(config))
    with contextlib.suppress(errors.TalmError):
        return configs.load(text, name, plan.composed.config.schema)
    return config


def _choose_mode(plan: Plan, options: Options) -> None:
    if plan.target.maintenance:
        plan.mode = _Mode.AUTO
        return
    in_effect, kept = plan.holds(plan.active), plan.holds(plan.stored or plan.active)
    if in_effect and kept and (options.rolling or options.mode is not _Mode.REBOOT):
        plan.row.record(sequence.Result.UNCHANGED)
        return
    if in_effect and options.mode is _Mode.TRY:
        # A second try would revert to the first.
        plan.row.record(sequence.Result.UNCHANGED, "in effect, but not stored")
        return
    if in_effect and plan.forces_reboot and options.mode in (None, _Mode.AUTO, _Mode.NO_REBOOT):
        # No trial could have made such a change, so the stored config was staged and has never run.
        plan.mode, plan.changes = _Mode.NO_REBOOT, []
        message = "the node runs this config, and has another staged, which this apply drops"
        plan.findings.warnings.append(errors.Problem(message))
        return
    if in_effect and options.mode in (None, _Mode.AUTO):
        plan.mode, plan.confirm = _Mode.NO_REBOOT, options.mode is None
        plan.findings.notes.append("the config is in effect but not stored, as after an unconfirmed try")
        return
    plan.mode = options.mode or _safest_mode(plan)
    plan.confirm = options.mode is None and plan.mode is _Mode.TRY
    if switched := disks.switched_encryption(plan.subject):
        if options.mode is None:
            raise errors.ProblemsError(switched)
        plan.findings.warnings += switched
    if plan.mode is _Mode.STAGED and kept:
        plan.mode = None
        plan.row.record(sequence.Result.UNCHANGED, "already staged for the next boot")
    elif plan.mode in (_Mode.NO_REBOOT, _Mode.TRY) and plan.forces_reboot and not in_effect:
        forcing = [change for change in plan.changes if impact.forces_reboot([change], plan.subject.release)]
        message = f"mode `{plan.mode.value}` cannot be used: {_named(forcing)} needs a reboot"
        raise errors.TalmError(message, hint="leave out --mode to reboot now, or use --mode staged")
    elif not in_effect and not kept and plan.stored not in (None, plan.active):
        message = "the node has a staged config, or one on trial, which this apply replaces"
        plan.findings.warnings.append(errors.Problem(message))


def _safest_mode(plan: Plan) -> model.Mode:
    release = plan.subject.release
    forcing = [change for change in plan.changes if impact.forces_reboot([change], release)]
    waiting = [change for change in plan.due_at_boot if not impact.touches_network(change)]
    if plan.touches_network or plan.forecast.problems:
        if forcing or waiting:
            raise errors.TalmError(
                f"the network changes, and {_named(forcing or waiting)} needs a reboot, so it cannot be tried",
                hint="split it: apply the network change alone, then the rest; or name a mode, such as --mode reboot",
            )
        return _Mode.TRY
    return _Mode.AUTO if forcing else _Mode.NO_REBOOT


def _named(changes: Sequence[diff.Change]) -> str:
    places = (".".join(each.keys[:2]) if each.kind == configs.LEGACY else each.document for each in changes)
    return f"the change to {', '.join(dict.fromkeys(places))}"


async def _rehearse(plan: Plan) -> None:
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

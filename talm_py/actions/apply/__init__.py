"""`apply`: send each node its config without losing it. `run` is the order of the steps.

`plan` composes the configs, `checks` runs the gates, with `first_contact` for a declared node. `modes` chooses how each
config goes, and `sending` sends it, with the `proof` that a trial needs behind an endpoint.
"""

import contextlib
from collections.abc import Sequence

from ... import errors
from ...compose import listing, strays
from ...compose import workspace as workspaces
from ...fleet import dialling, draining, results, rollout, selection, survey, watch
from ...fleet import guard as guards
from ...fleet import ui as uis
from ...gates import hostname
from ...gates import model as gates
from ...project import files
from ...talos import literals
from . import checks, sending
from . import plan as plans
from .plan import Options

__all__ = ["Options", "run"]

_TRY_SECONDS = 60.0
_SETTLE_SECONDS = 10.0


def run(
    dialer: dialling.Dialer, chosen: selection.Selection, options: Options, ui: uis.UI
) -> list[results.Row]:
    """Apply the chosen node files, and return what happened to each node.

    A refusal before the first change is raised. A failure after that is in the node's row, and stops the rollout.
    """
    workspace = dialer.workspace
    ui.warn(workspace.pin_notes() + strays.find(workspace, chosen.files))
    try_timeout, timing = _work_out_times(workspace, options)

    # 1. Compose and validate every config, offline.
    planned = plans.compose(dialer, chosen, options)
    for plan in planned:
        ui.warn(plan.composed.notes + plan.composed.warnings)
    if options.debug:
        raw = (text.rstrip() + "\n" for plan in planned for text in plan.composed.render.raw)
        ui.show(workspace.redactor.redact("---\n".join(raw)), result=True)
        return []

    # Only a change of address, and the first reading of a declared node, write to the project.
    is_unread = any(plan.composed.render.entry and not plan.composed.machine.facts for plan in planned)
    may_write = (gates.Gate.LOCK_OUT in options.skipped or is_unread) and not options.dry_run
    with files.locked(workspace.project.root) if may_write else contextlib.nullcontext():
        # 2. Look at every node. If a gate refuses one, none is changed.
        planned, absent = checks.inspect(dialer, planned, options)
        survey.enforce_gates(planned, ui, absent)

        # 3. Show the changes, and ask what needs a yes.
        if options.preview:
            _preview(workspace, planned, options, ui)
        for plan in planned:
            plan.row.questions = [f"{plan.row.name}: {question}" for question in plan.findings.questions]
        if not (options.yes or options.dry_run):
            for question in (each for plan in planned for each in plan.row.questions):
                uis.require_yes(ui, question)
            if options.interactive and (disruptions := _list_disruptions(planned)):
                uis.require_yes(ui, "\n".join([*disruptions, "Go on?"]))

        # 4. Change the nodes in turn, each between a check of etcd's quorum and a wait for its health.
        #    One that reboots is drained first.
        guard = guards.Guard(timing=timing, skipped=options.skipped, ui=ui, absent=absent)
        drainer = draining.for_rollout(dialer, options.drain, guard, planned)
        if not options.dry_run:
            drainer.lift_cordons([plan for plan in planned if not (plan.mode or plan.target.maintenance)])
        sender = sending.Sender(dialer, options, guard, drainer, try_timeout)
        return rollout.run(
            [sender.turn(plan) for plan in planned], ui, parallel=options.parallel, absent=absent
        )


def _work_out_times(workspace: workspaces.Workspace, options: Options) -> tuple[float, watch.Timing]:
    """Return how long a try lasts, and how long to wait and watch."""
    in_chart = literals.duration(workspace.project.chart.text("applyOptions.timeout") or "0") / 1e9
    try_timeout = options.try_timeout or (in_chart if in_chart > 0 else _TRY_SECONDS)
    if options.settle_time and options.mode is None and options.settle_time > try_timeout / 2:
        raise errors.UsageError(
            "--settle-time must be at most half of --timeout, or the try may run out first"
        )
    settle = options.settle_time or min(_SETTLE_SECONDS, try_timeout / 3)
    return try_timeout, watch.Timing(wait=options.wait_timeout, settle=settle)


def _list_disruptions(planned: Sequence[plans.Plan]) -> list[str]:
    """Name the running nodes that will reboot or be renamed."""
    changed = [plan for plan in planned if plan.mode and not plan.target.maintenance]
    rebooting = [plan.row.name for plan in changed if plan.reboots]
    names = ((plan.row.name, hostname.find_new_name(plan.subject.change)) for plan in changed)
    renamed = [f"{old} (to {new})" for old, new in names if new]
    groups = (("Will reboot", rebooting), ("Will be renamed", renamed))
    return [f"{title}: {', '.join(nodes)}" for title, nodes in groups if nodes]


def _preview(
    workspace: workspaces.Workspace, planned: Sequence[plans.Plan], options: Options, ui: uis.UI
) -> None:
    if any(plan.target.maintenance for plan in planned):
        ui.say("There is no drift preview in maintenance mode: the node has no config to compare.")
    redactor = None if options.show_secrets else workspace.redactor
    for plan in (plan for plan in planned if plan.changes and plan.mode):
        lines = listing.format_lines(listing.list_changes(plan.changes, redactor, from_node=True))
        heading = f"{plan.row.name} ({plan.row.address}) changes:"
        ui.show("\n".join([heading, *lines, ""]), result=options.dry_run)

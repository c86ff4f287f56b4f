"""talm-py apply."""

import contextlib
import pathlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from .. import errors
from . import changing, options, state

if TYPE_CHECKING:
    from ..actions import apply_plan

_SETTLE_SECONDS = 10.0


@click.command("apply")
@options.files("Node files or a folder of them; or one node file, then its side patches.", required=True)
@click.option(
    "-m",
    "--mode",
    type=click.Choice(["auto", "no-reboot", "reboot", "staged", "try"]),
    help="Default: as auto, but a network change is tried out first and then confirmed.",
)
@click.option(
    "--dry-run", is_flag=True, help="Pass the gates and have the node check the config; change nothing."
)
@changing.duration("--timeout", "When an unconfirmed try reverts. Default: applyOptions.timeout, or 1m.")
@changing.duration(
    "--settle-time", "How long a trial is watched. Default: 10s, or a third of a shorter --timeout."
)
@changing.duration("--wait-timeout", "How long a node may take to come back and be healthy.", "10m")
@changing.parallel
@changing.yes
@click.option(
    "--force", is_flag=True, expose_value=False, help="No effect, as in talm: each gate has its own flag."
)
@click.option("--debug", is_flag=True, help="Print what the templates wrote, and dial nothing.")
@changing.skips(
    "--allow-address-change",
    "--skip-version-check",
    "--skip-identity-check",
    "--skip-secrets-check",
    "--skip-kubernetes-check",
    "--skip-resource-validation",
    "--skip-disk-check",
    "--skip-quorum-check",
    "--skip-health-check",
)
@click.option("--skip-drift-preview", is_flag=True, help="Do not list the changes first.")
@click.option("--show-secrets-in-drift", is_flag=True, help="Do not mask secrets in that list.")
@changing.switch(
    "--skip-post-apply-verify", text="With =false, read the config back and compare it.", default=True
)
@options.allow_stale
@options.maintenance
@options.rendering
@state.pass_session
def command(
    session: state.Session,
    files: tuple[pathlib.Path, ...],
    mode: str | None,
    dry_run: bool,
    timeout: float | None,
    settle_time: float | None,
    wait_timeout: float,
    parallel: int,
    yes: bool,
    debug: bool,
    skip_drift_preview: bool,
    show_secrets_in_drift: bool,
    skip_post_apply_verify: bool,
    allow_stale: bool,
) -> int:
    """Send each node its config: gates first, then control planes one at a time, then workers."""
    from ..actions import apply, apply_plan
    from ..api import model
    from ..fleet import selection
    from ..gates import model as gates
    from ..project import files as project_files
    from ..talos import literals

    workspace = session.workspace(files)
    session.console.warn(workspace.pin_notes())
    standing = literals.duration(workspace.project.chart.text("applyOptions.timeout") or "0") / 1e9
    timeout = timeout or (standing if standing > 0 else 60.0)
    if settle_time and mode is None and settle_time > timeout / 2:
        raise click.UsageError(
            "--settle-time must be at most half of --timeout, or the try may run out first"
        )
    dialer = session.dialer(workspace)
    chosen = selection.select(workspace, files, side_patches=True)
    wanted = apply_plan.Options(
        mode=model.Mode(mode) if mode else None,
        dry_run=dry_run,
        try_timeout=timeout,
        parallel=parallel,
        verify=not skip_post_apply_verify,
        rolling=len(chosen.files) > 1
        or len(session.flags.get("nodes", ())) > 1
        or any(map(pathlib.Path.is_dir, files)),
        skipped=changing.skipped(session),
    )
    plans = apply_plan.compose(dialer, chosen, wanted, allow_stale=allow_stale)
    if not plans:
        raise errors.TalmError("there is no node file here", hint="make some with `talm-py discover`")
    for plan in plans:
        session.console.warn(plan.composed.notes + plan.composed.warnings)
    if debug:
        raw = (text.rstrip() + "\n" for plan in plans for text in plan.composed.render.raw)
        session.console.result(session.redactor.redact("---\n".join(raw)))
        return 0
    # Only a change of address writes to the project.
    may_write = gates.Gate.LOCK_OUT in wanted.skipped and not dry_run
    with project_files.locked(workspace.project.root) if may_write else contextlib.nullcontext():
        apply_plan.survey(dialer, plans, wanted)
        changing.pass_gates(session, [(plan.row, plan.findings) for plan in plans])
        if not skip_drift_preview:
            _preview(session, plans, as_result=dry_run, show_secrets=show_secrets_in_drift)
        for plan in plans:
            for question in () if yes or dry_run else plan.findings.questions:
                changing.ask(session, f"{plan.row.name}: {question}")
        guard = changing.guard(session, wait_timeout, settle_time or min(_SETTLE_SECONDS, timeout / 3))
        rollout = apply.Rollout(dialer, wanted, guard)
        return changing.run(session, [plan.row for plan in plans], lambda: rollout.run(plans))


def _preview(
    session: state.Session, plans: Sequence["apply_plan.Plan"], *, as_result: bool, show_secrets: bool
) -> None:
    from ..compose import listing

    if any(plan.target.maintenance for plan in plans):
        session.console.say(
            "There is no drift preview in maintenance mode: the node has no config to compare."
        )
    for plan in (plan for plan in plans if plan.changes and plan.mode):
        click.echo(f"{plan.row.name} ({plan.row.address}) changes:", err=not as_result)
        lines = listing.lines(
            listing.entries(plan.changes, None if show_secrets else session.redactor, from_node=True)
        )
        for line in lines:
            click.secho(line, fg="green" if line.startswith("+") else "red", err=not as_result)

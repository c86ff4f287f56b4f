"""talm-py manifests."""

import pathlib
from typing import TYPE_CHECKING

import click

from .. import errors
from . import changing, diff, options, state

if TYPE_CHECKING:
    pass

_kubeconfig = click.option(
    "--kubeconfig", type=options.PATH, help="Use this file's current context. Default: the project's cluster."
)
_adopt = click.option("--adopt", is_flag=True, help="Take over objects that exist and are not the project's.")


@click.group("manifests")
def command() -> None:
    """Keep the manifests that have `sync: full` in sync with the cluster."""


@command.command("diff")
@_kubeconfig
@_adopt
@options.call_timeout
@options.output_format
@options.rendering
@state.pass_session
def compare(session: state.Session, kubeconfig: pathlib.Path | None, adopt: bool, output: str) -> int:
    """Show what `manifests sync` would create, update and prune. Exits 3 on a difference."""
    from ..actions import manifests
    from ..fleet import kubernetes

    workspace, console = session.workspace(), session.console
    plan = manifests.plan(workspace, kubernetes.Access(session.dialer(workspace), kubeconfig), adopt=adopt)
    if output == "json":
        console.json(
            {
                "different": bool(plan.steps or plan.refusals),
                "changes": list(map(diff.describe_object, plan.steps)),
                "warnings": list(map(console.describe, plan.warnings)),
                "errors": list(map(console.describe, plan.refusals)),
            }
        )
    else:
        console.show(plan.text, result=True)
    console.warn(plan.warnings)
    if plan.refusals:
        raise errors.ProblemsError(plan.refusals)
    console.say(
        f"Manifests: {plan.summary}." if plan.steps else f"No differences: {len(plan.wanted)} compared."
    )
    return state.DIFFERENT if plan.steps else 0


@command.command("sync")
@_kubeconfig
@_adopt
@changing.yes
@options.call_timeout
@options.rendering
@state.pass_session
def sync(session: state.Session, kubeconfig: pathlib.Path | None, adopt: bool, yes: bool) -> None:
    """Apply the objects server-side, and after a yes prune those that left the project."""
    from ..actions import manifests
    from ..fleet import kubernetes

    workspace, console = session.workspace(), session.console
    access = kubernetes.Access(session.dialer(workspace), kubeconfig)
    plan = manifests.plan(workspace, access, adopt=adopt)
    console.show(plan.text, result=True)
    console.warn(plan.warnings)
    if not yes:
        manifests.confirm(plan, console)
    manifests.carry_out(plan, workspace, access, console)
    console.say(f"In sync: {len(plan.wanted)} object{'s' * (len(plan.wanted) != 1)}.")

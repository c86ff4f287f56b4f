"""talm-py bootstrap."""

import pathlib

import click

from . import changing, options, outcome, state


@click.command("bootstrap")
@options.files("A control plane's node file. Of several, or a folder, the first control plane is taken.")
@options.select
@click.option(
    "--if-needed",
    is_flag=True,
    help="Where a control plane has etcd already, only wait for it to be healthy.",
)
@changing.duration("--timeout", "How long to wait for etcd.", "10m")
@changing.skips("--skip-identity-check", "--skip-etcd-check")
@options.call_timeout
@outcome.json_output
@state.pass_session
def command(session: state.Session, files: tuple[pathlib.Path, ...], if_needed: bool, timeout: float) -> None:
    """Start etcd on one control plane, unless any of the project's has it already."""
    from ..actions import bootstrap

    wanted = bootstrap.Options(if_needed=if_needed, timeout=timeout, skipped=changing.skipped(session))
    row = bootstrap.run(*changing.choose_nodes(session, files), wanted, session.console)
    session.console.result(f"{row.name} ({row.address}): {row.detail}\n")

"""talm-py bootstrap."""

import pathlib

import click

from . import changing, options, state


@click.command("bootstrap")
@options.files("A control plane's node file. Of several, or a folder, the first control plane is taken.")
@options.select
@changing.duration("--timeout", "How long to wait for etcd.", "10m")
@changing.skips("--skip-identity-check", "--skip-etcd-check")
@options.call_timeout
@state.pass_session
def command(session: state.Session, files: tuple[pathlib.Path, ...], timeout: float) -> None:
    """Start etcd on one control plane, unless any of the project's has it already."""
    from ..actions import bootstrap

    wanted = bootstrap.Options(timeout=timeout, skipped=changing.skipped(session))
    row = bootstrap.run(*changing.choose_nodes(session, files), wanted, session.console)
    session.console.result(f"{row.name} ({row.address}): {row.detail}\n")

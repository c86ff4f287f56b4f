"""talm-py apply."""

import pathlib

import click

from . import options, state


@click.command("apply")
@options.files("A node file, then any side patches.", required=True)
@click.option("-m", "--mode", type=click.Choice(["auto", "no-reboot", "staged", "try"]), default="auto")
@click.option("--dry-run", is_flag=True, help="Have the node check the config, and change nothing.")
@click.option("--yes", is_flag=True, expose_value=False)
@options.allow_stale
@options.maintenance
@options.rendering
@state.pass_session
def command(
    session: state.Session, files: tuple[pathlib.Path, ...], mode: str, dry_run: bool, allow_stale: bool
) -> None:
    """Send each node its config."""
    from ..actions import apply, selection
    from ..compose import node

    workspace = session.workspace(files)
    session.console.warn(workspace.pin_notes())
    dialer = session.dialer(workspace)
    chosen = selection.select(workspace, files, side_patches=True)
    for composed in [
        node.from_file(workspace, file, chosen.side_patches, allow_stale=allow_stale) for file in chosen.files
    ]:
        session.console.warn(composed.notes + composed.warnings)
        for address in dialer.nodes(composed.file):
            apply.send(
                dialer.target(address, composed.file), composed.text, mode, dry_run=dry_run, try_timeout=60
            )
            session.console.say(f"{address}: {'checked' if dry_run else 'applied'}")

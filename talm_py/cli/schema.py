"""talm-py schema."""

import click

from . import state


@click.group("schema")
def command() -> None:
    """Work with the schemas of a project's files."""


@command.command("export")
@click.option(
    "--point",
    is_flag=True,
    help="Also add the comment that names its schema to each value file, patch and inventory.",
)
@click.option("--check", is_flag=True, help="Write nothing, and exit with 3 if a file would change.")
@state.pass_session
def export(session: state.Session, point: bool, check: bool) -> int:
    """Write JSON Schemas for editors to .schemas/: for the inventory, the values, and patches at the project's pin."""
    from ..actions import schema

    changed = schema.export(session.project(), point=point, check=check)
    for name in changed:
        session.console.result(f"{'Out of date' if check else 'Wrote'}: {name}\n")
    if not changed:
        session.console.say("The schemas are up to date.")
    return state.DIFFERENT if check and changed else 0

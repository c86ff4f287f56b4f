"""talm-py schema."""

import pathlib

import click

from . import options, state


@click.group("schema")
def command() -> None:
    """Learn a newer Talos from its schema, or write schemas for editors."""


@command.command("add")
@click.argument("file", type=options.PATH)
@click.option(
    "--talos-version", metavar="VERSION", help="The release that FILE is for. Default: the one that it names."
)
@state.pass_session
def add(session: state.Session, file: pathlib.Path, talos_version: str | None) -> None:
    """Learn the kinds and fields that talm-py lacks from FILE, the config.schema.json of a Talos release.

    They are stored under talos-schemas/, and count once the project pins that release.
    """
    from ..actions import schema

    added, console = schema.add(session.project(), file, talos_version), session.console
    console.result("".join(f"{name}\n" for name in added.names))
    if not added.names:
        console.say(f"This schema of Talos {added.contract} has nothing that talm-py lacks.")
    if added.file:
        console.say(f"Wrote {added.file}. Commit it." if added.changed else f"{added.file} is up to date.")
    elif added.changed:
        console.say("Removed the file that an earlier `schema add` wrote for it.")
    console.warn(added.notes, "note")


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

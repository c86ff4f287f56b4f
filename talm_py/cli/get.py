"""talm-py get."""

import pathlib

import click

from . import options, state


@click.command("get")
@click.argument("type_name", metavar="TYPE")
@click.argument("resource_id", metavar="[ID]", required=False, default="")
@options.files()
@options.select
@options.skip_unreachable
@click.option("--namespace", default="", help="Default: the type's own.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["table", "yaml", "json"]),
    default="table",
    help="The form of the result.",
)
@click.option("--show-secrets", is_flag=True, help="Do not mask secrets.")
@options.maintenance
@state.pass_session
def command(
    session: state.Session,
    type_name: str,
    resource_id: str,
    files: tuple[pathlib.Path, ...],
    namespace: str,
    output: str,
    show_secrets: bool,
) -> int:
    """Show a node's resources, such as links, disks or machineconfig. `get rd` lists the types."""
    from ..actions import get
    from ..fleet import selection
    from ..yamltree import writer

    workspace, console = session.workspace(files, stand_ins=True), session.console
    chosen = session.select(workspace, files, selection.Default.NONE)
    query = get.Query(type_name, resource_id, namespace)
    result = get.run(session.dialer(workspace), chosen, query, show_secrets=show_secrets)
    if output == "yaml":
        console.result("---\n".join(writer.dump_data(each.data()) for each in result.found))
    elif output == "json":
        for each in result.found:
            console.json(each.data())
    elif result.found or not result.failures:
        console.table(*get.tabulate(result.found))
    if output != "table":
        console.warn(result.notes, "note")
    console.warn(result.skipped)
    for failure in result.failures:
        console.error(failure)
    return state.FAILED if result.failures else 0

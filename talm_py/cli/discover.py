"""talm-py discover."""

import click

from . import options, state, template


@click.command("discover")
@options.templates
@options.maintenance
@options.rendering
@state.pass_session
def command(session: state.Session, templates: tuple[str, ...]) -> int:
    """Make a node file, and record the facts, for each new node of --nodes."""
    if not templates or not session.flags.get("nodes"):
        raise click.UsageError("pass --nodes A,B and -t TEMPLATE")
    from ..actions import discover

    outcomes = discover.run(session.dialer(session.workspace((), templates)), templates, session.console)
    session.console.result("".join(f"{outcome.file}\n" for outcome in outcomes if outcome.changed))
    return template.report_problems(session, outcomes)

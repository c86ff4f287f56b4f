"""talm-py talosconfig."""

import click

from . import state


@click.command("talosconfig")
@state.pass_session
def command(session: state.Session) -> None:
    """Issue a new client certificate from the secrets, into the talosconfig and its encrypted twin.

    Endpoints, nodes and other contexts stay; --endpoints and --nodes set them. Nothing is dialled.
    """
    from ..actions import talosconfig

    session.console.saved(talosconfig.run(session.dialer(session.workspace())))

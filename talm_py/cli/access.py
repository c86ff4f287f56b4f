"""talm-py kubeconfig and talm-py talosconfig."""

import pathlib
from typing import TYPE_CHECKING

import click

from . import options, state

if TYPE_CHECKING:
    from ..actions import access


@click.command("kubeconfig")
@click.argument("path", required=False, type=click.Path(allow_dash=True))
@options.files("Control planes to ask, in turn. Default: those of the project.")
@click.option(
    "-l", "--login", is_flag=True, help="Merge into your own kubeconfig, or PATH, not the project's."
)
@click.option(
    "-F", "--force", is_flag=True, help="With --login, replace another cluster's entries of the same name."
)
@click.option("--force-context-name", metavar="NAME", help="The name for the context.")
@click.option("-m", "--merge/--no-merge", default=True, help="Keep the file's other entries, as by default.")
@state.pass_session
def kubeconfig(
    session: state.Session,
    path: str | None,
    files: tuple[pathlib.Path, ...],
    login: bool,
    force: bool,
    force_context_name: str | None,
    merge: bool,
) -> None:
    """Fetch an admin's kubeconfig into the project, and its encrypted twin. `-` prints it instead."""
    if path not in (None, "-") and not login:
        raise click.UsageError(
            "a path needs --login; the project's own is globalOptions.kubeconfig in Chart.yaml"
        )
    from ..actions import kubeconfig as action
    from ..actions import survey
    from ..fleet import selection
    from ..yamltree import writer

    workspace = session.workspace(files)
    dialer = session.dialer(workspace)
    chosen = selection.select(workspace, files).files if files or workspace.project.node_files() else []
    asked = [dialer.target(*subject) for subject in survey.control_planes(dialer, chosen)]
    fresh = action.fetch(workspace, asked, force_context_name)
    if path == "-":
        session.console.result(writer.dump_data(fresh))
        return
    place = action.users_own(pathlib.Path(path) if path else None) if login else workspace.project.kubeconfig
    report(session, action.store(workspace, fresh, place, merge=merge, force=force or not login))


@click.command("talosconfig")
@state.pass_session
def talosconfig(session: state.Session) -> None:
    """Issue a new client certificate from the secrets, into the talosconfig and its encrypted twin.

    Endpoints, nodes and other contexts stay; --endpoints and --nodes set them. Nothing is dialled.
    """
    from ..actions import access

    report(session, access.renew_talosconfig(session.dialer(session.workspace())))


def report(session: state.Session, saved: "access.Saved") -> None:
    for name in saved.written:
        session.console.say(f"Updated: {name}")
    session.console.warn(saved.warnings)

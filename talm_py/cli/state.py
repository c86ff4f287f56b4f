"""One run of the program: its shared flags, and what is opened from them."""

import contextlib
import functools
import pathlib
import shlex
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from .. import errors
from ..secrets import redaction
from . import console

if TYPE_CHECKING:  # slow to import, and `--help` needs none of them
    from ..compose import workspace as workspaces
    from ..fleet import dialling, selection
    from ..project import layout
    from ..talos import schema as schemas

FAILED = 1
DIFFERENT = 3
INTERRUPTED = 130
TERMINATED = 143


def command_in(root: pathlib.Path, command: str) -> str:
    """Return a command as it must be typed to run in `root`, even after an earlier one has changed the folder."""
    return command if root.samefile(".") else f"cd {shlex.quote(str(root.resolve()))} && {command}"


class Session:
    """The shared flags of one run, its console, and the redactor that keeps its secrets off that console."""

    def __init__(self) -> None:
        self.flags: dict[str, Any] = {}
        self.redactor = redaction.Redactor()
        self.console = console.Console(self.redactor)
        self.outcome: dict[str, object] | None = None  # under `outcome.json_output`: the command's own keys
        self.has_run = False

    def project(self, files: Sequence[pathlib.Path] = (), templates: Sequence[str] = ()) -> "layout.Project":
        """Find the project, and warn if its vendored charts have drifted; with --strict-charts, raise."""
        from ..project import drift, layout

        project = layout.find(self.flags.get("root"), files, templates)
        self.console.warn(drift.check(project, strict=self.flags.get("strict_charts", False)))
        self.check_secret_files(project)
        return project

    def check_secret_files(self, project: "layout.Project") -> None:
        """Warn of each plain secret file that may be older than its encrypted twin."""
        from ..project import vault

        self.console.warn(vault.Vault(project, self.redactor).twins.check())

    def workspace(
        self, files: Sequence[pathlib.Path] = (), templates: Sequence[str] = (), *, stand_ins: bool = False
    ) -> "workspaces.Workspace":
        """Open the project with the rendering flags. `stand_ins` makes up the secrets that are not at hand."""
        from ..compose import workspace as workspaces
        from ..project import setflags, values

        flags = self.flags
        assignments = {form: flags.get(form[2:].replace("-", "_"), ()) for form in setflags.FORMS}
        options = workspaces.Options(
            talos_version=flags.get("talos_version"),
            kubernetes_version=flags.get("kubernetes_version"),
            secrets=flags.get("with_secrets"),
            values=values.Flags(flags.get("value_files", ()), assignments),
            stand_ins=stand_ins,
        )
        return workspaces.Workspace(self.project(files, templates), options, self.redactor)

    def schema(self) -> "schemas.Schema":
        """Return the schema for a lone config: by --talos-version, the nearest project's pin, or the newest."""
        from ..project import charts, layout, learned
        from ..talos import contract, schema

        root = self.flags.get("root") or layout.search(pathlib.Path())
        project = layout.load(root) if root else None
        pin = project.chart.text("templateOptions.talosVersion") if project else ""
        release = contract.parse(self.flags.get("talos_version", pin))
        bases = []
        with contextlib.suppress(
            errors.TalmError
        ):  # a lone config can do without charts that were not fetched
            bases = charts.Charts(project).bases if project else []
        found = learned.make_schema(project, bases, release) if project else schema.Schema(release)
        self.console.warn(found.warn_of_unknown_release())
        return found

    def select(
        self,
        workspace: "workspaces.Workspace",
        files: Sequence[pathlib.Path],
        default: "selection.Default | None" = None,
        *,
        side_patches: bool = False,
    ) -> "selection.Selection":
        """Choose the node files that the flags name. With none that is all of them, or as `default` says."""
        from ..fleet import selection

        default = default or selection.Default.ALL
        chosen = selection.select(
            workspace, files, side_patches=side_patches, default=default, terms=self.flags.get("select", ())
        )
        self.console.warn(chosen.warnings)
        return chosen

    def dialling_options(self) -> "dialling.Options":
        """Gather the flags that say whom to dial, and how."""
        from ..fleet import dialling

        names = ("nodes", "endpoints", "insecure", "fingerprints", "skip_verify", "talosconfig", "context")
        given = {name: self.flags[name] for name in (*names, "skip_unreachable") if name in self.flags}
        given |= {"timeout": self.flags["call_timeout"]} if "call_timeout" in self.flags else {}
        return dialling.Options(**given)

    def dialer(self, workspace: "workspaces.Workspace") -> "dialling.Dialer":
        """Return the way to the workspace's nodes."""
        from ..fleet import dialling

        return dialling.Dialer(workspace, self.dialling_options())


def pass_session(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Give a command the session as its first argument, and show an action's usage error as click's own."""

    @functools.wraps(command)
    def call(**flags: Any) -> int | None:
        from ..project import files

        session = click.get_current_context().ensure_object(Session)
        try:
            with files.tracking(session.console.warn):
                return command(session, **flags)
        except errors.UsageError as error:
            raise click.UsageError(str(error)) from None

    return call

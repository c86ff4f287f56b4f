"""One run of the program: its shared flags, and what is opened from them."""

import pathlib
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from .. import errors
from ..secrets import redaction
from . import console

if TYPE_CHECKING:  # slow to import, and `--help` needs none of them
    from ..compose import workspace as workspaces
    from ..fleet import dialling
    from ..project import layout
    from ..talos import schema as schemas

FAILED = 1
DIFFERENT = 3


def typed_in(root: pathlib.Path, command: str) -> str:
    """A command for a new project, to be typed from here, or after an earlier one has changed the folder."""
    return command if root.samefile(".") else f"cd {shlex.quote(str(root.resolve()))} && {command}"


class Session:
    def __init__(self) -> None:
        self.flags: dict[str, Any] = {}
        self.redactor = redaction.Redactor()
        self.console = console.Console(self.redactor)

    def project(self, files: Sequence[pathlib.Path] = (), templates: Sequence[str] = ()) -> "layout.Project":
        from ..project import layout, presets

        project = layout.find(self.flags.get("root"), files, templates)
        strict = self.flags.get("strict_charts", False) or project.chart.flag("strictCharts")
        drift = presets.drift(project.root, strict=strict)
        if drift and strict:
            raise errors.ProblemsError(drift)
        self.console.warn(drift)
        return project

    def workspace(
        self, files: Sequence[pathlib.Path] = (), templates: Sequence[str] = (), *, stand_ins: bool = False
    ) -> "workspaces.Workspace":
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
        """For a config outside the pipeline: --talos-version, else the surrounding project's pin, else the newest."""
        from ..project import layout
        from ..talos import contract, schema

        root = self.flags.get("root") or layout.search(pathlib.Path())
        chart = layout.load(root).chart if root else None
        pin = chart.text("templateOptions.talosVersion") if chart else ""
        release = contract.parse(self.flags.get("talos_version", pin))
        self.console.warn(contract.unknown_release(release))
        return schema.Schema(
            release, (item.text for item in chart.items("validation.allow")) if chart else ()
        )

    def dialer(self, workspace: "workspaces.Workspace") -> "dialling.Dialer":
        from ..fleet import dialling

        names = ("nodes", "endpoints", "insecure", "fingerprints", "skip_verify", "talosconfig", "context")
        given = {name: self.flags[name] for name in names if name in self.flags}
        given |= {"timeout": self.flags["call_timeout"]} if "call_timeout" in self.flags else {}
        return dialling.Dialer(workspace, dialling.Options(**given))


pass_session = click.make_pass_decorator(Session, ensure=True)

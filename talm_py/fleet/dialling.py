"""From flags, a modeline and the talosconfig to the node to dial."""

import functools
import pathlib
from typing import TYPE_CHECKING, NamedTuple

from .. import errors
from ..compose import workspace as workspaces
from ..project import layout, nodefile

if TYPE_CHECKING:  # an offline run dials nothing
    from ..api import talosconfig
    from ..api import target as targets

# What `init` writes when it is given no endpoints.
PLACEHOLDER_ENDPOINT = "127.0.0.1"


class Options(NamedTuple):
    """`insecure` means maintenance mode."""

    nodes: tuple[str, ...] = ()
    endpoints: tuple[str, ...] = ()
    insecure: bool = False
    fingerprints: tuple[str, ...] = ()
    skip_verify: bool = False
    talosconfig: pathlib.Path | None = None
    context: str | None = None
    timeout: float = 30.0


class Dialer:
    def __init__(self, workspace: workspaces.Workspace, options: Options) -> None:
        self.workspace, self.options = workspace, options

    @functools.cached_property
    def credentials(self) -> "talosconfig.Credentials":
        from ..api import talosconfig

        project, vault = self.workspace.project, self.workspace.vault
        wanted = self.options.talosconfig or project.talosconfig
        path = vault.existing(wanted)
        if path is None:
            hint = "make one with `talm-py talosconfig`; a node in maintenance mode needs none, only -i"
            message = f"there is no {project.name_of(wanted)} and no {layout.twin(wanted).name}"
            raise errors.TalmError(message, hint=hint)
        found = talosconfig.credentials(
            vault.open(path)[0].data(), project.name_of(path), self.options.context
        )
        self.workspace.redactor.add([found.key])
        return found

    def nodes(self, file: nodefile.NodeFile | None) -> tuple[str, ...]:
        """--nodes, else the modeline's; without a modeline, the talosconfig's."""
        modeline = file.modeline if file else None
        found = self.options.nodes or (
            modeline.nodes if modeline else () if self.options.insecure else self.credentials.nodes
        )
        if not found:
            hint = "pass --nodes, or -f with a node file whose modeline has `nodes`"
            raise errors.TalmError("no node is named", where=file.where if file else None, hint=hint)
        return found

    def target(self, node: str, file: nodefile.NodeFile | None = None) -> "targets.Target":
        from ..api import target as targets

        options = self.options
        if options.insecure:
            standing = tuple(
                item.text for item in self.workspace.project.chart.items("applyOptions.certFingerprints")
            )
            return targets.Target(node, (), None, options.fingerprints or standing, timeout=options.timeout)
        if options.fingerprints:
            raise errors.TalmError("--cert-fingerprint is for maintenance mode", hint="add -i")
        endpoints = options.endpoints or (file.modeline.endpoints if file and file.modeline else ())
        if not endpoints and self.credentials.endpoints != (PLACEHOLDER_ENDPOINT,):
            endpoints = self.credentials.endpoints
        return targets.Target(
            node, endpoints, self.credentials, skip_verify=options.skip_verify, timeout=options.timeout
        )

"""Work out how to reach a node, from the flags, its modeline and the talosconfig."""

import functools
import pathlib
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import errors
from ..compose import workspace as workspaces
from ..project import layout, nodefile
from . import results

if TYPE_CHECKING:  # an offline run dials nothing
    from ..api import talosconfig
    from ..api import target as targets

# What `init` writes when it is given no endpoints.
PLACEHOLDER_ENDPOINT = "127.0.0.1"


class Options(NamedTuple):
    """The flags that say whom to dial, and how. `insecure` means maintenance mode."""

    nodes: tuple[str, ...] = ()
    endpoints: tuple[str, ...] = ()
    insecure: bool = False
    fingerprints: tuple[str, ...] = ()
    skip_verify: bool = False
    talosconfig: pathlib.Path | None = None
    context: str | None = None
    timeout: float = 30.0
    skip_unreachable: bool = False
    absent: tuple[results.Row, ...] = ()  # nodes that an earlier look has skipped, and that count as down
    booted_at: tuple[tuple[str, str], ...] = ()  # the names of new machines, each with its present address


def endpoints_of(credentials: "talosconfig.Credentials") -> tuple[str, ...]:
    """Return a talosconfig's endpoints, or none if it only has the placeholder."""
    return () if credentials.endpoints == (PLACEHOLDER_ENDPOINT,) else credentials.endpoints


class Dialer:
    """A project, and the way to its nodes. It opens no connection: `api.client.connect` does, given a target."""

    def __init__(self, workspace: workspaces.Workspace, options: Options) -> None:
        self.workspace, self.options = workspace, options

    def with_options(self, **changes: Any) -> "Dialer":
        """Return a dialer for the same project, with some options replaced."""
        return Dialer(self.workspace, self.options._replace(**changes))

    @property
    def talosconfig_path(self) -> pathlib.Path:
        return self.options.talosconfig or self.workspace.project.talosconfig

    def require_credentials(self) -> None:
        """Read the talosconfig now if it is needed, so that a bad one is one error and not one for each node."""
        if not self.options.insecure:
            self.credentials  # noqa: B018

    @functools.cached_property
    def credentials(self) -> "talosconfig.Credentials":
        """The talosconfig's chosen context, read from the file or its encrypted twin."""
        from ..api import talosconfig

        project, vault = self.workspace.project, self.workspace.vault
        wanted = self.talosconfig_path
        path = vault.find_source(wanted)
        if path is None:
            hint = "make one with `talm-py talosconfig`; a node in maintenance mode needs none, only -i"
            message = f"there is no {project.name_of(wanted)} and no {layout.twin(wanted).name}"
            raise errors.TalmError(message, hint=hint)
        found = talosconfig.credentials(
            vault.open(path)[0].data(), project.name_of(path), self.options.context
        )
        self.workspace.redactor.add([found.key])
        return found

    def target(self, node: str, file: nodefile.NodeFile | None = None) -> "targets.Target":
        """Return the way to a node. Its endpoints are those of --endpoints, the modeline or the talosconfig."""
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
        endpoints = endpoints or endpoints_of(self.credentials)
        return targets.Target(
            node, endpoints, self.credentials, skip_verify=options.skip_verify, timeout=options.timeout
        )

"""Run talosctl with the project's targets and credentials."""

import contextlib
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .. import errors
from ..api import target as targets
from ..project import layout
from ..yamltree import writer
from . import credentials, dialling, selection

_FALSE = ("0", "f", "F", "false", "FALSE", "False")


@dataclass(frozen=True)
class Arguments:
    """talosctl's own words, from the command's name on. Flags are read as it reads them: the last one wins."""

    words: tuple[str, ...]

    @property
    def _flags(self) -> tuple[str, ...]:
        return self.words[: self.words.index("--")] if "--" in self.words else self.words

    @property
    def insecure(self) -> bool:
        """Whether they are for a node in maintenance mode. To pcap, -i is the interface."""
        given = self.switch("--insecure", default=False) or self.has("-i")
        return given and self.words[0] not in ("pcap", "tcpdump")

    def has(self, *names: str) -> bool:
        """Tell whether any of these flags is given."""
        return any(word.partition("=")[0] in names for word in self._flags)

    def value(self, name: str) -> str | None:
        """Return a flag's value, or None if it is not given."""
        found = None
        for word, following in zip(self._flags, [*self._flags[1:], None], strict=True):
            flag, equals, given = word.partition("=")
            found = found if flag != name else given if equals else following
        return found

    def switch(self, name: str, *, default: bool) -> bool:
        """Return the value of a flag that may be written as `--name` or `--name=false`."""
        given = [word.partition("=")[2] for word in self._flags if word.partition("=")[0] == name]
        return given[-1] not in _FALSE if given else default

    def with_flags(self, *flags: str) -> "Arguments":
        """Return these arguments with more flags, placed before any `--`."""
        at = len(self._flags)
        return Arguments((*self.words[:at], *flags, *self.words[at:]))


def run(
    dialer: dialling.Dialer,
    nodes: Sequence[selection.Node],
    arguments: Arguments,
    on_line: Callable[[str], None] | None = None,
) -> int:
    """Run talosctl on the nodes, or with none on the talosconfig's, and return its exit code."""
    if arguments.insecure:
        listed = ",".join(dict.fromkeys(node.address for node in nodes))
        return execute(arguments.with_flags(*(["--nodes", listed] if listed else [])))
    flags = _targets(dialer, nodes) + (
        ["--context", dialer.options.context] if dialer.options.context else []
    )
    with _talosconfig(dialer) as (path, handles):
        return execute(arguments.with_flags("--talosconfig", path, *flags), handles, on_line)


def execute(
    arguments: Arguments, handles: Sequence[int] = (), on_line: Callable[[str], None] | None = None
) -> int:
    """Run talosctl with just these arguments, and return its exit code.

    It has the terminal, unless `on_line` takes its output.
    """
    program = shutil.which("talosctl")
    if program is None:
        hint = "install it; talm-py's own commands, which `talm-py --help` lists, do not need it"
        raise errors.TalmError(
            f"`{arguments.words[0]}` is run by talosctl, which is not on the PATH", hint=hint
        )
    output = subprocess.PIPE if on_line else None
    with subprocess.Popen([program, *arguments.words], stdout=output, pass_fds=handles) as child:
        # talosctl decides when to stop, as the project may have to follow what it has done by then.
        # The terminal sends it Ctrl-C by itself.
        before = {
            signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None),
            signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: child.terminate()),
        }
        try:
            if on_line and child.stdout:
                for line in child.stdout:
                    on_line(line.decode(errors="replace"))
            code = child.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    return code if code >= 0 else 128 - code


def _targets(dialer: dialling.Dialer, nodes: Sequence[selection.Node]) -> list[str]:
    addresses = list(dict.fromkeys(targets.parse_address(node.address) for node in nodes))
    # An endpoint forwards by host alone.
    hosts = list(dict.fromkeys(address.host for address in addresses))
    if len(hosts) < len(addresses):
        raise errors.TalmError(
            "talosctl cannot tell nodes apart by their port", hint="name one node at a time"
        )
    chosen = {"--nodes": hosts, "--endpoints": dialer.options.endpoints or _endpoints(dialer, nodes)}
    return [word for flag, listed in chosen.items() if listed for word in (flag, ",".join(listed))]


def _endpoints(dialer: dialling.Dialer, nodes: Sequence[selection.Node]) -> list[str]:
    files = [node.file for node in nodes if node.file]
    found = [address for file in files if file.modeline for address in file.modeline.endpoints]
    if not found:
        # A context that only talosctl can read, such as Omni's, has endpoints of its own.
        with contextlib.suppress(errors.TalmError):
            if not dialling.endpoints_of(dialer.credentials):
                found = [node.address for node in nodes]
    # talosctl picks an endpoint at random, and a worker answers only for itself.
    workers = {each.address for each in nodes if each.file and not selection.is_controlplane(each.file)}
    return list(dict.fromkeys([address for address in found if address not in workers] or found))


@contextlib.contextmanager
def _talosconfig(dialer: dialling.Dialer) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yield the path of a plain talosconfig, and the open files that talosctl must inherit."""
    workspace = dialer.workspace
    path = dialer.talosconfig_path
    source = workspace.vault.find_source(path)
    if source is None:
        message = f"there is no {workspace.project.name_of(path)} and no {layout.twin(path).name}"
        raise errors.TalmError(message, hint="make one with `talm-py talosconfig`")
    if not workspace.vault.open(source)[1]:
        yield str(source), ()
        return
    # A file with no name: nothing is left behind, however this process ends.
    with tempfile.TemporaryFile() as file:
        file.write(writer.dump_data(credentials.read(workspace, path)).encode())
        file.flush()
        file.seek(0)
        yield f"/dev/fd/{file.fileno()}", (file.fileno(),)

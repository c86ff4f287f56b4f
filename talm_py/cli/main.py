"""The `talm-py` program. Each command's module is imported only when it is asked for."""

import importlib
import os
import sys
from collections.abc import Sequence

import click

from .. import __version__, errors
from . import options, state

# Command: the module that holds it, as `command` or under the name after the colon.
COMMANDS = {
    "init": "init",
    "discover": "template:discover",
    "template": "template",
    "validate": "validate",
    "explain": "explain",
    "disks": "disks",
    "schematic": "schematic",
    "diff": "diff",
    "apply": "apply",
    "status": "status",
    "bootstrap": "lifecycle:bootstrap",
    "upgrade": "lifecycle:upgrade",
    "reboot": "lifecycle:reboot",
    "reset": "lifecycle:reset",
    "kubeconfig": "access:kubeconfig",
    "talosconfig": "access:talosconfig",
    "get": "get",
    "migrate": "migrate",
    "import": "importing",
    "machineconfig": "machineconfig",
    "sim": "sim",
    "demo": "demo",
    "completion": "completion",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            from . import passthrough

            return passthrough.command_for(cmd_name)
        module, _, attribute = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(
            importlib.import_module(f".{module}", __package__), attribute or "command"
        )
        return options.with_globals(command)


@click.group(
    "talm-py",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, "--version", prog_name="talm-py", message="%(prog)s %(version)s")
def program() -> None:
    """Helm for Talos Linux: render each node's config from charts and what the node reports, and apply it.

    Exit codes: 0 done, 1 failed or refused, 2 usage, 3 differences found.
    """


options.with_globals(program, hidden=False)


def main(arguments: Sequence[str]) -> int:
    session = state.Session()
    try:
        code = program.main(list(arguments), "talm-py", standalone_mode=False, obj=session)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        session.console.say("")  # the terminal has echoed ^C
        return 130
    except BrokenPipeError:
        # Python would otherwise complain once more, when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except errors.TalmError as error:
        session.console.error(error)
        return 1
    except OSError as error:
        session.console.error(
            errors.TalmError(
                ": ".join(
                    filter(None, [error.filename and str(error.filename), error.strerror or str(error)])
                )
            )
        )
        return 1
    return code if isinstance(code, int) else 0

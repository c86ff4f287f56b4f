"""Run a command line, and turn however it ends into a message and an exit code."""

import os
import sys
from collections.abc import Sequence

import click

from .. import errors
from . import state


def run(program: click.Command, arguments: Sequence[str]) -> int:
    """Run the program in a session of its own, and return the exit code. No user's error leaves as a traceback."""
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
        return state.FAILED
    except OSError as error:
        parts = [error.filename and str(error.filename), error.strerror or str(error)]
        session.console.error(errors.TalmError(": ".join(filter(None, parts))))
        return state.FAILED
    return code if isinstance(code, int) else 0

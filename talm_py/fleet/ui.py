"""The one way in which a running action talks to its caller. The command line's is `cli.console.Console`."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from .. import errors
from . import results


class UI(Protocol):
    """Takes an action's progress, and answers its questions.

    Messages can quote a node, so pass them through the workspace's redactor before they reach a log.
    """

    def say(self, text: str) -> None:
        """Take a line of progress."""

    def warn(self, problems: Iterable[errors.Problem]) -> None:
        """Take warnings. The same one may come more than once."""

    def show(self, text: str, *, result: bool) -> None:
        """Take a listing, which is already masked. With `result` it is what the user ran the command for."""

    def confirm(self, question: str) -> bool:
        """Answer yes or no. The last line is the question, and any before it are its context."""

    def progress(self, label: str, total: int) -> contextlib.AbstractContextManager[Callable[[], None]]:
        """Open a count of `total` pieces of work. The action calls the function as each ends."""

    def begin_step(self, name: str) -> None:
        """Take the name of the step that begins, in a command of several rollouts."""

    def track(self, rows: Sequence[results.Row]) -> None:
        """Take the rows of nodes before any is changed. The action keeps them true, and may pass one again."""

    def report(self, rows: Sequence[results.Row]) -> None:
        """Take what happened to each node when a rollout ends, even by Ctrl-C."""


def require_yes(ui: UI, question: str) -> None:
    """Ask before changing nodes, and raise unless the answer is yes."""
    if not ui.confirm(question):
        raise errors.TalmError("not confirmed, so no node was changed")

"""All that is printed. Results go to stdout; the rest goes to stderr, with secrets masked."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import click

from .. import errors
from ..secrets import redaction

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _one_line(text: str) -> str:
    """A cell can hold a node's words, and so line breaks and escape codes."""
    return "".join(character if character.isprintable() else " " for character in text)


class Console:
    def __init__(self, redactor: redaction.Redactor) -> None:
        self._redactor = redactor
        self._said: set[errors.Problem] = set()

    def result(self, text: str) -> None:
        """Printed as it is: the caller has masked what must not show."""
        sys.stdout.write(text)

    def json(self, data: object) -> None:
        self.result(json.dumps(data, indent=2, ensure_ascii=False) + "\n")

    def diff(self, text: str, *, err: bool = False, show_secrets: bool = False) -> None:
        for line in (text if show_secrets else self._redactor.redact(text)).splitlines():
            click.secho(line, fg=_DIFF_COLOURS.get(line[:1]), err=err)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """A result. Off a terminal it is plain aligned text, one line a row."""
        cells = [[_one_line(self._redactor.redact(str(cell))) for cell in row] for row in rows]
        if sys.stdout.isatty():
            from rich import console, table, text

            columns = (table.Column(text.Text(heading), overflow="fold") for heading in headings)
            shown = table.Table(*columns, box=None, pad_edge=False)
            for row in cells:
                shown.add_row(*map(text.Text, row))
            console.Console().print(shown)
            return
        lines = [list(headings), *cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            self.result("   ".join(map(str.ljust, line, widths)).rstrip() + "\n")

    def say(self, text: str) -> None:
        click.echo(self._redactor.redact(text), err=True)

    def warn(self, problems: Iterable[errors.Problem], label: str = "warning") -> None:
        fresh = [problem for problem in dict.fromkeys(problems) if problem not in self._said]
        self._said.update(fresh)
        for problem, following in zip(fresh, [*fresh[1:], None], strict=False):
            self.say(f"{click.style(label, fg='red' if label == 'error' else 'yellow')}: {problem}")
            if problem.hint and (following is None or following.hint != problem.hint):
                self.say(f"hint: {problem.hint}")

    def error(self, error: errors.TalmError, file: str | None = None) -> None:
        self.warn((problem.in_file(file) if file else problem for problem in error.problems), "error")

    def described(self, problem: errors.Problem) -> dict[str, object]:
        """A problem for JSON output."""
        where, redact = problem.where, self._redactor.redact
        return {
            "message": redact(problem.message),
            "file": where.file if where else None,
            "line": (where.line or None) if where else None,
            "hint": redact(problem.hint) if problem.hint else None,
        }

    @contextlib.contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[object], None]]:
        """Gives a function to call as each piece of work ends."""
        if total < 2 or not sys.stderr.isatty():
            yield lambda _: None
            return
        from rich import console, progress

        columns = (progress.TextColumn(label), progress.BarColumn(), progress.MofNCompleteColumn())
        with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=total)
            yield lambda _: bar.advance(task)

"""All that is printed. Results go to stdout; the rest goes to stderr, with secrets masked."""

import contextlib
import itertools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from .. import errors
from ..secrets import redaction

if TYPE_CHECKING:
    from ..fleet import results

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _one_line(text: str) -> str:
    """Replace line breaks and escape codes, which a node's words in a cell can hold."""
    return "".join(character if character.isprintable() else " " for character in text)


class Console:
    """Prints for the commands, and is the `fleet.ui.UI` that they give to actions."""

    def __init__(self, redactor: redaction.Redactor) -> None:
        self._redactor = redactor
        self._said: dict[errors.Problem, str] = {}  # each with its label
        self._step = ""
        self.tracked: list[tuple[str, results.Row]] = []  # each row, after the name of its step

    def result(self, text: str) -> None:
        """Print text to stdout as it is. The caller has masked what must not show."""
        sys.stdout.write(text)

    def json(self, data: object) -> None:
        """Print data as JSON. The caller has masked what must not show."""
        self.result(json.dumps(data, indent=2, ensure_ascii=False) + "\n")

    def diff(self, text: str, *, show_secrets: bool = False) -> None:
        """Print a diff as a result, with secrets masked unless `show_secrets` is set."""
        self.show(text if show_secrets else self._redactor.redact(text), result=True)

    def show(self, text: str, *, result: bool) -> None:
        """Print text that is already masked, in a diff's colours. Only a `result` goes to stdout."""
        for line in text.splitlines():
            click.secho(line, fg=_DIFF_COLOURS.get(line[:1]), err=not result)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Print a table as a result. Off a terminal it is plain aligned text, one line a row."""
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

    def growing_table(self) -> Callable[[Sequence[str], Iterable[Sequence[object]]], None]:
        """Return a function that prints more rows of one table. Headings are printed whenever they change."""
        shown: Sequence[str] = ()
        widths: dict[int, int] = {}

        def add(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
            nonlocal shown
            lines = [] if headings == shown else [list(headings)]
            lines += ([_one_line(self._redactor.redact(str(cell))) for cell in row] for row in rows)
            shown = headings
            for index, column in enumerate(zip(*lines, strict=True)):
                widths[index] = max(widths.get(index, 0), *map(len, column))
            for line in lines:
                self.result("   ".join(map(str.ljust, line, widths.values())).rstrip() + "\n")

        return add

    def say(self, text: str) -> None:
        """Print a line to stderr, with secrets masked."""
        click.echo(self._redactor.redact(text), err=True)

    def warn(self, problems: Iterable[errors.Problem], label: str = "warning") -> None:
        """Print each problem once in a run. Neighbours with the same hint share it."""
        fresh = [problem for problem in dict.fromkeys(problems) if problem not in self._said]
        self.remember(fresh, label)
        for problem, following in zip(fresh, [*fresh[1:], None], strict=False):
            self.say(f"{click.style(label, fg='red' if label == 'error' else 'yellow')}: {problem}")
            if problem.hint and (following is None or following.hint != problem.hint):
                self.say(f"hint: {problem.hint}")

    def remember(self, problems: Iterable[errors.Problem], label: str) -> None:
        """Count problems as shown under this label."""
        self._said |= dict.fromkeys(problems, label)

    def list_shown(self, label: str) -> list[errors.Problem]:
        """List the problems that were shown under this label."""
        return [problem for problem, its_label in self._said.items() if its_label == label]

    def error(self, error: errors.TalmError, file: str | None = None) -> None:
        """Print an error's problems. Those with no place of their own are put in `file`."""
        self.warn((problem.in_file(file) if file else problem for problem in error.problems), "error")

    def describe(self, problem: errors.Problem) -> dict[str, object]:
        """Return a problem as data for JSON output, with secrets masked."""
        where, redact = problem.where, self._redactor.redact
        return {
            "message": redact(problem.message),
            "file": where.file if where else None,
            "line": (where.line or None) if where else None,
            "hint": redact(problem.hint) if problem.hint else None,
        }

    def confirm(self, question: str) -> bool:
        """Ask on the terminal. Raises if there is none."""
        *context, last = question.split("\n")
        if context:
            self.say("\n".join(context))
        if not sys.stdin.isatty():
            raise errors.TalmError(f"there is no terminal to ask on: {last}", hint="pass --yes to agree")
        return click.confirm(last, err=True)

    def begin_step(self, name: str) -> None:
        """Name the step that the rows from now on belong to."""
        self._step = name

    def track(self, rows: Sequence["results.Row"]) -> None:
        """Keep rows for `-o json`, which reads them when the command ends."""
        known = {id(row) for _, row in self.tracked}
        self.tracked += [(self._step, row) for row in rows if id(row) not in known]

    def report(self, rows: Sequence["results.Row"]) -> None:
        """Print each node's warnings and errors, and then the table of what happened."""
        from ..fleet import results

        self.track(rows)
        for row in rows:
            self.warn(row.warnings)
            self.warn(row.label(row.error.problems if row.error else ()), "error")
        if len(rows) > 1 or rows[0].result is not results.Result.UNTOUCHED:
            cells = [(row.name, row.address, row.result.value, row.detail) for row in rows]
            self.table(["NODE", "ADDRESS", "RESULT", "DETAIL"], cells)

    def saved(self, saved: "results.Saved") -> None:
        """Print which files were written, and the warnings about them."""
        for name in saved.written:
            self.say(f"Updated: {name}")
        self.warn(saved.warnings)

    @contextlib.contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        """Show a progress bar on a terminal, and yield the function to call as each piece of work ends."""
        if total < 2 or not sys.stderr.isatty():
            yield lambda: None
            return
        from rich import console, progress

        columns = (progress.TextColumn(label), progress.BarColumn(), progress.MofNCompleteColumn())
        # Redrawing by itself would take a thread, and a process with threads cannot fork.
        screen, done, step = console.Console(stderr=True), itertools.count(1), max(total // 100, 1)
        with progress.Progress(*columns, console=screen, transient=True, auto_refresh=False) as bar:
            task = bar.add_task(label, total=total)
            yield lambda: bar.update(task, advance=1, refresh=next(done) % step == 0)

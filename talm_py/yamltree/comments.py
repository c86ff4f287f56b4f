"""Find the comments in YAML text."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from yaml import cyaml, events


class Comment(NamedTuple):
    """`before` is what stands left of the `#` on its line."""

    line: int
    text: str
    before: str

    @property
    def beside(self) -> bool:
        """Whether the comment shares its line with YAML."""
        return bool(self.before.strip())


def find(text: str, first_line: int = 1) -> list[Comment]:
    """List every comment of valid YAML, also those inside flow collections and at the end."""
    lines = text.split("\n")
    code = [list(line) for line in lines]
    next_event: Callable[[], Any] = cyaml.CBaseLoader(text).get_event
    while (event := next_event()) is not None:
        if type(event) is events.ScalarEvent and event.start_mark and event.end_mark:
            start, end = event.start_mark, event.end_mark
            # A block scalar's first line holds only its header.
            for index in range(start.line + (event.style in ("|", ">")), min(end.line + 1, len(lines))):
                left = start.column if index == start.line else 0
                right = end.column if index == end.line else len(lines[index])
                code[index][left:right] = "x" * (right - left)
    starts = ("".join(line).find("#") for line in code)
    return [
        Comment(number, line[at:].rstrip(), line[:at])
        for number, (line, at) in enumerate(zip(lines, starts, strict=True), first_line)
        if at >= 0
    ]


def remove(text: str, comments: Iterable[Comment], first_line: int = 1) -> str:
    """Take comments out of the text that they were found in. Each leaves its line behind if it shared it."""
    rests = {each.line: f"{each.before.rstrip()}\n" if each.beside else "" for each in comments}
    *lines, last = text.split("\n")
    numbered = enumerate([*(f"{line}\n" for line in lines), last], first_line)
    return "".join(rests.get(number, line) for number, line in numbered)

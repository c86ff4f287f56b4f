"""Write Markdown in which other people's text stays text: no link, mention, tag or emphasis comes of it."""

import re
from collections.abc import Callable, Iterable, Sequence

_LONGEST_LINE = 400


def size(text: str) -> int:
    """Measure a text in bytes, which are never fewer than its characters, however those are counted."""
    return len(text.encode())


def code(text: str) -> str:
    """Write a text as a code span on one line."""
    text = _one_line(text)
    ticks, space = _ticks(text, 1), " " if "`" in text or text != text.strip() or not text else ""
    return f"{ticks}{space}{text}{space}{ticks}"


def block(lines: Iterable[str], language: str) -> str:
    """Write lines as a fenced block that none of them can close."""
    text = "\n".join(map(_one_line, lines))
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def fit(pieces: Sequence[str], room: int, rest: Callable[[int], str]) -> list[str]:
    """Keep the first pieces that fit into `room` bytes with a separator each. `rest` words how many do not."""
    if sum(size(piece) + 2 for piece in pieces) <= room:
        return list(pieces)
    kept, room = [], room - size(rest(len(pieces)))
    for piece in pieces:
        if (room := room - size(piece) - 2) < 0:
            break
        kept.append(piece)
    return [*kept, rest(len(pieces) - len(kept))]


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _one_line(text: str) -> str:
    """Spell out line breaks and invisible characters, and cut a long line."""
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text[:_LONGEST_LINE])
    return shown if len(text) <= _LONGEST_LINE else f"{shown} [{len(text) - _LONGEST_LINE} more characters]"

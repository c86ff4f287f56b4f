"""Keep the user's own spelling of every line that an edit does not touch.

A round trip evens out indentation and spacing, and joins wrapped lines. So only what differs between the round
trips of the unchanged and the changed document is taken, as in a three-way merge.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .. import textdiff
from . import comments


class _Hunk(NamedTuple):
    """Lines that take the place of lines `start` to `end` of the unchanged round trip."""

    start: int
    end: int
    lines: list[str]


def _split_lines(text: str) -> list[str]:
    """Split text into lines that keep their ends."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def merge(original: str, before: str, after: str, newline: str) -> str:
    """Make in `original` the changes that turn `before` into `after`. New lines end in `newline`."""
    own, base = _split_lines(original), _split_lines(before)
    spans = _spans(own, base)
    remarks = {each.line: each for each in comments.find(original, first_line=0)}
    out: list[str] = []
    done = 0
    for hunk in _hunks(base, _split_lines(after), spans):
        start = spans[hunk.start].start if hunk.start < len(base) else len(own)
        if hunk.start == hunk.end and any(line.startswith((" ", "- ")) for line in _code(hunk.lines)[:1]):
            # An inner entry goes above the comments of whatever follows it.
            while start > done and (not own[start - 1].strip() or _is_alone(remarks.get(start - 1))):
                start -= 1
        end = spans[hunk.end - 1].stop if hunk.end > hunk.start else start
        lines = _reindent(hunk.lines, _measure_shift(hunk, own, base, spans))
        out += own[done:start]
        if out and not out[-1].endswith("\n"):
            out[-1] += newline
        out += (
            line.replace("\n", newline) for line in _with_comments(lines, own, range(start, end), remarks)
        )
        done = end
    return "".join(out + own[done:])


def _spans(own: Sequence[str], base: Sequence[str]) -> list[range]:
    """Find the user's lines for each line of the round trip. Lines that cannot be paired share one span."""
    bare = [[re.sub(r"""[\s"']""", "", line) for line in lines] for lines in (base, own)]
    spans = []
    for verb, start, end, first, last in textdiff.opcodes(bare[0], bare[1]):
        if verb == "equal":
            spans += [range(at, at + 1) for at in range(first, last)]
        else:
            spans += [range(first, last)] * (end - start)
    return spans


def _hunks(base: list[str], changed: list[str], spans: Sequence[range]) -> Iterator[_Hunk]:
    """List the changes, each widened to whole spans."""
    steady = {
        start + offset: first + offset
        for verb, start, end, first, _ in textdiff.opcodes(base, changed)
        if verb == "equal"
        for offset in range(end - start)
    }
    groups: dict[tuple[int, int], list[int]] = {}
    for index, span in enumerate(spans):
        groups.setdefault((span.start, span.stop), []).append(index)
    start = first = 0
    for group in groups.values():
        if all(index in steady for index in group) and steady[group[-1]] - steady[group[0]] == len(group) - 1:
            if (start, first) != (group[0], steady[group[0]]):
                yield _Hunk(start, group[0], changed[first : steady[group[0]]])
            start, first = group[-1] + 1, steady[group[-1]] + 1
    if (start, first) != (len(base), len(changed)):
        yield _Hunk(start, len(base), changed[first:])


def _measure_shift(hunk: _Hunk, own: Sequence[str], base: Sequence[str], spans: Sequence[range]) -> int:
    """Measure how much further in than the round trip the user writes a hunk's nearest sibling, or parent."""
    depth = next(map(_indent, _code(hunk.lines)), 0)

    def indents(places: Iterable[int]) -> Iterator[tuple[int, int]]:
        for at in places:
            if _code([base[at]]) and spans[at] and (at == 0 or spans[at] != spans[at - 1]):
                yield _indent(base[at]), _indent(own[spans[at].start])

    below = (pair for pair in itertools.islice(indents(range(hunk.start, len(base))), 1) if pair[0] == depth)
    above = (pair for pair in indents(reversed(range(hunk.start))) if pair[0] <= depth)
    return next((theirs - ours for ours, theirs in itertools.chain(below, above)), 0)


def _reindent(lines: list[str], shift: int) -> list[str]:
    return [" " * (_indent(line) + shift) + line.lstrip(" ") if line != "\n" else line for line in lines]


def _with_comments(
    lines: list[str], own: Sequence[str], replaced: range, remarks: dict[int, comments.Comment]
) -> list[str]:
    """Give new lines the comments of the lines that they replace, spaced as they were.

    ruamel hangs a comment on the value above it, and drops it with that value.
    """
    lines, unclaimed = list(lines), list(range(len(lines)))
    above: list[str] = []
    for index in replaced:
        is_last = not _code(own[index : replaced.stop])
        if remark := remarks.get(index):
            at = next((at for at in unclaimed if lines[at].rstrip().endswith(remark.text)), None)
            if at is None:
                # Any further in, it could become part of a block of text above it.
                depth = min(map(_indent, [remark.before, *_code(own[replaced.start : index])]))
                (lines if is_last else above).append(f"{' ' * depth}{remark.text}\n")
                continue
            unclaimed.remove(at)
            code = lines[at].rstrip().removesuffix(remark.text).rstrip()
            lines[at] = f"{code}{remark.before.removeprefix(remark.before.rstrip())}{remark.text}\n"
        elif is_last and not own[index].strip() and lines and "\n" not in lines:
            lines.append("\n")
    return above + lines


def _is_alone(comment: comments.Comment | None) -> bool:
    return comment is not None and not comment.beside


def _code(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if line.strip()[:1] not in ("", "#")]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))

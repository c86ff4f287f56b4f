"""Compare two lists of lines, at a cost that grows with their length and not with its square.

difflib is slow on a long text with many changes. So a long text is first cut at lines that both sides share, as in
git's patience diff, and difflib gets the short pieces between them.
"""

import bisect
import collections
import difflib
from collections.abc import Callable, Hashable, Iterator, Sequence

_Lines = Sequence[Hashable]
# A line's index on the old side, and on the new.
_Pair = tuple[int, int]
_SHORT = 300


class _Matcher(difflib.SequenceMatcher[Hashable]):
    """difflib's opcodes and hunks, from our pairs of equal lines."""

    def __init__(self, old: _Lines, new: _Lines) -> None:
        super().__init__(None, (), ())
        self._blocks: list[difflib.Match] = []
        for left, right in _pair_lines(old, new, (_pair_unique, _pair_unique, _pair_in_turn)):
            last = self._blocks[-1] if self._blocks else None
            if last and (last.a + last.size, last.b + last.size) == (left, right):
                self._blocks[-1] = difflib.Match(last.a, last.b, last.size + 1)
            else:
                self._blocks.append(difflib.Match(left, right, 1))
        self._blocks.append(difflib.Match(len(old), len(new), 0))

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self._blocks


def opcodes(old: _Lines, new: _Lines) -> Sequence[tuple[str, int, int, int, int]]:
    """List the steps that turn `old` into `new`, in the form of difflib's `get_opcodes`."""
    return _Matcher(old, new).get_opcodes()


def unified(
    old: Sequence[str], new: Sequence[str], old_name: str = "", new_name: str = "", *, context: int = 3
) -> Iterator[str]:
    """Yield the lines of a unified diff. They have no line ends, and neither have those given."""
    for number, hunk in enumerate(_Matcher(old, new).get_grouped_opcodes(context)):
        if number == 0:
            yield from (f"--- {old_name}", f"+++ {new_name}")
        yield f"@@ -{_spell_range(hunk[0][1], hunk[-1][2])} +{_spell_range(hunk[0][3], hunk[-1][4])} @@"
        for verb, start, end, first, last in hunk:
            if verb == "equal":
                yield from (f" {line}" for line in old[start:end])
            else:
                yield from (f"-{line}" for line in old[start:end])
                yield from (f"+{line}" for line in new[first:last])


def _spell_range(start: int, end: int) -> str:
    if end == start:
        return f"{start},0"
    return str(end) if end == start + 1 else f"{start + 1},{end - start}"


def _pair_lines(
    old: _Lines, new: _Lines, cutters: Sequence[Callable[[_Lines, _Lines], list[_Pair]]]
) -> Iterator[_Pair]:
    """Pair equal lines, in order. Each cutter works on the pieces that the one before it left too long."""
    if old == new:
        yield from ((at, at) for at in range(len(old)))
    elif len(old) * len(new) <= _SHORT**2:
        for block in difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
            yield from ((block.a + offset, block.b + offset) for offset in range(block.size))
    elif cutters:
        start = first = 0
        for end, last in [*_keep_ordered(cutters[0](old, new)), (len(old), len(new))]:
            between = _pair_lines(old[start:end], new[first:last], cutters[1:])
            yield from ((start + left, first + right) for left, right in between)
            if end < len(old):
                yield end, last
            start, first = end + 1, last + 1


def _pair_unique(old: _Lines, new: _Lines) -> list[_Pair]:
    """Pair the lines that occur once on each side."""
    in_old, in_new = collections.Counter(old), collections.Counter(new)
    places = {line: at for at, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    return [(at, places[line]) for at, line in enumerate(old) if line in places]


def _pair_in_turn(old: _Lines, new: _Lines) -> list[_Pair]:
    """Pair the lines of a text that repeats itself: its common end, and before that each line's nth occurrences."""
    tail = 0
    while tail < min(len(old), len(new)) and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    places: dict[Hashable, collections.deque[int]] = collections.defaultdict(collections.deque)
    for at in range(len(new) - tail):
        places[new[at]].append(at)
    pairs = [(at, places[old[at]].popleft()) for at in range(len(old) - tail) if places[old[at]]]
    return pairs + [(len(old) - back, len(new) - back) for back in range(tail, 0, -1)]


def _keep_ordered(pairs: list[_Pair]) -> list[_Pair]:
    """Keep as many pairs as can be in order on both sides: the longest increasing subsequence."""
    ends: list[_Pair] = []  # of the best run of each length
    previous: dict[_Pair, _Pair | None] = {}
    for pair in pairs:
        length = bisect.bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    kept = ends[-1:]
    while kept and (before := previous[kept[-1]]):
        kept.append(before)
    return kept[::-1]

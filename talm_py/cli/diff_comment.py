"""`diff -o markdown`: the reports of any number of nodes as one comment on a pull request."""

import collections
import pathlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from .. import errors
from ..actions.diff import comparison, risks, synced
from ..actions.manifests import changes as object_changes
from ..secrets import redaction
from . import markdown

GITHUB_LIMIT = 65_536
# The room, in bytes, of a list of nodes, of one list in the lead, of one group's changes, and of the closing list.
_NAMES, _LIST, _GROUP, _LEFT_OUT = 1_600, 2_400, 20_000, 6_000
_NEW_NODES = 30_000  # enough for 200 of them
_LONGEST_CHANGE = 100
_FEW = 6

_RISKS = {
    risks.Risk.REBOOT: "Needs a reboot",
    risks.Risk.NETWORK: "Changes the network, which could cut a node off",
    risks.Risk.DISKS: "Changes disks or volumes",
    risks.Risk.PRUNING: "Makes the next `upgrade-k8s` delete Kubernetes objects",
    risks.Risk.NEWER_TALOS: "Needs a newer Talos than the node runs",
    risks.Risk.NO_EFFECT: "Is accepted, and has no effect",
}
_STATES = {
    comparison.State.REMOVED: "Removed (a machine runs on until it is reset)",
    comparison.State.ADDED: "New",
    comparison.State.UNCONFIGURED: "In maintenance mode, with no config",
}
_STANDINGS = {"due": "An upgrade is due, with a reboot", "ahead": "Runs a newer Talos than the project"}
_Key = TypeVar("_Key", bound=Hashable)


class Change(NamedTuple):
    """One change with its secrets masked. `lines` are those of the text output."""

    place: str
    lines: tuple[str, ...]
    finding: comparison.Finding


class Comment:
    """Lays out the reports. All that came from a project or a node goes through `_code` or a block.

    `describe` gives the place and the lines of each finding.
    """

    def __init__(
        self,
        reports: Sequence[comparison.Report],
        describe: Callable[[list[comparison.Finding]], list[tuple[str, list[str]]]],
        redactor: redaction.Redactor,
    ) -> None:
        self._reports, self._redactor = reports, redactor
        self._changes = [
            (_name(report), Change(place, tuple(redactor.redact("\n".join(lines)).split("\n")), finding))
            for report in reports
            for finding, (place, lines) in zip(report.findings, describe(report.findings), strict=True)
        ]

    def text(
        self,
        against: str | None,
        summary: str,
        notes: Sequence[errors.Problem],
        manifests: synced.Report | None = None,
    ) -> str:
        """Write the comment. It is never longer than GitHub takes, and says what it leaves out."""
        title = f"## Changes against {self._code(against)}" if against else "## Changes to the running nodes"
        about = [f"- {self._code(str(note))}" for note in notes]
        parts = [title, f"**{summary}**", "\n".join(markdown.fit(about, _LIST, _more_items))]
        if lead := list(self._lead()):
            parts += ["### Reboots and risks", *lead]
        elif self._changes:
            parts.append("No change needs a reboot, or touches the network or a disk.")
        for state in (comparison.State.UNCONFIGURED, comparison.State.ADDED):
            parts += self._item(
                _STATES[state], [_name(each) for each in self._reports if each.state is state]
            )
        parts += self._manifests(manifests) if manifests and manifests.summary else []
        warnings = self._problems("Warnings", lambda r: (each for each in r.warnings if each not in r.gaps))
        room = GITHUB_LIMIT - markdown.size("\n\n".join([*parts, *warnings])) - _LEFT_OUT - 1_000
        parts.append(self._new_nodes(min(_NEW_NODES, room // 2 if self._changes else room)))
        room -= markdown.size(parts[-1])
        return "\n\n".join(filter(None, [*parts, *self._groups(room), *warnings])) + "\n"

    def _lead(self) -> Iterator[str]:
        yield from self._problems("Failed, and not compared", lambda r: r.error.problems if r.error else ())
        yield from self._problems("Not compared in full", lambda report: report.gaps)
        skipped = [_name(report) for report in self._reports if report.state is comparison.State.SKIPPED]
        yield from self._item("Skipped, and not compared", skipped)
        yield from self._problems("`apply` would refuse or ask", lambda report: report.objections)
        for standing, heading in _STANDINGS.items():
            reasons = [
                (_name(r), r.upgrade.reason) for r in self._reports if r.upgrade and r.standing == standing
            ]
            details = [f"{self._code(reason)}{self._on(names)}" for reason, names in _gather(reasons).items()]
            yield from self._item(heading, [name for name, _ in reasons], details)
        classed = [(name, change, risks.classify(change.finding)) for name, change in self._changes]
        for risk, heading in _RISKS.items():
            found = [(name, change) for name, change, its in classed if risk in its]
            yield from self._item(heading, [name for name, _ in found], self._places(found))
        masked = [
            (name, c) for name, c in self._changes if any(redaction.MASK in line for line in c.lines[1:])
        ]
        yield from self._item("Involves a secret", [name for name, _ in masked], self._places(masked))
        staged = [_name(report) for report in self._reports if report.staged]
        yield from self._item("The next boot uses another config than the project's", staged)
        removed = [_name(report) for report in self._reports if report.state is comparison.State.REMOVED]
        yield from self._item(_STATES[comparison.State.REMOVED], removed)

    def _new_nodes(self, room: int) -> str:
        """Give each new node a line, control planes first."""
        found = [(each.outline, _name(each)) for each in self._reports if each.outline]
        lines = [
            f"- {self._code(name)}: {outline.describe(self._code)}"
            for outline, name in sorted(found, key=lambda each: each[0].role)
        ]
        return "\n".join(markdown.fit(lines, room, lambda count: f"- and {count} more; `-o text` shows all"))

    def _manifests(self, report: synced.Report) -> list[str]:
        """List the objects, those to be deleted first, and then as many of their changes as fit."""
        ordered = sorted(report.changes, key=lambda each: each.action is not object_changes.Action.PRUNE)
        listed = [f"- Not compared: {self._code(str(each))}" for each in report.failures + report.gaps]
        listed += (f"- {self._code(each.heading)}" for each in ordered)
        blocks = [markdown.block(_shorten(each.lines), "diff") for each in ordered if each.fields]
        return [
            "### Manifests kept in sync",
            "\n".join(markdown.fit(listed, _LIST, _more_items)),
            *markdown.fit(blocks, _GROUP // 2, lambda count: f"{count} more; `-o text` shows all."),
        ]

    def _item(self, heading: str, names: Sequence[str], details: Sequence[str] = ()) -> list[str]:
        lines = markdown.fit([f"- {line}" for line in details], _LIST, _more_items)
        return ["\n".join([f"**{heading}:** {self._nodes(names)}", *lines])] if names else []

    def _problems(
        self, heading: str, pick: Callable[[comparison.Report], Iterable[errors.Problem]]
    ) -> list[str]:
        """List each problem once, with the nodes that have it. Its place in their own files goes without saying."""
        found = _gather(
            (_name(report), problem.message if _is_in(problem, report.file) else str(problem))
            for report in self._reports
            for problem in pick(report)
        )
        names = [name for each in found.values() for name in each]
        return self._item(
            heading, names, [f"{self._code(text)}{self._on(each)}" for text, each in found.items()]
        )

    def _places(self, changes: Iterable[tuple[str, Change]]) -> list[str]:
        found = _gather((name, (change.place, change.finding.assessment.reason)) for name, change in changes)
        return [
            f"{self._code(place)}{self._on(names)}{f': {reason}' if reason else ''}"
            for (place, reason), names in found.items()
        ]

    def _groups(self, room: int) -> list[str]:
        """Show each change once, under the nodes that get it. Risky ones go first, then those of the most nodes."""
        by_text = {change.lines: change for _, change in self._changes}
        groups: dict[tuple[str, ...], list[Change]] = collections.defaultdict(list)
        for lines, names in _gather((name, change.lines) for name, change in self._changes).items():
            groups[tuple(names)].append(by_text[lines])
        shown: list[str] = []
        left_out: list[tuple[str, Change]] = []
        for members, changes in sorted(
            groups.items(), key=lambda each: (min(map(_rank, each[1])), -len(each[0]))
        ):
            heading, kept = f"**{self._nodes(members)}**", list[str]()
            space = min(room, _GROUP if len(groups) > 1 else room) - markdown.size(heading) - 4
            for change in sorted(changes, key=_rank):
                needed = markdown.size(markdown.block(_shorten(change.lines), "diff"))
                if needed <= space:
                    kept += _shorten(change.lines)
                    space -= needed
                else:
                    left_out += ((name, change) for name in members)
            if kept:
                shown.append(f"{heading}\n\n{markdown.block(kept, 'diff')}")
                room -= markdown.size(shown[-1]) + 2
        if left_out:
            places = markdown.fit([f"- {each}" for each in self._places(left_out)], _LEFT_OUT, _more_items)
            shown.append("\n".join(["**Too long for a comment** (`-o text` shows all):", *places]))
        return ["### Changes", *shown] if shown else []

    def _nodes(self, names: Iterable[str]) -> str:
        unique = list(dict.fromkeys(names))
        others = sorted(set(map(_name, self._reports)).difference(unique))
        if len(unique) > 1 and not others:
            return f"all {len(unique)} nodes"
        if len(unique) > max(_FEW, len(others)):
            return f"{len(unique)} nodes: all but {self._list(others)}"
        return f"{len(unique)} nodes: {self._list(unique)}" if len(unique) > _FEW else self._list(unique)

    def _list(self, names: Sequence[str]) -> str:
        return ", ".join(markdown.fit(list(map(self._code, names)), _NAMES, lambda n: f"and {n} more"))

    def _on(self, names: Sequence[str]) -> str:
        return f" on {self._code(names[0])}" if len(names) == 1 else f" on {len(names)} nodes"

    def _code(self, text: str) -> str:
        return markdown.code(self._redactor.redact(text))


def _name(report: comparison.Report) -> str:
    return pathlib.PurePosixPath(report.file).stem


def _is_in(problem: errors.Problem, file: str) -> bool:
    return problem.where is not None and problem.where.file == file


def _gather(pairs: Iterable[tuple[str, _Key]]) -> dict[_Key, list[str]]:
    """Give the names that go with each key, the key with the most first."""
    found: dict[_Key, dict[str, None]] = collections.defaultdict(dict)
    for name, key in pairs:
        found[key][name] = None
    return {key: list(names) for key, names in sorted(found.items(), key=lambda each: -len(each[1]))}


def _rank(change: Change) -> int:
    return min((risk.value for risk in risks.classify(change.finding)), default=len(risks.Risk) + 1)


def _shorten(lines: Sequence[str]) -> list[str]:
    over = len(lines) - _LONGEST_CHANGE
    return [*lines[:_LONGEST_CHANGE], f"  [{over} more lines; `-o text` shows all]"] if over > 0 else [*lines]


def _more_items(count: int) -> str:
    return f"- and {count} more"

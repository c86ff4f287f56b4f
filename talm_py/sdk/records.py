"""What the API returns and raises. No record holds a secret, and `dataclasses.asdict` makes JSON data of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Problem:
    """An error, a warning or a note, with its place in the project and what to do about it."""

    message: str
    file: str | None = None
    line: int | None = None
    hint: str | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return ": ".join(filter(None, [place, self.message])) + (f"\nhint: {self.hint}" if self.hint else "")


@dataclass(frozen=True, kw_only=True)
class Node:
    """A node of the inventory or of nodes/. `address` is its host, or None if its file names none."""

    name: str
    role: str
    sets: tuple[str, ...]
    address: str | None
    file: str


@dataclass(frozen=True, kw_only=True)
class Rendering:
    """`changed` names the node files that were rewritten, or that would be."""

    changed: tuple[str, ...]
    warnings: tuple[Problem, ...]


@dataclass(frozen=True, kw_only=True)
class Validation:
    """The verdict on the node files in `checked`. `notes` never make it fail."""

    valid: bool
    checked: tuple[str, ...]
    errors: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    notes: tuple[Problem, ...]


@dataclass(frozen=True, kw_only=True)
class Change:
    """One changed field, or with no `path` a whole document. `change` and `impact` are as in `diff -o json`."""

    document: str
    path: str
    change: str
    old: Any
    new: Any
    impact: str


@dataclass(frozen=True, kw_only=True)
class NodeDiff:
    """How one node compares. `state` is as in `diff -o json`; `upgrade` is `due`, `ahead` or None."""

    name: str
    state: str
    changes: tuple[Change, ...]
    needs_reboot: bool
    upgrade: str | None


@dataclass(frozen=True, kw_only=True)
class Diff:
    """A comparison. It is not `complete` if anything was left out, and `errors` and `warnings` say what.

    `manifests` has a line for each Kubernetes object that would change.
    """

    different: bool
    complete: bool
    nodes: tuple[NodeDiff, ...]
    manifests: tuple[str, ...]
    errors: tuple[Problem, ...]
    warnings: tuple[Problem, ...]


@dataclass(frozen=True, kw_only=True)
class Step:
    """One step of a sync. `kind` is the `step` of `sync -o json`."""

    kind: str
    summary: str
    nodes: tuple[str, ...]
    done: bool


@dataclass(frozen=True, kw_only=True)
class NodeResult:
    """What a node was seen to do in one step. `result` is as in `sync -o json`."""

    name: str
    step: str
    result: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The steps of a sync, and the `results` so far. Agreeing to it also answers its `questions` with yes.

    `text` is the plan as the command shows it, with the changes.
    """

    steps: tuple[Step, ...]
    questions: tuple[str, ...]
    text: str
    results: tuple[NodeResult, ...]
    warnings: tuple[Problem, ...]


class Error(Exception):
    """Any failure or refusal. After a sync that had begun, `plan` says how far it got."""

    def __init__(self, problems: Iterable[Problem], plan: Plan | None = None) -> None:
        self.problems, self.plan = tuple(problems), plan
        super().__init__(self.problems, plan)  # so that it can be pickled

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

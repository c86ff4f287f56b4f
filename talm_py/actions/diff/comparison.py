"""How one node's config differs from another version of it, and what each change would do."""

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ... import errors
from ...compose import workspace as workspaces
from ...secrets import fields
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import diff, impact
from ...talos import schema as schemas

if TYPE_CHECKING:  # `diff --against` dials nothing
    from ...fleet import software

_UNKNOWN_FIELD = (
    f"the node's Talos has it: {schemas.ADD_SCHEMA}, or list it under `validation.allow` in Chart.yaml"
)


class State(enum.Enum):
    """How a node compares. The values are what JSON output shows."""

    SAME = "same"
    CHANGED = "changed"
    UNCONFIGURED = "unconfigured"
    ADDED = "added"
    REMOVED = "removed"
    SKIPPED = "skipped"
    FAILED = "failed"


class Finding(NamedTuple):
    """A change, and what it would do to the node."""

    change: diff.Change
    assessment: impact.Assessment


class Outline(NamedTuple):
    """What a reviewer must know of a new node. `addresses` are its fixed ones; `disk` is "" if it names none."""

    role: str
    reached_at: str
    addresses: tuple[str, ...]
    disk: str

    def describe(self, quote: Callable[[str], str] = str) -> str:
        """Say it in one line. `quote` is for the texts that came from the project."""
        is_fixed = any(each.partition("/")[0] == self.reached_at for each in self.addresses)
        places = [] if is_fixed or not self.reached_at else [f"reached at {quote(self.reached_at)}"]
        places.append(", ".join(map(quote, self.addresses)) or "no fixed address")
        disk = f"installs to {quote(self.disk)}" if self.disk else "no install disk"
        return "; ".join([self.role, *places, disk])


@dataclass(kw_only=True)
class Report:
    """The comparison of one node.

    `staged` leads from the next boot's config to the project's. It is None if the next boot changes nothing.
    `gaps` are those of the `warnings` that say what was not compared. `objections` are what `apply` would have.
    `upgrade` holds a running node against the project's installer, `image`.
    """

    file: str
    state: State = State.SAME
    address: str | None = None
    version: str | None = None
    findings: list[Finding] = field(default_factory=list)
    staged: list[Finding] | None = None
    outline: Outline | None = None  # of a node that is new
    warnings: list[errors.Problem] = field(default_factory=list)
    gaps: list[errors.Problem] = field(default_factory=list)
    objections: list[errors.Problem] = field(default_factory=list)
    error: errors.TalmError | None = None
    upgrade: "software.Verdict | None" = None
    image: str | None = None

    @property
    def verdict(self) -> State:
        """The state, but never `same` for a node that differs or was not compared in full."""
        if self.differs and not self.config_differs:
            return State.CHANGED
        return State.SKIPPED if self.gaps and self.state is State.SAME else self.state

    @property
    def is_complete(self) -> bool:
        return self.verdict not in (State.SKIPPED, State.FAILED) and not self.gaps

    @property
    def standing(self) -> str:
        """`due` or `ahead` if the node's Talos is so, and else empty."""
        word = self.upgrade.standing.value if self.upgrade else ""
        return word if word in ("due", "ahead") else ""

    @property
    def differs(self) -> bool:
        return self.config_differs or bool(self.upgrade and self.upgrade.differs)

    @property
    def config_differs(self) -> bool:
        return self.state not in (State.SAME, State.SKIPPED, State.FAILED) or bool(self.staged)

    @property
    def needs_reboot(self) -> bool:
        return any(finding.assessment.impact is impact.Impact.REBOOT for finding in self.findings)

    def leave_out(self, problems: Iterable[errors.Problem]) -> None:
        """Record what was not compared."""
        fresh = [problem for problem in problems if problem not in self.gaps]
        self.gaps += fresh
        self.warnings += fresh

    def fail(self, error: errors.TalmError) -> None:
        """Record why the node could not be compared."""
        self.state, self.error = State.FAILED, error


class Comparer:
    """Reads every version of a node's config by one schema, so that only real differences show."""

    def __init__(self, report: Report, *sides: workspaces.Workspace) -> None:
        """The last of `sides` is the project as it is now."""
        self._report, self._redactor = report, sides[-1].redactor
        self._release = contracts.parse(report.version) if report.version else sides[-1].contract
        newest = max(self._release, *(side.contract for side in sides))
        allowed = (name for side in sides for name in side.schema.allowed)
        self._schema = schemas.Schema(
            newest, allowed, (each for side in sides for each in side.schema.learned)
        )
        if sides[-1].contract.pinned and (
            ahead := contracts.newer_pin(sides[-1].contract, report.version or "")
        ):
            report.warnings.append(ahead.in_file(report.file))

    def findings(self, before: str, after: str) -> list[Finding]:
        """List and assess the changes from one config's text to another's."""
        if before == after:
            return []
        found = impact.list_changes(self._read(before), self._read(after), self._release)
        return [Finding(change, impact.assess(change, self._release, found)) for change in found]

    def compare(self, before: str, after: str) -> None:
        """Fill the report with the changes from one config's text to another's."""
        self._report.findings = self.findings(before, after)
        unknown = impact.warn_of_unknown_kinds(each.change for each in self._report.findings)
        self._report.warnings += (each.in_file(self._report.file) for each in unknown)
        self._report.state = State.CHANGED if self._report.findings else State.SAME

    def _read(self, text: str) -> configs.Config:
        problems: list[errors.Problem] = []
        config = configs.load_known_fields(text, "(config)", self._schema, problems)
        self._redactor.add(fields.secrets_of(config))
        where, hint = errors.Location(self._report.file), _UNKNOWN_FIELD
        self._report.leave_out(
            errors.Problem(f"left out of the comparison: {each.message}", where, hint) for each in problems
        )
        return config

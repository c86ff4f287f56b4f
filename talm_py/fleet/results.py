"""What an action did: to each node, and to the project's files."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, field

from .. import errors


class Result(enum.Enum):
    """What became of a node. The values are what the final table shows."""

    UNTOUCHED = "not touched"
    SKIPPED = "skipped"
    UNCHANGED = "unchanged"
    CHECKED = "dry run"
    APPLIED = "applied"
    STAGED = "staged"
    ON_TRIAL = "on trial"
    REVERTED = "reverted"
    UPGRADED = "upgraded"
    ROLLED_BACK = "rolled back"
    REBOOTED = "rebooted"
    RESET = "reset"
    REMOVED = "removed"
    REPLACED = "replaced"
    UNFINISHED = "unfinished"
    STARTED = "started"
    FAILED = "failed"
    UNHEALTHY = "unhealthy"
    UNKNOWN = "unknown"


@dataclass
class Row:
    """One node's line in the final table. It is kept true at every step, as a run can be interrupted."""

    name: str
    address: str
    result: Result = Result.UNTOUCHED
    detail: str = ""
    error: errors.TalmError | None = None
    warnings: list[errors.Problem] = field(default_factory=list)
    # What a dry run of `apply` foresees.
    questions: list[str] = field(default_factory=list)
    reboots: bool = False
    leaves_reboot_due: bool = False

    @property
    def word(self) -> str:
        """The result, as scripts get it."""
        return self.result.value.replace(" ", "-")

    def record(self, result: Result, detail: str = "") -> None:
        """Replace the result and its detail."""
        self.result, self.detail = result, detail

    def warn(self, message: str, hint: str | None = None) -> None:
        """Add a warning, to be shown with the table."""
        if (warning := errors.Problem(f"{self.name}: {message}", hint=hint)) not in self.warnings:
            self.warnings.append(warning)

    def label(self, problems: Iterable[errors.Problem]) -> list[errors.Problem]:
        """Put the node's name before each message that lacks it."""
        prefix = f"{self.name}: "
        return [each._replace(message=prefix + each.message.removeprefix(prefix)) for each in problems]


@dataclass
class Saved:
    """The files that an action wrote, by name, and what the user should know about them."""

    written: list[str] = field(default_factory=list)
    warnings: list[errors.Problem] = field(default_factory=list)

"""The errors and findings that users see: a message, where it arose, and what to do."""

from collections.abc import Iterable
from typing import NamedTuple


class Location(NamedTuple):
    file: str
    line: int = 0

    @property
    def is_file(self) -> bool:
        """What is not a file, such as printed output, is named in brackets."""
        return not self.file.startswith("(")

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Problem(NamedTuple):
    """One finding. Its text never holds a secret or a piece of one."""

    message: str
    where: Location | None = None
    hint: str | None = None

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message

    def in_file(self, file: str) -> "Problem":
        """Names the node file that a problem with no place of its own belongs to."""
        placed, place = self.where is not None and self.where.is_file, Location(file)
        return self._replace(where=place) if place.is_file and not placed else self


class TalmError(Exception):
    """A failure that is the user's to mend, shown without a traceback."""

    def __init__(self, message: str, *, where: Location | None = None, hint: str | None = None) -> None:
        self.problems: tuple[Problem, ...] = (Problem(message, where, hint),)
        super().__init__(message)

    @property
    def hints(self) -> list[str]:
        return list(dict.fromkeys(problem.hint for problem in self.problems if problem.hint))

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class ForbiddenPathError(TalmError):
    """A path that may not be read. Its place is where the path was named."""


class ProblemsError(TalmError):
    """Several findings, reported at once."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        found = tuple(dict.fromkeys(problems))
        super().__init__(found[0].message)
        self.problems = found

"""Work that one node has in common with the one before it, such as reading a patch, is done once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

_Result = TypeVar("_Result")


class LastResults:
    """The last result of each job. It keeps no more than that, so memory does not grow with the nodes."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[object, Any]] = {}

    def get(self, job: Hashable, given: object, work: Callable[[], _Result]) -> _Result:
        """Give the job's last result if it was `given` the same then, or else do the `work`."""
        if job not in self._results or self._results[job][0] != given:
            self._results[job] = given, work()
        return cast(_Result, self._results[job][1])

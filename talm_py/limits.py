"""Bounds on input, far above real use, so that a runaway file is refused rather than waited for."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

from . import errors

MIB = 1024 * 1024

FILE_BYTES = 16 * MIB
NESTING = 100
# What a YAML file may come to with its aliases written out; each node counts as NODE_WEIGHT bytes more.
EXPANDED_BYTES = 32 * MIB
NODE_WEIGHT = 64
TEMPLATE_OUTPUT_BYTES = 16 * MIB
TEMPLATE_SECONDS = 10
VALUES_CHECK_SECONDS = 10
SET_INDEX = 65536
# Of a schema that Talos publishes, with its references written out.
SCHEMA_FIELDS = 100_000
# A chart, packed or unpacked, and any one download. Each file counts as ARCHIVE_ENTRY_BYTES more, as in a tar.
CHART_BYTES = 32 * MIB
ARCHIVE_ENTRY_BYTES = 1024
CHARTS = 100
SILENCE_SECONDS = 20
DOWNLOAD_SECONDS = 120


def over(what: str, limit: int, unit: str) -> str:
    """Say that something is over its limit."""
    amount = f"{limit // MIB} MiB" if unit == "bytes" else f"{limit} {unit}"
    return f"{what} is over the limit of {amount}"


def exceeded(what: str, limit: int, unit: str, where: errors.Location, *, hint: str) -> errors.TalmError:
    """Make the error for something that is over its limit."""
    return errors.TalmError(over(what, limit, unit), where=where, hint=hint)


@contextlib.contextmanager
def processor_time(seconds: float, make_error: Callable[[], Exception]) -> Iterator[None]:
    """Raise an error in the code inside once it has used so much processor time, even within a regular expression.

    That takes a signal, which only the main thread gets, and Windows lacks. A timer that already runs is left alone.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and hasattr(signal, "setitimer")) or any(signal.getitimer(signal.ITIMER_VIRTUAL)):
        yield
        return

    def interrupt(*_: object) -> None:
        raise make_error()

    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        # It rings again each second, in case the code inside swallows the error.
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 1)
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def too_long(what: str, where: errors.Location) -> errors.TalmError:
    """Make the error for a file that is too long."""
    hint = "check that it is the file you meant; a large manifest can be named by URL instead"
    return exceeded(what, FILE_BYTES, "bytes", where, hint=hint)


def too_deep(where: errors.Location) -> errors.TalmError:
    """Make the error for YAML that is nested too deeply."""
    hint = "no Talos config is this deep: check what wrote it"
    return exceeded("the nesting", NESTING, "levels", where, hint=hint)

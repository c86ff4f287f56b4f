"""Bounds on input, far above real use, so that a runaway file is refused rather than waited for."""

from . import errors

MIB = 1024 * 1024

FILE_BYTES = 16 * MIB
NESTING = 100
# What a YAML file may come to with its aliases written out; each node counts as NODE_WEIGHT bytes more.
EXPANDED_BYTES = 32 * MIB
NODE_WEIGHT = 64
TEMPLATE_OUTPUT_BYTES = 16 * MIB
TEMPLATE_SECONDS = 10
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


def too_long(what: str, where: errors.Location) -> errors.TalmError:
    """Make the error for a file that is too long."""
    hint = "check that it is the file you meant; a large manifest can be named by URL instead"
    return exceeded(what, FILE_BYTES, "bytes", where, hint=hint)


def too_deep(where: errors.Location) -> errors.TalmError:
    """Make the error for YAML that is nested too deeply."""
    hint = "no Talos config is this deep: check what wrote it"
    return exceeded("the nesting", NESTING, "levels", where, hint=hint)

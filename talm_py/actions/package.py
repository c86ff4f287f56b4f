"""`package`: pack a chart's folder as Helm's .tgz."""

import pathlib
from typing import NamedTuple

from .. import errors
from ..project import files, layout
from ..project.packages import archives, contents, folders, lock, sources


class Result(NamedTuple):
    """The package, the digest that an index will give it, and warnings."""

    path: pathlib.Path
    digest: str
    notes: list[errors.Problem]


def run(folder: pathlib.Path, destination: pathlib.Path) -> Result:
    """Write NAME-VERSION.tgz into `destination`."""
    chart = folders.read_source(folder, str(folder))
    contents.check_publishable(chart, f"move them away, or list them in {folder / folders.IGNORE}")
    about = chart.metadata
    for each in about.wanted:
        is_bundled = any(
            path.startswith((f"charts/{each.name}/", f"charts/{each.name}-")) for path in chart.files
        )
        if each.repository.startswith(sources.FILE) and not is_bundled:
            message = (
                f"`{each.name}` is not under charts/, and nobody else can take it from {each.repository}"
            )
            raise errors.TalmError(
                message, where=each.where, hint="run `talm-py dependency update` there first"
            )
    # Earlier packages of it may lie in its folder, and would make each one differ from the last.
    outputs = [path for path in chart.files if pathlib.PurePath(path).match(f"{about.name}-*.tgz")]
    data = archives.pack(chart.without(*outputs))
    path = destination / f"{about.name}-{about.version}.tgz"
    notes = lock.drift(layout.load(folder))
    files.write([files.Write(path, data)])
    return Result(path, contents.hash_bytes(data), notes)

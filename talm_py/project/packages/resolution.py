"""Gather, in memory, a chart and all that it needs in turn."""

import contextlib
import pathlib
from collections.abc import Iterator
from typing import NamedTuple

from ... import errors, limits
from ...chart import metadata, versions
from .. import layout
from . import archives, contents, folders, sources
from . import lock as locks


class Resolved(NamedTuple):
    """One chart to unpack, without the charts inside it."""

    entry: locks.Entry
    chart: contents.Chart


class Resolver:
    """Takes the newest versions that fit, or those that are `pinned`. The charts gather in `found`, by folder."""

    def __init__(self, root: pathlib.Path, fetcher: sources.Fetcher, pinned: locks.Lock) -> None:
        self._root, self._fetcher, self._pinned = root, fetcher, pinned
        self.found: dict[str, Resolved] = {}
        self.notes: list[errors.Problem] = []

    def add(self, need: locks.Need) -> None:
        """Resolve one of the project's needs."""
        asking = (self._root / need.folder).parent.parent
        self._add(
            need.wanted,
            need.folder,
            sources.Fetched(contents.Chart("", {}), asking),
            {str(asking): "this chart"},
        )

    def _add(
        self, wanted: metadata.Dependency, folder: str, parent: sources.Fetched, trail: dict[str, str]
    ) -> None:
        """`trail` names the charts that led here, by where they came from."""
        pinned = self._pinned.get(folder)
        with _point_at(wanted):
            fetched = _find_bundled(parent, wanted) or self._fetcher.fetch(
                wanted, parent.folder, pinned.version if pinned else ""
            )
            about = fetched.chart.metadata
            _check(about, wanted, fetched.chart.origin)
            source = str(fetched.folder or f"{fetched.chart.origin} {wanted.repository}")
            if source in trail:
                circle = " -> ".join([*trail.values(), wanted.name])
                raise errors.TalmError(
                    f"these charts need each other: {circle}", hint="drop one of the entries"
                )
            if len(self.found) >= limits.CHARTS:
                raise errors.TalmError(limits.over("what the project needs", limits.CHARTS, "charts"))
        inner = {each.name: each for each in about.wanted}
        own = self._trim(fetched, [f"charts/{name}/" for name in inner])
        entry = locks.Entry(wanted.name, folder, wanted.repository, about.version, contents.digest(own.files))
        self.found[folder] = Resolved(entry, own)
        for name, each in inner.items():
            self._add(each, f"{folder}/charts/{name}", fetched, trail | {source: wanted.name})

    def _trim(self, fetched: sources.Fetched, inner: list[str]) -> contents.Chart:
        """Keep what a render can use, and nothing that belongs to another cluster."""
        chart = fetched.chart
        chart = chart.without(*inner, *_list_packages(chart), f"{layout.LIBRARY}/", "tests/", locks.NAME)
        if private := contents.find_private(chart):
            message = f"left out of {chart.origin}, as they belong to one cluster: {', '.join(private)}"
            self.notes.append(errors.Problem(message))
            chart = chart.without(*private)
        if fetched.folder:
            contents.refuse_private(chart, f"move it away, or list it in that chart's {folders.IGNORE}")
        return chart


@contextlib.contextmanager
def _point_at(wanted: metadata.Dependency) -> Iterator[None]:
    try:
        yield
    except errors.TalmError as error:
        error.problems = tuple(each._replace(where=each.where or wanted.where) for each in error.problems)
        raise


def _list_packages(chart: contents.Chart) -> list[str]:
    return [path for path in chart.files if path.rpartition("/")[0] == "charts" and path.endswith(".tgz")]


def _find_bundled(parent: sources.Fetched, wanted: metadata.Dependency) -> sources.Fetched | None:
    """Find the copy that a chart brings along: a folder, or a package as `helm dependency update` leaves it."""
    place = f"charts/{wanted.name}"
    unpacked = parent.chart.inside(place)
    if unpacked.files and (not wanted.repository or versions.fits(unpacked.metadata.version, wanted.version)):
        return sources.Fetched(unpacked, parent.folder and parent.folder / place)
    for path in (path for path in _list_packages(parent.chart) if path.startswith(f"{place}-")):
        chart = archives.unpack(parent.chart.files[path], f"{parent.chart.origin}/{path}")
        if chart.metadata.name == wanted.name and versions.fits(chart.metadata.version, wanted.version):
            return sources.Fetched(chart)
    return None


def _check(about: metadata.Metadata, wanted: metadata.Dependency, origin: str) -> None:
    if about.name != wanted.name:
        message = f"{origin} is the chart {about.name!r}, not `{wanted.name}`"
        raise errors.TalmError(message, hint="ask for it by its own name; an add-on can have an `alias`")
    if not versions.fits(about.version, wanted.version):
        message = f"{origin} has version {about.version!r}, which is not in the range {wanted.version}"
        raise errors.TalmError(message, hint="change `version` here to take it")

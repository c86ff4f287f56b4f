"""The charts that a project builds on: its base charts and its add-ons, as they lie under charts/."""

import functools
import pathlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .. import errors
from ..chart import metadata, versions
from ..yamltree import nodes, reader
from . import chartfile, files, layout, presets, scopes

_UPDATE = "run `talm-py dependency update`"


class Chart:
    """One chart's folder. `prefix` starts the names of its files, as in `charts/firewall/`."""

    def __init__(self, root: pathlib.Path, prefix: str) -> None:
        self.root, self.prefix = root, prefix
        self.scopes = scopes.Scopes(root, prefix)
        self.read = functools.cache(self._read)
        self.values = functools.cache(self._values)
        self.file = chartfile.parse(self.read(chartfile.NAME) or "", prefix + chartfile.NAME)
        self.metadata = self.file.metadata

    def _read(self, name: str) -> str | None:
        """Read a file of this chart and of no other, or give None if it is missing."""
        path = self._inside(name)
        return files.read(path, self.prefix + name) if path.is_file() else None

    def _values(self, name: str = "values.yaml") -> nodes.Map:
        return reader.load_map(self.read(name) or "", self.prefix + name)

    def glob(self, pattern: str) -> list[str]:
        """List the chart's files that match a pattern."""
        self._inside(pattern)
        return sorted(path.relative_to(self.root).as_posix() for path in files.glob(self.root, pattern))

    def _inside(self, name: str) -> pathlib.Path:
        try:
            return files.resolve_inside(self.root, name)
        except errors.ForbiddenPathError:
            message = f"`{name}` is outside the chart in {self.prefix}"
            raise errors.ForbiddenPathError(message, hint="a chart reads only its own files") from None


@dataclass(frozen=True, eq=False)
class Addon:
    """An add-on as one chart takes it. `path` leads to its values, from the top of the project's."""

    chart: Chart
    asked: metadata.Dependency
    path: tuple[str, ...]
    nested: tuple["Addon", ...]

    @property
    def name(self) -> str:
        return ".".join(self.path)


class Charts:
    """A project's `bases`, lowest first, and its `addons`. `notes` name those that are not vendored."""

    def __init__(self, project: layout.Project) -> None:
        self._root = project.root
        self._shipped: dict[str, pathlib.Path] = {}
        self._open: dict[str, Chart] = {}
        self.notes: list[errors.Problem] = []
        self.bases: list[Chart] = []
        takers = [("", project.chart.metadata)]
        while base := takers[0][1].extends:
            self.bases.insert(0, self._find(base, takers[0][0]))
            takers.insert(0, (self.bases[0].prefix, self.bases[0].metadata))
        # An entry of a higher chart replaces the one of its key below.
        asked = {each.key: (each, prefix) for prefix, taker in takers for each in taker.dependencies}
        self.addons = tuple(self._addon(each, prefix, ()) for each, prefix in asked.values())
        self._chain = [taker for _, taker in takers]
        if self.addons:
            self._refuse_taken_keys()

    def _addon(self, asked: metadata.Dependency, prefix: str, above: tuple[str, ...]) -> Addon:
        chart, path = self._find(asked, prefix), (*above, asked.key)
        if chart.metadata.extends or chart.read("templates/controlplane.yaml") is not None:
            message = f"`{asked.name}` is a base chart, and is listed as an add-on"
            raise errors.TalmError(message, where=asked.where, hint="name it under `extends`")
        nested = tuple(self._addon(each, chart.prefix, path) for each in chart.metadata.dependencies)
        return Addon(chart, asked, path, nested)

    def _find(self, asked: metadata.Dependency, above: str) -> Chart:
        prefix = f"{above}charts/{asked.name}/"
        if prefix.count("charts/") > 10:
            raise errors.TalmError("the charts take each other without end", where=asked.where)
        if prefix not in self._open:
            self._open[prefix] = Chart(self._folder(asked, prefix), prefix)
        chart = self._open[prefix]
        if not versions.fits(chart.metadata.version, asked.version):
            message = (
                f"{prefix} has the version `{chart.metadata.version}`, which is not in `{asked.version}`"
            )
            raise errors.TalmError(message, where=asked.where, hint=_UPDATE)
        return chart

    def _folder(self, asked: metadata.Dependency, prefix: str) -> pathlib.Path:
        folder = self.path_of(prefix, asked.where)
        if (folder / chartfile.NAME).is_file():
            return folder
        shipped = None if asked.repository else presets.find_shipped(asked.name)
        if shipped is None:
            hint = (
                _UPDATE
                if asked.repository
                else f"put the chart there, or name its `repository` and {_UPDATE}"
            )
            raise errors.TalmError(f"there is no {prefix}{chartfile.NAME}", where=asked.where, hint=hint)
        message = f"there is no {prefix}, so `{asked.name}` changes whenever talm-py is upgraded"
        self.notes.append(errors.Problem(message, asked.where, _UPDATE))
        self._shipped[prefix] = shipped
        return shipped

    def _refuse_taken_keys(self) -> None:
        """An add-on under such a key would read and set the project's own value."""
        taken = presets.shared_schema()["properties"]
        for addon in (each for each in self.addons if each.asked.key in taken):
            message = f"`{addon.name}` is a value of the project, and cannot also hold an add-on's"
            raise errors.TalmError(message, where=addon.asked.where, hint="give the add-on an `alias`")

    def path_of(self, name: str, where: errors.Location | None = None) -> pathlib.Path:
        """Resolve a name in the project. That of a chart which is not vendored leads to the shipped one."""
        for prefix in sorted(self._shipped, reverse=True):
            if name.startswith(prefix):
                return files.resolve_inside(self._shipped[prefix], name.removeprefix(prefix), where)
        return files.resolve_inside(self._root, name, where)

    def locate(self, name: str) -> str:
        """Give the name of the project's own file or folder, or else of the nearest base chart's."""
        if not self.bases:
            return name
        names = [name, *(base.prefix + name for base in reversed(self.bases))]
        return next((each for each in names if self.path_of(each).exists()), name)

    def describe(self, addons: Sequence[Addon]) -> list[metadata.Metadata]:
        """List what each chart of a node says of itself: the bases, the project, then these add-ons."""
        return [*self._chain, *(addon.chart.metadata for addon in addons)]

    def walk(self) -> Iterator[Addon]:
        """Yield every add-on, enabled or not, at any depth."""
        pending = list(self.addons)
        while pending:
            yield pending[0]
            pending[:1] = pending[0].nested

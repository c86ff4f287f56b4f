"""A chart's files in memory, their digest, and which of them must never leave a project."""

import hashlib
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ... import errors
from ...chart import metadata
from ...talos import versions
from ...yamltree import nodes, reader
from .. import chartfile, layout

Files = Mapping[str, bytes]

_SECRET_FILES = {
    "templateOptions.withSecrets": layout.SECRETS,
    "globalOptions.talosconfig": "talosconfig",
    "globalOptions.kubeconfig": "kubeconfig",
}
_OF_A_CLUSTER = ("inventory.yaml", "nodes/", "facts/")
_OF_ITS_NODES = ("values/nodes/", "patches/nodes/", "patches/machines/")
_TWIN = re.compile(r"\.encrypted(?=\.ya?ml$|$)")
_SECRET_TEXTS = {
    # The second is a PEM key in base64, as Talos's secrets and configs hold them.
    "a private key": rb"AGE-SECRET-KEY-1[0-9A-Z]{58}|-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----(?:\s|\\n)+[\w+/:, -]{20}"
    rb"|LS0tLS1CRUdJTiB(?:FRDI1NTE5IFBSSVZBVEU|FQyBQUklWQVRF|SU0EgUFJJVkFURS|QUklWQVRF)",
    "an encrypted secret": rb"ENC\[(?:AGE|AES256_GCM),data:[\w+/]",
    "a node's modeline": rb"\A# talm: .*nodes=\[\"",
}


class Chart(NamedTuple):
    """A chart's files by their paths in it. `origin` names it in messages."""

    origin: str
    files: Files

    @property
    def tree(self) -> nodes.Map:
        """Its Chart.yaml."""
        if chartfile.NAME not in self.files:
            hint = "a chart has one at its top"
            raise errors.TalmError(f"there is no {chartfile.NAME} in {self.origin}", hint=hint)
        return reader.load_map(self.text(chartfile.NAME), f"{self.origin}/{chartfile.NAME}")

    @property
    def metadata(self) -> metadata.Metadata:
        return metadata.read(self.tree)

    def text(self, path: str) -> str:
        """Give one file as text, or "" if there is none."""
        try:
            return self.files.get(path, b"").decode()
        except UnicodeDecodeError:
            where = errors.Location(f"{self.origin}/{path}")
            raise errors.TalmError(
                "the file is not UTF-8 text", where=where, hint="save it as UTF-8"
            ) from None

    def inside(self, folder: str) -> "Chart":
        """Give the chart in one of its folders."""
        found = {
            path.removeprefix(f"{folder}/"): data
            for path, data in self.files.items()
            if path.startswith(f"{folder}/")
        }
        return Chart(f"{self.origin}/{folder}", found)

    def without(self, *places: str) -> "Chart":
        """Leave out files, and the folders that are given with a `/` at the end."""
        folders = tuple(place for place in places if place.endswith("/"))
        kept = {path: data for path, data in self.files.items() if not path.startswith(folders)}
        return self._replace(files={path: data for path, data in kept.items() if path not in places})


def normalise(data: bytes) -> bytes:
    """Drop the BOM and the CRs that Windows and git add to text, so that every checkout has one digest."""
    return data if b"\0" in data else re.sub(rb"\A(?:\xef\xbb\xbf)+|(?<!\r)\r++(?=\n)", b"", data)


def digest(files: Files) -> str:
    """Hash a chart's paths and contents. It is the same for a folder and for any archive of it."""
    listing = "".join(f"{hashlib.sha256(data).hexdigest()}  {path}\n" for path, data in sorted(files.items()))
    return hash_bytes(listing.encode(errors="surrogateescape"))


def hash_bytes(data: bytes) -> str:
    """Hash an archive, as a registry spells it."""
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def find_private(chart: Chart) -> list[str]:
    """List the files and folders that belong to one cluster, by their places. A folder ends in `/`."""
    found = {path for path in chart.files if _TWIN.search(path)}
    found |= {_TWIN.sub("", path) for path in found}
    for path in (path for path in chart.files if posixpath.basename(path) == chartfile.NAME):
        folder = posixpath.dirname(path)
        if re.fullmatch(r"(charts/[^/]+/)*Chart\.yaml", path):
            inner = chart.inside(folder) if folder else chart
            found |= {posixpath.join(folder, place) for place in _list_private_places(inner)}
        elif _is_project(chart.inside(folder)):
            found.add(f"{folder}/")
    present = [place for place in found if _has(chart, place)]
    folders = tuple(place for place in present if place.endswith("/"))
    return sorted(place for place in present if not place.removesuffix("/").startswith(folders))


def _has(chart: Chart, place: str) -> bool:
    return (
        any(path.startswith(place) for path in chart.files) if place.endswith("/") else place in chart.files
    )


def _is_project(chart: Chart) -> bool:
    return any(_has(chart, place) for place in (layout.SECRETS, "secrets.encrypted.yaml", *_OF_A_CLUSTER))


def _list_private_places(chart: Chart) -> Iterator[str]:
    yield from (layout.KEY, layout.SECRET_VALUES, *_SECRET_FILES.values(), *_OF_A_CLUSTER)
    tree = chart.tree
    yield from (posixpath.normpath(tree.text(*key.split("."))) for key in _SECRET_FILES)
    if _is_project(chart):
        yield from _OF_ITS_NODES
        # No other project reads these, and they are where plain secrets go.
        yield from (posixpath.normpath(each.text) for each in tree.scalars("templateOptions", "valueFiles"))


def refuse_private(chart: Chart, hint: str) -> None:
    """Refuse a chart that holds a cluster's own files, or a key or an encrypted secret under any name."""
    private = find_private(chart)
    listed = ", ".join(private)
    message = f"a chart cannot hold a cluster's secrets, keys, inventory, facts or node files: {listed}"
    problems = [errors.Problem(message, errors.Location(chart.origin), hint)] if private else []
    for path, data in chart.without(*private).files.items():
        for what, pattern in _SECRET_TEXTS.items():
            if match := re.search(pattern, data):
                where = errors.Location(f"{chart.origin}/{path}", data.count(b"\n", 0, match.start()) + 1)
                problems.append(errors.Problem(f"a chart cannot hold {what}", where, hint))
    if problems:
        raise errors.ProblemsError(problems)


def check_publishable(chart: Chart, hint: str) -> None:
    """Refuse a chart that Helm could not index, or that holds what must stay private. `hint` is for the latter."""
    tree = chart.tree
    checks = {
        "name": (metadata.is_name(tree.text("name")), "use letters, digits, `-` and `_`"),
        "version": (versions.parse(tree.text("version")) is not None, "write all three numbers, as in 1.2.0"),
        "type": (
            tree.text("type") in ("", "application", "library"),
            "Helm takes `application` or `library`",
        ),
    }
    for key, (holds, advice) in checks.items():
        if not holds:
            message = f"{tree.text(key)!r} cannot be the `{key}` of a package"
            raise errors.TalmError(message, where=(tree.find(key) or tree).where, hint=advice)
    refuse_private(chart, hint)

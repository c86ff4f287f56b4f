"""What a Chart.yaml says of the chart itself, and of the charts that it builds on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .. import errors
from ..talos import decode
from ..yamltree import nodes
from . import versions

# talm lists its library and its preset as dependencies. Neither is an add-on.
_NO_ADDONS = ("talm", "generic", "cozystack")
_BASE_KEYS = ("name", "version", "repository")
_ADDON_KEYS = (*_BASE_KEYS, "alias", "condition", "sets")
# A name becomes a folder under charts/, and a key of the values.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


class Dependency(NamedTuple):
    """A base chart or an add-on, as it is asked for. `version` is a range, and "" takes any."""

    name: str
    where: errors.Location
    version: str = ""
    repository: str = ""
    alias: str = ""
    condition: str = ""
    sets: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Where an add-on's values are, among those of the chart that takes it."""
        return self.alias or self.name


class Metadata(NamedTuple):
    """A chart's name, what it builds on, and what it needs of a node. `talos_version` is a range."""

    name: str
    version: str
    extends: Dependency | None
    dependencies: tuple[Dependency, ...]
    extensions: tuple[nodes.Scalar, ...]
    kernel_args: tuple[nodes.Scalar, ...]
    talos_version: nodes.Scalar | None

    @property
    def wanted(self) -> tuple[Dependency, ...]:
        """The base chart, then the add-ons."""
        return (self.extends, *self.dependencies) if self.extends else self.dependencies


def read(tree: nodes.Map) -> Metadata:
    """Read a Chart.yaml, and report every fault of these keys at once."""
    problems: list[errors.Problem] = []
    base = None if nodes.is_null(tree.find("extends")) else tree.find("extends")
    listed = [
        each
        for each in _items(tree, "dependencies", problems)
        if not (isinstance(each, nodes.Map) and each.text("name") in _NO_ADDONS)
    ]
    talos_version = tree.find("talosVersion") if _text(tree, "talosVersion", problems) else None
    problems += _check_range(tree, "talosVersion")
    found = Metadata(
        name=tree.text("name"),
        version=tree.text("version"),
        extends=_dependency(base, _BASE_KEYS, problems) if base else None,
        dependencies=tuple(_dependency(each, _ADDON_KEYS, problems) for each in listed),
        extensions=_texts(tree, "extensions", problems),
        kernel_args=_texts(tree, "kernelArgs", problems),
        talos_version=talos_version if isinstance(talos_version, nodes.Scalar) else None,
    )
    if problems := problems or list(_find_clashes(found)):
        raise errors.ProblemsError(problems)
    return found


def is_name(text: str) -> bool:
    """Tell whether a text can name a chart that others take."""
    return bool(_NAME.fullmatch(text))


def _dependency(given: nodes.Node, keys: tuple[str, ...], problems: list[errors.Problem]) -> Dependency:
    if not isinstance(given, nodes.Map) or not given.text("name"):
        hint = 'write it like {name: site, version: ^1.0.0, repository: "file://../site"}'
        problems.append(errors.Problem("this names no chart", given.where, hint))
        return Dependency("", given.where)
    for key in (key for key in given.entries if key not in keys):
        hint = decode.suggest(key, keys) or f"the keys here are {', '.join(keys)}"
        problems.append(errors.Problem(f"unknown key `{key}`", given.entries[key].where, hint))
    texts = {key: _text(given, key, problems) for key in keys if key != "sets"}
    for key in ("name", "alias"):
        if texts.get(key) and (not is_name(texts[key]) or texts[key] in ("global", "talm")):
            hint = "use letters, digits, `-` and `_`; `global` and `talm` are taken"
            problems.append(errors.Problem(f"{texts[key]!r} cannot name a chart", given.where, hint))
    problems += _check_range(given, "version")
    sets = tuple(each.text for each in _texts(given, "sets", problems))
    return Dependency(where=given.where, sets=sets, **texts)


def _text(holder: nodes.Map, key: str, problems: list[errors.Problem]) -> str:
    node = holder.find(key)
    if node is not None and (not isinstance(node, nodes.Scalar) or node.tag):
        problems.append(errors.Problem(f"`{key}` must be one text", node.where, "quote it"))
    return holder.text(key)


def _items(holder: nodes.Map, key: str, problems: list[errors.Problem]) -> list[nodes.Node]:
    node = holder.find(key)
    if node is not None and not nodes.is_null(node) and not isinstance(node, nodes.Seq):
        problems.append(errors.Problem(f"`{key}` must be a list", node.where, "put `- ` before each entry"))
    return list(node.items) if isinstance(node, nodes.Seq) else []


def _texts(holder: nodes.Map, key: str, problems: list[errors.Problem]) -> tuple[nodes.Scalar, ...]:
    for item in _items(holder, key, problems):
        if not isinstance(item, nodes.Scalar) or item.tag or nodes.is_null(item):
            problems.append(errors.Problem(f"each entry of `{key}` must be one text", item.where, "quote it"))
    return tuple(holder.scalars(key))


def _check_range(holder: nodes.Map, key: str) -> Iterator[errors.Problem]:
    if holder.text(key) and not versions.is_range(holder.text(key)):
        hint = 'write it like 1.2.3, ^1.2.0, ~1.2.0 or ">=1.12 <1.15"'
        yield errors.Problem(
            f"`{holder.text(key)}` is not a range of versions", holder.entries[key].where, hint
        )


def _find_clashes(chart: Metadata) -> Iterator[errors.Problem]:
    """Entries of one name share a folder, and entries of one key would share their values."""
    by_key: dict[str, Dependency] = {}
    by_folder: dict[str, Dependency] = {}
    for each in chart.wanted:
        first = by_folder.setdefault(each.name.lower(), each)
        is_same = (first.name, first.version, first.repository) == (each.name, each.version, each.repository)
        if first is not each and (first is chart.extends or not is_same):
            message = (
                f"`{each.name}` is also asked for at {first.where}, and both would be charts/{each.name}/"
            )
            yield errors.Problem(message, each.where, "take one version of it, from one repository")
        elif each is not chart.extends and by_key.setdefault(each.key, each) is not each:
            yield errors.Problem(f"`{each.key}` is listed twice", each.where, "give one of them an `alias`")

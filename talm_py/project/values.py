"""Values from every source, merged with Helm's precedence. Each keeps the file and line that gave it."""

import functools
import pathlib
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import errors
from ..chart import context
from ..yamltree import nodes
from . import files, layout, setflags, values_schema
from . import vault as vaults


class Flags(NamedTuple):
    """The values given on the command line. `assignments` maps a form such as `--set` to its arguments."""

    files: tuple[pathlib.Path, ...] = ()
    assignments: Mapping[str, Sequence[str]] = types.MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Values:
    """Merged values: `tree` knows where each came from, and `data` is what templates see."""

    tree: nodes.Map
    data: dict[str, Any]


class Loader:
    """Merges and checks values. `load` remembers its results, since many nodes share their files."""

    def __init__(
        self,
        project: layout.Project,
        vault: vaults.Vault,
        flags: Flags,
        is_secret: Callable[[nodes.Scalar], bool],
    ) -> None:
        self._is_secret = is_secret
        self._project, self._vault, self._flags = project, vault, flags
        self._checker = values_schema.Checker(project, vault)
        self._file = functools.lru_cache(maxsize=64)(vault.values)
        self.load = functools.lru_cache(maxsize=16)(self._load)

    def _load(
        self,
        of_node: tuple[pathlib.Path | nodes.Map, ...] = (),
        complete: Callable[[nodes.Map], nodes.Map] | None = None,
    ) -> Values:
        """Merge every source. `of_node` are one node's own, lowest first. `complete` adds to the checked result."""
        root, chart = self._project.root, self._project.chart
        standing = [root / item.text for item in chart.items("templateOptions.valueFiles")]
        given = nodes.Map({}, nodes.Source("values.yaml"), 0)
        for source in (*standing, *of_node, *self._flags.files):
            given = merge(given, source if isinstance(source, nodes.Map) else self._file(source))
        for form, key in setflags.FORMS.items():
            for item in chart.items(f"templateOptions.{key}"):
                given = _assign(given, form, item.text, item.where, root)
            for text in self._flags.assignments.get(form, ()):
                given = _assign(given, form, text, errors.Location(form), pathlib.Path())
        defaults = root / "values.yaml"
        tree = merge(self._file(defaults), given) if defaults.exists() else given
        for _, leaf in nodes.leaves(tree):
            if leaf.tag is not None:
                hint = "quote a value that starts with `!`; `!ref` works in patches and node files"
                raise errors.TalmError("values take no YAML tags", where=leaf.where, hint=hint)
        self._checker.check(tree)
        self._check_public(tree)
        tree = complete(tree) if complete else tree
        return Values(tree, context.values_data(tree))

    def _check_public(self, tree: nodes.Map) -> None:
        schematic = tree.find("schematic")
        for path, leaf in nodes.leaves(schematic, ("schematic",)) if schematic else ():
            if (
                isinstance(leaf, nodes.Scalar)
                and leaf.source.file in self._vault.secret_files
                and self._is_secret(leaf)
            ):
                hint = "the factory shows a schematic to anyone who has its ID; move it to a plain value file"
                raise errors.TalmError(
                    f"`{nodes.spell_path(path)}` is encrypted", where=leaf.where, hint=hint
                )


def merge(lower: nodes.Map, upper: nodes.Map) -> nodes.Map:
    """Lay values over others: maps merge deeply; lists, scalars and null replace."""
    entries = dict(lower.entries)
    for key, value in upper.entries.items():
        below = entries.get(key)
        entries[key] = (
            merge(below, value) if isinstance(below, nodes.Map) and isinstance(value, nodes.Map) else value
        )
    return lower.having(entries)


def _assign(tree: nodes.Map, form: str, text: str, where: errors.Location, folder: pathlib.Path) -> nodes.Map:
    for path, value in setflags.parse(form, text, where, lambda name: files.read(folder / name, name)):
        node = nodes.build(value, nodes.Source(where.file), where.line)
        changed = (
            merge(tree, node)
            if not path and isinstance(node, nodes.Map)
            else setflags.assign(tree, path, node)
        )
        assert isinstance(changed, nodes.Map)
        tree = changed
    return tree

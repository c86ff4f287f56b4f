"""The `patches/` folders: which patches reach a node, and in what order."""

import difflib
import functools
import pathlib
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .. import errors
from . import files

DEFAULT_WEIGHT = 500
ROLES = ("controlplane", "worker")
_SUFFIXES = (*files.YAML_SUFFIXES, ".json", ".j2")
_NAMED_SCOPES = ("machines", "sets", "nodes")


class Patch(NamedTuple):
    """A file under patches/. `file` is the path from the root, and `scope` a name such as `set gpu`."""

    file: str
    scope: str
    weight: int

    @property
    def is_template(self) -> bool:
        return self.file.endswith(".j2")

    @property
    def rank(self) -> int:
        """The place of its scope, lowest first."""
        return ("machine", "cluster", "set", "node").index(self.scope.partition(" ")[0])


class Scopes:
    """Finds the patches of each node, in the project or in the chart whose files' names start with `prefix`."""

    def __init__(self, root: pathlib.Path, prefix: str = "") -> None:
        self._root, self._prefix = root / "patches", prefix

    def _name_of(self, path: pathlib.Path) -> str:
        return self._prefix + path.relative_to(self._root.parent).as_posix()

    @functools.cached_property
    def _folders(self) -> dict[str, dict[str, pathlib.Path]]:
        found = {
            scope: {path.name: path for path in _children(self._root / scope) if path.is_dir()}
            for scope in _NAMED_SCOPES
        }
        found["machines"] = {name.lower(): path for name, path in found["machines"].items()}
        return found | {"cluster": {"": self._root / "cluster"}}

    @functools.cached_property
    def _cache(self) -> dict[tuple[str, str], list[Patch]]:
        return {}

    def list_folder(self, scope: str, name: str) -> list[pathlib.Path]:
        """List the patch files of one scope's folder, in name order."""
        folder = self._folders[scope].get(name)
        return files.list_files(folder, _SUFFIXES) if folder else []

    def _in(self, scope: str, name: str) -> list[Patch]:
        if (scope, name) not in self._cache:
            label = f"{scope.removesuffix('s')} {name}".strip()
            found = [self._patch(path, label) for path in self.list_folder(scope, name)]
            self._cache[scope, name] = sorted(found, key=lambda patch: patch.weight)
        return self._cache[scope, name]

    def _patch(self, path: pathlib.Path, scope: str) -> Patch:
        file = self._name_of(path)
        prefix = re.match(r"([0-9]+)-", path.name)
        weight = int(prefix[1]) if prefix else DEFAULT_WEIGHT
        if not 100 <= weight <= 900:
            hint = f"start the name with 100- to 900-, or with no number for {DEFAULT_WEIGHT}"
            raise errors.TalmError(
                f"the weight {weight} is out of range", where=errors.Location(file), hint=hint
            )
        return Patch(file, scope, weight)

    def for_node(self, name: str, uuid: str, role: str, sets: Sequence[str]) -> list[Patch]:
        """List a node's patches, lowest first. All sets are one scope, ordered by weight, then by the modeline."""
        of_sets = [patch for each in dict.fromkeys([role, *sets]) for patch in self._in("sets", each)]
        of_sets.sort(key=lambda patch: patch.weight)
        return [
            *self._in("machines", uuid.lower()),
            *self._in("cluster", ""),
            *of_sets,
            *self._in("nodes", name),
        ]

    def has_set(self, name: str) -> bool:
        """Tell whether a set has a folder of patches."""
        return name in self._folders["sets"]

    @property
    def has_machines(self) -> bool:
        return bool(self._folders["machines"])

    def find_unused(
        self, names: Collection[str], uuids: Collection[str], sets: Collection[str]
    ) -> list[errors.Problem]:
        """Report whatever under patches/ reaches no node."""
        used = {"nodes": set(names), "machines": {uuid.lower() for uuid in uuids}, "sets": {*ROLES, *sets}}
        problems = []
        for scope, wanted in used.items():
            for name, folder in self._folders[scope].items():
                if name not in wanted:
                    where = errors.Location(self._name_of(folder))
                    close = difflib.get_close_matches(name, wanted, n=1, cutoff=0.7)
                    hint = f"a node has `{close[0]}`; one of the two may be misspelt" if close else None
                    problems.append(errors.Problem("this folder matches no node", where, hint))
        problems += [
            errors.Problem(
                "this is skipped",
                errors.Location(self._name_of(path)),
                f"a patch's name ends in {', '.join(_SUFFIXES)}",
            )
            for path in files.list_files(self._root, ("",))
            if not path.name.endswith((*_SUFFIXES, ".md"))
        ]
        misplaced = [path for path in _children(self._root) if path.name not in (*_NAMED_SCOPES, "cluster")]
        misplaced += [
            path for scope in _NAMED_SCOPES for path in _children(self._root / scope) if not path.is_dir()
        ]
        hint = (
            "patches go in patches/cluster/, patches/sets/SET/, patches/nodes/NAME/ or patches/machines/UUID/"
        )
        return problems + [
            errors.Problem(
                "this is in no scope, and reaches no node", errors.Location(self._name_of(path)), hint
            )
            for path in misplaced
            if path.is_dir() or path.name.endswith(_SUFFIXES)
        ]


def _children(folder: pathlib.Path) -> list[pathlib.Path]:
    return (
        sorted(path for path in folder.iterdir() if not path.name.startswith(".")) if folder.is_dir() else []
    )

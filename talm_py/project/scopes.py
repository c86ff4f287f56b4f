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
_ADDON_PLACES = {"cluster": "patches/cluster/", "sets": "patches/sets/SET/"}
_PLACES = _ADDON_PLACES | {"nodes": "patches/nodes/NAME/", "machines": "patches/machines/UUID/"}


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
    def _folders(self) -> dict[str, dict[str, list[pathlib.Path]]]:
        """By scope and name. A UUID may be spelt in either case, and so have two folders."""
        found: dict[str, dict[str, list[pathlib.Path]]] = {scope: {} for scope in _NAMED_SCOPES}
        for scope, folders in found.items():
            for path in files.list_folders(self._root / scope):
                folders.setdefault(path.name.lower() if scope == "machines" else path.name, []).append(path)
        return found | {"cluster": {"": [self._root / "cluster"]}}

    @functools.cached_property
    def _cache(self) -> dict[tuple[str, str], list[Patch]]:
        return {}

    def list_folder(self, scope: str, name: str) -> list[pathlib.Path]:
        """List the patch files of one scope's folder, in name order."""
        folders = self._folders[scope].get(name, ())
        return [path for folder in folders for path in files.list_files(folder, _SUFFIXES)]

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
        """Report the folders of sets, nodes and machines that match no node."""
        used = {"nodes": set(names), "machines": {uuid.lower() for uuid in uuids}, "sets": {*ROLES, *sets}}
        problems = []
        for scope, wanted in used.items():
            for name, folders in self._folders[scope].items():
                if name not in wanted:
                    where = errors.Location(self._name_of(folders[0]))
                    close = difflib.get_close_matches(name, wanted, n=1, cutoff=0.7)
                    hint = f"a node has `{close[0]}`; one of the two may be misspelt" if close else None
                    problems.append(errors.Problem("this folder matches no node", where, hint))
        return problems

    def find_skipped(self, *, is_addon: bool = False) -> list[errors.Problem]:
        """Report what under patches/ could reach no node, whichever nodes there are."""
        found, problems = files.scan(self._root, ("",))
        places = _ADDON_PLACES if is_addon else _PLACES
        scoped = [path for path in found if self._find_scope(path) in places]
        # A file outside the scopes is in use if a link in one leads to it.
        linked = {path.resolve() for path in scoped} if len(scoped) < len(found) else set()
        for path in found:
            scope, where = self._find_scope(path), errors.Location(self._name_of(path))
            if not path.name.endswith((*_SUFFIXES, ".md")):
                hint = f"a patch's name ends in {', '.join(_SUFFIXES)}"
                problems.append(errors.Problem("this is skipped", where, hint))
            elif scope not in places and path.suffix != ".md" and path.resolve() not in linked:
                if scope:  # its whole folder is misplaced
                    where = errors.Location(self._name_of(self._root / scope))
                hint = f"patches go in {', '.join(places.values())}"
                problems.append(errors.Problem("this is in no scope, and reaches no node", where, hint))
        return list(dict.fromkeys(problems))

    def _find_scope(self, path: pathlib.Path) -> str | None:
        """Give the kind of scope that a file is deep enough to be in."""
        parts = path.relative_to(self._root).parts
        return parts[0] if len(parts) > (2 if parts[0] in _NAMED_SCOPES else 1) else None

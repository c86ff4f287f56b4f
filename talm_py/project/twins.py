"""Tell which of a plain secret file and its encrypted twin has changed.

File times do not survive git or a copy. So each checkout notes, in a folder that git ignores, what the two held when
they last agreed. The note has only digests, and those of the secrets are keyed with the project's key.
"""

import contextlib
import enum
import hashlib
import json
import pathlib
from collections.abc import Callable
from typing import NamedTuple

from .. import errors
from ..secrets import age, sops
from ..yamltree import nodes
from . import files, layout

_REMEMBERED = 20


class State(enum.Enum):
    """How a plain file stands to its twin. A value that is a text is its warning."""

    SAME = 1  # or there is nothing to compare
    EDITED = 2
    OLDER = "is older than {twin}, which has changed since the two last agreed, as after a pull"
    UNKNOWN = "differs from {twin}, and talm-py cannot tell which is newer"
    UNREADABLE = "may be older than {twin}, which has changed and cannot be opened"

    @property
    def is_behind(self) -> bool:
        """Whether the twin is known to hold something else, which the plain file may never have had."""
        return self in (State.OLDER, State.UNKNOWN)


class _Note(NamedTuple):
    """The digest of the twin's text, and those of the contents that were agreed on, newest first."""

    twin: str = ""
    contents: tuple[str, ...] = ()


class Twins:
    """Compares a project's four secret files with their twins. `parse` reads a file, and `read` also decrypts it."""

    def __init__(
        self,
        project: layout.Project,
        read: Callable[[pathlib.Path], nodes.Map],
        parse: Callable[[pathlib.Path], nodes.Map],
    ) -> None:
        self._project, self._read, self._parse = project, read, parse

    def compare(self, path: pathlib.Path) -> State:
        """Tell how a plain file stands to its twin."""
        return self._compare(path)[0]

    def check(self) -> list[errors.Problem]:
        """Note the files that agree with their twins, and warn of those that may be older."""
        warnings = []
        for path in self._project.plain_secret_files:
            state, note = self._compare(path)
            if note:
                self._save(path, note)
            if isinstance(state.value, str):
                warnings.append(self.describe(path, state))
        return warnings

    def describe(self, path: pathlib.Path, state: State) -> errors.Problem:
        """Say that a plain file may be older, with the way to keep either side."""
        plain, twin = self._project.name_of(path), self._project.name_of(layout.twin(path))
        keep = f"move {twin} away and run `talm-py init --encrypt`"
        if state is State.UNKNOWN and path != self._project.secrets:
            keep = "run `talm-py init --encrypt --force`"
        with contextlib.suppress(errors.TalmError):
            keep = "update the twin with sops" if sops.is_sops(self._parse(layout.twin(path))) else keep
        hint = f"to take the twin's content, move {plain} away; to keep the plain file's, {keep}"
        if state is State.UNREADABLE:
            hint = "`talm-py init --decrypt` says why"
        return errors.Problem(f"this {str(state.value).format(twin=twin)}", errors.Location(plain), hint)

    def _compare(self, path: pathlib.Path) -> tuple[State, _Note | None]:
        """Also give the new note, if the two agree and the present one does not say so."""
        twin = layout.twin(path)
        if path not in self._project.plain_secret_files or not (path.is_file() and twin.is_file()):
            return State.SAME, None
        note, sealed = self._load(path), None
        try:
            tree = self._parse(path)
            if sops.is_sops(tree):
                return State.SAME, None  # it is no plain file, and sops keeps it
            ours = self._digest(self._read(path) if any(map(age.is_envelope, nodes.walk(tree))) else tree)
        except errors.TalmError:
            ours = ""  # whatever needs the file reports that
        try:
            sealed = hashlib.sha256(files.read(twin).encode()).hexdigest()
            # While the twin is as it was noted, nothing is decrypted.
            is_noted = sealed == note.twin and ours == note.contents[0]
            theirs = ours if is_noted else self._digest(self._read(twin))
        except errors.TalmError:
            return State.UNREADABLE if note.twin not in ("", sealed) else State.SAME, None
        if ours == theirs:
            former = (each for each in note.contents if each != ours)
            return State.SAME, None if is_noted else _Note(sealed, (ours, *former)[:_REMEMBERED])
        # A file that went back to a former content may be an old copy, or from another branch.
        if note.contents[:1] == (ours,) and theirs not in note.contents:
            return State.OLDER, None
        is_edit = note.contents[:1] == (theirs,) and ours not in note.contents
        return State.EDITED if is_edit else State.UNKNOWN, None

    def _digest(self, tree: nodes.Map) -> str:
        path = self._project.root / layout.KEY
        key = age.find_identity(files.read(path, layout.KEY)) if path.exists() else ""
        content = json.dumps(tree.data(), sort_keys=True).encode()
        return hashlib.blake2b(content, key=hashlib.sha256(key.encode()).digest(), digest_size=32).hexdigest()

    def _path(self, path: pathlib.Path) -> pathlib.Path:
        return self._project.root / layout.LOCAL / "twins" / self._project.name_of(path).replace("/", "%")

    def _load(self, path: pathlib.Path) -> _Note:
        try:
            twin, newest, *former = files.read(self._path(path)).split()
        except (errors.TalmError, ValueError):
            return _Note()
        return _Note(twin, (newest, *former))

    def _save(self, path: pathlib.Path, note: _Note) -> None:
        text = "".join(f"{line}\n" for line in (note.twin, *note.contents))
        ignore = files.Write(self._project.root / layout.LOCAL / ".gitignore", "*\n")
        with contextlib.suppress(errors.TalmError):  # a checkout that is read-only does without
            files.write([ignore, files.Write(self._path(path), text, files.PRIVATE)], durable=False)

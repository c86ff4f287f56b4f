"""A project under construction, in a private folder. Only a finished one reaches the user's."""

import contextlib
import pathlib
import stat
from collections.abc import Iterator

from ... import errors
from ...compose import workspace as workspaces
from ...project import chartfile, editor_schemas, files, layout, scratch, vault
from ...secrets import redaction
from ...yamltree import edit

IGNORE = ".gitignore"


class Stage:
    """The files of the project so far. Names are relative to its root."""

    def __init__(self, root: pathlib.Path, redactor: redaction.Redactor) -> None:
        self.root, self.redactor = root, redactor

    def workspace(self) -> workspaces.Workspace:
        """Open the project as it stands. A workspace remembers what it has read, so a change needs a new one."""
        return workspaces.Workspace(layout.load(self.root), workspaces.Options(), self.redactor)

    def has(self, name: str) -> bool:
        """Tell whether a file exists."""
        return (self.root / name).exists()

    def read(self, name: str) -> str:
        """Read a file, with its line ends as they are."""
        return files.read(self.root / name, name, verbatim=True)

    def write(self, name: str, text: str | None, *, private: bool = False) -> None:
        """Write a file, or remove it if `text` is None. A `private` one gets mode 0600."""
        # A new file is pointed at its schema now, so that the line numbers of later messages hold.
        if text and not private and not self.has(name):
            text = editor_schemas.with_pointer(name, text)
        files.write(
            [files.Write(files.resolve_inside(self.root, name), text, files.PRIVATE if private else None)]
        )

    def copy(self, source: pathlib.Path, name: str, *, private: bool = False) -> None:
        """Copy a file in. One that was private stays so."""
        self.write(name, files.read(source, verbatim=True), private=private or _is_private(source))

    def set(self, name: str, key: str, value: object) -> None:
        """Give a dotted key a value, and keep the rest of the file, comments included."""
        self.write(name, edit.set_value(self.read(name), name, tuple(key.split(".")), value))

    def publish(self, root: pathlib.Path) -> None:
        """Copy every file to the user's folder. Raises, and writes nothing, if one would be overwritten."""
        writes, clashing = [], []
        for path in sorted(filter(pathlib.Path.is_file, self.root.rglob("*"))):
            name = path.relative_to(self.root).as_posix()
            if name.startswith(f"{layout.LOCAL}/"):
                continue
            text, target = self.read(name), root / name
            if name != IGNORE and target.exists() and files.read(target, verbatim=True) != text:
                clashing.append(name)
            writes.append(files.Write(target, text, files.PRIVATE if _is_private(path) else None))
        if clashing:
            raise errors.TalmError(
                f"the import would overwrite these files in {root}: {', '.join(clashing)}",
                hint="move them away, or name a new folder with --root",
            )
        # Git ignores the secrets before they arrive, and the folder is a project only once all is there.
        files.write(sorted(writes, key=lambda w: (w.path.name != IGNORE, w.path.name == chartfile.NAME)))
        vault.Vault(layout.load(root), self.redactor).twins.check()


@contextlib.contextmanager
def open_stage(redactor: redaction.Redactor) -> Iterator[Stage]:
    """Give an empty stage in a temporary folder, which is removed afterwards."""
    with scratch.open_folder() as folder:
        yield Stage(folder, redactor)


def _is_private(path: pathlib.Path) -> bool:
    return stat.S_IMODE(path.stat().st_mode) == files.PRIVATE

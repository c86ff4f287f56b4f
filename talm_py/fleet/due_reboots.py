"""Remember that a node has a config that waits for its next boot. Talos cannot be asked that."""

import pathlib

from ..project import files, layout


def _path(project: layout.Project, name: str) -> pathlib.Path:
    return project.root / layout.LOCAL / "reboot-due" / name


def record(project: layout.Project, name: str, boot_id: str) -> None:
    """Note that a node needs a reboot for as long as it has this boot ID. Git ignores the note."""
    ignore = files.Write(project.root / layout.LOCAL / ".gitignore", "*\n")
    files.write([ignore, files.Write(_path(project, name), f"{boot_id}\n")])


def is_due(project: layout.Project, name: str, boot_id: str) -> bool:
    """Tell whether a node is still in the boot for which a reboot was noted."""
    path = _path(project, name)
    return bool(boot_id) and path.exists() and files.read(path).strip() == boot_id

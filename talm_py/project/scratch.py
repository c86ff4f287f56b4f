"""Temporary folders that may hold secrets, and so must go even if the command is killed."""

import contextlib
import fcntl
import os
import pathlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator

_PREFIX = "talm-py-scratch-"
# `read` returns when its pipe closes, which the kernel sees to however this process ends. A program that was
# writing there, such as git, may outlive us for a moment, and a copied folder may be read-only.
_JANITOR = """trap '' HUP INT TERM; read line
for try in 1 2 3; do [ -d "$1" ] || exit; chmod -R u+rwx "$1"; rm -rf "$1"; sleep 1; done"""


@contextlib.contextmanager
def open_folder() -> Iterator[pathlib.Path]:
    """Give an empty folder that only this user can read, and remove it afterwards.

    After a kill, a small process removes it. If that is killed too, as by a power cut, the next use of this does.
    """
    _remove_abandoned()
    with contextlib.ExitStack() as last, tempfile.TemporaryDirectory(prefix=_PREFIX) as name:
        folder = pathlib.Path(name).resolve()
        last.enter_context(_locking(folder))
        with contextlib.suppress(FileNotFoundError):  # an image with no shell
            last.enter_context(_start_janitor(folder))
        yield folder


def _start_janitor(folder: pathlib.Path) -> "subprocess.Popen[bytes]":
    # In a session of its own, it outlives a kill of our whole process group.
    return subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, "talm-py-janitor", folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
        start_new_session=True,
    )


@contextlib.contextmanager
def _locking(folder: pathlib.Path) -> Iterator[None]:
    """Mark a folder as in use. Raises BlockingIOError if it is."""
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)


def _remove_abandoned() -> None:
    for folder in pathlib.Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            # An empty one may be so new that its maker has yet to lock it.
            if folder.lstat().st_uid == os.getuid() and any(folder.iterdir()):
                with _locking(folder):
                    shutil.rmtree(folder)

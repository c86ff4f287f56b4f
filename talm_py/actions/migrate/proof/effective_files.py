"""The files that Talos writes for a config, whether `machine.files` or a document states them."""

import contextlib
import json
import posixpath
from typing import Any

from . import reading as readings

_Data = dict[str, Any]
_CRI_FILE = "/etc/cri/conf.d/20-customization.part"
_TRUST_FILES = ("/etc/ssl/certs/ca-certificates", "/etc/ssl/certs/ca-certificates.crt")
_SECCOMP_FOLDER = "/var/lib/kubelet/seccomp/profiles"


class Text(str):
    """A file's content. It is compared, and never shown."""

    __slots__ = ()


def read(reading: readings.Reading) -> tuple[_Data, list[tuple[str, list[str]]]]:
    """Give the files as settings, and the addresses with their names that are appended to /etc/hosts."""
    files: dict[str, _Data] = {
        f"/etc/{name}": _whole(each.get("contents", ""), each.get("mode") or 0o644)
        for name, each in reading.by_name("EtcFileConfig").items()
    }
    fragments = {
        name: each.get("content", "") for name, each in reading.by_name("CRICustomizationConfig").items()
    }
    for entry in reading.old("machine.files") or []:
        path, content = entry.get("path", ""), entry.get("content", "")
        if path == _CRI_FILE:
            fragments.setdefault("customization", content)
        elif entry.get("op") == "append":
            files.setdefault(path, {}).setdefault("appended", []).append(Text(content))
        else:
            # With no permissions at all, root still reads it.
            files[path] = _whole(content, entry.get("permissions") or 0o400)
    roots = [each.get("certificates", "") for each in reading.all("TrustedRootsConfig")]
    roots += [text for path in _TRUST_FILES for text in files.get(path, {}).pop("appended", [])]
    lines = [line for text in files.get("/etc/hosts", {}).pop("appended", []) for line in text.splitlines()]
    hosts = [(words[0], words[1:]) for line in lines if (words := line.partition("#")[0].split())]
    found = {
        "seccompProfile": _profiles(reading, files),
        "file": files,
        "cri.fragments": [
            Text(fragments[name]) for name in sorted(fragments, key=lambda name: f"{name}.part")
        ],
        "trustedRoots": sorted({Text(text.strip()) for text in roots}),
    }
    return found, hosts


def _whole(content: str, mode: int) -> _Data:
    return {"contents": Text(content), "mode": oct(mode)}


def _profiles(reading: readings.Reading, files: dict[str, _Data]) -> _Data:
    """Gather the seccomp profiles, and take those that are written as files out of `files`."""
    found = {}
    for path in [each for each in files if posixpath.dirname(each) == _SECCOMP_FOLDER]:
        with contextlib.suppress(ValueError):
            if "appended" not in files[path]:
                found[posixpath.basename(path)] = json.loads(files[path]["contents"])
                del files[path]
    found |= {each.get("name"): each.get("value") for each in reading.old("machine.seccompProfiles") or []}
    return found | {
        name: each.get("profile") for name, each in reading.by_name("SeccompProfileConfig").items()
    }

"""The CEL expression that picks the same install disk as `machine.install` does."""

from collections.abc import Mapping

from ..talos import cel, literals
from . import disks

_DISK_TYPES = {
    "nvme": 'disk.transport == "nvme"',
    "sd": 'disk.transport == "mmc"',
    "hdd": "disk.rotational",
    "ssd": "!disk.rotational",
}


def for_device(path: str) -> str:
    """Write the expression for `machine.install.disk`."""
    if path.startswith("/dev/disk/"):
        return f"{cel.quote(path)} in disk.symlinks"
    return f"disk.dev_path == {cel.quote(path)}"


def for_selector(selector: Mapping[str, str]) -> str | None:
    """Write the expression for `machine.install.diskSelector`, or give None if CEL has no such test."""
    if selector.get("name") or selector.get("type", "ssd") not in _DISK_TYPES:
        return None
    tests = []
    if size := selector.get("size", "").strip():
        amount = size.lstrip("<>=")
        tests.append(f"disk.size {size.removesuffix(amount) or '=='} {literals.byte_size(amount.strip())}u")
    tests += [
        f"glob({cel.quote(selector[key])}, disk.{name})"
        for key, name in disks.SELECTOR_GLOBS.items()
        if selector.get(key)
    ]
    tests += [_DISK_TYPES[selector["type"]]] if "type" in selector else []
    return " && ".join([*tests, 'disk.transport != ""', "!disk.readonly", "!disk.cdrom"])

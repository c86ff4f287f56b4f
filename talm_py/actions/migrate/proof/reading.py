"""A decoded config read piece by piece, so that whatever no rule asked for can be compared as it stands."""

import contextlib
import ipaddress
import json
import re
from typing import Any

from ....talos import config as configs
from ....talos import literals

_TEXT = r'("(?:[^"\\]|\\.)*")'
_DISK_WORDS = {
    'disk.transport == "nvme"': "nvme",
    'disk.transport == "mmc"': "sd",
    "disk.rotational": "hdd",
    "!disk.rotational": "ssd",
}
_REAL_DISK = {'disk.transport != ""', "!disk.readonly", "!disk.cdrom"}


class Reading:
    """A config as plain data. Each part that is read is taken out of it."""

    def __init__(self, config: configs.Config) -> None:
        self.controlplane = config.is_controlplane
        self._legacy = config.legacy.data()
        self._documents = [each.body.data() for each in config.documents if each.kind != configs.LEGACY]

    def old(self, path: str) -> Any:
        """Take the v1alpha1 setting at a path."""
        *sections, last = path.split(".")
        holder = self._legacy
        for section in sections:
            holder = holder.get(section) or {}
        return holder.pop(last, None)

    def has(self, kind: str) -> bool:
        """Tell whether a document of a kind is still there to take."""
        return any(each["kind"] == kind for each in self._documents)

    def all(self, *kinds: str) -> list[dict[str, Any]]:
        """Take all documents of these kinds."""
        found = [each for each in self._documents if each["kind"] in kinds]
        self._documents = [each for each in self._documents if each["kind"] not in kinds]
        return found

    def one(self, kind: str) -> dict[str, Any] | None:
        """Take the fields of a kind that occurs once, or None."""
        return self.by_name(kind).get("")

    def by_name(self, kind: str) -> dict[str, dict[str, Any]]:
        """Take the fields of each document of a kind, by its name."""
        return {each.get("name", ""): fields(each) for each in self.all(kind)}

    def unread(self) -> dict[str, Any]:
        """Return all that nobody took."""
        documents = {
            "/".join(filter(None, [each["kind"], each.get("name")])): fields(each) or True
            for each in self._documents
        }
        return {key: value for key, value in self._legacy.items() if key != "version"} | documents


def fields(document: dict[str, Any]) -> dict[str, Any]:
    """Return a document without its header."""
    return {key: value for key, value in document.items() if key not in ("apiVersion", "kind", "name")}


def given(data: Any) -> Any:
    """Drop the zero values, which mean the same as unset."""
    if isinstance(data, dict):
        return {key: kept for key, value in data.items() if (kept := given(value))}
    return [given(item) for item in data] if isinstance(data, list) else data


def unique(items: list[Any] | None) -> list[Any]:
    """Drop the repeats of a list."""
    return [item for index, item in enumerate(items or []) if item not in (items or [])[:index]]


def ip(text: str) -> str:
    """Write an address in its one spelling. Other text stays as it is."""
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_address(text))
    return text


def pem(encoded: str | None) -> str | None:
    """Decode v1alpha1's base64 to the PEM text that documents hold."""
    with contextlib.suppress(ValueError):
        return literals.binary(encoded or "").decode() or None
    return encoded


def pem_pair(pair: dict[str, str] | None) -> dict[str, Any]:
    """Decode a v1alpha1 certificate and key to a document's form."""
    return dict(given({"cert": pem((pair or {}).get("crt")), "key": pem((pair or {}).get("key"))}))


def string(literal: str) -> str:
    """Return the text that a CEL string literal means."""
    with contextlib.suppress(ValueError):
        return str(json.loads(literal))
    return literal


def comparison(test: str) -> tuple[str, str] | None:
    """Return the subject and pattern of a CEL `glob(...)` or `==`."""
    if match := re.fullmatch(rf"glob\({_TEXT}, (.+)\)", test):
        return match[2], string(match[1])
    match = re.fullmatch(rf"(.+) == {_TEXT}", test)
    return (match[1], string(match[2])) if match and "*" not in match[2] else None


def disk_tests(selector: dict[str, Any]) -> dict[str, Any]:
    """Return the conditions of a legacy disk selector, with its size in bytes."""
    size = str(selector.get("size", "")).strip()
    amount = size.lstrip("<>=")
    bound = (
        {"size": f"{size.removesuffix(amount) or '=='} {literals.byte_size(amount.strip())}"} if size else {}
    )
    return {key.lower(): value for key, value in selector.items()} | bound


def cel_disk_tests(expression: str) -> Any:
    """Return an expression in the terms of a legacy selector if it has such terms, else as it is."""
    if match := re.fullmatch(rf"disk\.dev_path == {_TEXT}|{_TEXT} in disk\.symlinks", expression):
        return string(match[1] or match[2])
    tests, found = set(expression.split(" && ")), {}
    for test in tests - _REAL_DISK:
        if test in _DISK_WORDS:
            found["type"] = _DISK_WORDS[test]
        elif match := re.fullmatch(r"disk\.size ([<>=]=?) (\d+)u", test):
            found["size"] = f"{match[1]} {match[2]}"
        elif compared := comparison(test):
            found[compared[0].removeprefix("disk.").replace("_", "")] = compared[1]
        else:
            return expression
    return found if tests >= _REAL_DISK else expression

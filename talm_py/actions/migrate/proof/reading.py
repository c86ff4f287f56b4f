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
    def __init__(self, config: configs.Config) -> None:
        self.controlplane = config.is_controlplane
        self._legacy = config.legacy.data()
        self._documents = [each.body.data() for each in config.documents if each.kind != configs.LEGACY]

    def old(self, path: str) -> Any:
        *sections, last = path.split(".")
        holder = self._legacy
        for section in sections:
            holder = holder.get(section) or {}
        return holder.pop(last, None)

    def all(self, *kinds: str) -> list[dict[str, Any]]:
        found = [each for each in self._documents if each["kind"] in kinds]
        self._documents = [each for each in self._documents if each["kind"] not in kinds]
        return found

    def one(self, kind: str) -> dict[str, Any] | None:
        return self.by_name(kind).get("")

    def by_name(self, kind: str) -> dict[str, dict[str, Any]]:
        return {each.get("name", ""): fields(each) for each in self.all(kind)}

    def unread(self) -> dict[str, Any]:
        documents = {
            "/".join(filter(None, [each["kind"], each.get("name")])): fields(each) or True
            for each in self._documents
        }
        return {key: value for key, value in self._legacy.items() if key != "version"} | documents


def fields(document: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if key not in ("apiVersion", "kind", "name")}


def given(data: Any) -> Any:
    """Without the zero values, which mean the same as unset."""
    if isinstance(data, dict):
        return {key: kept for key, value in data.items() if (kept := given(value))}
    return [given(item) for item in data] if isinstance(data, list) else data


def unique(items: list[Any] | None) -> list[Any]:
    return [item for index, item in enumerate(items or []) if item not in (items or [])[:index]]


def ip(text: str) -> str:
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_address(text))
    return text


def prefix(text: str) -> str:
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_interface(text))
    return text


def pem(encoded: str | None) -> str | None:
    with contextlib.suppress(ValueError):
        return literals.binary(encoded or "").decode() or None
    return encoded


def pem_pair(pair: dict[str, str] | None) -> dict[str, Any]:
    return dict(given({"cert": pem((pair or {}).get("crt")), "key": pem((pair or {}).get("key"))}))


def string(literal: str) -> str:
    with contextlib.suppress(ValueError):
        return str(json.loads(literal))
    return literal


def comparison(test: str) -> tuple[str, str] | None:
    """The subject and pattern of a CEL `glob(...)` or `==`."""
    if match := re.fullmatch(rf"glob\({_TEXT}, (.+)\)", test):
        return match[2], string(match[1])
    match = re.fullmatch(rf"(.+) == {_TEXT}", test)
    return (match[1], string(match[2])) if match and "*" not in match[2] else None


def disk_tests(selector: dict[str, Any]) -> dict[str, Any]:
    size = str(selector.get("size", "")).strip()
    amount = size.lstrip("<>=")
    bound = (
        {"size": f"{size.removesuffix(amount) or '=='} {literals.byte_size(amount.strip())}"} if size else {}
    )
    return {key.lower(): value for key, value in selector.items()} | bound


def cel_disk_tests(expression: str) -> Any:
    """An expression in the terms of a legacy selector, if it has such terms. Else the expression."""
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

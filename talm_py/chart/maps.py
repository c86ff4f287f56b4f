"""Sprig's helpers for maps. They choose among values and rewrite none, so a secret stays as it is tracked."""

from collections.abc import Callable, Mapping
from typing import Any

import jinja2

from . import filters


def _as_map(value: object, helper: str) -> Mapping[Any, Any]:
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    if value is not None and not isinstance(value, Mapping):
        filters.fail(f"`{helper}` needs a map", f"the map comes first, as in `Values.a | {helper}(...)`")
    return value or {}


def dig(given: object, *keys_and_default: object) -> object:
    """Follow keys down a map. The last argument is the default, for a key that is missing or null."""
    if len(keys_and_default) < 2:
        filters.fail("`dig` needs keys, and then a default", 'write it like `Values | dig("a", "b", "x")`')
    *keys, default = keys_and_default
    found: object = _as_map(given, "dig")
    for key in keys:
        if found is not None and not isinstance(found, Mapping):
            filters.fail(f"`dig` cannot look for `{key}` in a value that is no map")
        found = (found or {}).get(key)
    return default if found is None else found


def pick(given: object, *keys: str) -> dict[Any, Any]:
    """Keep only the named keys."""
    return {key: value for key, value in _as_map(given, "pick").items() if key in _check_keys(keys)}


def omit(given: object, *keys: str) -> dict[Any, Any]:
    """Leave the named keys out."""
    return {key: value for key, value in _as_map(given, "omit").items() if key not in _check_keys(keys)}


def _check_keys(keys: tuple[object, ...]) -> tuple[object, ...]:
    if not all(isinstance(key, str | int) for key in keys):
        filters.fail("each key must be one text", "for a list of keys, write `*keys`")
    return keys


def coalesce(*values: object) -> object:
    """Give the first value that is neither missing nor empty, or null."""
    return next((each for each in values if not isinstance(each, jinja2.Undefined) and each), None)


@jinja2.pass_environment
def merge(environment: Any, *given: object) -> dict[Any, Any]:
    """Merge maps deeply. The first wins, but as in Helm a later one fills its `false`, 0 and other empty values."""
    return _merge(environment, [_as_map(each, "merge") for each in given], overwrite=False)


@jinja2.pass_environment
def merge_overwrite(environment: Any, *given: object) -> dict[Any, Any]:
    """Merge maps deeply. The last wins, also with an empty value."""
    return _merge(environment, [_as_map(each, "merge_overwrite") for each in given], overwrite=True)


def _merge(environment: Any, maps: list[Mapping[Any, Any]], *, overwrite: bool) -> dict[Any, Any]:
    environment.check_time()  # maps that share their parts can be far larger than the text that made them
    merged = dict(maps[0]) if maps else {}
    for later in maps[1:]:
        for key, value in later.items():
            earlier = merged.get(key)
            if isinstance(earlier, Mapping) and isinstance(value, Mapping):
                merged[key] = _merge(environment, [earlier, value], overwrite=overwrite)
            elif overwrite or (value is not None and not earlier):
                merged[key] = value
    return merged


# Each is both a filter and a function.
HELPERS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (dig, pick, omit, coalesce, merge, merge_overwrite)
}

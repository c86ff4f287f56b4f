"""What a template can see, beside `Node`: `Files`, `lookup` and the values."""

from collections.abc import Callable, Mapping
from typing import Any

from .. import errors
from ..machine import facts as node_facts
from ..yamltree import nodes
from . import engine

_ALIASES = {"resolvers": "resolverstatuses", "hostname": "hostnamestatuses", "mc": "machineconfigs"}
_SECRET_KEYS = ("privateKey", "presharedKey")


class _SpelledInt(int):
    """A number that prints as it was written: `0644` and `1.10` are also good text."""

    spelling: str

    def __repr__(self) -> str:
        return self.spelling


class _SpelledFloat(float):
    spelling: str

    def __repr__(self) -> str:
        return self.spelling


def values_data(node: nodes.Node) -> Any:
    """Turn a tree of values into the plain data that templates see. Numbers print as they were written."""
    if isinstance(node, nodes.Map):
        return {key: values_data(child) for key, child in node.entries.items()}
    if isinstance(node, nodes.Seq):
        return [values_data(item) for item in node.items]
    value = node.data()
    if isinstance(node, nodes.Scalar) and type(value) in (int, float) and repr(value) != node.text:
        value = _SpelledInt(value) if isinstance(value, int) else _SpelledFloat(value)
        value.spelling = node.text
    return value


class Files:
    """`Files`, as templates see it: the project's files, without its secrets."""

    def __init__(self, read: engine.Reader, glob: Callable[[str], list[str]]) -> None:
        self._read, self._glob = read, glob

    def get(self, path: str) -> str:
        """Read a file by its path from the project's root."""
        text = self._read(path)
        if text is None:
            raise FileNotFoundError(f"the project has no file `{path}`")
        return text

    def lines(self, path: str) -> list[str]:
        """Read a file as a list of lines."""
        return self.get(path).splitlines()

    def glob(self, pattern: str) -> dict[str, str]:
        """Read every file that matches a pattern, by path."""
        return {path: self.get(path) for path in self._glob(pattern)}


class LookupNeededError(engine.InterruptError):
    """The render needs a resource from the node. Fetch it, and render again."""

    def __init__(self, type_name: str, namespace: str, resource_id: str) -> None:
        super().__init__()
        self.type_name, self.namespace, self.id = type_name, namespace, resource_id


class _Listing(dict[str, Any]):
    def __bool__(self) -> bool:
        return bool(self["items"])


def query(type_name: str, namespace: str, resource_id: str) -> str:
    """Make the ID under which a lookup is recorded in the facts."""
    return f"{type_name.lower()}/{namespace}/{resource_id}"


def to_lookup_result(resources: list[node_facts.Resource]) -> list[Any]:
    """Put resources in the form that `lookup` returns and the facts record, without their private keys."""
    return [
        {"metadata": {"namespace": r.namespace, "type": r.type, "id": r.id}, "spec": _without_keys(r.spec)}
        for r in sorted(resources, key=lambda resource: resource.id)
    ]


def _without_keys(spec: Any) -> Any:
    if isinstance(spec, dict):
        return {key: _without_keys(value) for key, value in spec.items() if key not in _SECRET_KEYS}
    return [_without_keys(item) for item in spec] if isinstance(spec, list) else spec


def sensitive_error(type_name: str) -> errors.TalmError:
    """Make the error for a lookup of a resource that holds secrets."""
    hint = "what a template reads is recorded in facts/, which is committed; pass secrets as encrypted values"
    return errors.TalmError(f"lookup of `{type_name}` is refused: the resource is sensitive", hint=hint)


class Lookups:
    """`lookup`, as templates see it. It asks the node when `live`, else the facts; `used` is what to record."""

    def __init__(self, facts: node_facts.Facts | None, *, live: bool = False) -> None:
        self._facts, self._live = facts, live
        recorded = facts.all(node_facts.LOOKUPS) if facts else []
        self.known: dict[str, list[Any]] = {
            each.id: each.spec for each in recorded if isinstance(each.spec, list)
        }
        self.used: dict[str, list[Any]] = {}
        self.missing: list[str] = []

    def __call__(self, type_name: str, namespace: str = "", resource_id: str = "") -> Mapping[str, Any]:
        key = query(type_name, namespace, resource_id)
        if _is_name_of(node_facts.MACHINE_CONFIG.type, type_name):
            raise sensitive_error(type_name)
        if key not in self.known:
            if self._live:
                raise LookupNeededError(type_name, namespace, resource_id)
            resources = self._facts.resources if self._facts else ()
            of_type = [
                r for r in resources if _is_name_of(r.type, type_name) and namespace in ("", r.namespace)
            ]
            self.known[key] = to_lookup_result([each for each in of_type if resource_id in ("", each.id)])
            self.missing += [] if of_type else [type_name]
        found = self.used[key] = self.known[key]
        return (found[0] if found else {}) if resource_id else _Listing(items=found)


def _is_name_of(full_type: str, name: str) -> bool:
    """Whether a name is one that Talos would take for a type, as far as a facts file can tell."""
    full = full_type.lower()
    name = _ALIASES.get(name.lower(), name.lower())
    plural = full.partition(".")[0]
    stem = plural.removesuffix("statuses")
    forms = {plural, plural.removesuffix("s"), plural.removesuffix("es"), stem, f"{stem}s", f"{stem}es"}
    return name in forms or f"{full}.".startswith(f"{name}.")

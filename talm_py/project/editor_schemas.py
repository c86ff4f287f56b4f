"""`.schemas/`: JSON Schemas for editors, and the comments that point a file at one. No render reads them."""

import contextlib
import json
import pathlib
import posixpath
import re
from collections.abc import Collection, Iterator
from typing import Any

from .. import errors
from ..talos import contract, json_schema
from . import addon_values, charts, files, inventory, layout, learned, values_schema

FOLDER = ".schemas"
INVENTORY, VALUES, PATCH = (f"{FOLDER}/{name}.schema.json" for name in ("inventory", "values", "patch"))
_DRAFT = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "$comment": "Written by `talm-py schema export`. Commit it, and do not edit it.",
}
POINTER = "# yaml-language-server: $schema="
_ANY_POINTER = re.compile(r"#\s*yaml-language-server\s*:\s*\$schema=(\S+)")
_DOCUMENT_START = re.compile(r"(?m)(^---[ \t]*(?:#[^\r\n]*)?\r?\n)")
# The keywords under which a schema holds data, and those under which it holds schemas by name.
_DATA = ("const", "enum", "default", "examples")
_BY_NAME = ("properties", "patternProperties", "definitions", "$defs")


def make(project: layout.Project) -> dict[str, str]:
    """Write the text of each schema, by its name in the project. It needs no key."""
    taken, pin = charts.Charts(project), "templateOptions.talosVersion"
    release = learned.make_schema(
        project, taken.bases, contract.parse(project.chart.text(pin), project.chart.where(pin))
    )
    uses = values_schema.read_uses([project.root, *(base.root for base in taken.bases)])
    own = _find_own_keys(project, uses)
    made = {
        INVENTORY: _inventory(_values(taken, own, "#/definitions/values")),
        VALUES: _values(taken, own, "#") | {"title": "The values of this project"},
        PATCH: json_schema.for_patches(
            release, re.findall(r"""(?m)!ref +["']?([\w-]+)(?![\w.\[\\-])""", uses)
        ),
    }
    return {name: _dump(_DRAFT | rules) for name, rules in made.items()}


def _dump(rules: dict[str, Any]) -> str:
    """Give each definition or value one line: short files, whose diffs still say what changed."""

    def entry(key: str, rule: Any) -> str:
        if key not in _BY_NAME or not isinstance(rule, dict):
            return f"  {json.dumps(key)}: {json.dumps(rule)}"
        lines = ",\n".join(f"    {json.dumps(name)}: {json.dumps(each)}" for name, each in rule.items())
        return f"  {json.dumps(key)}: {{\n{lines}\n  }}"

    return "{\n" + ",\n".join(entry(*each) for each in rules.items()) + "\n}\n"


def _find_own_keys(project: layout.Project, uses: str) -> list[str]:
    """List the keys in plain value files that a template or a `!ref` uses. They need not be in any schema."""
    texts = (text for name, text in _read_plain(project).items() if _schema_of(name) != PATCH)
    written = set(re.findall(r"""([\w-]+)["']?:""", "\n".join(texts)))
    return sorted(written & set(re.findall(rf"{values_schema.USE}([\w-]+)", uses)))


def _values(taken: charts.Charts, own: Collection[str], at: str) -> dict[str, Any]:
    """Join the project's schema with its add-ons', to stand `at` a place in a file."""

    def join(schema: Any, addons: Collection[charts.Addon], path: tuple[str, ...]) -> dict[str, Any]:
        place = at + "".join(f"/properties/{key}" for key in path)
        rules = _allow_null(_loosen(schema if isinstance(schema, dict) else {}, place, partial=True))
        free = sorted({*addon_values.list_own_keys(taken, path), *(() if path else own)})
        known = {key: {} for key in free} | rules.get("properties", {})
        for addon in addons:
            inner = join(values_schema.of_addon(addon).rules, addon.nested, addon.path)
            about = addon.chart.file.text("description") or f"The values of the add-on {addon.asked.name}."
            known[addon.asked.key] = inner | {"description": about, "type": ["object", "null"]}
        return {"type": ["object", "null"], **rules, "properties": known}

    return join(values_schema.of_project(taken).rules, taken.addons, ())


def _loosen(schema: Any, place: str, *, partial: bool) -> Any:
    """Fit a schema of merged values to one file of them: a null clears a value, and another file may hold the rest.

    A list is never merged, so its items are not `partial`. References move to the schema's new `place`.
    """
    if isinstance(schema, list):
        return [_loosen(each, place, partial=partial) for each in schema]
    if not isinstance(schema, dict):
        return schema
    rules = {}
    for word, rule in schema.items():
        if word in ("$schema", "$id") or (partial and word in ("required", "minProperties", "dependencies")):
            continue
        stays_partial = partial and word not in ("items", "contains", "if", "not", "oneOf")
        if word == "$ref":
            rule = re.sub("^#", place, str(rule))
        elif word in _BY_NAME and isinstance(rule, dict):
            rule = {key: _loosen(each, place, partial=stays_partial) for key, each in rule.items()}
            if word in ("properties", "patternProperties"):
                needed = () if partial else schema.get("required", ())
                rule = {key: each if key in needed else _allow_null(each) for key, each in rule.items()}
        elif word not in _DATA:
            rule = _loosen(rule, place, partial=stays_partial)
        rules[word] = _allow_null(rule) if word == "additionalProperties" else rule
    return rules


def _allow_null(rules: Any) -> Any:
    if not isinstance(rules, dict):
        return rules
    if (
        rules.keys() & {"$ref", "const", "enum", "allOf", "anyOf", "oneOf", "not"}
        and "properties" not in rules
    ):
        return {"anyOf": [rules, {"type": "null"}]}
    types = [rules["type"]] if isinstance(rules.get("type"), str) else rules.get("type")
    return rules | {"type": [*types, "null"]} if isinstance(types, list) and "null" not in types else rules


def _inventory(values: dict[str, Any]) -> dict[str, Any]:
    name = {"type": ["string", "number"], "pattern": f"^{inventory.PLAIN_NAME.pattern}$"}
    keys = {
        "role": name
        | {
            "description": "The template, by its name under templates/.",
            "examples": ["controlplane", "worker"],
        },
        "address": {
            "description": "Where the node is reached. With a prefix length it is fixed, on `link`.",
            "type": "string",
        },
        "link": {
            "description": 'The link of a fixed address: its name, or {mac: "02:00:5e:00:53:02"}.',
            "type": ["string", "object"],
            "properties": {"mac": {"type": ["string", "integer"]}},
            "required": ["mac"],
            "additionalProperties": False,
        },
        "gateway": {"description": "The default route's gateway, for a fixed address.", "type": "string"},
        "sets": {"description": "The sets whose values and patches it gets.", "type": "array", "items": name},
        "endpoints": {
            "description": "The addresses to dial for it.",
            "type": "array",
            "items": {"type": "string"},
        },
        "values": {"$ref": "#/definitions/values"},
    }
    node = {
        "type": ["object", "null"],
        "properties": {key: _allow_null(keys[key]) for key in inventory.KEYS},
        "additionalProperties": False,
    }
    return {
        "title": "The nodes of this project",
        "type": ["object", "null"],
        "properties": {
            "defaults": {"$ref": "#/definitions/node"},
            "nodes": {
                "type": ["object", "null"],
                "propertyNames": name,
                "additionalProperties": {"$ref": "#/definitions/node"},
            },
        },
        "additionalProperties": False,
        "definitions": {"node": node, "values": values},
    }


def _schema_of(name: str) -> str | None:
    """Give the schema of a file in the project. Templates and encrypted files have none."""
    if not name.endswith(files.YAML_SUFFIXES) or ".encrypted." in name:
        return None
    if name == "values.yaml" or name.startswith(("values/sets/", "values/nodes/")):
        return VALUES
    return INVENTORY if name == inventory.NAME else PATCH if name.startswith("patches/") else None


def _read_plain(project: layout.Project) -> dict[str, str]:
    root = project.root
    found = [root / "values.yaml", root / inventory.NAME]
    found += [path for folder in ("values", "patches") for path in files.scan(root / folder)[0]]
    # A linked file is shared, and one pointer cannot be right from two places.
    names = (project.name_of(path) for path in found if path.is_file() and path.resolve() == path)
    return {name: files.read(root / name, name, verbatim=True) for name in names if _schema_of(name)}


def with_pointer(name: str, text: str) -> str:
    """Point each document of a project's file at its schema, unless it names a schema of the user's own."""
    schema = _schema_of(name)
    if (
        schema is None
        or re.search(r"(?m)^sops:", text)
        or text.lstrip("\ufeff \r\n").startswith(("{", "[", "%"))
    ):
        return text
    target = posixpath.relpath(f"/{schema}", posixpath.dirname(f"/{name}"))
    line = POINTER + target + ("\r\n" if "\r\n" in text else "\n")

    def point(document: str) -> str:
        if old := _ANY_POINTER.search(document):
            is_ours = old[1].endswith(schema) or old[1] == values_schema.NAME
            return document[: old.start(1)] + target + document[old.end(1) :] if is_ours else document
        return line + document if re.search(r"(?m)^[ \t]*[^#\s]", document) else document

    body = text.removeprefix("\ufeff")
    parts = _DOCUMENT_START.split(body)
    if len(parts) > 1 and _ANY_POINTER.search(parts[0]) and not re.search(r"(?m)^[ \t]*[^#\s]", parts[0]):
        parts[:3] = ["".join(parts[:3])]  # comments above the first `---` belong to the first document
    parts[::2] = map(point, parts[::2])
    return text.removesuffix(body) + "".join(parts) if body else text


def plan_writes(project: layout.Project, *, point: Collection[str] | None = ()) -> list[files.Write]:
    """List the writes that bring the schemas up to date, and `point` these files at them; with None, every file."""
    wanted = make(project)
    paths = {name: files.resolve_inside(project.root, name) for name in wanted}
    writes = [
        files.Write(path, wanted[name])
        for name, path in paths.items()
        if not path.is_file() or files.read(path, name) != wanted[name]
    ]
    for name, text in _read_plain(project).items():
        if (point is None or name in point) and (pointed := with_pointer(name, text)) != text:
            writes.append(files.Write(project.root / name, pointed))
    return writes


def refresh(root: pathlib.Path) -> None:
    """Write a project's schemas again after a change of its pin or charts, if it has any."""
    if (root / FOLDER).is_dir():
        with contextlib.suppress(
            errors.TalmError
        ):  # the change itself is done; `validate` reports what is left
            files.write(plan_writes(layout.load(root)))


def find_faults(project: layout.Project) -> Iterator[errors.Problem]:
    """Report schemas that no longer fit the project, and pointers that lead to none."""
    if (project.root / FOLDER).is_dir() and (stale := plan_writes(project)):
        message = "editors check by this schema, and it no longer fits the pin, the charts or talm-py"
        where = errors.Location(project.name_of(stale[0].path))
        yield errors.Problem(message, where, "run `talm-py schema export`")
    for name, text in _read_plain(project).items():
        for found in _ANY_POINTER.finditer(text):
            if f"{FOLDER}/" in found[1] and not ((project.root / name).parent / found[1]).exists():
                where = errors.Location(name, text.count("\n", 0, found.start()) + 1)
                yield errors.Problem(f"there is no {found[1]}", where, "run `talm-py schema export --point`")

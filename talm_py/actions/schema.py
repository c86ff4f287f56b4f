"""`schema add` learns a Talos release, and `schema export` writes the JSON Schemas for editors."""

import contextlib
import pathlib
from typing import NamedTuple

from .. import errors
from ..project import chartfile, editor_schemas, files, layout, learned
from ..talos import contract as contracts
from ..talos.learning import novelty, outline

_PIN = "templateOptions.talosVersion"


class Added(NamedTuple):
    """What `schema add` did. `names` are the new kinds and fields; `file` is None if there is none to keep."""

    contract: contracts.Contract
    names: list[str]
    file: str | None
    changed: bool
    notes: list[errors.Problem]


def add(project: layout.Project, path: pathlib.Path, version: str | None) -> Added:
    """Store what a published schema has beyond the tables, in place of what was stored for its release."""
    new = learned.read_published(
        path, contracts.parse(version, errors.Location("--talos-version")) if version else None
    )
    name, names = learned.name_file(new.contract), novelty.list_names(new)
    notes = [*_note_pin(project, new.contract, names), *_note_allowed(project, names), *_note_deprecated(new)]
    text, target = new.dump() if learned.is_needed(new) else None, files.resolve_inside(project.root, name)
    with files.locked(project.root):
        old = files.read(target, name) if target.exists() else None
        if old != text:
            notes += _note_dropped(old or "", new)
            files.write([files.Write(target, text)])
        editor_schemas.refresh(project.root)
    return Added(new.contract, names, name if text else None, old != text, notes)


def _note_pin(
    project: layout.Project, contract: contracts.Contract, names: list[str]
) -> list[errors.Problem]:
    pin = contracts.parse(project.chart.text(_PIN), project.chart.where(_PIN))
    message = f"the project pins {pin}, so it cannot use these yet"
    hint = f"upgrade the nodes to {contract}, then raise talosVersion"
    return [errors.Problem(message, project.chart.where(_PIN), hint)] if names and pin < contract else []


def _note_allowed(project: layout.Project, names: list[str]) -> list[errors.Problem]:
    hint = f"to have it checked, take it out of {chartfile.NAME} once the pin is this release"
    return [
        errors.Problem(f"`validation.allow` still lets `{item.text}` through unchecked", item.where, hint)
        for item in project.chart.items("validation.allow")
        if item.text in names
    ]


def _note_deprecated(new: outline.Outline) -> list[errors.Problem]:
    names = novelty.list_names(new, deprecated=True)
    message = f"Talos {new.contract} has deprecated {', '.join(names)}"
    hint = "do not set one beside the document that took its place: only the node can tell that they clash"
    return [errors.Problem(message, hint=hint)] if names else []


def _note_dropped(old: str, new: outline.Outline) -> list[errors.Problem]:
    """Name what the stored file had, and neither the new one nor the tables have."""
    name, dropped = learned.name_file(new.contract), set()
    with contextlib.suppress(errors.TalmError):  # adding again is how a damaged file is mended
        before = novelty.keep_new(outline.parse(old, name, new.contract))
        dropped = set(novelty.list_names(before)) - set(novelty.list_names(new))
    message = f"this schema lacks what was learned before: {', '.join(sorted(dropped))}"
    hint = "if that is still in use, add the schema of the newest patch release"
    return [errors.Problem(message, errors.Location(name), hint)] if dropped else []


def export(project: layout.Project, *, point: bool, check: bool) -> list[str]:
    """Bring the schemas up to date, and list the files that changed. With `check`, nothing is written."""
    with files.locked(project.root):
        writes = editor_schemas.plan_writes(project, point=None if point else ())
        if not check:
            files.write(writes)
    return [project.name_of(each.path) for each in writes]

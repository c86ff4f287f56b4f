"""`init --update`: bring the vendored library and the preset up to date, and keep what the user made."""

import pathlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ... import errors, textdiff
from ...fleet import ui as uis
from ...project import chartfile, editor_schemas, files, gitignore, layout, presets
from ...secrets import redaction
from ...yamltree import edit, reader

# What a project that lacks one of these values has been doing. Only new projects get the preset's default.
_EARLIER_DEFAULTS = {"installDiskIdentity": "name", "filesAsDocuments": False}


@dataclass(frozen=True)
class Change:
    """One file that the update would write or remove.

    `edited` means that taking it drops the user's edits; `preset_changed`, that leaving it misses something.
    """

    file: str
    old: str | None
    new: str | None
    edited: bool = False
    preset_changed: bool = True

    def diff(self) -> str:
        """Show the change as a unified diff, whatever the file's line ends."""
        before, after = ((text or "").removeprefix("\ufeff").splitlines() for text in (self.old, self.new))
        lines = textdiff.unified(before, after, self.file, f"{self.file} (updated)")
        return "".join(f"{line}\n" for line in lines)


@dataclass(frozen=True)
class Plan:
    """What an update would change. Nothing is written until `carry_out`."""

    project: layout.Project
    preset: presets.Preset | None
    changes: list[Change]
    changed_defaults: list[errors.Problem]

    def carry_out(self, declined: Collection[Change]) -> None:
        """Write every change but the declined ones, and the new lock."""
        root = self.project.root
        writes = [
            files.Write(root / change.file, change.new) for change in self.changes if change not in declined
        ]
        writes.append(gitignore.plan_write(self.project))
        files.write(writes + ([files.Write(root / presets.LOCK, self.preset.lock())] if self.preset else []))
        editor_schemas.refresh(root)


def run(
    project: layout.Project,
    preset_name: str | None,
    redactor: redaction.Redactor,
    ui: uis.UI,
    *,
    force: bool,
    ask: bool,
) -> tuple[list[Change], list[Change]]:
    """Update the project, and return the changes that were taken and those that were declined.

    An edited file is replaced by `force`, or after a yes. If one may not `ask`, it is kept where that misses nothing.
    """
    with files.locked(project.root):
        planned, declined = plan(project, preset_name), []
        for change in planned.changes:
            ui.show(redactor.redact(change.diff()), result=True)
            if not change.edited or force:
                continue
            if not ask and change.preset_changed:
                hint = (
                    "run this on a terminal to choose file by file; --force replaces it. Nothing was changed"
                )
                raise errors.TalmError(f"{change.file} has edits that the update would drop", hint=hint)
            if not (ask and ui.confirm(f"Replace {change.file}, and lose your edits to it?")):
                declined.append(change)
        planned.carry_out(declined)
    ui.warn(planned.changed_defaults)
    return [change for change in planned.changes if change not in declined], declined


def plan(project: layout.Project, preset_name: str | None) -> Plan:
    """Compare a project with the shipped library and its preset, which the lock names unless one is given."""
    root = project.root
    presets.refuse_go_templates(root)
    try:
        lock = presets.read_lock(root)
    except errors.TalmError:
        if not preset_name:
            raise
        lock = None
    shipped, present = presets.library(), presets.read_vendored(root)
    changes = [Change(path, present.get(path), shipped.get(path)) for path in sorted(shipped | present)]
    if project.chart.tree.get("extends") and not (preset_name or lock):
        # Nothing was copied from its base, which `dependency update` brings up to date.
        return Plan(project, None, [change for change in changes if change.old != change.new], [])
    dependencies = (
        each.text("name") for each in project.chart.tree.maps("dependencies") if each.text("name") != "talm"
    )
    name = preset_name or (lock.preset if lock else next(dependencies, None))
    if not name:
        raise errors.TalmError("nothing says which preset this project came from", hint="pass --preset")
    preset = presets.load(name, root, pathlib.Path() if preset_name else root)
    copied = lock.files if lock else {}
    for path in sorted((preset.files.keys() | copied.keys()) - {chartfile.NAME}):
        target = files.resolve_inside(root, path, errors.Location(presets.LOCK))
        is_values = path == "values.yaml"
        old = files.read(target, path, verbatim=is_values) if target.exists() else None
        new = preset.files.get(path)
        if is_values and old is not None:
            changes.append(Change(path, old, presets.with_new_values(old, _without_new_defaults(new or ""))))
        else:
            edited = old is not None and presets.file_hash(old) != copied.get(path)
            changes.append(
                Change(path, old, new, edited, new is None or presets.file_hash(new) != copied.get(path))
            )
    changed = [change for change in changes if change.old != change.new]
    return Plan(project, preset, changed, list(_name_changed_defaults(root, lock, preset)))


def _name_changed_defaults(
    root: pathlib.Path, lock: presets.Lock | None, preset: presets.Preset
) -> Iterator[errors.Problem]:
    """Name each default that the preset has changed and that values.yaml does not follow, as it is the user's."""
    name = "values.yaml"
    if (
        not lock
        or not (root / name).exists()
        or lock.files.get(name) == presets.file_hash(preset.files.get(name, ""))
    ):
        return
    tree = reader.load_map(files.read(root / name, name), name)
    own, now, places = presets.flatten(tree), preset.defaults, dict(presets.list_values(tree))
    if lock.defaults is None:
        if differing := [path for path in now if own.get(path, now[path]) != now[path]]:
            message = f"{presets.LOCK} has no earlier defaults to compare; these values differ from today's"
            yield errors.Problem(f"{message}: {', '.join(differing)}", errors.Location(name))
        return
    for path in lock.defaults | now:
        old, new = lock.defaults.get(path), now.get(path)
        is_appended = re.split(r"[.\[]", path)[0] not in tree.entries
        if old == new or own.get(path) == new or is_appended:
            continue
        change = (
            "is gone" if new is None else f"is new: {new}" if old is None else f"changed from {old} to {new}"
        )
        kept = (
            "nothing" if path not in own else "the old default" if own[path] == old else "a value of your own"
        )
        where = (places.get(path) or tree).where
        yield errors.Problem(
            f"the default of `{path}` {change}", where, f"{name} has {kept} there, and stays as it is"
        )


def _without_new_defaults(values: str) -> str:
    """Return a preset's values.yaml with nothing in it that would change an older project's configs."""
    name = "the preset's values.yaml"
    for key in _EARLIER_DEFAULTS.keys() & reader.load_map(values, name).entries.keys():
        values = edit.set_value(values, name, (key,), _EARLIER_DEFAULTS[key])
    return values

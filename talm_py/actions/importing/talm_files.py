"""Carry a talm project's chart, values and secret files over. The old folder is only read."""

import json
import os
import pathlib
import re
from typing import Any

from ... import errors
from ...project import chartfile, files, layout, presets, values_schema
from ...project import vault as vaults
from ...secrets import fields
from ...yamltree import reader
from . import sources
from . import stage as stages

_VALUES = "values.yaml"
_SECRET_FILES = {
    "templateOptions.withSecrets": layout.SECRETS,
    "globalOptions.talosconfig": "talosconfig",
    "globalOptions.kubeconfig": "kubeconfig",
}
_COZYSTACK_VALUES = {"clusterDomain", "oidcIssuerUrl", "nr_hugepages"}
_HELPERS = "templates/_helpers.tpl"
_ROLE_TEMPLATE = re.compile(
    r'\s*\{\{-? *\$_ := set \. "MachineType" "\w+" *-?\}\}\s*\{\{-? *include "talos\.config" \. *-?\}\}\s*'
)


class Transfer:
    """Copies a talm project's files to a stage. `taken` holds the old files that are accounted for."""

    def __init__(self, old: layout.Project, stage: stages.Stage, notes: list[errors.Problem]) -> None:
        self.old, self._stage, self._notes = old, stage, notes
        self.taken: set[pathlib.Path] = set()

    def guess_preset(self) -> str:
        """Name the preset that the old project used: by its lock or dependencies, else by its values."""
        lock = presets.read_lock(self.old.root)
        named = [
            lock.preset if lock else "",
            *(d.text("name") for d in self.old.chart.tree.maps("dependencies")),
        ]
        if found := next((name for name in named if name in presets.names()), None):
            return found
        path = self.old.root / _VALUES
        keys = (
            reader.load_map(files.read(path), files.display_path(path)).entries.keys()
            if path.exists()
            else set()
        )
        return "cozystack" if len(keys & _COZYSTACK_VALUES) > 1 else "generic"

    def copy_files(self, preset: presets.Preset) -> None:
        """Write the preset's files, then the old chart, values, secrets and plain templates over them."""
        stage = self._stage
        for name, text in (preset.files | presets.library() | {presets.LOCK: preset.lock()}).items():
            stage.write(name, text)
        for name in (chartfile.NAME, _VALUES, stages.IGNORE):
            self._copy(self.old.root / name, name)
        stage.write(_VALUES, presets.with_new_values(stage.read(_VALUES), preset.files.get(_VALUES, "")))
        self._copy_secret_files()
        self._copy_value_files()
        values = reader.load_map(stage.read(_VALUES), _VALUES)
        hint = f"move it to {layout.SECRET_VALUES}, and run `talm-py init --encrypt`"
        self._notes += [
            errors.Problem("this value looks like a secret, and is committed in the clear", node.where, hint)
            for node, _ in fields.find("", values)
        ]
        unknown = self._admit_values()
        self._copy_templates(preset, unknown)

    def _copy(self, path: pathlib.Path, name: str, *, private: bool = False) -> None:
        if path.is_file():
            self._stage.copy(path, name, private=private)
            self.taken.add(pathlib.Path(os.path.normpath(path)))

    def _copy_with_twin(self, given: str, elsewhere: str, *, private: bool) -> str:
        """Copy a file and its encrypted twin. Returns its new name: `elsewhere`, if it lay outside the project."""
        path = pathlib.Path(os.path.normpath(self.old.root / given))
        name = path.relative_to(self.old.root).as_posix() if path.is_relative_to(self.old.root) else elsewhere
        self._copy(path, name, private=private)
        self._copy(layout.twin(path), layout.twin(pathlib.Path(name)).as_posix(), private=True)
        return name

    def _copy_secret_files(self) -> None:
        # Missing or locked secrets are reported with the old project's paths, before anything builds on them.
        vaults.Vault(self.old, self._stage.redactor).bundle(self.old.secrets)
        self._copy(self.old.root / layout.KEY, layout.KEY, private=True)
        self._copy_with_twin(layout.SECRET_VALUES, layout.SECRET_VALUES, private=True)
        for key, default in _SECRET_FILES.items():
            given = self.old.chart.text(key) or default
            if (name := self._copy_with_twin(given, default, private=True)) != given:
                self._stage.set(chartfile.NAME, key, name)

    def _copy_value_files(self) -> None:
        given = [item.text for item in self.old.chart.items("templateOptions.valueFiles")]
        names = [
            self._copy_with_twin(each, f"values/{at}-{pathlib.Path(each).name}", private=False)
            for at, each in enumerate(given, 1)
        ]
        if names != given:
            self._stage.set(chartfile.NAME, "templateOptions.valueFiles", names)
        given = [item.text for item in self.old.chart.items("templateOptions.fileValues")]
        assignments = []
        for each in given:
            key, _, path = each.partition("=")
            elsewhere = f"values/{sources.slug(key)}"
            assignments.append(
                f"{key}={self._copy_with_twin(path, elsewhere, private=False)}" if path else each
            )
        if assignments != given:
            self._stage.set(chartfile.NAME, "templateOptions.fileValues", assignments)

    def _admit_values(self) -> list[str]:
        """Add the keys that the preset does not know to the project's schema, and name them."""
        stage = self._stage
        if not stage.has(values_schema.NAME):
            return []
        text = stage.read(values_schema.NAME)
        stage.write(values_schema.NAME, None)
        workspace, schema = stage.workspace(), json.loads(text)
        unknown = _admit_keys(schema, workspace.values().tree.data(), "")
        stage.write(values_schema.NAME, json.dumps(schema, indent=2) + "\n" if unknown else text)
        if unknown:
            message = f"kept values that the preset does not read: {', '.join(unknown)}"
            hint = f"they were added to {values_schema.NAME}; use them in a template, a .j2 patch or a !ref"
            self._notes.append(errors.Problem(message, hint=hint))
        return unknown

    def _copy_templates(self, preset: presets.Preset, unknown_values: list[str]) -> None:
        custom = []
        for path in files.list_files(self.old.root / "templates", ("",)):
            name, text = self.old.name_of(path), files.read(path)
            self.taken.add(path)
            if name == _HELPERS:
                defines_more = re.search(r'define "(?!talos\.config)', text)
                custom += [name] * bool(
                    defines_more or any(f".Values.{key}" in text for key in unknown_values)
                )
            elif name not in preset.files and not has_template_syntax(text):
                self._copy(path, name)
            elif name not in preset.files or not _ROLE_TEMPLATE.fullmatch(text):
                custom.append(name)
        hint = (
            "what they wrote into the node files is kept in the own parts; port the rest to Jinja or a patch"
        )
        if custom:
            message = f"these custom Go templates could not be carried over: {', '.join(custom)}"
            self._notes.append(errors.Problem(message, hint=hint))

    def note_files_left_behind(self) -> None:
        """Add a note that names the old files that were not copied."""
        root = self.old.root
        reached, faults = files.scan(root, ("",), follow_links=False)
        self._notes += faults
        found = (path for path in reached if path not in self.taken)
        left = [self.old.name_of(path) for path in found if not path.is_relative_to(root / layout.LIBRARY)]
        if left:
            listed = ", ".join(left[:10]) + (f" and {len(left) - 10} more" if len(left) > 10 else "")
            hint = "copy what you still need; a side patch can go under patches/nodes/NAME/"
            self._notes.append(errors.Problem(f"not carried over: {listed}", hint=hint))


def has_template_syntax(text: str) -> bool:
    """Tell whether Go or Jinja would read a text as more than plain YAML."""
    return bool(re.search(r"\{[{%#]", text))


def _admit_keys(schema: Any, value: Any, prefix: str) -> list[str]:
    if not isinstance(schema, dict):
        return []
    if isinstance(value, list):
        return [key for item in value for key in _admit_keys(schema.get("items"), item, prefix)]
    unknown = []
    for key, inner in value.items() if isinstance(value, dict) else ():
        described = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        if described is False:
            schema.setdefault("properties", {})[key] = {"description": "Carried over from talm."}
            unknown.append(prefix + key)
        else:
            unknown += _admit_keys(described, inner, f"{prefix}{key}.")
    return unknown

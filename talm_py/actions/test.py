"""`test`: render a chart's cases, and compare them with their snapshots."""

import enum
import pathlib
from collections.abc import Sequence
from typing import NamedTuple

from .. import errors, textdiff
from ..compose import masking, node
from ..machine import facts as node_facts
from ..project import files, inventory
from ..secrets import redaction
from ..talos import contract, decode, delta
from ..yamltree import nodes, reader, writer
from .lint import samples
from .lint import scratch as scratches

_CASES, _SNAPSHOTS = "tests", "tests/snapshots"
_KEYS = ("values", "role", "talosVersion", "facts", "sets")
_HEADING = "# Written by `talm-py test --update`."


class Result(enum.Enum):
    """What became of a case."""

    PASSED = "passed"
    DIFFERS = "differs"
    NO_SNAPSHOT = "no snapshot"
    NO_CASE = "snapshot with no case"
    WRITTEN = "written"
    REMOVED = "removed"
    FAILED = "failed"


MISMATCHES = {Result.DIFFERS, Result.NO_SNAPSHOT, Result.NO_CASE}


class Outcome(NamedTuple):
    """One case's result. `difference` is a diff from its snapshot, with secrets masked."""

    name: str
    result: Result
    difference: str = ""
    problems: Sequence[errors.Problem] = ()


def run(folder: pathlib.Path, redactor: redaction.Redactor, *, update: bool) -> list[Outcome]:
    """Run each case of the chart in a folder. With `update`, write the snapshots of those that are valid."""
    outcomes, writes = [], []
    with scratches.open_scratch(folder, redactor) as scratch:
        root, cases = scratch.chart.root, _list_cases(scratch.chart.root)
        for name, case in cases.items():
            try:
                path = files.resolve_inside(root, f"{_SNAPSHOTS}/{name}.yaml")
                new = _snapshot(scratch, _compose(scratch, case))
                old = files.read(path) if path.exists() else None
            except errors.TalmError as error:
                placed = (scratch.place(each).in_file(files.display_path(case)) for each in error.problems)
                outcomes.append(Outcome(name, Result.FAILED, problems=list(placed)))
                continue
            if new == old:
                outcomes.append(Outcome(name, Result.PASSED))
            elif update:
                writes.append(files.Write(path, new))
                outcomes.append(Outcome(name, Result.WRITTEN))
            elif old is None:
                outcomes.append(Outcome(name, Result.NO_SNAPSHOT))
            else:
                lines = textdiff.unified(
                    old.splitlines(), new.splitlines(), files.display_path(path), "rendered"
                )
                outcomes.append(Outcome(name, Result.DIFFERS, redactor.redact("\n".join(lines))))
    for path in sorted(files.resolve_inside(root, _SNAPSHOTS).glob("*.yaml")):
        if path.stem not in cases and files.read(path).startswith(_HEADING):
            writes += [files.Write(path, None)] * update
            outcomes.append(Outcome(path.stem, Result.REMOVED if update else Result.NO_CASE))
    files.write(writes)
    return outcomes


def _list_cases(root: pathlib.Path) -> dict[str, pathlib.Path]:
    cases: dict[str, pathlib.Path] = {}
    for path in files.list_files(root / _CASES):
        if path.parent == root / _CASES and cases.setdefault(path.stem, path) != path:
            where = errors.Location(files.display_path(path))
            raise errors.TalmError(f"two cases are named `{path.stem}`", where=where, hint="rename one")
    if not cases:
        hint = f"write {_CASES}/NAME.yaml, such as `{{role: worker, talosVersion: v1.12, values: {{}}}}`"
        raise errors.TalmError(f"there are no cases in {files.display_path(root / _CASES)}", hint=hint)
    return cases


def _read_case(path: pathlib.Path) -> nodes.Map:
    case = reader.load_map(files.read(path), str(path))
    for key, given in case.entries.items():
        if key not in _KEYS:
            hint = decode.suggest(key, _KEYS) or f"the keys of a case are {', '.join(_KEYS)}"
            raise errors.TalmError(f"unknown key `{key}`", where=given.where, hint=hint)
        shape, words = {"values": (nodes.Map, "a mapping"), "sets": (nodes.Seq, "a list")}.get(
            key, (nodes.Scalar, "one text")
        )
        if not isinstance(given, shape) and not nodes.is_null(given):
            raise errors.TalmError(f"`{key}` must be {words}", where=given.where)
    for each in case.scalars("sets"):
        inventory.check_name(each.text, "set", each.where)
    return case


def _compose(scratch: scratches.Scratch, path: pathlib.Path) -> node.Composed:
    case = _read_case(path)
    release = case.text("talosVersion") or scratch.list_releases()[-1]
    pinned = contract.parse(release, case.entries.get("talosVersion", case).where)
    cluster = samples.make_cluster(pinned)
    role, wanted = case.text("role"), case.text("facts")
    chosen = next((each for each in cluster if each.name == wanted), None)
    if wanted and chosen is None:
        facts = _read_facts(scratch, path, case.entries["facts"], [each.name for each in cluster])
        chosen = samples.Sample(
            pathlib.PurePath(wanted).stem, "controlplane", facts.node or "192.0.2.11", facts
        )
        cluster = [chosen]
    chosen = chosen or next(
        each for each in cluster if (each.role == "controlplane") == (role in ("", "controlplane"))
    )
    tried = chosen._replace(role=role or chosen.role, sets=tuple(each.text for each in case.scalars("sets")))
    values = case.find("values")
    workspace = scratch.render(
        "v" + release.removeprefix("v"),
        [tried if each is chosen else each for each in cluster],
        [values] if isinstance(values, nodes.Map) else [],
    )
    if role and workspace.read_inherited(inventory.template_of(role)) is None:
        hint = decode.suggest(role, ("controlplane", "worker")) or "use controlplane or worker"
        raise errors.TalmError(f"there is no role `{role}`", where=case.entries["role"].where, hint=hint)
    return scratch.compose(workspace, tried.name)


def _read_facts(
    scratch: scratches.Scratch, case: pathlib.Path, given: nodes.Node, machines: Sequence[str]
) -> node_facts.Facts:
    assert isinstance(given, nodes.Scalar)
    path = files.resolve_inside(scratch.chart.root, f"{case.parent.name}/{given.text}", given.where)
    if not path.is_file():
        hint = f"name a file of facts by its path from {_CASES}/, or a sample machine: {', '.join(machines)}"
        raise errors.TalmError(f"there are no facts `{given.text}`", where=given.where, hint=hint)
    return node_facts.parse(files.read(path), str(path))


def _snapshot(scratch: scratches.Scratch, composed: node.Composed) -> str:
    """Write what the chart changes, as a patch: an add-on over the preset, and any other over Talos's base config."""
    stack, rendering = composed.stack, composed.render
    workspace = rendering.workspace

    def hide_made_up(scalar: nodes.Scalar) -> nodes.Node:
        # The made-up certificates are no secrets, but differ from run to run.
        is_made_up = workspace.vault.holds_made_up_bundle(scalar.text)
        return nodes.string(masking.MASK, scalar) if is_made_up else scalar

    before = stack.stages[1 if scratch.is_addon else 0].normalised()  # the first layer is the templates'
    patch = delta.make_patch(before, stack.config, as_written=False)
    changes = [nodes.map_scalars(root, hide_made_up) for root in patch]
    below = "the generic preset" if scratch.is_addon else "Talos's base config"
    lines = [_HEADING, f"# Changes to {below} on {composed.file.name}, with Talos {workspace.contract}."]
    for chart in rendering.charts if scratch.is_addon else ():
        lines += (f"# extension: {each.text}" for each in chart.extensions)
        lines += (f"# kernel argument: {each.text}" for each in chart.kernel_args)
    text = writer.dump(masking.mask_secrets(changes, workspace.redactor))
    return workspace.redactor.redact("\n".join([*lines, text]))

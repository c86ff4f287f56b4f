"""What a config holds beyond the tables: kinds, fields and values of a newer Talos.

An import keeps them as they are, and lists them under `validation.allow` in Chart.yaml. With Talos's published
schema, it learns them as `schema add` does.
"""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ... import errors
from ...project import chartfile
from ...project import learned as learned_files
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import decode, directives, scalar_types
from ...talos import schema as schemas
from ...talos.learning import outline
from ...yamltree import nodes, reader
from . import sources
from . import stage as stages

_KEY = "validation.allow"
# Kinds share their endings, so only a much closer name suggests a typo.
_KIND_CLOSENESS = 0.92


class Unknown(NamedTuple):
    """A kind or a field, as `validation.allow` names it.

    `since` is the later release that has it. `guess` is the hint for one that looks like a typo.
    """

    name: str
    where: errors.Location
    since: contracts.Contract | None
    guess: str | None


def find(
    roots: Iterable[nodes.Node], contract: contracts.Contract, learned: Sequence[schemas.Learned] = ()
) -> list[Unknown]:
    """Find what a release's tables, and what was `learned`, lack in the documents of a config or a patch."""
    schema = schemas.Schema(contract, (), learned)
    found: list[Unknown] = []
    for root in (root for root in roots if isinstance(root, nodes.Map)):
        kind = root.text("kind")
        if kind and kind not in schema.kinds:
            guess = decode.suggest(kind, schemas.make_newest(learned).kinds, _KIND_CLOSENESS)
            found.append(Unknown(kind, root.entries["kind"].where, schema.first_release_with(kind), guess))
        elif document := configs.identify(root, schema, []):
            found += _find_fields(root, schema.root(document.kind), document.kind, (), schema)
    return found


def _find_fields(
    node: nodes.Node, wanted: schemas.Type, kind: str, keys: tuple[str, ...], schema: schemas.Schema
) -> Iterator[Unknown]:
    if isinstance(node, nodes.Seq) and wanted.kind == "list":
        for item in node.items:
            yield from _find_fields(item, wanted.item, kind, keys, schema)
    elif isinstance(node, nodes.Map) and wanted.kind in ("map", "struct"):
        for key, child in node.entries.items():
            inner = (*keys, key)
            if wanted.kind == "map" or key in wanted.fields:
                child_type = wanted.item if wanted.kind == "map" else wanted.fields[key].type
                yield from _find_fields(child, child_type, kind, inner, schema)
            elif key != directives.KEY:
                since, guess = schema.first_release_with(kind, inner), decode.suggest(key, wanted.fields)
                yield Unknown(decode.label(kind, inner), child.where, since, guess)
    elif isinstance(node, nodes.Scalar) and wanted.kind == "enum" and node.value is not None:
        try:
            scalar_types.read(node, wanted, schema.contract)
        except ValueError:
            guess = decode.suggest(node.text, wanted.enum["values"])
            yield Unknown(decode.label(kind, keys), node.where, None, guess)


def refuse_typos(found: Iterable[Unknown], vouched: Collection[str]) -> None:
    """Raise for each name that is close to a known one, unless the user has `vouched` for it."""
    problems = [
        errors.Problem(
            f"`{each.name}` is not known, or its value is not",
            each.where,
            f"{each.guess} If your Talos has it, import again with `--allow {each.name}`, "
            "or with --schema and its config.schema.json",
        )
        for each in found
        if each.guess and not each.since and each.name not in vouched
    ]
    if problems:
        raise errors.ProblemsError(problems)


def admit(
    given: Sequence[sources.Source],
    vouched: Collection[str],
    learned: tuple[schemas.Learned, ...],
    notes: list[errors.Problem],
) -> list[sources.Source]:
    """Return the sources with what the tables lack allowed, and add a note on each such name.

    What a node runs is no typo, and its own release's tables judge it, as a patch release can add a field.
    """
    found: list[Unknown] = []
    newest = schemas.make_newest(learned).contract
    for source in given:
        running = source.facts.release if source.facts else None
        lacking = find(reader.load(source.text, nodes.Source(source.label)), running or newest, learned)
        if source.facts is None:
            refuse_typos(lacking, vouched)
        found += lacking
    notes += describe(found)
    allowed = frozenset([*vouched, *(each.name for each in found)])
    return [dataclasses.replace(source, allowed=allowed, learned=learned) for source in given]


def describe(found: Sequence[Unknown]) -> list[errors.Problem]:
    """Make one note for each name, at the first place that has it."""
    first: dict[str, Unknown] = {}
    for each in found:
        first.setdefault(each.name, each)
    hint = (
        f"{chartfile.NAME} lists it under `{_KEY}`. talm-py cannot tell which of its values are secret: "
        f"read them before the first commit. If it comes from a newer Talos, {schemas.ADD_SCHEMA}"
    )
    return [
        errors.Problem(
            f"`{name}` is kept unchecked: "
            + (f"talm-py knows it from Talos {each.since} on" if each.since else "it is new to talm-py"),
            each.where,
            f"once the pin is {each.since}, take it out of `{_KEY}` in {chartfile.NAME}"
            if each.since
            else hint,
        )
        for name, each in first.items()
    ]


def learn(stage: stages.Stage, learned: Iterable[outline.Outline]) -> None:
    """Store what was learned in the staged project."""
    for each in filter(learned_files.is_needed, learned):
        stage.write(learned_files.name_file(each.contract), each.dump())


def allow(stage: stages.Stage, names: Collection[str]) -> None:
    """Add names to `validation.allow` in the staged Chart.yaml."""
    listed = [item.text for item in stage.workspace().project.chart.items(_KEY)]
    if added := sorted(set(names).difference(listed)):
        stage.set(chartfile.NAME, _KEY, [*listed, *added])

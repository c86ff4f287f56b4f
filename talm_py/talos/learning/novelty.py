"""Tell what an outline has that the tables and the rules lack."""

from collections.abc import Iterator

from ... import errors
from ...yamltree import nodes
from .. import config as configs
from .. import contract as contracts
from .. import decode, validation
from .. import schema as schemas
from . import outline, published


def learn(text: str, file: str, contract: contracts.Contract | None = None) -> outline.Outline:
    """Read a published schema, and keep what talm-py lacks. Its release is `contract`, or the one that it names."""
    return keep_new(_mark_deprecated(published.read(text, file, contract)))


def _mark_deprecated(whole: outline.Outline) -> outline.Outline:
    """Mark the sections of v1alpha1 that a whole schema lacks: Talos leaves out what it has deprecated."""
    legacy, root = dict(whole.kinds[schemas.LEGACY]), schemas.Schema(whole.contract).root(schemas.LEGACY)
    for top in ("machine", "cluster"):
        if isinstance(section := legacy.get(top), dict):
            legacy[top] = section | {
                key: outline.DEPRECATED for key in root.member(top).fields if key not in section
            }
    return whole._replace(kinds=whole.kinds | {schemas.LEGACY: legacy})


def keep_new(whole: outline.Outline) -> outline.Outline:
    """Return the outline without what talm-py already takes for that release."""
    schema = schemas.Schema(whole.contract)
    kinds: outline.Kinds = {}
    for name, shape in whole.kinds.items():
        if name in schema.kinds:
            fields = {key: each for key, each in shape.items() if key != "apiVersion"}
            if isinstance(new := _keep_new(fields, schema.root(name), name, (), schema), dict):
                kinds[name] = new
        # Of a kind's two spellings, the tables know which is right.
        elif not whole.kinds.keys() & schema.kinds.keys() & {f"{name}Config", name.removesuffix("Config")}:
            kinds[name] = shape
    return outline.Outline(whole.contract, kinds)


def _keep_new(
    shape: outline.Shape, known: schemas.Type, kind: str, path: nodes.Path, schema: schemas.Schema
) -> "outline.Shape | None":
    if shape == outline.TEXTS and known.kind == "string":
        return shape
    if words := outline.read_choice(shape):
        at = (*path, 0) if known.kind == "list" else path
        if not (refused := [word for word in words if _is_refused(word, kind, at, schema)]):
            return None
        return [outline.spell_choice(refused)] if known.kind == "list" else outline.spell_choice(refused)
    new: dict[str, outline.Shape] = {}
    for key, inner, of in outline.list_members(shape, known):
        kept: outline.Shape | None
        if inner == outline.DEPRECATED:
            kept = inner if key in known.fields and not known.fields[key].deprecated else None
        else:
            kept = inner if of is None else _keep_new(inner, of, kind, (*path, key or 0), schema)
        if kept is not None:
            new[key] = kept
    return None if not new else [new[""]] if isinstance(shape, list) else new


def _is_refused(word: str, kind: str, path: nodes.Path, schema: schemas.Schema) -> bool:
    """Many choices are in the rules and not in the tables, so try the word, with and without allowing its field."""
    data: object = word
    for step in reversed(path[1:]):
        data = {step: data} if isinstance(step, str) else [data]
    document = configs.Document(kind, "", nodes.build_map({path[0]: data}, nodes.Source("")))
    label = decode.label(kind, tuple(step for step in path if isinstance(step, str)))
    return bool(_judge(document, schema) - _judge(document, schema.allowing([label])))


def _judge(document: configs.Document, schema: schemas.Schema) -> set[errors.Problem]:
    problems: list[errors.Problem] = []
    decoded = configs.decode_document(document, schema, problems)
    return set(problems or validation.validate(configs.Config((decoded,), schema)).errors)


def list_names(learned: outline.Outline, *, deprecated: bool = False) -> list[str]:
    """Name the new kinds and the new or changed fields, as `validation.allow` would; or else the `deprecated` ones."""
    schema = schemas.Schema(learned.contract)
    return [
        decode.label(name, keys)
        for name, shape in learned.kinds.items()
        for keys, found in _walk(shape, schema.root(name) if name in schema.kinds else None, ())
        if (found == outline.DEPRECATED) == deprecated
    ]


def _walk(
    shape: outline.Shape, known: schemas.Type | None, keys: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], outline.Shape]]:
    if known is None or isinstance(shape, str):
        yield keys, shape
        return
    for key, inner, of in outline.list_members(shape, known):
        yield from _walk(inner, of, (*keys, key) if key else keys)

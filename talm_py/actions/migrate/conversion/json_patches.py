"""A JSON6902 patch as the strategic patch that does the same.

An operation is translated from its path, so that the result fits any node. Only one that counts its way into a
list needs the configs below the patch, which tell what the item is called.
"""

import contextlib
import functools
from collections.abc import Sequence

from .... import errors
from ....secrets import references
from ....talos import base, delta, diff, directives, jsonpatch, patch
from ....talos import bundle as bundles
from ....talos import config as configs
from ....talos import contract as contracts
from ....talos import schema as schemas
from ....yamltree import nodes
from . import draft

_HINT = "write it as a strategic patch, where `$patch: delete` and `$patch: replace` change what is there"
# All that a strategic patch may repeat of a lower layer, whose other values could be secrets.
_NAMING_KEYS = {
    "name",
    "interface",
    "deviceSelector",
    "vlanId",
    "path",
    "mountPath",
    "destination",
    "network",
}


def merge_form(operations: nodes.Seq, context: draft.Context, notes: list[errors.Problem]) -> nodes.Map:
    """Translate a patch. Raises unless the result does to every config below it what the operations did."""
    is_alone = not context.inputs
    states = list(context.inputs) or [_generated()]
    inputs, result = list(states), nodes.build_map({}, operations.source, operations.line)
    for operation in operations.items:
        if not isinstance(operation, nodes.Map) or not operation.text("path").startswith("/"):
            raise errors.TalmError(
                "a JSON6902 operation needs `op` and a `path` from `/`", where=operation.where
            )
        if operation.text("op") == "test":
            notes.append(
                errors.Problem("a strategic patch has no `test`, so this one is dropped", operation.where)
            )
            continue
        step = _translate(operation, states, context)
        states = [_advance(state, operation, step, context, lenient=is_alone) for state in states]
        result = _fold(result, step, [each.legacy for each in inputs])
    for before, wanted in zip(inputs, states, strict=True):
        if not diff.same(_merge(before, result, context).normalised().legacy, wanted.normalised().legacy):
            raise _refusal(
                operations, "merging its values gives another result, such as a repeated item only once"
            )
    if is_alone:
        notes += _notes_on_merging(operations, result)
    return result


def _refusal(node: nodes.Node, reason: str) -> errors.TalmError:
    return errors.TalmError(f"this JSON6902 patch has no merge form: {reason}", where=node.where, hint=_HINT)


@functools.cache
def _generated() -> configs.Config:
    """Stand in for the config that a patch is written for: the last one of a single document."""
    secrets = bundles.generate(rsa_service_account=False)
    contract = contracts.parse("v1.11")
    inputs = base.Inputs(
        secrets, "controlplane", "cluster", "https://192.0.2.1:6443", contract.default_kubernetes
    )
    return base.generate(inputs, schemas.Schema(contract))


def _notes_on_merging(operations: nodes.Seq, result: nodes.Map) -> list[errors.Problem]:
    message = "the JSON6902 patch is now a strategic one, with the same result on a generated config"
    notes = [
        errors.Problem(
            message, operations.where, "its lists and sections now add to those of earlier patches"
        )
    ]
    hint = "apply it with `talm-py machineconfig patch`"
    replacing = (node for node in nodes.walk(result) if draft.directive(node) == "replace")
    return (
        notes
        + [
            errors.Problem("this needs `$patch: replace`, which talosctl lacks", node.where, hint)
            for node in replacing
        ][:1]
    )


def _translate(operation: nodes.Map, states: Sequence[configs.Config], context: draft.Context) -> nodes.Map:
    if operation.text("op") not in ("add", "replace", "remove"):
        raise _refusal(operation, "only `add`, `replace` and `remove` have one")
    keys = jsonpatch.split_pointer(operation.text("path"))
    field = schemas.Field(type=states[0].schema.root(configs.LEGACY))
    below: list[nodes.Node | None] = [state.legacy for state in states]
    for depth, key in enumerate(keys):
        is_list = field.type.kind == "list" or any(isinstance(each, nodes.Seq) for each in below)
        # Talos takes some fields whole from a patch, so a change inside one has to restate the rest.
        is_whole = field.replaced and _is_set(below)
        appends = operation.text("op") == "add" and (key == "-" or (is_list and _is_end(key, below)))
        if appends and depth == len(keys) - 1 and not is_whole:
            return _nest(keys[:-1], [_value(operation)], operation)
        if is_list or is_whole:
            return _by_difference(operation, states, context)
        in_struct = field.type.kind == "struct"
        field = field.type.fields.get(key) or schemas.Field(
            type=schemas.ANY if in_struct else field.type.item
        )
        below = [each.find(key) if isinstance(each, nodes.Map) else None for each in below]
    return _nest(keys, _setting(operation, field, _is_set(below)), operation)


def _is_set(found: Sequence[nodes.Node | None]) -> bool:
    return any(each is not None and each.data() for each in found)


def _is_end(key: str, lists: Sequence[nodes.Node | None]) -> bool:
    return all(key in ("-1", str(len(each.items) if isinstance(each, nodes.Seq) else 0)) for each in lists)


def _value(operation: nodes.Map) -> nodes.Node:
    value = operation.entries.get("value")
    return draft.copy_tree(value) if value else draft.build_at(None, operation)


def _setting(operation: nodes.Map, field: schemas.Field, is_set: bool) -> object:
    """Give what takes a field's place. A merge adds to a collection, and passes over an empty value."""
    value = _value(operation)
    is_empty = value.tag is None and not value.data() and value.data() is not False
    if operation.text("op") == "remove" or nodes.is_null(value) or (is_set and is_empty):
        return draft.DELETE
    return draft.mark_replacing(value) if is_set and not field.replaced else value


def _nest(keys: Sequence[str], value: object, operation: nodes.Map) -> nodes.Map:
    for key in reversed(keys[1:]):
        value = {key: value}
    return nodes.build_map({keys[0]: value}, operation.source, operation.line)


def _by_difference(
    operation: nodes.Map, states: Sequence[configs.Config], context: draft.Context
) -> nodes.Map:
    if context.values is None and any(node.tag for node in nodes.walk(operation)):
        raise _refusal(operation, "it changes a list in place, with a value that is not at hand")
    found: list[nodes.Node] = []
    for state in states:
        try:
            after = _operate(state, operation, context)
        except errors.TalmError:
            raise _refusal(operation, "it counts its way into a list that another file writes") from None
        found += delta.make_patch(state.normalised(), after.normalised()) or [draft.build_at({}, operation)]
    if not all(diff.same(each, found[0]) for each in found):
        raise _refusal(operation, "the item at that place is another one on each node")
    for path, leaf in nodes.leaves(found[0]):
        is_ours = leaf.source == operation.source or leaf.source.written or not leaf.data()
        if not (is_ours or directives.KEY in path or _NAMING_KEYS.intersection(path[-2:])):
            raise _refusal(operation, "it would have to restate a list that a lower layer writes")
    step = nodes.map_scalars(found[0], lambda leaf: _moved(leaf, operation))
    assert isinstance(step, nodes.Map)
    for node in nodes.walk(step):
        node.source, node.line, node.comments = operation.source, operation.line, None
    return step


def _moved(leaf: nodes.Scalar, operation: nodes.Map) -> nodes.Node:
    return nodes.Scalar(leaf.text, leaf.value, operation.source, operation.line).annotated_like(leaf)


def _resolve(node: nodes.Node, context: draft.Context) -> nodes.Node:
    return draft.blank_tags(node) if context.values is None else references.resolve(node, context.values)


def _operate(config: configs.Config, operation: nodes.Map, context: draft.Context) -> configs.Config:
    root = jsonpatch.apply([config.legacy], [_resolve(operation, context)], operation.where)
    return configs.from_nodes([root], operation.source.file, config.schema)


def _merge(config: configs.Config, step: nodes.Map, context: draft.Context) -> configs.Config:
    steps = patch.parse([_resolve(step, context)], config.schema)
    return patch.apply(config, steps, restating=True)


def _advance(
    config: configs.Config, operation: nodes.Map, step: nodes.Map, context: draft.Context, *, lenient: bool
) -> configs.Config:
    """Carry out an operation. What it misses in the stand-in config, an earlier patch may have written."""
    with contextlib.suppress(*[errors.TalmError] * lenient):
        if context.values is not None or not any(node.tag for node in nodes.walk(operation)):
            return _operate(config, operation, context)
    return _merge(config, step, context)


def _fold(first: nodes.Map, second: nodes.Map, below: Sequence[nodes.Map]) -> nodes.Map:
    """Join two patches to the same section of the configs `below`."""
    entries, below = dict(first.entries), () if draft.directive(first) else below
    for key, new in second.entries.items():
        old, held = entries.get(key), [found for each in below if (found := each.find(key))]
        if draft.is_delete(new) and old is not None and not held:
            del entries[key]  # Talos refuses to delete what is not there
        elif draft.is_delete(old):
            entries[key] = draft.mark_replacing(new)
        elif old is None or old.tag or new.tag or draft.directive(new):
            entries[key] = new
        elif isinstance(old, nodes.Map) and isinstance(new, nodes.Map):
            entries[key] = _fold(old, new, [each for each in held if isinstance(each, nodes.Map)])
        elif isinstance(old, nodes.Seq) and isinstance(new, nodes.Seq):
            entries[key] = old.having(old.items + new.items)
        else:
            entries[key] = new
    return first.having(entries)

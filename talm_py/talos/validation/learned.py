"""The checks of kinds and fields that a project learned from Talos's published schema.

That schema leaves words out of its choices, and calls some of them numbers. So these are warnings.
"""

from ...yamltree import nodes
from .. import decode
from .. import schema as schemas
from . import fields


def check(field: fields.Field, wanted: schemas.Type, kind: str, keys: tuple[str, ...] = ()) -> None:
    """Warn of each value at or below a field that the published schema does not expect."""
    if isinstance(field.node, nodes.Scalar) and not decode.is_allowed(
        kind, keys, field.findings.config.schema
    ):
        _check_value(field, wanted, decode.label(kind, keys))
    for child in field:
        if isinstance(child.key, str):
            check(child, wanted.member(child.key), kind, (*keys, child.key))
        else:
            check(child, wanted.item, kind, keys)


def _check_value(field: fields.Field, wanted: schemas.Type, name: str) -> None:
    hint = f"if Talos takes it, list `{name}` under `validation.allow` in Chart.yaml"
    if wanted.kind == "number" and isinstance(field.value, str):
        field.warn("is not a number, as Talos's schema wants", hint)
    elif wanted.learned and wanted.words and field and field.text.lower() not in map(str.lower, wanted.words):
        field.warn(f"is none of the words in Talos's schema: {', '.join(wanted.words)}", hint)

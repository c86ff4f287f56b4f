"""`!ref`, `!yaml` and `!json`, resolved in each patch before it is typed or merged."""

import contextlib
import json
import re
from collections.abc import Iterator

from .. import errors
from ..talos import decode, literals
from ..yamltree import nodes, scalars, writer

REF = "!ref"
_EMBEDDED = ("!yaml", "!json")
_STEP = re.compile(r"\[(\d+)\]|((?:\\.|[^.\[\\])+)")
_FILTERED = re.compile(r"(.*\S) +\| *(\w+)", re.DOTALL)
# A tag as it would stand in embedded text: at the start of a word, and not in quotes.
_LEFT_IN_TEXT = re.compile(r"(?:^|[\s:=\[,{])!ref[ \t]+[\w.-]+")


def resolve(node: nodes.Node, values: nodes.Map) -> nodes.Node:
    """Replace each `!ref` in a tree with its value, and each `!yaml` or `!json` with embedded text."""
    if node.tag == REF:
        return _look_up(node, values)
    if isinstance(node, nodes.Scalar):
        if node.tag in _EMBEDDED:
            hint = f"drop the `|` and write the content as YAML below {node.tag}"
            raise errors.TalmError(
                f"{node.tag} marks a mapping or a list, not text", where=node.where, hint=hint
            )
        if REF in node.text and _LEFT_IN_TEXT.search(node.text) and not _is_literal(node):
            hint = "write the text as a mapping tagged !yaml or !json; references work inside those"
            raise errors.TalmError("a !ref inside plain text is not resolved", where=node.where, hint=hint)
        return node
    resolved: nodes.Node
    if isinstance(node, nodes.Map):
        resolved = node.having({key: resolve(child, values) for key, child in node.entries.items()})
    else:
        assert isinstance(node, nodes.Seq)
        resolved = node.having([resolve(item, values) for item in node.items])
    if node.tag not in _EMBEDDED:
        return resolved
    resolved.tag = None
    text = _json(resolved) if node.tag == "!json" else _yaml(resolved)
    return nodes.Scalar(text, text, node.source._replace(written=node), node.line)


def _is_literal(node: nodes.Scalar) -> bool:
    """Quotes keep a look-alike as it is, unless they hold a whole YAML or JSON text."""
    return isinstance(node, nodes.Quoted) and "\n" not in node.text and not node.text.startswith(("{", "["))


def _json(node: nodes.Node) -> str:
    try:
        return json.dumps(node.data(), ensure_ascii=False, indent=2, allow_nan=False) + "\n"
    except ValueError:
        raise errors.TalmError("JSON has no .inf or .nan", where=node.where, hint="quote it") from None


def _yaml(node: nodes.Node) -> str:
    """A list of Kubernetes objects becomes a stream of documents, as a manifest needs."""
    if isinstance(node, nodes.Seq) and node.items:
        objects = [item for item in node.items if isinstance(item, nodes.Map) and item.text("apiVersion")]
        if len(objects) == len(node.items):
            return writer.dump(objects)
    return writer.dump([node])


def _look_up(node: nodes.Node, values: nodes.Map) -> nodes.Node:
    if not isinstance(node, nodes.Scalar) or not node.text:
        raise errors.TalmError("!ref takes a path in the values, such as registry.password", where=node.where)
    if filtered := _FILTERED.fullmatch(node.text):
        return _filter(filtered[2], _look_up(_reference(filtered[1], node), values), node)
    target: nodes.Node | None = values
    for index, key in _STEP.findall(node.text):
        key = re.sub(r"\\(.)", r"\1", key)
        siblings = target.entries if isinstance(target, nodes.Map) else {}
        if index and isinstance(target, nodes.Seq) and int(index) < len(target.items):
            target = target.items[int(index)]
        elif nodes.is_null(target := siblings.get(key)):
            hint = decode.suggest(
                key, set(siblings) - {key}, closeness=0.9 if siblings is values.entries else 0.7
            )
            hint = hint or "define it in a file that `templateOptions.valueFiles` of Chart.yaml lists"
            raise errors.TalmError(
                f"!ref {node.text}: the values have no such entry", where=node.where, hint=hint
            )
    if target is None or target is values:
        raise errors.TalmError(f"!ref {node.text}: this is not a path", where=node.where)
    return _place_value(target, node, node.text)


def _filter(name: str, value: nodes.Node, site: nodes.Scalar) -> nodes.Node:
    """Give a value in the form that a document takes, where v1alpha1 took another."""
    source = site.source._replace(written=_reference(site.text, site))
    text = value.text if isinstance(value, nodes.Scalar) else ""
    if name == "pem" and text:
        # Anything else stays as it is, for the field's own rule to judge: PEM text, or a secret's stand-in.
        with contextlib.suppress(ValueError):
            decoded = literals.binary(text).decode()
            text = decoded if "-----BEGIN " in decoded else text
        return nodes.build(text, source, site.line)
    state = value.data() if isinstance(value.data(), bool) else scalars.OLD_BOOLEANS.get(text)
    if name == "not" and state is not None:
        return nodes.build(not state, source, site.line)
    hint = "`| pem` takes a certificate or a key in base64, and `| not` takes true or false"
    raise errors.TalmError(f"!ref {site.text}: this filter does not fit", where=site.where, hint=hint)


def extend(reference: nodes.Scalar, suffix: str) -> nodes.Scalar:
    """Make a reference to a part of a reference's value (`.key`), or to another form of it (` | pem`)."""
    return _reference(reference.text + suffix, reference)


def _reference(path: str, site: nodes.Node) -> nodes.Scalar:
    written = nodes.string(path, site)
    written.tag = REF
    return written


def _place_value(value: nodes.Node, site: nodes.Node, path: str) -> nodes.Node:
    """Copy a value to where the reference stands. Each part of the copy remembers its path."""
    source = site.source._replace(written=_reference(path, site))
    if isinstance(value, nodes.Map):
        entries = {
            key: _place_value(child, site, f"{path}.{_escape_key(key)}")
            for key, child in value.entries.items()
        }
        return nodes.Map(entries, source, site.line)
    if isinstance(value, nodes.Seq):
        return nodes.Seq(
            [_place_value(item, site, f"{path}[{at}]") for at, item in enumerate(value.items)],
            source,
            site.line,
        )
    assert isinstance(value, nodes.Scalar)
    return nodes.Scalar(value.text, value.value, source, site.line)


def _escape_key(key: str) -> str:
    return re.sub(r"([.\[\\])", r"\\\1", key)


def written_in(node: nodes.Node) -> Iterator[nodes.Scalar]:
    """Yield the `!ref` scalars of an unresolved tree."""
    return (leaf for _, leaf in nodes.leaves(node) if isinstance(leaf, nodes.Scalar) and leaf.tag == REF)

"""Leave secrets out of a generated part, and put them back when it is used."""

from collections.abc import Iterator

from .. import errors
from ..secrets import fields, redaction, standins
from ..talos import diff, directives, schema
from ..yamltree import nodes

MASK = redaction.MASK
_STRUCTURAL = ("apiVersion", "kind", "type", directives.KEY)
_SHORTEST_SECRET_KEY = 12


def kind_of(root: nodes.Node) -> str:
    """Return the kind of an undecoded document; v1alpha1 if it names none."""
    return (root.text("kind") if isinstance(root, nodes.Map) else "") or schema.LEGACY


def mask_secrets(roots: list[nodes.Node], redactor: redaction.Redactor) -> list[nodes.Node]:
    """Put the mask in place of each scalar that holds an encrypted value, or sits in a field that Talos redacts.

    What only looks like a secret stays: it came from a committed file, and a node file's bytes are a promise.
    """
    result = []
    for root in roots:
        found = fields.find(kind_of(root), root, fields.Certainty.DECLARED)
        redactor.add(node.text[span.start : span.end] for node, spans in found for span in spans)
        result.append(
            _mask_node(root, {id(node) for node, _ in found}, redactor)
            if found or redactor.has_values
            else root
        )
    return result


def mask_stand_ins(roots: list[nodes.Node], stand_ins: standins.StandIns) -> list[nodes.Node]:
    """Mask a render that was made with stand-ins. No real secret is known to it, so none changes its bytes."""
    redactor = redaction.Redactor()
    found = (each for root in roots for each in nodes.walk(root))
    texts = [(each.text if isinstance(each, nodes.Scalar) else "", each.comments) for each in found]
    redactor.add_values(stand_ins.find(texts))
    return mask_secrets(roots, redactor)


def _mask_node(node: nodes.Node, secret: set[int], redactor: redaction.Redactor) -> nodes.Node:
    copy: nodes.Node
    if isinstance(node, nodes.Map):
        for key, child in node.entries.items():
            if len(key) >= _SHORTEST_SECRET_KEY and redactor.is_value(key):
                hint = "keys cannot be kept out of a node file; write this setting in a `.j2` patch"
                raise errors.TalmError("a secret is used as a key", where=child.where, hint=hint)
        copy = node.having(
            {
                key: child if key in _STRUCTURAL and _is_word(child) else _mask_node(child, secret, redactor)
                for key, child in node.entries.items()
            }
        )
    elif isinstance(node, nodes.Seq):
        copy = node.having([_mask_node(item, secret, redactor) for item in node.items])
    else:
        assert isinstance(node, nodes.Scalar)
        hidden = node.tag is None and (id(node) in secret or redactor.holds_value(node.text))
        copy = nodes.Scalar(*((MASK, MASK) if hidden else (node.text, node.value)), node.source, node.line)
        copy.annotated_like(node)
    if node.comments:
        copy.comments = nodes.Comments(
            tuple(map(redactor.redact_known, node.comments.above)),
            redactor.redact_known(node.comments.beside),
        )
    return copy


def _is_word(node: nodes.Node) -> bool:
    """Tell the words that say what a document is. Masking one would give away a secret that is part of it."""
    known = ("v1alpha1", "controlplane", "worker", "delete", "replace")
    return isinstance(node, nodes.Scalar) and (node.text in known or node.text.endswith("Config"))


def restore_secrets(written: list[nodes.Node], rendered: list[nodes.Node]) -> list[nodes.Node]:
    """Fill each mask from the same place in a fresh render. One that cannot be filled stays; see `unfilled`."""
    return _restore_items([root for root in written if not nodes.is_null(root)], rendered)


def find_unfilled(written: list[nodes.Node], rendered: list[nodes.Node]) -> Iterator[nodes.Node]:
    """Yield the masks that `restored` left; none if the render itself has `***` as a value."""
    literal = any(_is_mask(leaf) for root in rendered for _, leaf in nodes.leaves(root))
    return (leaf for root in written for _, leaf in nodes.leaves(root) if _is_mask(leaf) and not literal)


def _is_mask(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Scalar) and node.text == MASK


def _restore_node(node: nodes.Node, fresh: nodes.Node | None) -> nodes.Node:
    if _is_mask(node) and isinstance(fresh, nodes.Scalar):
        return nodes.Scalar(fresh.text, fresh.value, node.source, node.line)
    if isinstance(node, nodes.Map) and isinstance(fresh, nodes.Map):
        return node.having(
            {key: _restore_node(child, fresh.entries.get(key)) for key, child in node.entries.items()}
        )
    if isinstance(node, nodes.Seq) and isinstance(fresh, nodes.Seq):
        return node.having(_restore_items(node.items, fresh.items))
    return node


def _restore_items(items: list[nodes.Node], fresh: list[nodes.Node]) -> list[nodes.Node]:
    """Pair items by content, else by what names them. Never by position: that could misplace a secret."""
    partners: dict[int, nodes.Node] = {}
    free = list(fresh)
    for fits in (_fits_exactly, _has_same_name):
        for literal in (True, False):
            for index, item in enumerate(items):
                if index in partners or literal == any(_is_mask(leaf) for _, leaf in nodes.leaves(item)):
                    continue
                candidates = [other for other in free if fits(item, other)]
                twins = [
                    at for at, other in enumerate(items) if at not in partners and diff.same(item, other)
                ]
                if candidates and (literal or len(candidates) == len(twins)):
                    partners[index] = candidates[0]
                    free.remove(candidates[0])
    return [_restore_node(item, partners.get(index)) for index, item in enumerate(items)]


def _fits_exactly(item: nodes.Node, fresh: nodes.Node) -> bool:
    return diff.same(_restore_node(item, fresh), fresh)


def _has_same_name(item: nodes.Node, fresh: nodes.Node) -> bool:
    if not (isinstance(item, nodes.Map) and isinstance(fresh, nodes.Map)):
        return False
    keys = ("kind", "name", "interface", "deviceSelector", "vlanId", "path", "mountPath", "publicKey", "slot")
    return all(item.get(key) in (MASK, fresh.get(key)) for key in keys)

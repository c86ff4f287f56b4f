"""Choose the scalars that `import` keeps out of committed files."""

from ...compose import masking
from ...secrets import fields
from ...yamltree import nodes


def found_in(document: nodes.Node) -> list[fields.Found]:
    """Find the secrets of an undecoded document, or of a tree of values."""
    return fields.find(masking.kind_of(document), document)

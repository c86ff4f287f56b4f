"""JSON6902 as Talos applies it: a little looser than the RFC, and on a single document."""

import re
from collections.abc import Callable

from .. import errors
from ..yamltree import nodes

_Edit = Callable[[nodes.Node, str], nodes.Node]


class _FailedError(Exception):
    pass


def apply(roots: list[nodes.Node], operations: list[nodes.Node], where: errors.Location) -> nodes.Node:
    """Apply operations in order to the one document in `roots`. `where` names the patch in errors."""
    if len(roots) != 1:
        raise errors.TalmError(
            f"a JSON6902 patch needs a config of one document, and this has {len(roots)}",
            where=where,
            hint="write a strategic patch; it can delete (`$patch: delete`) and replace (`$patch: replace`)",
        )
    root = roots[0]
    for operation in operations:
        try:
            root = _operate(root, operation)
        except _FailedError as failure:
            raise errors.TalmError(f"JSON6902 operation failed: {failure}", where=operation.where) from None
    return root


def _operate(root: nodes.Node, operation: nodes.Node) -> nodes.Node:
    if not isinstance(operation, nodes.Map) or "path" not in operation.entries:
        raise _FailedError("it must be a mapping with `op` and `path`")
    null = nodes.build(None, operation.source, operation.line)
    value = operation.entries.get("value", null)
    path = split_pointer(operation.text("path"))
    match operation.text("op"):
        case "add":
            return _put(root, path, value, insert=True)
        case "replace":
            return _put(root, path, value, insert=False)
        case "remove":
            return _edit(root, path, _remove)
        case "copy":
            return _put(root, path, _get(root, split_pointer(operation.text("from"))) or null, insert=True)
        case "move":
            origin = split_pointer(operation.text("from"))
            return _put(_edit(root, origin, _remove), path, _get(root, origin) or null, insert=True)
        case "test":
            if (_get(root, path) or null).data() != value.data():
                raise _FailedError(f"the test of {operation.text('path')} does not hold")
            return root
    raise _FailedError("`op` must be add, remove, replace, move, copy or test")


def split_pointer(text: str) -> list[str]:
    """Split a path into its keys."""
    if text and not text.startswith("/"):
        raise _FailedError("a path starts with `/`")
    return [part.replace("~1", "/").replace("~0", "~") for part in text.split("/")[1:]]


def _index(key: str, length: int) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,9}", key) or not -length <= int(key) < length:
        raise _FailedError(f"the list has no index `{key}`")
    return int(key) % length


def _child(node: nodes.Node | None, key: str) -> nodes.Node | None:
    if isinstance(node, nodes.Map):
        return node.entries.get(key)
    if isinstance(node, nodes.Seq):
        return node.items[_index(key, len(node.items))]
    raise _FailedError(f"the parent of `{key}` does not exist")


def _get(root: nodes.Node, path: list[str]) -> nodes.Node | None:
    node: nodes.Node | None = root
    for key in path:
        node = _child(node, key)
    return node


def _edit(node: nodes.Node | None, path: list[str], edit: _Edit) -> nodes.Node:
    if not path:
        raise _FailedError("the path is empty")
    if not isinstance(node, nodes.Map | nodes.Seq):
        raise _FailedError(f"the parent of `{path[0]}` does not exist")
    if len(path) == 1:
        return edit(node, path[0])
    return _set(node, path[0], _edit(_child(node, path[0]), path[1:], edit), insert=False)


def _put(root: nodes.Node, path: list[str], value: nodes.Node, *, insert: bool) -> nodes.Node:
    if not path and not insert:
        return value
    return _edit(root, path, lambda parent, key: _set(parent, key, value, insert=insert))


def _set(parent: nodes.Node, key: str, value: nodes.Node, *, insert: bool) -> nodes.Node:
    if isinstance(parent, nodes.Map):
        return parent.having(parent.entries | {key: value})
    assert isinstance(parent, nodes.Seq)
    items = list(parent.items)
    if insert:
        items.insert(len(items) if key == "-" else _index(key, len(items) + 1), value)
    else:
        items[_index(key, len(items))] = value
    return parent.having(items)


def _remove(parent: nodes.Node, key: str) -> nodes.Node:
    if isinstance(parent, nodes.Seq):
        index = _index(key, len(parent.items))
        return parent.having(parent.items[:index] + parent.items[index + 1 :])
    if not isinstance(parent, nodes.Map) or key not in parent.entries:
        raise _FailedError(f"there is no key `{key}` to remove")
    return parent.having({name: value for name, value in parent.entries.items() if name != key})

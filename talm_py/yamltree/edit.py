"""Change one value in a user's file, and leave every other byte alone."""

import re

from .. import errors
from . import nodes, reader, writer

_VALUE = r"""(?:"(?:\\.|[^"\\\r\n])*"|'(?:''|[^'\r\n])*'|(?:(?! #)[^\s,}])*(?: +(?!#)[^\s,}]+)*)"""


def set_text(text: str, file: str, path: tuple[str, ...], value: str) -> str:
    """Set a string, adding its key (and sections above it) if need be."""
    tree = reader.load_map(text, file)
    lines = text.split("\n")
    depth = next((at for at in range(len(path)) if tree.find(*path[: at + 1]) is None), len(path))
    holder = tree.find(*path[:depth]) or tree
    if depth == len(path):
        pattern = rf"""(["']?{re.escape(path[-1])}["']? *:)(?: +(?!#){_VALUE})?"""
        lines[holder.line - 1] = re.sub(
            pattern, lambda key: f"{key[1]} {writer.quote(value)}", lines[holder.line - 1], count=1
        )
    else:
        children = list(holder.entries.values()) if isinstance(holder, nodes.Map) else []
        beside = lines[(children[0] if children else holder).line - 1] if depth else ""
        indent = len(beside) - len(beside.lstrip()) + (2 if depth and not children else 0)
        added = [f"{' ' * (indent + 2 * level)}{key}:" for level, key in enumerate(path[depth:])]
        added[-1] += f" {writer.quote(value)}"
        at = holder.line if depth else len(lines) - (lines[-1] == "")
        lines[at:at] = [line + ("\r" if "\r\n" in text else "") for line in added]
    changed = "\n".join(lines)
    if not _holds(changed, file, path, value):
        hint = f"set `{'.'.join(path)}` to {writer.quote(value)} by hand"
        raise errors.TalmError("cannot change this value in place", where=holder.where, hint=hint)
    return changed


def _holds(text: str, file: str, path: tuple[str, ...], value: str) -> bool:
    try:
        return bool(reader.load_map(text, file).get(*path) == value)
    except errors.TalmError:
        return False

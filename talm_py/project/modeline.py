"""The `# talm: key=[...], ...` line that says what a node file is for."""

import json
import re
from typing import NamedTuple

from .. import errors

PREFIX = "# talm: "
_KEY = re.compile(r"\s*([^=,\[\]\"]+)=\s*")
_SEPARATOR = re.compile(r"\s*(?:,\s*|\Z)")
_HINT = 'write it like `# talm: nodes=["192.0.2.4"], endpoints=["192.0.2.4"], templates=["templates/worker.yaml"]`'


class Modeline(NamedTuple):
    """What a modeline says. `str()` gives the line."""

    nodes: tuple[str, ...] = ()
    endpoints: tuple[str, ...] = ()
    templates: tuple[str, ...] = ()
    sets: tuple[str, ...] = ()
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = (
            f"{key}={json.dumps(list(items), separators=(',', ':'), ensure_ascii=False)}"
            for key, items in self._asdict().items()
            if items or key not in ("sets", "values")
        )
        return PREFIX + ", ".join(parts)


def parse(line: str, where: errors.Location) -> Modeline:
    """Parse a modeline. Unknown keys are ignored, as in talm."""
    text = line.strip().removeprefix(PREFIX.strip())
    found = {}
    position = 0
    while position < len(text):
        key = _KEY.match(text, position)
        try:
            if not key or not re.match(r"\[\s*[\"\]]", text[key.end() :]):
                raise ValueError
            items, end = json.JSONDecoder().raw_decode(text, key.end())
            separator = _SEPARATOR.match(text, end)
            if not separator or not all(isinstance(item, str) and item.isprintable() for item in items):
                raise ValueError
        except (ValueError, RecursionError):
            raise errors.TalmError("the modeline is malformed", where=where, hint=_HINT) from None
        found[key[1]], position = tuple(items), separator.end()
    return Modeline(**{key: items for key, items in found.items() if key in Modeline._fields})

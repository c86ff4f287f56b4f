"""The configs to import, and where each came from."""

import pathlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ... import errors
from ...machine import facts as node_facts
from ...project import files
from ...talos import schema as schemas
from ...yamltree import nodes, reader


@dataclass(frozen=True, kw_only=True)
class Source:
    """One config to import. `label` names it in messages; `stem` names its node file if it has no hostname.

    `allowed` names the kinds and fields to let through unchecked, and `learned` gives others their types.
    """

    label: str
    text: str
    stem: str
    address: str = ""
    endpoints: tuple[str, ...] = ()
    facts: node_facts.Facts | None = None
    allowed: frozenset[str] = frozenset()
    learned: tuple[schemas.Learned, ...] = ()


def from_files(
    paths: Sequence[pathlib.Path], addresses: Sequence[str], endpoints: tuple[str, ...]
) -> list[Source]:
    """Read config files, or what `talosctl get machineconfig -o yaml` printed. `addresses` pair up in order."""
    if addresses and len(addresses) != len(paths):
        raise errors.TalmError(
            f"--nodes names {len(addresses)} addresses for {len(paths)} configs",
            hint="give one address for each config, in the same order, or none",
        )
    return [
        _from_file(path, address, endpoints)
        for path, address in zip(paths, addresses or [""] * len(paths), strict=True)
    ]


def _from_file(path: pathlib.Path, address: str, endpoints: tuple[str, ...]) -> Source:
    label = str(path)
    text = files.read(path, label)
    first = next((root for root in reader.load(text, nodes.Source(label)) if not nodes.is_null(root)), None)
    # What `talosctl get machineconfig -o yaml` prints.
    if isinstance(first, nodes.Map) and {"metadata", "spec"} <= first.entries.keys():
        facts = node_facts.parse(text, label)
        if running := facts.get(node_facts.MACHINE_CONFIG, "v1alpha1"):
            text, address = node_facts.config_text(running), address or facts.node
    return Source(label=label, text=text, stem=path.stem, address=address, endpoints=endpoints)


def slug(text: str) -> str:
    """Make text from a node or a config safe as the name of a file or a value."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def pick_unused_name(name: str, taken: Collection[str]) -> str:
    """Return the name, or else the first of `NAME-2`, `NAME-3`, ... that is not taken."""
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 2))
    return next(each for each in (name, *numbered) if each not in taken)

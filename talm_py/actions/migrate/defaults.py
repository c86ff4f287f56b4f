"""The defaults that a release gives to new clusters. A migration offers them, and turns none on."""

import functools
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ... import errors
from ...talos import contract as contracts
from ...talos import schema as schemas
from ...yamltree import nodes, reader
from .conversion import convert, draft
from .proof import effective


class Default(NamedTuple):
    """A row of `tables/defaults.yaml`."""

    name: str
    since: str
    setting: str
    title: str
    effect: str
    keep: str
    was: bool | None = None
    role: str = ""
    take: str = ""

    def is_as_before(self, role: str, settings: effective.Settings) -> bool:
        """Tell whether this default is for a node's role, and the node does not have it."""
        return self.role in ("", role) and settings.get(self.setting) == self.was

    @property
    def summary(self) -> str:
        if self.was:
            return f"keeps {self.title} on, which the {self.since} base leaves out"
        return f"keeps {self.title} off, which Talos {self.since} turns on for new clusters"


class Node(NamedTuple):
    """A node's settings under its present `contract`, and what they would be after it."""

    name: str
    role: str
    contract: contracts.Contract
    old: effective.Settings
    new: effective.Settings


class Patch(NamedTuple):
    """A new patch file that declines a default, and the note that offers it."""

    file: str
    text: str
    note: errors.Problem


@functools.cache
def _table() -> list[Default]:
    path = schemas.TABLES / "defaults.yaml"
    [rows] = reader.load(path.read_text(encoding="utf-8"), nodes.Source(path.name))
    return [Default(**row) for row in rows.data()]


def _up_to(contract: contracts.Contract) -> Iterator[Default]:
    return (default for default in _table() if contract.at_least(default.since))


def decline(migrated: Sequence[Node], schema: schemas.Schema) -> Iterator[Patch]:
    """Make a patch for each default that a node would gain: one for the cluster, unless its nodes differ."""
    for default in _up_to(schema.contract):
        concerned = [node for node in migrated if default.role in ("", node.role)]
        without = [node for node in concerned if default.is_as_before(node.role, node.old)]
        older = (node for node in without if not node.contract.at_least(default.since))
        gaining = [node for node in older if not default.is_as_before(node.role, node.new)]
        if not gaining:
            continue
        folders = [f"sets/{default.role}" if default.role else "cluster"]
        if len(without) < len(concerned):
            folders = [f"nodes/{node.name}" for node in gaining]
        hint = f"{default.effect} To take the new default, delete this file."
        heading = textwrap.wrap(f"This {default.summary}. {hint}", 116)
        text = "".join(f"# {line}\n" for line in heading) + _in_shape(default, schema)
        for folder in folders:
            file = f"patches/{folder}/100-{default.name}.yaml"
            yield Patch(file, text, errors.Problem(default.summary, errors.Location(file), hint))


def _in_shape(default: Default, schema: schemas.Schema) -> str:
    context = draft.Context(schema=schema, role=default.role, keep={"machine.install": "as in the templates"})
    return convert.convert_text(default.keep, nodes.Source(default.name), context).text


def offer(
    role: str, settings: effective.Settings, contract: contracts.Contract, where: errors.Location
) -> Iterator[errors.Problem]:
    """Tell the owner of a whole config which defaults it lacks, and how to take each."""
    for default in _up_to(contract):
        if default.take and default.is_as_before(role, settings):
            hint = f"{default.effect} To take the new default, {default.take}."
            yield errors.Problem(default.summary, where, hint)

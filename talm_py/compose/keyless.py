"""Render with stand-ins, and refuse whatever would come out otherwise with the real secrets.

A node file has the same bytes with the key and without it, because both take its masks from such a render.
"""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import errors
from ..chart import context
from ..project import files, nodefile
from ..project import values as project_values
from ..project import vault as vaults
from ..secrets import standins
from ..talos import directives
from ..yamltree import nodes, scalars
from . import masking

# What discovery hands to the templates without looking into it.
_PASSED_ON = re.compile(
    r"image|(advertisedSubnets|manifests)\[\d+\]|disks\[\d+\]\.encryption\.(passphrase|kms)"
)
_SAYS_WHAT_IT_IS = ((), ("kind",), ("apiVersion",), ("machine", "type"))


class _Guarded(nodes.Scalar):
    """A stand-in that code may not read: what it worked out would hold for the stand-in alone."""

    __slots__ = ("_secret",)

    def __init__(self, node: standins.Sealed) -> None:
        self.value, self.source, self.line, self._secret = node.value, node.source, node.line, node.secret
        self.tag = self.comments = None

    def data(self) -> Any:
        raise standins.needs([self._secret], "the node's settings are worked out from {}")

    text = property(data)


class _MaybeZero(int):
    """Stands for a number of one digit. Any longer one is true."""

    secret: standins.Secret

    def __bool__(self) -> bool:
        raise standins.needs([self.secret], "the template branches on {}")


def _sealed(tree: nodes.Node) -> Iterator[tuple[nodes.Path, standins.Sealed]]:
    return ((path, leaf) for path, leaf in nodes.leaves(tree) if isinstance(leaf, standins.Sealed))


def _replace(tree: nodes.Map, changed: dict[int, nodes.Scalar]) -> nodes.Map:
    result = nodes.map_scalars(tree, lambda node: changed.get(id(node), node))
    assert isinstance(result, nodes.Map)
    return result


@functools.lru_cache(maxsize=16)
def hide(values: project_values.Values, stand_ins: standins.StandIns) -> project_values.Values | None:
    """Give the values as they are without the key, or None if they hold no real secret."""
    changed: dict[int, nodes.Scalar] = {
        id(leaf): stand_ins.make(str(leaf.secret), leaf.secret, leaf, number=not isinstance(leaf.value, str))
        for _, leaf in _sealed(values.tree)
        if leaf.text and not stand_ins.find(leaf.text)
    }
    tree = _replace(values.tree, changed)
    return project_values.Values(tree, context.values_data(tree)) if changed else None


@functools.lru_cache(maxsize=16)
def guard(values: project_values.Values, stand_ins: standins.StandIns) -> project_values.Values:
    """Give the values for discovery (`tree`) and for templates (`data`), with their stand-ins guarded."""
    named = {entry.text("encryption", "passphraseFrom") for entry in values.tree.maps("disks")}
    guarded: dict[int, nodes.Scalar] = {}
    digits: dict[int, nodes.Scalar] = {}
    for path, leaf in _sealed(values.tree):
        if not stand_ins.find(leaf.text):
            continue
        if (spelled := nodes.spell_path(path)) not in named and not _PASSED_ON.fullmatch(spelled):
            guarded[id(leaf)] = _Guarded(leaf)
        if isinstance(leaf.value, int) and leaf.secret.size == 1:
            number = _MaybeZero(leaf.value)
            number.secret = leaf.secret
            digits[id(leaf)] = nodes.Scalar(scalars.spell(leaf.value), number, leaf.source, leaf.line)
    data = context.values_data(_replace(values.tree, digits))
    return project_values.Values(_replace(values.tree, guarded), data)


def check_text(text: str, stand_ins: standins.StandIns, where: errors.Location | None) -> None:
    """Refuse a template's output that is no YAML, if a stand-in stands where the real secret may be YAML."""
    for found in stand_ins.find(text):
        if f"{found}: {found}" in text or re.search(f"(?m)^{found}", text):
            stand_ins.refuse(found, "the template reads {} as YAML", where)


def check_shape(
    roots: Sequence[nodes.Node],
    stand_ins: standins.StandIns,
    locate: Callable[[errors.Location], errors.Location],
) -> None:
    """Refuse a stand-in that shapes a template's output: as a key, or as what a document is."""
    for root in roots:
        for path, leaf in nodes.leaves(root):
            is_shape = path in _SAYS_WHAT_IT_IS or path[-1] == directives.KEY
            if secrets := stand_ins.secrets_in([path, leaf.data() if is_shape else None]):
                raise standins.needs(
                    secrets, "the template reads {} as a key, a kind or YAML", locate(leaf.where)
                )


def check_manifests(
    roots: Sequence[nodes.Node], file: nodefile.NodeFile, values: nodes.Map, stand_ins: standins.StandIns
) -> None:
    """Refuse an encrypted entry of `manifests` that the node file does not show to be a URL. It may be a path."""
    entries = set(stand_ins.find([item.text for item in values.scalars("manifests")]))
    hidden = [url for url in _manifest_urls(roots) if entries.intersection(stand_ins.find(url))]
    if hidden and len(hidden) > _manifest_urls(file.body_documents()).count(masking.MASK):
        stand_ins.refuse(hidden, "{} may name a URL or a file", file.where)


def _manifest_urls(roots: Sequence[nodes.Node]) -> list[str]:
    maps = [root for root in roots if isinstance(root, nodes.Map)]
    listed = [item.text for root in maps for item in root.scalars("cluster", "extraManifests")]
    return listed + [root.text("url") for root in maps if root.text("kind") == "KubeExternalManifestConfig"]


def fits(masked: nodes.Node, real: nodes.Node) -> bool:
    """Tell whether a masked tree is the real one, but for what its masks hide."""
    if isinstance(masked, nodes.Map) and isinstance(real, nodes.Map):
        pairs = map(fits, masked.entries.values(), real.entries.values())
        return list(masked.entries) == list(real.entries) and all(pairs)
    if isinstance(masked, nodes.Seq) and isinstance(real, nodes.Seq):
        return len(masked.items) == len(real.items) and all(map(fits, masked.items, real.items))
    if isinstance(masked, nodes.Scalar) and isinstance(real, nodes.Scalar):
        return masked.text == masking.MASK or nodes.meaning(masked) == nodes.meaning(real)
    return False


def only_masks_more(old: nodefile.NodeFile, new: nodefile.NodeFile) -> bool:
    """Tell whether a file is its new render with more masks, as it was when a public text had a secret's spelling."""
    if old.edited or old.body.count(masking.MASK) <= new.body.count(masking.MASK):
        return False
    before, after = old.body_documents(), new.body_documents()
    same_rest = dataclasses.replace(new, body=old.body, digest=old.digest).text() == old.text()
    return same_rest and len(before) == len(after) and all(map(fits, before, after))


def check_writes(
    writes: Sequence[files.Write], old: nodefile.NodeFile, new: nodefile.NodeFile, vault: vaults.Vault
) -> None:
    """Refuse to save anything made up, as an edit that is carried into the own part could bring along."""
    for write in writes:
        vault.stand_ins.refuse(
            write.text, f"a stand-in for {{}} would be written to {write.path.name}", old.where
        )
    if new.own != old.own and vault.holds_made_up_bundle(new.own.removeprefix(old.own)):
        raise standins.NeedsSecretsError(
            "this needs the key: an edit is in a list that also holds a part of the cluster's secrets",
            where=old.where,
            hint="run this where the key is at hand, or state the change in the own part yourself",
        )

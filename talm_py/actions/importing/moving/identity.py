"""What both tools say of a cluster and its nodes: versions, names, secrets and installers."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from .... import errors
from ....project import inventory as inventories
from ....talos import bundle as bundles
from ....talos import contract as contracts
from ....talos import installer as installers
from ....talos import schematic as schematics
from ....yamltree import nodes, reader
from .. import sources
from . import folder as folders
from . import marks, plan

# A schematic's fields, and the keys of the value `schematic` that hold them.
_SCHEMATIC = {
    ("customization", "systemExtensions", "officialExtensions"): "extensions",
    ("customization", "extraKernelArgs"): "kernelArgs",
    ("customization", "meta"): "meta",
    ("customization", "bootloader"): "bootloader",
    ("customization", "secureboot", "includeWellKnownCertificates"): "includeWellKnownCertificates",
    ("customization", "diskImage", "sectorSize"): "sectorSize",
    ("overlay",): "overlay",
}
_SHAPES = {"extensions": nodes.Seq, "kernelArgs": nodes.Seq, "meta": nodes.Seq, "overlay": nodes.Map}
FACTORY = schematics.FACTORY.removeprefix("https://")


class Pins(NamedTuple):
    """The versions that flags name, which win over the tool's."""

    talos: str | None = None
    kubernetes: str | None = None


def read_version(folder: folders.Folder, top: nodes.Map, tool: str, given: str | None) -> str:
    """Read the version of `talos` or `kubernetes`, with its `v`. It has to be known, and fit to commit."""
    key, flag = f"{tool}Version", f"--{tool}-version"
    where = errors.Location(flag) if given else (top.find(key) or top).where
    text = given or folder.marks.public(top.text(key))
    if text is None:
        hint = f"Chart.yaml holds it in the clear; if that is fine, pass it with {flag}"
        raise errors.TalmError(f"`{key}` is encrypted", where=where, hint=hint)
    if not re.fullmatch(r"v?\d+\.\d+\.\d+(-[\w.-]+)?", text, re.ASCII):
        fault = "is not a full release" if text else "is not set"
        hint = f"pass the version that the cluster runs, with all three numbers, in {flag}"
        raise errors.TalmError(f"`{key}` {fault}", where=where, hint=hint)
    if tool == "talos":
        contracts.parse(text, where)
    return "v" + text.removeprefix("v")


def read_endpoint(folder: folders.Folder, top: nodes.Map, key: str) -> str:
    """Read the cluster's endpoint, and refuse what is no https URL."""
    endpoint = folders.required(top, key)
    if not re.fullmatch(r"https://[^\s/]+/?\S*", folder.marks.reveal(endpoint)):
        hint = "write it like https://192.0.2.100:6443"
        raise errors.TalmError(f"`{key}` must be an https URL", where=top.entries[key].where, hint=hint)
    return endpoint


def read_secrets(text: str, file: str) -> bundles.Bundle:
    """Read a secrets file's clear text."""
    return bundles.Bundle.from_data(reader.load_data(text, file), file)


def start_node(
    folder: folders.Folder,
    entry: nodes.Map,
    host: str,
    role: str,
    address: str,
    others: Collection[plan.Node],
) -> plan.Node:
    """Make a node with no pieces yet. Its name and address go into plain files, so neither may be a secret."""
    for other in others:
        if folder.marks.reveal(other.host) == folder.marks.reveal(host) and other.where != entry.where:
            message = f"this node has the name of the one on line {other.where.line}"
            raise errors.TalmError(
                message, where=entry.where, hint="give each node an entry and a name of its own"
            )
    host = folder.marks.public(host) or host
    label = role if marks.holds(host) else sources.slug(host if host[0].isdigit() else host.partition(".")[0])
    name = sources.pick_unused_name(label or role, {other.name for other in others})
    if marks.holds(host):
        folder.note(f"this node's name is encrypted, so the inventory calls it `{name}`", entry.where)
    reached = folder.marks.public(address)
    if reached is None:
        reached = name
        message = f"the address of `{name}` is encrypted, so the inventory has the node's name in its place"
        folder.note(message, entry.where, "make that name resolve, or write the address in inventory.yaml")
    inventories.check_address(reached, entry.where)
    if twin := next((other for other in others if other.address == reached), None):
        message = f"this node has the address of the one on line {twin.where.line}"
        raise errors.TalmError(message, where=entry.where, hint="each node needs its own")
    return plan.Node(name=name, host=host, role=role, address=reached, where=entry.where)


def read_schematic(schematic: nodes.Map) -> dict[str, Any]:
    """Spell an Image Factory schematic as the value `schematic`. Raises for a field that the value lacks."""
    for path, leaf in nodes.leaves(schematic):
        if leaf.data() and not any(path[: len(known)] == known for known in _SCHEMATIC):
            message = f"the value `schematic` has no place for `{nodes.spell_path(path)}`"
            raise errors.TalmError(message, where=leaf.where)
    for path, key in _SCHEMATIC.items():
        node = schematic.find(*path)
        if node and node.data() and not isinstance(node, _SHAPES.get(key, nodes.Scalar)):
            raise errors.TalmError(f"the schematic's `{path[-1]}` has the wrong form", where=node.where)
    return {key: schematic.get(*path) for path, key in _SCHEMATIC.items() if schematic.get(*path)}


def build_schematic(
    folder: folders.Folder, settings: dict[str, Any], where: errors.Location
) -> schematics.Build:
    """Work out the image that the value `schematic` stands for."""
    tree = nodes.build_map({"schematic": settings}, nodes.Source(where.file), where.line)
    revealed = folder.marks.reveal_tree(tree)
    assert isinstance(revealed, nodes.Map)
    build = installers.choose(revealed, "").build
    assert build
    return build


def describe_target(version: str, factory: str, platform: str, secure_boot: bool) -> dict[str, Any]:
    """Give the keys of `schematic` that say what the image is built for."""
    target = {
        "version": version,
        "platform": platform,
        "secureBoot": secure_boot,
        "factory": f"https://{factory}",
    }
    usual = {"platform": "metal", "secureBoot": False, "factory": schematics.FACTORY}
    return {key: value for key, value in target.items() if value != usual.get(key)}


def installer_piece(
    folder: folders.Folder, image: str, settings: dict[str, Any] | None, where: errors.Location
) -> plan.Piece:
    """Make the piece that names a node's installer: as the value `schematic` if that says it, else as `image`."""
    if settings and marks.holds(settings):
        message = "the schematic holds a secret, so only the name of its image is kept"
        folder.note(message, where, "the factory shows a schematic to anyone who has its ID")
        settings = None
    return plan.Piece(
        name="installer",
        home=plan.Home.NODE,
        where=where,
        roots=[nodes.build({"machine": {"install": {"image": image}}}, nodes.Source(where.file), where.line)],
        alternative=plan.Alternative(values={"schematic": settings} if settings else {"image": image}),
    )

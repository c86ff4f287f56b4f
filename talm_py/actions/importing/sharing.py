"""What the patches of several nodes have in common."""

from collections.abc import Collection, Sequence

from ...compose import masking
from ...talos import config as configs
from ...talos import delta, diff, directives, superseded
from ...talos import schema as schemas
from ...yamltree import nodes
from . import settings

_HEADER = ("apiVersion", "kind", "name")
# Only a node's own part may change its type, or the cluster's name and keys.
_OWN_ONLY = (
    *(f"machine.{key}" for key in ("type", "token", "ca")),
    *(f"cluster.{key}" for key in ("token", "ca", "aggregatorCA", "etcd.ca", "serviceAccount")),
    *(f"cluster.{key}" for key in ("secretboxEncryptionSecret", "aescbcEncryptionSecret")),
)
# The same goes for these, and for the section of a document that took each over.
_OWN_ONLY_MOVED = tuple(
    f"cluster.{key}"
    for key in ("id", "secret", "clusterName", "ca.key", "aggregatorCA.key", "serviceAccount.key")
)


def find_shared_patch(
    pairs: Sequence[tuple[configs.Config, configs.Config]], excluded: Collection[str]
) -> list[nodes.Node]:
    """Find the patch that every node needs, given each one's config so far and the config that it should have."""
    barred = {(kind, *keys) for kind, keys in map(settings.split, (*_OWN_ONLY, *_OWN_ONLY_MOVED, *excluded))}
    barred |= {
        (place.kind, place.keys[0]) for path in _OWN_ONLY_MOVED for place in superseded.new_places(path)
    }
    schema = pairs[0][0].schema
    made = [delta.make_patch(*pair) for pair in pairs]
    patches = [_by_identity(documents) for documents in made]
    ordered = [
        kind for kind in dict.fromkeys(kind for kind, _ in patches[0]) if diff.is_ordered(kind, schema)
    ]
    shared = [each for kind in ordered if (kind,) not in barred for each in _common_sequence(made, kind)]
    for (kind, name), first in patches[0].items():
        versions = [patch[kind, name] for patch in patches if (kind, name) in patch]
        if len(versions) < len(patches) or kind in ordered:
            continue
        # Part of a new document would be no valid one on a node that is added later.
        whole = any(so_far.find(kind, name) is None for so_far, _ in pairs)
        field = schemas.Field(type=schema.root(kind), replaced=whole)
        part = _common(versions, field, (kind,), barred)
        if isinstance(part, nodes.Map) and (whole or part.entries.keys() - _HEADER):
            shared.append(first.having(part.entries))
    return shared


def _common_sequence(patches: Sequence[Sequence[nodes.Node]], kind: str) -> list[nodes.Node]:
    """Share all of a kind's documents or none, as a shared one would come before a node's own."""
    first, *others = ([each for each in patch if masking.kind_of(each) == kind] for patch in patches)
    agree = all(len(other) == len(first) and all(map(diff.same, first, other)) for other in others)
    return first if agree else []


def _by_identity(documents: Sequence[nodes.Node]) -> dict[configs.Identity, nodes.Map]:
    maps = (document for document in documents if isinstance(document, nodes.Map))
    return {(masking.kind_of(document), document.text("name")): document for document in maps}


def _common(
    versions: Sequence[nodes.Node], field: schemas.Field, path: tuple[str, ...], barred: set[tuple[str, ...]]
) -> nodes.Node | None:
    if path in barred:
        return None
    first, holder = versions[0], field.type
    maps = [v for v in versions if isinstance(v, nodes.Map) and v.entries and directives.KEY not in v.entries]
    if len(maps) < len(versions) or field.replaced or holder.name.startswith("x509."):
        reaches_barred = any(each[: len(path)] == path for each in barred)
        return first if not reaches_barred and all(diff.same(first, other) for other in versions) else None
    entries = {}
    for key in maps[0].entries:
        if all(key in each.entries for each in maps):
            inner = holder.fields.get(key) or schemas.Field(
                type=holder.item if holder.kind == "map" else schemas.ANY
            )
            if (
                part := _common([each.entries[key] for each in maps], inner, (*path, key), barred)
            ) is not None:
                entries[key] = part
    return maps[0].having(entries) if entries else None

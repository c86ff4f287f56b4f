"""Where each v1alpha1 field went when a document superseded it, and which pairs Talos refuses together.

All of it comes from `tables/superseded.tsv`. Other modules name a setting by its v1alpha1 path and ask here.
"""

import contextlib
import csv
import functools
from typing import NamedTuple

from .. import errors
from ..yamltree import nodes
from . import bundle as bundles
from . import config as configs
from . import contract as contracts
from . import literals, schema

_FLAG_PREFIXES = {
    "KubeAuthenticationConfig": ("anonymous-auth", "oidc-", "authentication-config"),
    "KubeAuthorizerConfig": ("authorization-config", "authorization-mode", "authorization-webhook-"),
}


class Row(NamedTuple):
    """One line of the table. `together` is what Talos does with both: reject, merge, document-wins, ..."""

    v1alpha1_path: str
    kind: str
    target_path: str
    kind_since: str
    target_since: str
    together: str
    trigger_path: str
    trigger: str


class Place(NamedTuple):
    """A field of a document. In `path`, `[]` stands for the items of a list."""

    kind: str
    path: str

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self.path.split("."))

    def __str__(self) -> str:
        return self.path if self.kind == schema.LEGACY else f"{self.kind}.{self.path}"


class Clash(NamedTuple):
    """A v1alpha1 field that is set beside the document that superseded it."""

    path: str
    field: nodes.Node
    document: configs.Document

    def problem(self, hint: str | None = None) -> errors.Problem:
        """Describe the clash. The default hint names the setting's new place."""
        kind = self.document.kind
        target = "".join(f", as `{place.path}`" for place in new_places(self.path) if place.kind == kind)
        return errors.Problem(
            f"`{self.path}` cannot be set beside the {self.document} document, which superseded it",
            self.where,
            hint or f"move the setting into the {kind} document{target}; `talm-py migrate` does that",
        )

    @property
    def where(self) -> errors.Location:
        """The line of the field, or of the document if only that was written by someone."""
        written = (leaf for _, leaf in nodes.leaves(self.field) if leaf.line)
        return (self.field if self.field.line else next(written, self.document.body)).where


@functools.cache
def rows() -> list[Row]:
    """Read the table."""
    lines = (schema.TABLES / "superseded.tsv").read_text(encoding="utf-8").splitlines()
    return [Row(**row) for row in csv.DictReader(lines, delimiter="\t")]


@functools.cache
def new_places(path: str) -> tuple[Place, ...]:
    """Return the document fields that took over a v1alpha1 path; none if it stayed or was dropped.

    A path below one of the table's moved with it, as `machine.kubelet.nodeIP.validSubnets` did.
    """
    return tuple(
        Place(row.kind, row.target_path + path.removeprefix(row.v1alpha1_path))
        for row in rows()
        if row.target_path != "-" and f"{path}.".startswith(f"{row.v1alpha1_path}.")
    )


def all_places(path: str) -> tuple[Place, ...]:
    """Return every place that a setting can have: in its documents, then in v1alpha1 itself."""
    return (*new_places(path), Place(schema.LEGACY, path))


def find_setting(config: configs.Config, path: str) -> nodes.Node | None:
    """Find a setting by its v1alpha1 path in a config of any shape. An empty one counts as unset.

    The value comes as it is written: a document has PEM where v1alpha1 has base64, and `enabled` for
    `disabled`. Settings that moved into a list or into a named document are found only in v1alpha1.
    """
    found = (config.body(place.kind).find(*place.keys) for place in all_places(path))
    return next((node for node in found if node is not None and node.data()), None)


def setting_text(config: configs.Config, path: str) -> str:
    """Return the text of the scalar that `find_setting` finds, or ""."""
    node = find_setting(config, path)
    return node.text if isinstance(node, nodes.Scalar) else ""


def encoded_pem(config: configs.Config, path: str) -> str:
    """Return a certificate or a key by its v1alpha1 path, in base64 whatever the shape; "" if there is none."""
    pem = "".join(config.body(place.kind).text(*place.keys) for place in new_places(path))
    return bundles.encode_pem(pem) if pem else config.legacy.text(*path.split("."))


@functools.cache
def _rejections(contract: contracts.Contract) -> dict[str, dict[str, str]]:
    """Map each kind to the v1alpha1 paths that it refuses, and each path to its trigger."""
    found: dict[str, dict[str, str]] = {}
    for row in rows():
        if row.together == "reject" and contract.at_least(row.target_since.strip("-") or row.kind_since):
            found.setdefault(row.kind, {})[row.trigger_path] = row.trigger
    return found


@functools.cache
def overridden(kind: str) -> list[str]:
    """Return the v1alpha1 paths that Talos ignores beside a kind. `*` is the document's name."""
    paths = (row.v1alpha1_path for row in rows() if row.kind == kind and row.together == "document-wins")
    return list(dict.fromkeys(path.partition("[]")[0] for path in paths))


def clashes(config: configs.Config) -> list[Clash]:
    """Find the v1alpha1 fields that Talos would refuse beside one of the config's documents."""
    rejections, legacy = _rejections(config.contract), config.legacy
    found = []
    for document in config.documents:
        for path, trigger in rejections.get(document.kind, {}).items():
            field = legacy.find(*path.split("."))
            if field is not None and _fires(trigger, path, field, document):
                found.append(Clash(path, field, document))
    return found


def _fires(trigger: str, path: str, field: nodes.Node, document: configs.Document) -> bool:
    match trigger:
        case "present":
            return True
        case "non-empty" | "true" | "non-zero":
            return bool(field.data()) and (trigger, field.data()) != ("non-zero", "0s")
        case "has-valid-ip":
            return any(map(_is_address, field.data()))
        case "present-and-document-sets-hostDNS":
            return bool(document.body.get("hostDNS"))
        case "present-and-same-volume-sets-encryption.provider":
            encrypts = document.body.text("encryption", "provider") not in ("", "none")
            return encrypts and document.name == path.rpartition(".")[2].upper()
    raise ValueError(f"unknown trigger in the superseded table: {trigger}")


def _is_address(text: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(literals.address(text))
    return False


def kind_for_flag(flag: str) -> str | None:
    """Return the kind that took over a kube-apiserver flag in v1.14, if one did."""
    return next((kind for kind, prefixes in _FLAG_PREFIXES.items() if flag.startswith(prefixes)), None)

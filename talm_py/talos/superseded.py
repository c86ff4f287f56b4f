"""v1alpha1 fields that documents took over, and the pairs that Talos refuses to see together."""

import contextlib
import csv
import functools
from typing import NamedTuple

from .. import errors
from ..yamltree import nodes
from . import config as configs
from . import contract as contracts
from . import literals, schema

_FLAG_PREFIXES = {
    "KubeAuthenticationConfig": ("anonymous-auth", "oidc-", "authentication-config"),
    "KubeAuthorizerConfig": ("authorization-config", "authorization-mode", "authorization-webhook-"),
}


class Row(NamedTuple):
    """`together` says what Talos does when both are present: reject, merge, document-wins, ..."""

    v1alpha1_path: str
    kind: str
    target_path: str
    kind_since: str
    target_since: str
    together: str
    trigger_path: str
    trigger: str


class Clash(NamedTuple):
    path: str
    field: nodes.Node
    document: configs.Document

    def problem(self, hint: str | None = None) -> errors.Problem:
        return errors.Problem(
            f"`{self.path}` cannot be set beside the {self.document} document, which superseded it",
            self.where,
            hint or f"move the setting into the {self.document.kind} document; `talm-py migrate` does that",
        )

    @property
    def where(self) -> errors.Location:
        """The side that someone wrote, when the other was generated."""
        written = (leaf for _, leaf in nodes.leaves(self.field) if leaf.line)
        return (self.field if self.field.line else next(written, self.document.body)).where


@functools.cache
def rows() -> list[Row]:
    lines = (schema.TABLES / "superseded.tsv").read_text(encoding="utf-8").splitlines()
    return [Row(**row) for row in csv.DictReader(lines, delimiter="\t")]


@functools.cache
def _rejections(contract: contracts.Contract) -> dict[str, dict[str, str]]:
    """Kind, then legacy path, then the trigger that fires on it."""
    found: dict[str, dict[str, str]] = {}
    for row in rows():
        if row.together == "reject" and contract.at_least(row.target_since.strip("-") or row.kind_since):
            found.setdefault(row.kind, {})[row.trigger_path] = row.trigger
    return found


@functools.cache
def overridden(kind: str) -> list[str]:
    """The v1alpha1 paths that Talos ignores beside a kind. `*` is the document's name."""
    paths = (row.v1alpha1_path for row in rows() if row.kind == kind and row.together == "document-wins")
    return list(dict.fromkeys(path.partition("[]")[0] for path in paths))


def clashes(config: configs.Config) -> list[Clash]:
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
    """The document that took over a kube-apiserver flag in v1.14, if one did."""
    return next((kind for kind, prefixes in _FLAG_PREFIXES.items() if flag.startswith(prefixes)), None)

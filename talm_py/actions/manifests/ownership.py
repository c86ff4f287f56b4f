"""Whose an object is: the list that a project keeps in the cluster, Talos's own, and the mark on each object."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from ... import errors
from ...compose import objects
from ...compose import workspace as workspaces
from ...kube import model
from ...secrets import sops

if TYPE_CHECKING:
    from ...kube import client

# Talos reads this annotation too, and leaves alone what names another list than its own.
MARK = "config.k8s.io/owning-inventory"
_TALOS = "talos-bootstrap-manifests-inventory"
_PREFIX = "talm-py-manifests-"
_NAMESPACE = "kube-system"
_CONFIG_MAP = model.Kind("v1", "ConfigMap", "configmaps", namespaced=True)
_FORMER_MANAGERS = ("talos", "machined", "kubectl", "helm")


class Owner(NamedTuple):
    """A project. `name` is that of its list. `digest` tells namesakes apart, and is empty without the secrets."""

    name: str
    digest: str

    @classmethod
    def of(cls, workspace: workspaces.Workspace) -> "Owner":
        """Name the project by its Chart.yaml, and by the cluster's ID in its secrets."""
        name = workspace.project.chart.metadata.name
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,61}[a-z0-9]", name):
            name = _digest(name)  # it would be no name for a ConfigMap
        try:
            return cls(_PREFIX + name, _digest(workspace.bundle.get("cluster.id")))
        except sops.LockedError:
            return cls(_PREFIX + name, "")

    def owns(self, live: model.Object) -> bool:
        """Tell whether an object bears the project's mark."""
        return _read_mark(live) == self.name

    def mark(self, body: model.Object) -> model.Object:
        """Return an object with the project's mark."""
        annotations = (body["metadata"].get("annotations") or {}) | {MARK: self.name}
        return body | {"metadata": body["metadata"] | {"annotations": annotations}}


class Inventory(NamedTuple):
    """The objects that a project has applied, or was about to."""

    listed: frozenset[objects.Identity]
    digest: str = ""


async def read_inventory(api: "client.Client", owner: Owner) -> Inventory:
    """Read a project's list. Raises if a project of the same name, with other secrets, wrote it."""
    found = await api.get(_CONFIG_MAP, owner.name, _NAMESPACE)
    if found is None:
        return Inventory(frozenset())
    data, name = found.get("data") or {}, f"the ConfigMap {_NAMESPACE}/{owner.name}"
    try:
        listed = frozenset(objects.Identity(*json.loads(line)) for line in data["objects"].splitlines())
    except (KeyError, TypeError, ValueError):
        hint = "delete it: the next sync lists the project's objects again, and forgets those that have left"
        raise errors.TalmError(f"{name} is no list of objects", hint=hint) from None
    digest = data.get("project", "")
    if digest and owner.digest and digest != owner.digest:
        hint = "check that this is the right cluster; two projects on one need different names in Chart.yaml"
        raise errors.TalmError(f"{name} is that of another project with the same name", hint=hint)
    return Inventory(listed, digest)


async def change_inventory(
    api: "client.Client",
    owner: Owner,
    *,
    add: Iterable[objects.Identity] = (),
    remove: Iterable[objects.Identity] = (),
) -> None:
    """Add to a project's list, and take from it."""
    old = await read_inventory(api, owner)
    new = Inventory(old.listed.union(add).difference(remove), old.digest or owner.digest)
    if new != old and (new.listed or old.listed):
        data = {"project": new.digest, "objects": "".join(f"{json.dumps(e)}\n" for e in sorted(new.listed))}
        metadata = {"name": owner.name, "namespace": _NAMESPACE}
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        await api.apply(_CONFIG_MAP, body, force=True)


class TalosInventory(NamedTuple):
    """The list that Talos keeps from v1.13, by key. `upgrade-k8s` deletes what is on it and in no manifest."""

    entries: Mapping[str, objects.Identity]

    def find_keys(self, identity: objects.Identity) -> list[str]:
        """Find an object's keys. Where its kind has no namespace, v1.13 lists it under the one in its manifest."""
        return [
            key
            for key, listed in self.entries.items()
            if listed == identity or listed._replace(namespace="") == identity
        ]

    def has(self, identity: objects.Identity) -> bool:
        """Tell whether an object is on the list."""
        return bool(self.find_keys(identity))


async def read_talos_inventory(api: "client.Client") -> TalosInventory:
    """Read Talos's list, which is empty up to v1.12. A key is NAMESPACE_NAME_GROUP_KIND, with `__` for a colon."""
    found = await api.get(_CONFIG_MAP, _TALOS, _NAMESPACE) or {}
    keys = (re.fullmatch(r"([^_]*)_(.+)_([^_]*)_([^_]+)", key) for key in found.get("data") or ())
    return TalosInventory(
        {key[0]: objects.Identity(key[3], key[4], key[1], key[2].replace("__", ":")) for key in keys if key}
    )


async def take_from_talos(api: "client.Client", keys: Iterable[str]) -> None:
    """Take keys off Talos's list."""
    await api.patch(_CONFIG_MAP, _TALOS, {"data": dict.fromkeys(keys)}, _NAMESPACE)


async def drop_former_managers(api: "client.Client", kind: model.Kind, live: model.Object) -> None:
    """End the claims of the tools that made an adopted object, or a field that leaves the manifest would stay."""
    metadata = live["metadata"]
    claims = metadata.get("managedFields") or []
    kept = [
        e for e in claims if e.get("subresource") or not e.get("manager", "").startswith(_FORMER_MANAGERS)
    ]
    if kept != claims:
        await api.patch(
            kind, metadata["name"], {"metadata": {"managedFields": kept}}, metadata.get("namespace")
        )


def name_owner(live: model.Object, *, talos_lists_it: bool) -> str:
    """Say whose an object is that is not the project's."""
    mark = _read_mark(live)
    if mark.startswith(_PREFIX):
        return f"the project {mark.removeprefix(_PREFIX)}'s"
    return "Talos's" if mark == _TALOS or talos_lists_it else "someone else's"


def _read_mark(live: model.Object) -> str:
    return str((live["metadata"].get("annotations") or {}).get(MARK, ""))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]

"""Apply objects of any kind server-side, in an order in which each finds what it needs."""

import asyncio
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import model

if TYPE_CHECKING:
    from . import client

NAMESPACE = ("", "Namespace")
CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
_FIRST = (
    *("Namespace", "CustomResourceDefinition", "PriorityClass", "RuntimeClass", "ServiceAccount"),
    *("ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding", "Secret", "ConfigMap"),
)
# These turn calls away until the pods behind them run.
_LAST = ("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_SERVED_SECONDS, _SCHEMA_SECONDS, _PAUSE = 60.0, 3.0, 0.1


def rank(kind: str) -> int:
    """Give a kind's place in the order of applying. Deleting goes the other way."""
    return _FIRST.index(kind) if kind in _FIRST else len(_FIRST) + (kind in _LAST)


def type_of(body: model.Object) -> tuple[str, str]:
    """Give an object's group and kind."""
    return body["apiVersion"].rpartition("/")[0], body["kind"]


def defined_by(crd: model.Object) -> tuple[str, str]:
    """Give the group and the kind that a CRD defines, or blanks if it is malformed."""
    try:
        return str(crd["spec"]["group"]), str(crd["spec"]["names"]["kind"])
    except (KeyError, TypeError):
        return "", ""


class Kinds:
    """The kinds that a server has. It asks once for each version of a group."""

    def __init__(self, api: "client.Client") -> None:
        self._api = api
        self._known: dict[str, list[model.Kind]] = {}
        self._versions: list[str] = []

    async def find(self, api_version: str, name: str, *, afresh: bool = False) -> model.Kind | None:
        """Find a kind in one version."""
        if afresh or api_version not in self._known:
            self._known[api_version] = await self._api.list_kinds(api_version)
        return next((each for each in self._known[api_version] if each.name == name), None)

    async def find_any(self, group: str, name: str) -> model.Kind | None:
        """Find a kind in whichever version has it."""
        self._versions = self._versions or await self._api.list_versions()
        for version in self._versions:
            if version.rpartition("/")[0] == group and (kind := await self.find(version, name)):
                return kind
        return None


class Applier:
    """Applies objects one by one as a field manager, which takes the fields that they set from any other."""

    def __init__(self, api: "client.Client", manager: str | None = None) -> None:
        self._api, self._manager, self._kinds = api, manager, Kinds(api)
        self._defined: set[tuple[str, str]] = set()

    async def find_kind(self, body: model.Object) -> model.Kind:
        """Find an object's kind. If its CRD was just applied, wait until that is served."""
        version, name = body["apiVersion"], body["kind"]
        deadline = time.monotonic() + (_SERVED_SECONDS if type_of(body) in self._defined else 0)
        kind = await self._kinds.find(version, name) or await self._kinds.find(version, name, afresh=True)
        while kind is None:
            if time.monotonic() >= deadline:
                hint = "check `apiVersion` and `kind`; the status of its CRD tells why that is not served"
                raise model.KubeError(f"the cluster does not serve {name} in {version}", hint=hint)
            await asyncio.sleep(_PAUSE)
            kind = await self._kinds.find(version, name, afresh=True)
        return kind

    async def apply(self, body: model.Object) -> model.Object:
        """Apply an object, and return the result."""
        kind = await self.find_kind(body)
        # The server goes by a CRD's former schema for a moment.
        deadline = time.monotonic() + (_SCHEMA_SECONDS if type_of(body) in self._defined else 0)
        while True:
            try:
                result = await self._api.apply(
                    kind, place(body, kind.namespaced), force=True, manager=self._manager
                )
                break
            except model.StatusError:
                if time.monotonic() >= deadline:
                    raise
                await asyncio.sleep(_PAUSE)
        if type_of(body) == CRD:
            self._defined.add(defined_by(result))
        return result


def place(body: model.Object, namespaced: bool) -> model.Object:
    """Give an object the namespace that the server would: `default` if it lacks one, none if its kind has none."""
    metadata = dict(body["metadata"])
    namespace = metadata.pop("namespace", None) or "default"
    return body | {"metadata": metadata | ({"namespace": namespace} if namespaced else {})}


async def apply_all(api: "client.Client", bodies: Iterable[model.Object], manager: str) -> None:
    """Apply objects under a field manager, namespaces and CRDs first. It prunes nothing, and asks nobody's leave."""
    applier = Applier(api, manager)
    for body in sorted(bodies, key=lambda each: rank(each["kind"])):
        await applier.apply(body)

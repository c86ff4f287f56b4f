"""One connection to a Kubernetes API server. Objects are plain data, and every call has a deadline."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Mapping
from typing import Any

import httpx2
import lightkube
import msgspec
from lightkube import generic_resource, types
from lightkube.config import client_adapter, models
from lightkube.core import resource

from . import kubeconfig, model

_CONNECT_SECONDS = 5.0
_PAGE = 500
_GONE = 404
_UNAVAILABLE = (502, 503, 504)


class Client:
    """The calls that talm-py makes. They raise `model.StatusError` or `model.SilenceError`."""

    def __init__(self, context: kubeconfig.Context, server: str, timeout: float) -> None:
        self.server, self._timeout = server, timeout
        try:
            user = msgspec.convert(context.user, models.User)
            # The transport holds the TLS, which lightkube would set up through files. Its own goes unused, and
            # `insecure` only spares it the slow loading of the system's CAs.
            cluster = models.Cluster(server, insecure=True)
            config: Any = lightkube.KubeConfig.from_one(cluster=cluster, user=user).get()
            transport: Any = httpx2.AsyncHTTPTransport(verify=context.tls)
            limits = httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
            self._api: Any = lightkube.AsyncClient(
                config, timeout=limits, field_manager=model.FIELD_MANAGER, transport=transport
            )
            # For the paths that name no object, which lightkube has no call for.
            self._http = client_adapter.AsyncClient(
                config, client_adapter.ConnectionParams(timeout=limits, transport=transport)
            )
        except (msgspec.ValidationError, lightkube.ConfigError) as error:
            raise model.KubeError(f"the kubeconfig's user cannot be used: {error}") from None

    async def aclose(self) -> None:
        """End the connection."""
        await self._api.close()

    async def check(self) -> None:
        """Raise unless the server is ready, and accepts our credentials."""
        async with self._call("answer"):
            reply = await self._http.get("/readyz")
        if reply.status_code == 401:
            raise model.StatusError("answer", 401, "it does not accept the credentials")
        if not reply.is_success:
            raise model.SilenceError(f"{self.server} is not ready")

    async def list_versions(self) -> list[str]:
        """List every version of every group, such as `apps/v1`. A group's preferred one comes first."""
        async with self._call("list its API groups"):
            reply = await self._http.get("/apis")
            if not reply.is_success:
                raise lightkube.ApiError(reply.request, reply)
        return [
            "v1",
            *(each["groupVersion"] for group in reply.json()["groups"] for each in group["versions"]),
        ]

    async def list_kinds(self, api_version: str, *, verbs: tuple[str, ...] = ()) -> list[model.Kind]:
        """List the kinds in a version of a group that take these `verbs`; none if the server lacks that version."""
        async with self._call(f"list the kinds of {api_version}"):
            reply = await self._http.get(f"/{'apis' if '/' in api_version else 'api'}/{api_version}")
            if reply.status_code == _GONE:
                return []
            if not reply.is_success:
                raise lightkube.ApiError(reply.request, reply)
        return [
            model.Kind(api_version, each["kind"], each["name"], each["namespaced"])
            for each in reply.json().get("resources") or ()
            if "/" not in each["name"] and set(verbs) <= set(each["verbs"])
        ]

    async def get(self, kind: model.Kind, name: str, namespace: str | None = None) -> model.Object | None:
        """Return an object, or None if there is none."""
        async with self._call(f"read {_describe(kind, name, namespace)}", may_be_gone=True):
            return dict(await self._api.get(_class_of(kind), name, namespace=namespace))
        return None

    async def list_objects(
        self,
        kind: model.Kind,
        namespace: str | None = None,
        *,
        labels: Mapping[str, str] | None = None,
        fields: Mapping[str, str] | None = None,
    ) -> list[model.Object]:
        """List the objects of a kind, in one namespace or else in all."""
        scope = namespace or ("*" if kind.namespaced else None)
        async with self._call(f"list {kind.plural}"):
            found = self._api.list(
                _class_of(kind), namespace=scope, chunk_size=_PAGE, labels=labels, fields=fields
            )
            return [dict(each) async for each in found]

    async def apply(
        self,
        kind: model.Kind,
        body: model.Object,
        *,
        force: bool = False,
        dry_run: bool = False,
        manager: str | None = None,
    ) -> model.Object:
        """Apply an object server-side, and return the result. `force` takes fields from their other managers."""
        name, namespace = body["metadata"]["name"], body["metadata"].get("namespace")
        async with self._call(f"apply {_describe(kind, name, namespace)}"):
            options = {
                "patch_type": types.PatchType.APPLY,
                "force": force,
                "dry_run": dry_run,
                "field_manager": manager,
            }
            return dict(await self._api.patch(_class_of(kind), name, body, namespace=namespace, **options))

    async def patch(
        self,
        kind: model.Kind,
        name: str,
        changes: model.Object,
        namespace: str | None = None,
        *,
        part: str = "",
    ) -> model.Object:
        """Merge changes into an object or a `part` of it, such as `status`. None removes a key.

        With `metadata.resourceVersion` in them, a change by someone else meanwhile is a StatusError with code 409.
        """
        async with self._call(f"change {_describe(kind, name, namespace)}"):
            options = {"namespace": namespace, "patch_type": types.PatchType.MERGE}
            return dict(await self._api.patch(_class_of(kind, part), name, changes, **options))

    async def delete(self, kind: model.Kind, name: str, namespace: str | None = None) -> None:
        """Delete an object, and in the background what it owns. One that is gone already is no error."""
        async with self._call(f"delete {_describe(kind, name, namespace)}", may_be_gone=True):
            await self._api.delete(
                _class_of(kind), name, namespace=namespace, cascade=types.CascadeType.BACKGROUND
            )

    async def evict(self, name: str, namespace: str) -> None:
        """Ask for a pod's eviction. A disruption budget that forbids it is a StatusError with code 429."""
        eviction = _class_of(model.POD, "eviction")(
            apiVersion="policy/v1", kind="Eviction", metadata={"name": name, "namespace": namespace}
        )
        async with self._call(f"evict {_describe(model.POD, name, namespace)}", may_be_gone=True):
            await self._api.create(eviction, name, namespace=namespace)

    @contextlib.asynccontextmanager
    async def _call(self, what: str, *, may_be_gone: bool = False) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._timeout):
                yield
        except lightkube.ApiError as error:
            code, status = error.response.status_code, error.status
            if code in _UNAVAILABLE:
                raise model.SilenceError(f"{self.server} cannot {what} now: {status.message}") from None
            if not (may_be_gone and code == _GONE):
                causes = tuple(str(each.message) for each in (status.details and status.details.causes) or ())
                raise model.StatusError(what, code, status.message or str(code), causes) from None
        except (TimeoutError, httpx2.TimeoutException):
            raise model.SilenceError(f"{self.server} gave no answer in time") from None
        except lightkube.ConfigError as error:
            raise model.KubeError(f"the kubeconfig's user cannot be used: {error}") from None
        except (httpx2.HTTPError, OSError) as error:
            raise model.SilenceError(f"cannot reach {self.server}: {str(error) or 'it hung up'}") from None


def _describe(kind: model.Kind, name: str, namespace: str | None) -> str:
    return f"{kind.name} {namespace}/{name}" if kind.namespaced else f"{kind.name} {name}"


@functools.cache
def _class_of(kind: model.Kind, part: str = "") -> Any:
    """Make lightkube's class for a kind. Its own makers refuse the kinds that it has typed models of."""
    group, _, version = kind.api_version.rpartition("/")
    info = generic_resource.create_api_info(group, version, kind.name, kind.plural)
    info.action = part or None
    scope = resource.NamespacedResourceG if kind.namespaced else resource.GlobalResource
    return type(kind.name, (scope, generic_resource.Generic), {"_api_info": info})

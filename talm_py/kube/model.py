"""Kinds of objects, and what can go wrong with a call."""

from typing import Any, NamedTuple

from .. import errors

Object = dict[str, Any]
FIELD_MANAGER = "talm-py"


class Kind(NamedTuple):
    """A kind of object, and its place in the API."""

    api_version: str
    name: str
    plural: str
    namespaced: bool


NODE = Kind("v1", "Node", "nodes", namespaced=False)
POD = Kind("v1", "Pod", "pods", namespaced=True)


class KubeError(errors.TalmError):
    """A call to Kubernetes failed."""


class SilenceError(KubeError):
    """Kubernetes gave no answer, or there is no way to ask it. A call that was sent may have arrived."""


class StatusError(KubeError):
    """Kubernetes refused a call. `code` is the HTTP status, and `reason` its own words."""

    def __init__(self, what: str, code: int, reason: str, causes: tuple[str, ...] = ()) -> None:
        hint = "`talm-py kubeconfig` fetches an admin's credentials" if code in (401, 403) else None
        super().__init__(f"Kubernetes refused to {what}: {reason}", hint=hint)
        self.code, self.reason, self.causes = code, reason, causes

"""kube-proxy is a bootstrap manifest, which Talos creates and never updates. So a new config alone does not move it."""

from typing import Any

from ...api import client
from ...api import target as targets
from ...fleet import kubernetes
from ...kube import applying, model
from ...talos import components, versions

_DAEMON_SET = model.Kind("apps/v1", "DaemonSet", "daemonsets", namespaced=True)
_MANIFEST = ("Manifests.kubernetes.talos.dev", "controlplane", "10-kube-proxy")
# As Talos and talosctl apply it, so that they go on owning its fields.
_MANAGER = "talos"


async def is_behind(access: kubernetes.Access, plane: targets.Target, wanted: components.Image) -> bool:
    """Tell whether the cluster runs Talos's kube-proxy, at an older version than the one `wanted`."""
    async with access.connect() as api:
        running = await api.get(_DAEMON_SET, "kube-proxy", "kube-system")
    version = versions.parse_image(_image_of(running)) if running else None
    return bool(version and version.finalize_version() < wanted.version and await _read_manifest(plane))


async def update(access: kubernetes.Access, plane: targets.Target, image: str) -> str:
    """Apply the manifest that a control plane has for `image`. If it has none yet, say so and apply nothing."""
    objects = await _read_manifest(plane)
    if not any(each.get("kind") == _DAEMON_SET.name and _image_of(each) == image for each in objects):
        return f"its manifest does not have {image}"
    async with access.connect() as api:
        await applying.apply_all(api, objects, _MANAGER)
    return ""


async def _read_manifest(plane: targets.Target) -> list[Any]:
    async with client.connect(plane) as node:
        found = await node.get(*_MANIFEST)
    return [each for each in found.spec if each] if found and isinstance(found.spec, list) else []


def _image_of(daemon_set: model.Object) -> str:
    return str(daemon_set["spec"]["template"]["spec"]["containers"][0]["image"])

"""A control plane's static pods: those that Talos asks the kubelet for, and their status, which comes late."""

import asyncio
import secrets
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from ..machine import facts
from ..talos import config as configs

PODS = facts.Kind("StaticPods.kubernetes.talos.dev", "k8s")
STATUSES = facts.Kind("StaticPodStatuses.kubernetes.talos.dev", "k8s")
# Each pod's key under `cluster`, and the document that takes its place.
_COMPONENTS = {
    "kube-apiserver": ("apiServer", "KubeAPIServerConfig"),
    "kube-controller-manager": ("controllerManager", "KubeControllerManagerConfig"),
    "kube-scheduler": ("scheduler", "KubeSchedulerConfig"),
}


class _Wanted(NamedTuple):
    version: int
    settings: dict[str, Any]


class _Seen(NamedTuple):
    version: int
    container: str
    ready: bool


class StaticPods:
    """The pods of one machine in one boot. Their status follows a change after `delay` seconds."""

    def __init__(self, delay: float, changed: Callable[[], None]) -> None:
        self._delay, self._changed = delay, changed
        self._config: configs.Config | None = None
        self._wanted: dict[str, _Wanted] = {}
        self._seen: dict[str, _Seen] = {}
        self._running: dict[str, _Seen] = {}
        self._poll: asyncio.TimerHandle | None = None

    @property
    def busy(self) -> bool:
        """Whether the status lags behind the pods."""
        return self._poll is not None

    @property
    def not_ready(self) -> list[str]:
        return [name for name, seen in self._seen.items() if not seen.ready]

    def follow(self, config: configs.Config | None, bad_flags: Collection[str], *, crash: bool) -> None:
        """Run the pods of a config, or none. One with a bad flag crashes; with `crash`, so does each new one."""
        if config is not None and config is not self._config:
            self._wanted = {
                name: self._next_version(name, settings) for name, settings in _read_settings(config).items()
            }
        self._config = config
        running = {}
        for name, wanted in self._wanted.items() if config else ():
            old = self._running.get(name)
            kept = old if old and old.version == wanted.version else None
            has_bad_flag = any(flag in bad_flags for flag in wanted.settings.get("extraArgs") or ())
            ready = not has_bad_flag and (not crash or bool(kept and kept.ready))
            running[name] = _Seen(wanted.version, kept.container if kept else secrets.token_hex(32), ready)
        self._running = running
        if running != self._seen and self._poll is None:
            self._poll = asyncio.get_running_loop().call_later(self._delay, self._refresh)

    def stop(self) -> None:
        """Cancel the next look at the pods."""
        if self._poll:
            self._poll.cancel()
        self._poll = None

    def resources(self, hostname: str) -> dict[facts.Kind, dict[str, Any]]:
        """Return the pods and their status. As on a node, only the first says which config it is of."""
        return {
            PODS: {name: _describe_pod(name, self._wanted[name]) for name in self._running},
            STATUSES: {
                f"kube-system/{name}-{hostname}": _describe_status(name, seen)
                for name, seen in self._seen.items()
            },
        }

    def _next_version(self, name: str, settings: dict[str, Any]) -> _Wanted:
        old = self._wanted.get(name, _Wanted(0, {"absent": True}))
        return old if old.settings == settings else _Wanted(old.version + 1, settings)

    def _refresh(self) -> None:
        self._poll, self._seen = None, self._running
        self._changed()


def _read_settings(config: configs.Config) -> dict[str, dict[str, Any]]:
    found = {}
    for name, (key, kind) in _COMPONENTS.items():
        settings = (config.legacy.get("cluster", key) or {}) | config.body(kind).data()
        if settings.get("enabled", True) and not config.legacy.get(
            "machine", "controlPlane", key, "disabled"
        ):
            found[name] = settings
    return found


def _describe_pod(name: str, wanted: _Wanted) -> dict[str, Any]:
    flags = [f"--{flag}={value}" for flag, value in (wanted.settings.get("extraArgs") or {}).items()]
    annotations = {"talos.dev/config-version": str(wanted.version), "talos.dev/secrets-version": "1"}
    container = {"name": name, "image": wanted.settings.get("image", ""), "command": [name, *flags]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "kube-system", "annotations": annotations},
        "spec": {"containers": [container]},
    }


def _describe_status(name: str, seen: _Seen) -> dict[str, Any]:
    container = {
        "name": name,
        "containerID": f"containerd://{seen.container}",
        "ready": seen.ready,
        "restartCount": 0 if seen.ready else 1,
        "state": {"running": {}} if seen.ready else {"waiting": {"reason": "CrashLoopBackOff"}},
    }
    conditions = [{"type": "Ready", "status": str(seen.ready)}]
    return {"phase": "Running", "conditions": conditions, "containerStatuses": [container]}

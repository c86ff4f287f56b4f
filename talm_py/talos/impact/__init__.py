"""What a change does to a running node. Accepted is not the same as in effect, and unknown means a reboot."""

from collections.abc import Iterable

from ...yamltree import nodes
from .. import contract as contracts
from .. import diff
from .. import schema as schemas
from . import model, tables, volumes

Impact = model.Impact
Assessment = model.Assessment


_MANIFEST_KINDS = ("KubeInlineManifestConfig", "KubeExternalManifestConfig")
_MANIFEST_KEYS = ("inlineManifests", "extraManifests", "extraManifestHeaders")
_ADD_ON_KINDS = ("KubeProxyConfig", "KubeCoreDNSConfig", "KubeFlannelCNIConfig")
_CRI_CUSTOMISATION = "/etc/cri/conf.d/20-customization.part"

_AT_BOOT = Assessment(Impact.REBOOT, "Talos reads it at boot")
_ENVIRONMENT = Assessment(Impact.REBOOT, "a service sees it when it next starts")
_CREDENTIALS = Assessment(Impact.REBOOT, "the container runtime reads registry credentials at boot")
_AT_INSTALL = Assessment(Impact.INSTALL, "only the first install reads it")
_NOT_UPDATED = "Talos creates missing objects, and does not update those that already exist"


def classify(change: diff.Change, release: contracts.Contract) -> Impact:
    """`release` is the one that the node runs, which may be newer than the pin."""
    return assess(change, release).impact


def reason(change: diff.Change, release: contracts.Contract) -> str:
    return assess(change, release).reason


def assess(change: diff.Change, release: contracts.Contract, among: Iterable[diff.Change] = ()) -> Assessment:
    """`among` holds the node's other changes, where an edited list item shows as removed and added."""
    if needed := _needed_release(change, release):
        return Assessment(Impact.NEWER_TALOS, f"it needs Talos {needed}, and the node runs {release}")
    if change.kind == schemas.LEGACY:
        return _legacy(change, release, among)
    if change.kind in volumes.KINDS:
        return volumes.assess(change)
    if change.kind in _MANIFEST_KINDS:
        return _manifest(change, fresh=not change.path and change.old is None)
    if change.kind in _ADD_ON_KINDS:
        return _add_on(change)
    if change.kind == "KernelModuleConfig":
        return _module(fresh=not change.path and change.old is None)
    special = {
        "UnattendedInstallConfig": _AT_INSTALL,
        "EnvironmentConfig": _ENVIRONMENT,
        "RegistryAuthConfig": _CREDENTIALS,
    }
    return special.get(change.kind, model.LIVE if change.kind in tables.LIVE_KINDS else model.UNKNOWN)


def forces_reboot(changes: Iterable[diff.Change], release: contracts.Contract) -> bool:
    """Whether the node itself reboots in mode auto, and refuses no-reboot and try. Never from v1.14."""
    return release.reports_due_reboot and any(
        change.kind == schemas.LEGACY and not _accepted(change) for change in changes
    )


def touches_network(change: diff.Change) -> bool:
    """Whether it could cut the node off."""
    keys = change.keys
    if change.kind == "SysctlConfig" or keys[:2] == ("machine", "sysctls"):
        return any(key.startswith(("net.ipv4.conf.", "net.ipv6.conf.")) for key in _all_keys(change))
    if change.kind == schemas.LEGACY:
        # The base has an empty section up to v1.12, which means the same as none.
        if keys == ("machine", "network"):
            return any(side.data() for side in (change.old, change.new) if side)
        return keys[:2] == ("machine", "network")[: len(keys)]
    return change.kind in tables.NETWORK_KINDS


def _all_keys(change: diff.Change) -> list[str]:
    below = [path for side in (change.old, change.new) if side for path, _ in nodes.leaves(side, change.path)]
    return [step for path in below for step in path if isinstance(step, str)]


def _accepted(change: diff.Change) -> bool:
    return any(change.keys[: len(path)] == path for path in tables.ACCEPTED)


def _needed_release(change: diff.Change, release: contracts.Contract) -> contracts.Contract | None:
    if change.new is None:
        return None
    schema = schemas.Schema(release)
    paths = {
        tuple(step for step in path if isinstance(step, str))
        for path, _ in nodes.leaves(change.new, change.path)
    }
    later = (
        schema.first_release_with(change.kind, keys) for keys in paths if not schema.has(change.kind, keys)
    )
    return max(filter(None, later), default=None)


def _legacy(change: diff.Change, release: contracts.Contract, among: Iterable[diff.Change]) -> Assessment:
    section, key, inner = (*change.keys, "", "", "")[:3]
    if not _accepted(change):
        return _outside_the_list(change, key, release)
    if (section, key) == ("machine", "install"):
        return _install(inner)
    if (section, key) == ("machine", "kernel"):
        return _module(fresh=change.old is None and "parameters" not in change.keys)
    if (section, key, inner) == ("machine", "registries", "config") and "auth" in change.keys[4:5]:
        return _CREDENTIALS
    if (section, key) == ("cluster", "etcd") and inner in ("image", "extraArgs"):
        return Assessment(Impact.REBOOT, "etcd reads it when it next starts")
    if section == "cluster" and key in _MANIFEST_KEYS:
        return _manifest(change, fresh=change.old is None and not _replaces_namesake(change, among))
    if section == "cluster" and (key in ("proxy", "coreDNS") or (key, inner) == ("network", "cni")):
        return _add_on(change)
    return model.LIVE


def _outside_the_list(change: diff.Change, key: str, release: contracts.Contract) -> Assessment:
    if key == "systemDiskEncryption":
        installs = volumes.switches(change, depth=4) and not release.reports_due_reboot
        return Assessment(Impact.INSTALL if installs else Impact.REBOOT, volumes.ENCRYPTION)
    if not release.reports_due_reboot and (
        key in ("udev", "baseRuntimeSpecOverrides") or (key == "files" and _only_cri_file(change))
    ):
        return model.LIVE
    known = {"env": _ENVIRONMENT} | dict.fromkeys(["files", "udev", "baseRuntimeSpecOverrides"], _AT_BOOT)
    known["disks"] = Assessment(Impact.REBOOT, "Talos mounts them at boot, and partitions only an empty disk")
    refused = Assessment(Impact.REBOOT, "Talos does not take it without one")
    return known.get(key, refused if release.reports_due_reboot else model.UNKNOWN)


def _only_cri_file(change: diff.Change) -> bool:
    sides = [side for side in (change.old, change.new) if side is not None]
    entries = [item for side in sides for item in (side.items if isinstance(side, nodes.Seq) else [side])]
    return all(isinstance(each, nodes.Map) and each.text("path") == _CRI_CUSTOMISATION for each in entries)


def _install(key: str) -> Assessment:
    if key == "image":
        return Assessment(Impact.INSTALL, "a new image does not upgrade the node; `talm-py upgrade` does")
    if key in ("extraKernelArgs", "grubUseUKICmdline", "extensions", "legacyBIOSSupport"):
        return Assessment(Impact.INSTALL, "the next install or upgrade reads it")
    return _AT_INSTALL


def _module(*, fresh: bool) -> Assessment:
    return model.LIVE if fresh else Assessment(Impact.REBOOT, "a loaded module stays, with its parameters")


def _replaces_namesake(change: diff.Change, among: Iterable[diff.Change]) -> bool:
    name = change.new.text("name") if isinstance(change.new, nodes.Map) else None
    return any(
        other.keys == change.keys and isinstance(other.old, nodes.Map) and other.old.text("name") == name
        for other in among
    )


def _manifest(change: diff.Change, *, fresh: bool) -> Assessment:
    if change.new is None:
        return Assessment(Impact.NO_EFFECT, "Talos does not delete the objects that a manifest made")
    return Assessment(Impact.LIVE if fresh else Impact.NO_EFFECT, _NOT_UPDATED)


def _add_on(change: diff.Change) -> Assessment:
    """kube-proxy, CoreDNS and the CNI reach the cluster as manifests too."""
    was = change.old.data() if change.old else None
    switch = (change.keys or ("",))[-1]
    was_off = (switch, was) in (("disabled", True), ("enabled", False), ("name", "none"))
    if was_off or (not change.path and change.old is None):
        return Assessment(Impact.LIVE, _NOT_UPDATED)
    return Assessment(Impact.NO_EFFECT, f"{_NOT_UPDATED}; `talm-py upgrade-k8s` does")

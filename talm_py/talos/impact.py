"""What a change does to a running node. Accepted is not the same as in effect, and unknown means a reboot."""

import enum
from collections.abc import Iterable
from typing import NamedTuple

from ..yamltree import nodes
from . import contract as contracts
from . import diff, literals, network
from . import schema as schemas


class Impact(enum.Enum):
    """The values are what JSON output shows."""

    LIVE = "live"
    REBOOT = "reboot"
    INSTALL = "install"
    NO_EFFECT = "no-effect"
    NEWER_TALOS = "newer-talos"


class Assessment(NamedTuple):
    """`reason` is empty where there is nothing to add to "live". It never quotes a value."""

    impact: Impact
    reason: str = ""


# Up to v1.13 a node compares v1alpha1 alone, and reboots for anything outside these.
_ACCEPTED = [
    tuple(path.split("."))
    for path in [
        "debug",
        "cluster",
        "machine.ca",
        "machine.acceptedCAs",
        "machine.certSANs",
        "machine.time",
        "machine.install",
        "machine.network",
        "machine.sysfs",
        "machine.sysctls",
        "machine.logging",
        "machine.controlPlane",
        "machine.kubelet",
        "machine.kernel",
        "machine.registries",
        "machine.pods",
        "machine.seccompProfiles",
        "machine.nodeAnnotations",
        "machine.nodeLabels",
        "machine.nodeTaints",
        "machine.features.kubernetesTalosAPIAccess",
        "machine.features.kubePrism",
        "machine.features.hostDNS",
        "machine.features.imageCache",
        "machine.features.nodeAddressSortAlgorithm",
    ]
]
_NETWORK_KINDS = {
    *network.LINK_KINDS,
    *network.DHCP_KINDS,
    *network.VIP_KINDS,
    *[
        "BGPInstanceConfig",
        "BlackholeRouteConfig",
        "EthernetConfig",
        "HostnameConfig",
        "KubeSpanConfig",
        "VethConfig",
        "VRFConfig",
        "KubeSpanEndpointsConfig",
        "LinkAliasConfig",
        "NetworkDefaultActionConfig",
        "NetworkRuleConfig",
        "PCIDriverRebindConfig",
        "ResolverConfig",
        "RoutingRuleConfig",
        "SideroLinkConfig",
        "StaticHostConfig",
    ],
}
_LIVE_KINDS = _NETWORK_KINDS | {
    *[
        "CRIBaseRuntimeSpecConfig",
        "CRICustomizationConfig",
        "ContainerConfig",
        "DiscoveryIdentityConfig",
        "EtcFileConfig",
        "DiscoveryServiceConfig",
        "EventSinkConfig",
        "ExtensionServiceConfig",
        "FilesystemScrubConfig",
        "FilesystemTrimConfig",
        "HTTPProbeConfig",
        "ImageCacheConfig",
        "ImageVerificationConfig",
        "KmsgLogConfig",
        "KubeAPIServerCAConfig",
        "KubeAPIServerConfig",
        "KubeAdmissionControlConfig",
        "KubeAggregatorCAConfig",
        "KubeAuditPolicyConfig",
        "KubeAuthenticationConfig",
        "KubeAuthorizerConfig",
        "KubeClusterConfig",
        "KubeControllerManagerConfig",
        "KubeCredentialProviderConfig",
        "KubeEtcdEncryptionConfig",
        "KubeNetworkConfig",
        "KubeNodeConfig",
        "KubePrismConfig",
        "KubeSchedulerConfig",
        "KubeServiceAccountConfig",
        "KubeStaticPodConfig",
        "KubeTalosAPIAccessConfig",
        "KubeletConfig",
        "OOMConfig",
        "RegistryMirrorConfig",
        "RegistryTLSConfig",
        "SysctlConfig",
        "SysfsConfig",
        "TCPProbeConfig",
        "TimeSyncConfig",
        "TrustedRootsConfig",
        "UdevRulesConfig",
        "WatchdogTimerConfig",
        "ZswapConfig",
    ]
}
_OWN_VOLUMES = ("UserVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig")
_MOUNTED_VOLUMES = ("ExistingVolumeConfig", "ExternalVolumeConfig")
_MANIFEST_KINDS = ("KubeInlineManifestConfig", "KubeExternalManifestConfig")
_MANIFEST_KEYS = ("inlineManifests", "extraManifests", "extraManifestHeaders")
_ADD_ON_KINDS = ("KubeProxyConfig", "KubeCoreDNSConfig", "KubeFlannelCNIConfig")
_CRI_CUSTOMISATION = "/etc/cri/conf.d/20-customization.part"
_ENCRYPTION = "encryption is set when a volume is formatted; turning it on over a plain one makes it fail"

_LIVE = Assessment(Impact.LIVE)
_UNKNOWN = Assessment(Impact.REBOOT, "it is not known to take effect without one")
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
    if change.kind in ("VolumeConfig", *_OWN_VOLUMES, *_MOUNTED_VOLUMES):
        return _volume(change)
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
    return special.get(change.kind, _LIVE if change.kind in _LIVE_KINDS else _UNKNOWN)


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
        return keys[:2] == ("machine", "network")[: len(keys)]
    return change.kind in _NETWORK_KINDS


def _all_keys(change: diff.Change) -> list[str]:
    below = [path for side in (change.old, change.new) if side for path, _ in nodes.leaves(side, change.path)]
    return [step for path in below for step in path if isinstance(step, str)]


def _accepted(change: diff.Change) -> bool:
    return any(change.keys[: len(path)] == path for path in _ACCEPTED)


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
    return _LIVE


def _outside_the_list(change: diff.Change, key: str, release: contracts.Contract) -> Assessment:
    if key == "systemDiskEncryption":
        installs = _switches(change, depth=4) and not release.reports_due_reboot
        return Assessment(Impact.INSTALL if installs else Impact.REBOOT, _ENCRYPTION)
    if not release.reports_due_reboot and (
        key in ("udev", "baseRuntimeSpecOverrides") or (key == "files" and _only_cri_file(change))
    ):
        return _LIVE
    known = {"env": _ENVIRONMENT} | dict.fromkeys(["files", "udev", "baseRuntimeSpecOverrides"], _AT_BOOT)
    known["disks"] = Assessment(Impact.REBOOT, "Talos mounts them at boot, and partitions only an empty disk")
    refused = Assessment(Impact.REBOOT, "Talos does not take it without one")
    return known.get(key, refused if release.reports_due_reboot else _UNKNOWN)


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
    return _LIVE if fresh else Assessment(Impact.REBOOT, "a loaded module stays, with its parameters")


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


def _switches(change: diff.Change, *, depth: int) -> bool:
    """Whether a whole setting comes or goes, rather than something inside it."""
    return len(change.path) <= depth and (change.old is None or change.new is None)


def _volume(change: diff.Change) -> Assessment:
    if not change.path:
        return _whole_volume(change) if change.kind == "VolumeConfig" else _LIVE
    section, key = (*change.keys, "")[:2]
    # Only a reset makes a system volume anew; the user's own must be wiped.
    once = Impact.INSTALL if change.kind == "VolumeConfig" else Impact.NO_EFFECT
    if (section, key) == ("provisioning", "maxSize") and _is_lowered(change):
        return Assessment(
            Impact.NO_EFFECT, "a lower maxSize does nothing to an existing volume: none shrinks"
        )
    if (section, key) == ("provisioning", "diskSelector"):
        return Assessment(once, "a changed disk selector does nothing to an existing volume: it stays put")
    if section == "provisioning" and key in ("maxSize", "grow"):
        return Assessment(
            once, "an existing volume keeps its size for now; with `grow` it may grow at a boot"
        )
    if section in ("provisioning", "filesystem", "volumeType"):
        return Assessment(once, "it is read when the volume is made, and does nothing to an existing one")
    if section == "encryption" and _switches(change, depth=2):
        return Assessment(once, _ENCRYPTION)
    return _UNKNOWN


def _whole_volume(change: diff.Change) -> Assessment:
    """A system volume exists with or without its document, so each field counts as changed."""
    body = change.new or change.old
    assert isinstance(body, nodes.Map)
    header = ("apiVersion", "kind", "name")
    bare = body.having({key: node for key, node in body.entries.items() if key in header})
    sides = (bare, body) if change.new else (body, bare)
    found = [_volume(each) for each in diff.within(change, *sides)]
    weight = [Impact.NO_EFFECT, Impact.INSTALL, Impact.REBOOT]
    heaviest = max((each.impact for each in found), key=weight.index, default=Impact.NO_EFFECT)
    return Assessment(heaviest, "; ".join(dict.fromkeys(each.reason for each in found)))


def _is_lowered(change: diff.Change) -> bool:
    """No limit is the highest. Sizes of different forms cannot be compared without the disk."""
    if not isinstance(change.new, nodes.Scalar):
        return False
    if not isinstance(change.old, nodes.Scalar):
        return True
    (old_form, old), (new_form, new) = _size(change.old.text), _size(change.new.text)
    return old_form == new_form and new < old


def _size(text: str) -> tuple[tuple[bool, bool], float]:
    """A negative size is the room to leave free, so the more negative is the lower here too."""
    negative, share, digits = text.startswith("-"), text.endswith("%"), text.removeprefix("-")
    amount = float(digits[:-1]) if share else literals.byte_size(digits or "0")
    return (negative, share), -amount if negative else amount

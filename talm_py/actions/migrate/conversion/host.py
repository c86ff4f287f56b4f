"""The host's own settings: name, DNS, time, registries, kernel, disks and installation."""

import functools

from .... import errors
from ....machine import disk_expressions
from ....secrets import references
from ....talos import directives, superseded
from ....yamltree import nodes
from . import draft
from .draft import Conversion, Move, NoHomeError

_NETWORK, _FEATURES, _INSTALL = "machine.network", "machine.features", "machine.install"


def _hostname(conversion: Conversion) -> None:
    name, stable = conversion.take(f"{_NETWORK}.hostname"), conversion.take(f"{_FEATURES}.stableHostname")
    named = any(each.legacy.text("machine", "network", "hostname") for each in conversion.context.present)
    if name is not None and name.data():
        conversion.put(
            "HostnameConfig", {"auto": "stable" if draft.is_delete(name) else "off", "hostname": name}
        )
    elif stable is None or named:
        return
    elif not conversion.flag(stable, f"{_FEATURES}.stableHostname"):
        # Only with no document does Talos name a node after its address.
        conversion.remove("HostnameConfig", "", stable)
    elif not conversion.context.present:
        conversion.put("HostnameConfig", {"auto": draft.build_at("stable", stable)})


def _resolver(conversion: Conversion) -> None:
    path = f"{_NETWORK}.nameservers"
    servers = conversion.take(path)
    if servers is not None and servers.data():
        conversion.put(
            "ResolverConfig", {"nameservers": conversion.each(servers, path, lambda ip: {"address": ip})}
        )
    conversion.carry(_NETWORK, "ResolverConfig", "searchDomains disableSearchDomain")


def _static_hosts(conversion: Conversion) -> None:
    path = f"{_NETWORK}.extraHostEntries"
    entries = conversion.take(path)
    conversion.clear(entries, path, "StaticHostConfig")
    for item in conversion.items(entries, path):
        entry = conversion.mapping(item, path)
        ip, aliases = entry.find("ip"), conversion.items(entry.find("aliases"), path)
        if not isinstance(ip, nodes.Scalar) or not (aliases or draft.is_delete(entry)):
            raise NoHomeError(path, entry, "a document needs both an address and a name")
        if draft.directive(entry):
            conversion.remove("StaticHostConfig", ip.text, entry)
        if aliases:
            conversion.document("StaticHostConfig", ip).setdefault("hostnames", []).extend(aliases)


def _time(conversion: Conversion) -> None:
    conversion.restart("machine.time", "TimeSyncConfig")
    path = "machine.time.servers"
    servers = conversion.take(path)
    listed = servers.items if isinstance(servers, nodes.Seq) else []
    texts = [conversion.peek(each) or "" for each in listed if not draft.directive(each)]
    texts += [
        each.text for config in conversion.context.present for each in config.legacy.scalars(*path.split("."))
    ]
    devices = {text.startswith("/dev/") for text in texts}
    if servers is not None and len(devices) > 1:
        raise NoHomeError(path, servers, "a document takes NTP servers or PTP devices, not both")
    enabled = conversion.inverted(conversion.take("machine.time.disabled"), "machine.time.disabled")
    conversion.put(
        "TimeSyncConfig", {"enabled": enabled, "ptp.devices" if True in devices else "ntp.servers": servers}
    )
    conversion.carry("machine.time", "TimeSyncConfig", "bootTimeout")


def _by_host(conversion: Conversion, section: str, *kinds: str) -> list[tuple[nodes.Scalar, nodes.Map]]:
    path = f"machine.registries.{section}"
    hosts = conversion.mapping(conversion.take(path), path)
    conversion.clear(hosts, path, *kinds)
    found = [
        (nodes.string(host, node), conversion.mapping(node, path))
        for host, node in hosts.entries.items()
        if host != directives.KEY
    ]
    for host, entry in found:
        for kind in kinds if draft.directive(entry) else ():
            conversion.remove(kind, host.text, entry)
    return found


def _mirrors(conversion: Conversion) -> None:
    for host, mirror in _by_host(conversion, "mirrors", "RegistryMirrorConfig"):
        path = f"machine.registries.mirrors.{host.text}"
        override = mirror.find("overridePath")
        if override is not None and mirror.find("endpoints") is None:
            _check_not_displaced(conversion, host.text, override)
            raise NoHomeError(f"{path}.overridePath", override, "a document has it on each endpoint")
        if override is None and not draft.is_delete(mirror):
            keys = ("machine", "registries", "mirrors", host.text, "overridePath")
            present = conversion.context.present
            if present and all(config.legacy.get(*keys) for config in present):
                override = nodes.build(True, mirror.source)
        extra = {} if override is None or draft.is_delete(override) else {"overridePath": override}
        endpoints = conversion.each(mirror.find("endpoints"), path, functools.partial(_endpoint, extra))
        conversion.put(
            "RegistryMirrorConfig",
            {"endpoints": endpoints, "skipFallback": mirror.find("skipFallback")},
            host,
        )


def _check_not_displaced(conversion: Conversion, host: str, override: nodes.Node) -> None:
    """Refuse a mirror that a lower layer's document also states, as Talos would ignore the v1alpha1 one."""
    if any(each.identity == ("RegistryMirrorConfig", host) for each in conversion.context.below or ()):
        raise errors.TalmError(
            f"`overridePath` of {host} cannot be migrated: a document has it on each endpoint, "
            "and the endpoints are in another file",
            where=override.where,
            hint="set it beside them, in `registryMirrors` or the other patch, "
            "run `talm-py template -f nodes/ -I --offline`, and migrate again",
        )


def _endpoint(extra: dict[str, nodes.Node], url: nodes.Node) -> object:
    return {"url": url, **extra}


def _registry_access(conversion: Conversion) -> None:
    kinds = {"auth": "RegistryAuthConfig", "tls": "RegistryTLSConfig"}
    for host, entry in _by_host(conversion, "config", *kinds.values()):
        path = f"machine.registries.config.{host.text}"
        auth, tls = (conversion.mapping(entry.find(key), f"{path}.{key}") for key in kinds)
        for section, kind in zip((auth, tls), kinds.values(), strict=True):
            if section.entries.pop(directives.KEY, None):
                conversion.remove(kind, host.text, section)
        if sum(bool(auth.get(key)) for key in ("username", "auth", "identityToken")) > 1:
            raise NoHomeError(f"{path}.auth", auth, "a document takes one kind of credential")
        conversion.put("RegistryAuthConfig", auth.entries, host)
        fields = {
            "clientIdentity": pem_pair(conversion, tls.find("clientIdentity"), f"{path}.tls.clientIdentity"),
            "ca": conversion.pem(tls.find("ca"), f"{path}.tls.ca"),
            "insecureSkipVerify": tls.find("insecureSkipVerify"),
        }
        conversion.put("RegistryTLSConfig", fields, host)


def pem_pair(conversion: Conversion, node: nodes.Node | None, path: str) -> object:
    """Convert a base64 `crt` and `key` into a document's PEM `cert` and `key`."""
    if node is None or draft.is_delete(node):
        return node
    if isinstance(node, nodes.Scalar) and node.tag == references.REF and conversion.context.values is None:
        node = draft.build_at({key: references.extend(node, f".{key}") for key in ("crt", "key")}, node)
    pair = conversion.mapping(node, path)
    parts = {
        new: conversion.pem(pair.find(old), f"{path}.{old}") for old, new in (("crt", "cert"), ("key", "key"))
    }
    return {key: part for key, part in parts.items() if part is not None} or None


def _encryption(conversion: Conversion) -> None:
    for volume in ("state", "ephemeral"):
        conversion.carry("machine.systemDiskEncryption", "VolumeConfig", volume, volume.upper())
    # With no document at all, EPHEMERAL is mounted as it always was. With one, `secure` is on unless it is stated.
    new = {key[:2] for key in conversion.documents} - set(conversion.others)
    has_switch = conversion.context.schema.has("VolumeConfig", ("mount", "secure"))
    if conversion.whole and has_switch and ("VolumeConfig", "EPHEMERAL") in new:
        conversion.put("VolumeConfig", {"mount.secure": False}, "EPHEMERAL")


def _kubespan(conversion: Conversion) -> None:
    path = f"{_NETWORK}.kubespan"
    conversion.restart(path, "KubeSpanConfig")
    conversion.put("KubeSpanConfig", conversion.mapping(conversion.take(path), path).entries)


def _kernel_modules(conversion: Conversion) -> None:
    path = "machine.kernel.modules"
    modules = conversion.take(path)
    conversion.clear(modules, path, "KernelModuleConfig")
    for item in conversion.items(modules, path):
        module = conversion.mapping(item, path)
        name = module.find("name")
        if (
            not isinstance(name, nodes.Scalar)
            or ("KernelModuleConfig", name.text, False) in conversion.documents
        ):
            raise NoHomeError(path, module, "each document needs a module name of its own")
        if draft.is_delete(module):
            conversion.remove("KernelModuleConfig", name.text, module)
        else:
            conversion.document("KernelModuleConfig", name)
            conversion.put("KernelModuleConfig", {"parameters": module.find("parameters")}, name)


def _install(conversion: Conversion) -> None:
    conversion.restart(_INSTALL, "UnattendedInstallConfig")
    baked = "build it into the installer image with the Image Factory"
    conversion.refuse(_INSTALL, "extraKernelArgs extensions legacyBIOSSupport", baked)
    conversion.take(f"{_INSTALL}.bootloader")  # Talos ignores it
    path = f"{_INSTALL}.grubUseUKICmdline"
    uki = conversion.take(path)
    stated = uki or (conversion.find(_INSTALL) if conversion.whole else None)
    if stated is not None and not conversion.flag(uki, path):
        raise NoHomeError(path, stated, "it is off, and with the document it is always on")
    disk, selector, image, wipe = (
        conversion.take(f"{_INSTALL}.{key}") for key in ("disk", "diskSelector", "image", "wipe")
    )
    match = None
    if selector is not None and not draft.is_delete(selector):
        match = draft.build_at(_disk_expression(conversion, conversion.mapping(selector, _INSTALL)), selector)
    elif disk is not None and (device := conversion.literal(disk, f"{_INSTALL}.disk")):
        match = draft.build_at(disk_expressions.for_device(device), disk)
    elif given := image or wipe:
        reason = "a patch to UnattendedInstallConfig that names no disk erases the disk selector"
        raise NoHomeError(_INSTALL, given, reason, "name the disk in this patch too")
    if match is not None:
        fields = {"installer.image": image, "provisioning.diskSelector.match": match}
        # Unset means false in v1alpha1, and true in the document.
        wiping = False if wipe is None or draft.is_delete(wipe) else wipe
        conversion.put("UnattendedInstallConfig", fields | {"provisioning.wipe": wiping})


def _disk_expression(conversion: Conversion, selector: nodes.Map) -> str:
    path = f"{_INSTALL}.diskSelector"
    given = {key: conversion.literal(node, f"{path}.{key}") for key, node in selector.entries.items()}
    if (expression := disk_expressions.for_selector(given)) is None:
        raise NoHomeError(path, selector, "a CEL selector has no such test")
    return expression


def _disks(conversion: Conversion) -> None:
    node = conversion.find("machine.disks")
    if node is not None and node.data():
        reason = "a UserVolumeConfig would make a new volume, not adopt these partitions"
        raise NoHomeError("machine.disks", node, reason)


def _rename_move(path: str) -> Move:
    section, _, key = path.rpartition(".")
    [row] = (each for each in superseded.rows() if each.v1alpha1_path == path)
    return Move(path, row.target_since, path, lambda conversion: conversion.carry(section, row.kind, key))


MOVES = [
    Move("the host name", "v1.12", f"{_NETWORK}.hostname {_FEATURES}.stableHostname", _hostname, True),
    Move(
        "DNS",
        "v1.12",
        f"{_NETWORK}.nameservers {_NETWORK}.searchDomains {_NETWORK}.disableSearchDomain",
        _resolver,
        True,
    ),
    _rename_move(f"{_FEATURES}.hostDNS"),
    Move("the host entries", "v1.12", f"{_NETWORK}.extraHostEntries", _static_hosts),
    Move("machine.time", "v1.12", "machine.time", _time),
    Move("machine.registries.mirrors", "v1.12", "machine.registries.mirrors", _mirrors),
    Move("machine.registries.config", "v1.12", "machine.registries.config", _registry_access),
    Move("machine.systemDiskEncryption", "v1.12", "machine.systemDiskEncryption", _encryption),
    Move("machine.disks", "v1.12", "machine.disks", _disks),
    Move("KubeSpan", "v1.13", f"{_NETWORK}.kubespan", _kubespan),
    _rename_move("machine.env"),
    _rename_move("machine.sysctls"),
    _rename_move("machine.sysfs"),
    Move("machine.kernel.modules", "v1.14", "machine.kernel.modules", _kernel_modules),
    _rename_move("machine.udev.rules"),
    _rename_move("machine.baseRuntimeSpecOverrides"),
    _rename_move(f"{_FEATURES}.imageCache.localEnabled"),
    Move(_INSTALL, "v1.14", _INSTALL, _install, True),
]

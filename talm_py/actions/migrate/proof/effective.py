"""What Talos does with a config, as named settings, whichever form states them.

This reads decoded configs by Talos's own rules of precedence and defaults. It shares no code and no table
with the conversion, so that it can judge it.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ....talos import config as configs
from . import effective_cluster, effective_links
from . import reading as readings

Settings = dict[str, Any]


def settings(config: configs.Config, nics: Mapping[str, Mapping[str, str]] | None = None) -> Settings:
    """With `nics`, selectors and default DHCP are worked out for that hardware."""
    reading = readings.Reading(config)
    found = {
        **_names(reading),
        "time": _time(reading),
        "registry": _registries(reading),
        **_system(reading),
        "install": _install(reading),
        **effective_links.read(reading, nics),
        **effective_cluster.read(reading),
    }
    for key in ("rbac", "apidCheckExtKeyUsage"):  # always on from v1.12
        reading.old(f"machine.features.{key}")
    return dict(_flat(found | reading.unread(), ""))


def _flat(data: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _flat(value, f"{name}.{key}" if name else key)
    elif data is not None and data != []:
        yield name, data


def _names(reading: readings.Reading) -> Settings:
    old = {
        key: reading.old(f"machine.network.{key}")
        for key in ("hostname", "nameservers", "searchDomains", "disableSearchDomain")
    }
    automatic = "stable" if reading.old("machine.features.stableHostname") else "from the address"
    if (named := reading.one("HostnameConfig")) is not None:
        old["hostname"], automatic = named.get("hostname"), named.get("auto", "off")
    servers, domains = (
        [{"address": readings.ip(each)} for each in old["nameservers"] or []],
        old["searchDomains"],
    )
    no_default, host_dns = old["disableSearchDomain"], reading.old("machine.features.hostDNS")
    if (resolver := reading.one("ResolverConfig")) is not None:
        servers, search = resolver.get("nameservers", []), resolver.get("searchDomains", {})
        domains, no_default = search.get("domains"), search.get("disableDefault")
        host_dns = resolver.get("hostDNS") or host_dns
    hosts: dict[str, list[str]] = {}
    entries = [
        (each.get("ip", ""), each.get("aliases", []))
        for each in reading.old("machine.network.extraHostEntries") or []
    ]
    for ip, names in entries + [
        (each["name"], each.get("hostnames", [])) for each in reading.all("StaticHostConfig")
    ]:
        hosts[readings.ip(ip)] = sorted({*hosts.get(readings.ip(ip), []), *names})
    return {
        "hostname": old["hostname"] or f"(automatic: {automatic})",
        "dns": {
            "servers": readings.unique(servers),
            "searchDomains": readings.unique(domains),
            "noDefaultDomain": no_default or None,
        },
        "hostDNS": readings.given(host_dns),
        "hosts": hosts,
    }


def _time(reading: readings.Reading) -> Any:
    old = reading.old("machine.time") or {}
    new = reading.one("TimeSyncConfig")
    if new is None:
        return readings.given(old | {"servers": readings.unique(old.get("servers"))})
    ntp = new.get("ntp", {})
    servers = readings.unique(ntp.get("servers") or new.get("ptp", {}).get("devices"))
    return readings.given(
        {
            "disabled": new.get("enabled") is False,
            "servers": servers,
            "bootTimeout": new.get("bootTimeout"),
            "useNTS": ntp.get("useNTS"),
        }
    )


def _registries(reading: readings.Reading) -> Any:
    mirrors, auth, tls = {}, {}, {}
    for host, mirror in (reading.old("machine.registries.mirrors") or {}).items():
        mirror = mirror or {}
        endpoints = [
            {"url": url, "overridePath": mirror.get("overridePath")} for url in mirror.get("endpoints", [])
        ]
        mirrors[host] = {"endpoints": endpoints, "skipFallback": mirror.get("skipFallback")}
    for host, access in (reading.old("machine.registries.config") or {}).items():
        auth[host], secured = (access or {}).get("auth"), (access or {}).get("tls", {})
        tls[host] = secured | {
            "ca": readings.pem(secured.get("ca")),
            "clientIdentity": readings.pem_pair(secured.get("clientIdentity")),
        }
    return readings.given(
        {
            "mirror": mirrors | reading.by_name("RegistryMirrorConfig"),
            "auth": auth | reading.by_name("RegistryAuthConfig"),
            "tls": tls | reading.by_name("RegistryTLSConfig"),
        }
    )


def _system(reading: readings.Reading) -> Settings:
    def overlaid(path: str, kind: str, key: str) -> Settings:
        return {**(reading.old(path) or {}), **(reading.one(kind) or {}).get(key, {})}

    def either(path: str, kind: str, key: str = "") -> Any:
        old, new = reading.old(path), reading.one(kind)
        return old if new is None else new.get(key) if key else new

    modules = {each.get("name"): each for each in reading.old("machine.kernel.modules") or []}
    volumes = reading.by_name("VolumeConfig")
    for name, encryption in (reading.old("machine.systemDiskEncryption") or {}).items():
        volumes.setdefault(name.upper(), {}).setdefault("encryption", encryption)
    cache = reading.old("machine.features.imageCache.localEnabled")
    return {
        "kubespan": readings.given(either("machine.network.kubespan", "KubeSpanConfig")),
        "env": overlaid("machine.env", "EnvironmentConfig", "variables"),
        "sysctl": overlaid("machine.sysctls", "SysctlConfig", "params"),
        "sysfs": overlaid("machine.sysfs", "SysfsConfig", "params"),
        "module": {
            name: " ".join(each.get("parameters", []))
            for name, each in (modules | reading.by_name("KernelModuleConfig")).items()
        },
        "udev": either("machine.udev.rules", "UdevRulesConfig", "rules"),
        "runtimeSpec": either("machine.baseRuntimeSpecOverrides", "CRIBaseRuntimeSpecConfig", "overrides"),
        "imageCache": (reading.one("ImageCacheConfig") or {}).get("local", {}).get("enabled", cache) or None,
        "volume": volumes,
    }


def _install(reading: readings.Reading) -> Any:
    old = reading.old("machine.install") or {}
    new = reading.one("UnattendedInstallConfig")
    if new is None:
        old.pop("bootloader", None)
        selector, device = old.pop("diskSelector", None), old.pop("disk", None)
        return readings.given(old | {"disk": readings.disk_tests(selector) if selector else device})
    provisioning = new.get("provisioning", {})
    return readings.given(
        {
            "disk": readings.cel_disk_tests(provisioning.get("diskSelector", {}).get("match", "")),
            "image": new.get("installer", {}).get("image"),
            "wipe": provisioning.get("wipe", True),
            "grubUseUKICmdline": True,
            "reboot": new.get("reboot"),
        }
    )

"""What Talos does with a config, as named settings, whichever form states them.

Links, names and the install come from the machine model, and the rest from the decoded config by Talos's own
rules of precedence and defaults. The conversion works on the text instead, so this can judge it.
"""

from collections.abc import Iterator
from typing import Any

from ....machine import facts as node_facts
from ....machine import model
from ....talos import config as configs
from ....talos import literals, network
from ....talos import schema as schemas
from . import effective_cluster, effective_files, effective_links
from . import reading as readings

Settings = dict[str, Any]


def settings(
    config: configs.Config, facts: node_facts.Facts | None = None, release: schemas.Schema | None = None
) -> Settings:
    """List a config's settings by name. With `facts`, selectors and default DHCP are worked out for that node.

    `release` is the one that the node runs, if that is newer than the config's.
    """
    machine, reading = model.resolve(config, facts), readings.Reading(config)
    reading.old(network.INTERFACES)
    reading.all(*network.KINDS)
    files, hosts = effective_files.read(reading)
    found = {
        **files,
        **_names(reading, machine, hosts),
        "time": _time(reading),
        "registry": _registries(reading),
        **_system(reading, release or config.schema),
        "install": _install(reading, machine),
        **effective_links.read(machine),
        **effective_cluster.read(reading),
    }
    found["SecurityProfileConfig"] = readings.given(reading.one("SecurityProfileConfig"))
    found["WorkloadResourceConfig"] = _workload_resources(reading, found["kubelet"])
    for key in ("rbac", "apidCheckExtKeyUsage"):  # always on from v1.12
        reading.old(f"machine.features.{key}")
    return dict(_flat(found | reading.unread(), ""))


def _flat(data: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _flat(value, f"{name}.{key}" if name else key)
    elif data is not None and data != []:
        yield name, data


def _names(
    reading: readings.Reading, machine: model.Machine, appended: list[tuple[str, list[str]]]
) -> Settings:
    for key in ("hostname", "nameservers", "searchDomains", "disableSearchDomain"):
        reading.old(f"machine.network.{key}")
    reading.old("machine.features.stableHostname")
    reading.one("HostnameConfig")
    host_dns = reading.old("machine.features.hostDNS")
    host_dns = (reading.one("ResolverConfig") or {}).get("hostDNS") or host_dns
    hostname, resolver = machine.hostname, machine.resolver
    keys = ("address", "protocol", "tlsServerName")
    servers = [readings.given(dict(zip(keys, server, strict=True))) for server in resolver.servers]
    hosts: dict[str, list[str]] = {}
    entries = appended + [
        (each.get("ip", ""), each.get("aliases", []))
        for each in reading.old("machine.network.extraHostEntries") or []
    ]
    for ip, names in entries + [
        (each["name"], each.get("hostnames", [])) for each in reading.all("StaticHostConfig")
    ]:
        hosts[readings.ip(ip)] = sorted({*hosts.get(readings.ip(ip), []), *names})
    return {
        "hostname": hostname.name or f"(automatic: {hostname.automatic})",
        "dns": {
            "servers": readings.unique(servers),
            "searchDomains": readings.unique(resolver.search_domains),
            "noDefaultDomain": not resolver.searches_own_domain or None,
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


def _system(reading: readings.Reading, release: schemas.Schema) -> Settings:
    def overlaid(path: str, kind: str, key: str) -> Settings:
        return {**(reading.old(path) or {}), **(reading.one(kind) or {}).get(key, {})}

    def either(path: str, kind: str, key: str = "") -> Any:
        old, new = reading.old(path), reading.one(kind)
        return old if new is None else new.get(key) if key else new

    modules = {each.get("name"): each for each in reading.old("machine.kernel.modules") or []}
    volumes = reading.by_name("VolumeConfig")
    if "EPHEMERAL" in volumes and release.has("VolumeConfig", ("mount", "secure")):
        # It is off only with no document, or where the document says so.
        mount = volumes["EPHEMERAL"].setdefault("mount", {})
        mount["secure"] = mount.get("secure", True) or None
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


def _workload_resources(reading: readings.Reading, kubelet: Settings) -> Any:
    """Reserving what the kubelet reserves by default changes nothing, unless it was told otherwise."""
    found = reading.one("WorkloadResourceConfig") or {}
    is_told = "systemReserved" in kubelet.get("config", {}) or "system-reserved" in kubelet.get(
        "extraArgs", {}
    )
    usual = literals.byte_size("512Mi" if reading.controlplane else "384Mi")
    if not is_told and literals.byte_size(str(found.get("reserved", {}).get("memory", 0))) == usual:
        del found["reserved"]["memory"]
    return found


def _install(reading: readings.Reading, machine: model.Machine) -> Any:
    install, old = machine.install, reading.old("machine.install") or {}
    if (new := reading.one("UnattendedInstallConfig")) is None:
        rest = {key: value for key, value in old.items() if key not in ("bootloader", "disk", "diskSelector")}
    else:
        rest = {"grubUseUKICmdline": True, "reboot": new.get("reboot")}
    if install.expression:
        disk = readings.cel_disk_tests(install.expression.text)
    elif install.selector:
        disk = readings.disk_tests(install.selector.data())
    else:
        disk = install.device and install.device.text
    return readings.given(
        rest | {"disk": disk, "image": install.image and install.image.text, "wipe": install.wipe}
    )

"""The resource API (COSI) of a simulated node."""

from typing import Any

from ..api import wire
from ..machine import facts
from ..yamltree import writer
from . import cluster as clusters
from . import definitions, network, refusals, volumes
from . import machine as machines

_Code = refusals.Code
Table = dict[facts.Kind, dict[str, Any]]


def table(cluster: clusters.Cluster, machine: machines.Machine) -> Table:
    """Return every resource's spec, by kind and id."""
    found: Table = {}
    for resource in machine.found.resources:
        found.setdefault(resource.kind, {})[resource.id] = resource.spec
    if machine.resolved:
        found |= network.resources(machine.resolved)
    if machine.release.lists_name_servers:
        found[facts.RESOLVERS] = {
            name: {"nameServers": [_name_server(address) for address in spec.get("dnsServers") or []]} | spec
            for name, spec in found.get(facts.RESOLVERS, {}).items()
        }
    if machine.schematic is not None:
        named = {"0": {"metadata": {"name": "schematic", "version": machine.schematic}}}
        found[definitions.EXTENSIONS] = named if machine.schematic else {}
    if machine.found.platform or machine.platform != "metal":
        metadata = machine.found.spec(facts.PLATFORM) if machine.platform == machine.found.platform else {}
        found[facts.PLATFORM] = {"platformmetadata": metadata | {"platform": machine.platform}}
    found[definitions.VOLUMES] = found.get(definitions.VOLUMES, {}) | volumes.describe(machine)
    found |= machine.pods.resources(machine.hostname)
    disk = {"diskID": machine.system_disk, "devPath": f"/dev/{machine.system_disk}"}
    role = machine.active.config.legacy.text("machine", "type") if machine.active else ""
    configs = {"v1alpha1": machine.active}
    if machine.stored_this_boot and machine.release.shows_stored_config:
        configs["persistent"] = machine.stored
    known = definitions.known(machine.release.minor, machine.found.resources)
    found |= {
        facts.SYSTEM_DISK: {"system-disk": disk} if machine.system_disk else {},
        facts.VERSION: {"version": {"version": machine.release.tag}},
        facts.MACHINE_CONFIG: {name: loaded.data.decode() for name, loaded in configs.items() if loaded},
        definitions.MACHINE_TYPE: {"machine-type": role or "unknown"},
        definitions.MACHINE_STATUS: {"machine": _status(cluster, machine)},
        definitions.UNATTENDED_INSTALL: {"unattended-install": machine.unattended}
        if machine.unattended
        else {},
        definitions.NODE_NAME: {"nodename": {"nodename": machine.hostname.lower()}} if role else {},
        definitions.BOOT_ID: {"boot-id": {"bootID": machine.boot_id}},
        definitions.DEFINITIONS: {name.lower(): definition.spec() for name, definition in known.items()},
    }
    return {kind: specs for kind, specs in found.items() if kind.type in known}


def read(
    cluster: clusters.Cluster, machine: machines.Machine, request: Any, *, admin: bool, one: bool
) -> list[dict[str, Any]]:
    """Return the replies to a Get (`one`) or a List."""
    known = definitions.known(machine.release.minor, machine.found.resources)
    definition = {name.lower(): item for name, item in known.items()}.get(request.type.lower())
    if definition is None:
        raise refusals.Refusal(_Code.PERMISSION_DENIED, f'resource type "{request.type}" is not supported')
    if definition.sensitive and not admin:
        raise refusals.Refusal(_Code.PERMISSION_DENIED, "not authorized")
    if request.namespace not in (*definitions.NAMESPACES, *(item.kind.namespace for item in known.values())):
        raise refusals.Refusal(_Code.PERMISSION_DENIED, f'namespace "{request.namespace}" is not supported')
    kind = facts.Kind(request.type, request.namespace)
    specs = table(cluster, machine).get(kind, {})
    if one and request.id not in specs:
        text = f"resource {request.type}({request.namespace}/{request.id}@undefined) doesn't exist"
        raise refusals.Refusal(_Code.NOT_FOUND, text)
    return [_reply(machine, kind, name, specs[name]) for name in ([request.id] if one else sorted(specs))]


def _name_server(address: str) -> dict[str, str]:
    return {"addr": address, "protocol": "Do53", "tlsServerName": ""}


def _status(cluster: clusters.Cluster, machine: machines.Machine) -> dict[str, Any]:
    stage = cluster.stage(machine)
    # Talos checks nothing in the other stages, so a node that installs or reboots calls itself ready.
    ready = cluster.ready(machine) or stage not in ("booting", "running")
    unmet = [] if ready else [dict(zip(("name", "reason"), _explain_unready(cluster, machine), strict=True))]
    return {"stage": stage, "status": {"ready": ready, "unmetConditions": unmet}}


def _explain_unready(cluster: clusters.Cluster, machine: machines.Machine) -> tuple[str, str]:
    if not machine.services_run:
        return "services", f"kubelet not {'healthy' if machine.started else 'running'}"
    if not machine.is_controlplane:
        return "nodeReady", f'node "{machine.hostname}" status is not available yet'
    if not cluster.etcd_healthy(machine):
        runs = cluster.etcd_of(machine) and not machine.etcd_waits
        return "services", f"etcd not {'healthy' if runs else 'running'}"
    broken = (f"kube-system/{name}-{machine.hostname} not ready" for name in machine.pods.not_ready)
    return "staticPods", ", ".join(broken)


def _reply(machine: machines.Machine, kind: facts.Kind, name: str, spec: Any) -> dict[str, Any]:
    metadata: dict[str, Any] = {"namespace": kind.namespace, "type": kind.type, "id": name}
    seconds, nanos = divmod(machine.booted_at, 10**9)
    metadata |= {"version": "1", "phase": "running", "created": {"seconds": seconds, "nanos": nanos}}
    if kind == facts.MACHINE_CONFIG:
        proto = wire.message("MachineConfigSpec")(yaml_marshalled=spec.encode()).SerializeToString()
        text = spec
        if machine.release.quotes_config_yaml:
            text, metadata["annotations"] = (
                writer.dump_data(spec),
                [{"key": "talos.dev/yaml-spec", "value": "1"}],
            )
    elif kind == definitions.DEFINITIONS:
        proto = wire.message("DefinitionSpec")(**spec).SerializeToString()
        shown = {"type": spec["resource_type"], "defaultNamespace": spec["default_namespace"]}
        text = writer.dump_data(shown | {"aliases": spec["aliases"], "allAliases": spec["all_aliases"]})
    else:
        proto, text = b"", writer.dump_data(spec)
    return {"resource": {"metadata": metadata, "spec": {"proto_spec": proto, "yaml_spec": text}}}

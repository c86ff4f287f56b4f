"""The settings that the preset takes from a node's facts, and the set that takes them out again.

A fixed patch could not do that: it cannot name a link that is only discovered later.
"""

from ...machine import disks
from ...talos import config as configs
from ...talos import diff, network
from . import settings

SET = "imported"
FILE = f"patches/sets/{SET}/100-no-discovery.yaml.j2"
NOTICE = f"# The discovered disk, hostname, DNS and links below do not apply: see {FILE}\n"
PATCH = """\
{# A node in the set `imported` keeps the disk, installer, hostname, DNS, subnets and links that its config
   had. This patch takes out what the preset discovers; later patches and the own part state the rest.
   To hand a node over to discovery, drop the set from its modeline, and review `talm-py diff`. #}
machine:
  install:
    disk: {$patch: delete}
    diskSelector: {$patch: delete}
{% if not Values.get("image") and not Values.get("schematic") %}
    image: {$patch: delete}
{% endif %}
  network:
    hostname: {$patch: delete}
    nameservers: {$patch: delete}
    interfaces: {$patch: delete}
{% if Contract.search_domains %}
    searchDomains: {$patch: delete}
{% endif %}
{% if not Values.advertisedSubnets %}
  kubelet:
    nodeIP: {$patch: delete}
  {% if Contract.etcd_documents %}
    {% if MachineType == "controlplane" %}
---
apiVersion: v1alpha1
kind: EtcdMemberConfig
advertisedSubnets: {$patch: delete}
    {% endif %}
  {% else %}
cluster:
  etcd:
    advertisedSubnets: {$patch: delete}
  {% endif %}
  {% if Contract.kubernetes_documents %}
---
apiVersion: v1alpha1
kind: KubeNodeConfig
nodeIP:
  validSubnets: {$patch: delete}
  {% endif %}
{% endif %}
{% if Contract.network_documents %}
---
apiVersion: v1alpha1
kind: HostnameConfig
$patch: replace
auto: stable
---
apiVersion: v1alpha1
kind: ResolverConfig
  {% if Contract.kubernetes_documents %}
nameservers: {$patch: delete}
searchDomains: {$patch: delete}
  {% else %}
$patch: delete
  {% endif %}
  {% for link in Node.network(MachineType).links if not link.declared %}
    {% for kind in [link.document, "DHCPv4Config", "DHCPv6Config"] %}
---
apiVersion: v1alpha1
kind: {{ kind }}
name: {{ link.name }}
$patch: delete
    {% endfor %}
  {% endfor %}
{% endif %}
"""

_DISK_PLACES = ("machine.install.disk", "machine.install.diskSelector")
PLACES = (
    *_DISK_PLACES,
    "machine.install.image",
    "machine.network.hostname",
    "machine.network.nameservers",
    "machine.network.searchDomains",
    "machine.network.interfaces",
    "machine.kubelet.nodeIP",
    "cluster.etcd.advertisedSubnets",
    "KubeNodeConfig.nodeIP",
    "UnattendedInstallConfig",
    "HostnameConfig",
    "ResolverConfig",
    "LinkAliasConfig",
    *network.LINK_KINDS,
    *network.DHCP_KINDS,
)
# A migration puts these in documents that the set's patch resets, so they may not lie below that patch.
NEIGHBOURS = ("machine.network.disableSearchDomain", "machine.features.stableHostname")


def agree(rendered: configs.Config, wanted: configs.Config, install_disk: str) -> bool:
    """Tell whether discovery gives just what the node's config has.

    The config may name the discovered `install_disk` by its device. The node's own part then says so.
    """
    device = disks.read_install(wanted).device
    places = [
        place for place in PLACES if not (place in _DISK_PLACES and device and device.text == install_disk)
    ]
    return not any(
        change.kind == kind and change.keys[: len(keys)] == keys
        for change in diff.changes(rendered, wanted)
        for kind, keys in map(settings.split, places)
    )

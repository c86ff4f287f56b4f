"""The keys of `talconfig.yaml` that stand for Talos settings, each as a piece of a node's config."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ....talos import base, superseded
from ....talos import contract as contracts
from ....yamltree import nodes
from . import folder as folders
from . import marks, plan
from . import talhelper_links as links

_Data = dict[str, Any]
_CLUSTER, _NODE = plan.Home.CLUSTER, plan.Home.NODE
# Keys that are copied to a place under `machine`, with the name of their patch.
_COPIED = {
    "nodeAnnotations": ("annotations", "nodeAnnotations"),
    "nodeTaints": ("taints", "nodeTaints"),
    "machineDisks": ("machine-disks", "disks"),
    "kernelModules": ("kernel-modules", "kernel.modules"),
}
# Keys that list documents.
_LISTED = {
    "extensionServices": ("extension-services", "ExtensionServiceConfig", ("configFiles", "environment")),
    "volumes": ("volumes", "VolumeConfig", ("provisioning", "encryption")),
    "userVolumes": (
        "user-volumes",
        "UserVolumeConfig",
        ("volumeType", "provisioning", "filesystem", "encryption"),
    ),
}
_DELETE = {"$patch": "delete"}
SCHEDULING_KEYS = ("allowSchedulingOnControlPlanes", "allowSchedulingOnMasters")


def nest(path: str, value: object) -> _Data:
    """Put a value under a dotted path."""
    first, _, rest = path.partition(".")
    return {first: nest(rest, value) if rest else value}


class Settings:
    """Makes the pieces of one node. `own` holds its keys, and those of its role that it does not set.

    `content` gives the text of a file or manifest, which may name a file.
    """

    def __init__(
        self,
        folder: folders.Folder,
        contract: contracts.Contract,
        node: plan.Node,
        own: nodes.Map,
        inherited: Sequence[str],
        content: Callable[[nodes.Map, str], nodes.Map],
    ) -> None:
        self._folder, self._contract, self._node = folder, contract, node
        self._own, self._inherited, self._content = own, inherited, content

    def _piece(
        self, name: str, holder: nodes.Map, key: str, *documents: Any, values: _Data | None = None
    ) -> plan.Piece:
        origin = holder.find(key) or holder
        home = _CLUSTER if holder is not self._own else plan.Home.ROLE if key in self._inherited else _NODE
        roots = [nodes.build(each, origin.source, origin.line) for each in documents]
        first = next(iter(roots[0].entries.values())) if isinstance(roots[0], nodes.Map) else None
        if first and origin.comments and first.comments is None:
            first.comments = nodes.Comments(origin.comments.above)
        alternative = None if values is None else plan.Alternative(values=values)
        return plan.Piece(name=name, home=home, where=origin.where, roots=roots, alternative=alternative)

    def _moved(self, path: str, value: object) -> _Data:
        """Put a Kubernetes setting where the release has it."""
        if not self._contract.kubernetes_documents:
            return nest(path, value)
        place = superseded.new_places(path)[0]
        return links.document(place.kind, nest(".".join(place.keys), value))

    def of_cluster(self, top: nodes.Map) -> Iterator[plan.Piece]:
        """Give the pieces for the top-level keys."""
        is_plane = self._node.role == "controlplane"
        for key, value in (("clusterPodNets", "podSubnets"), ("clusterSvcNets", "serviceSubnets")):
            if subnets := [each.text for each in folders.texts(top, key)]:
                patch = self._moved(f"cluster.network.{value}", subnets)
                yield self._piece(value.replace("S", "-s"), top, key, patch, values={value: subnets})
        if folders.text(top, "domain"):
            yield self._piece(
                "dns-domain",
                top,
                "domain",
                self._moved("cluster.network.dnsDomain", folders.text(top, "domain")),
            )
        yield from self._cert_sans(top)
        key = next((key for key in SCHEDULING_KEYS if top.get(key)), "")
        if key and is_plane:
            taint = links.document("KubeNodeConfig", {"taints": {base.CONTROL_PLANE_ROLE: _DELETE}})
            legacy = nest("cluster.allowSchedulingOnControlPlanes", True)
            piece = self._piece(
                "scheduling", top, key, taint if self._contract.kubernetes_documents else legacy
            )
            yield dataclasses.replace(piece, home=plan.Home.ROLE)
        if (cni := folders.section(top, "cniConfig")).entries and (documents := self._cni(cni)):
            yield self._piece("cni", top, "cniConfig", *documents)
        if manifests := [self._content(each, "contents") for each in folders.maps(top, "inlineManifests")]:
            yield self._piece(
                "inline-manifests", top, "inlineManifests", nest("cluster.inlineManifests", manifests)
            )

    def _cert_sans(self, top: nodes.Map) -> Iterator[plan.Piece]:
        keys = ("additionalMachineCertSans", "additionalApiServerCertSans")
        machine, api = ([each.text for each in folders.texts(top, key)] for key in keys)
        of_talos = [nest("machine.certSANs", machine)]
        of_api = [self._moved("cluster.apiServer.certSANs", api)] * (self._node.role == "controlplane")
        if machine and machine == api and not marks.holds(machine):
            both = [of_talos[0] | of_api[0]] if of_api and "kind" not in of_api[0] else of_talos + of_api
            yield self._piece("cert-sans", top, keys[0], *both, values={"certSANs": machine})
            return
        if machine:
            yield self._piece("cert-sans", top, keys[0], *of_talos)
        if api and of_api:
            yield dataclasses.replace(
                self._piece("api-cert-sans", top, keys[1], *of_api), home=plan.Home.ROLE
            )

    def _cni(self, cni: nodes.Map) -> list[_Data]:
        if not self._contract.kubernetes_documents:
            return [nest("cluster.network.cni", cni)]
        if cni.text("name") == "flannel":
            fields = {"backendType": "vxlan", "backendPort": 4789, **folders.section(cni, "flannel").entries}
            return [links.document("KubeFlannelCNIConfig", fields)]
        urls = cni.find("urls") if cni.text("name") == "custom" else None
        return [
            links.document("KubeFlannelCNIConfig", _DELETE),
            *([nest("cluster.extraManifests", urls)] if urls else []),
        ]

    def of_node(self) -> Iterator[plan.Piece]:
        """Give the pieces for the node's keys."""
        own = self._own
        yield from self._names()
        yield from self._hardware()
        if not nodes.is_null(own.find("nodeLabels")):
            labels: _Data = dict(folders.section(own, "nodeLabels").entries)
            # talhelper sets the labels where a patch adds them, so a control plane loses the one that Talos gives it.
            contract = self._contract
            if (
                self._node.role == "controlplane"
                and contract.load_balancer_exclusion
                and not contract.kubernetes_documents
            ):
                labels.setdefault(base.LOAD_BALANCER_EXCLUSION, _DELETE)
            yield from (
                [self._piece("labels", own, "nodeLabels", self._moved("machine.nodeLabels", labels))]
                if labels
                else []
            )
        for key, (name, path) in _COPIED.items():
            place = self._moved if key.startswith("node") else nest
            if own.get(key):
                yield self._piece(name, own, key, place(f"machine.{path}", own.entries[key]))
        if files := [self._content(each, "content") for each in folders.maps(own, "machineFiles")]:
            yield self._piece("files", own, "machineFiles", nest("machine.files", files))
        arguments = own.find("schematic", "customization", "extraKernelArgs")
        if (
            arguments
            and arguments.data()
            and not (own.get("machineSpec", "useUKI") or self._contract.uki_command_line)
        ):
            yield self._piece(
                "kernel-args", own, "schematic", nest("machine.install.extraKernelArgs", arguments)
            )
        if names := folders.texts(own, "certSANs"):
            yield self._piece("machine-cert-sans", own, "certSANs", nest("machine.certSANs", names))
        yield from self._documents()

    def _names(self) -> Iterator[plan.Piece]:
        own, node, is_new = self._own, self._node, self._contract.network_documents
        if not own.get("ignoreHostname"):
            named = links.document("HostnameConfig", {"auto": "off", "hostname": node.host})
            piece = self._piece(
                "hostname", own, "hostname", named if is_new else nest("machine.network.hostname", node.host)
            )
            rest = [nodes.build(links.document("HostnameConfig", {"auto": "off"}), own.source)] * is_new
            values = {} if node.host == node.name else {"hostname": node.host}
            yield dataclasses.replace(
                piece, alternative=plan.Alternative(values=values, rest=rest, rest_is_general=True)
            )
        servers, no_search = (
            [each.text for each in folders.texts(own, "nameservers")],
            bool(own.get("disableSearchDomain")),
        )
        if not (servers or no_search):
            return
        if is_new:
            search: _Data = {"searchDomains": {"disableDefault": no_search}}
            listed = {"nameservers": [{"address": each} for each in servers]}
            whole, left = (links.document("ResolverConfig", each) for each in (listed | search, search))
        else:
            search = {"disableSearchDomain": True} if no_search else {}
            whole = nest("machine.network", links.present({"nameservers": servers}) | search)
            left = nest("machine.network", search) if search else {}
        piece = self._piece("dns", own, "nameservers" if servers else "disableSearchDomain", whole)
        rest = [nodes.build(left, own.source)] if left else []
        alternative = plan.Alternative(values={"nameservers": servers}, rest=rest)
        yield dataclasses.replace(piece, alternative=alternative if servers else None)

    def _hardware(self) -> Iterator[plan.Piece]:
        own = self._own
        disk, selector = folders.text(own, "installDisk"), folders.section(own, "installDiskSelector")
        if disk or selector.entries:
            install = nest("machine.install", links.present({"disk": disk, "diskSelector": selector}))
            match = selector.data() or {"device": disk}
            is_known = match.keys() <= {"device", "serial", "wwid", "model"} and "*" not in str(
                match | {"model": ""}
            )
            values = {"disks": [{"match": match, "role": "system"}]} if is_known else None
            piece = self._piece(
                "install-disk", own, "installDisk" if disk else "installDiskSelector", install, values=values
            )
            yield dataclasses.replace(piece, particular=True)
        devices = folders.maps(own, "networkInterfaces")
        documents: list[Any] = [nest("machine.network.interfaces", devices)] if devices else []
        if self._contract.network_documents:
            documents = links.Documents(self._folder).make(devices)
        if documents:
            piece = self._piece("network", own, "networkInterfaces", *documents)
            alternative = links.propose_values(devices, self._node)
            yield dataclasses.replace(piece, alternative=alternative, particular=piece.home is _NODE)

    def _documents(self) -> Iterator[plan.Piece]:
        own = self._own
        if not nodes.is_null(own.find("ingressFirewall")):
            firewall = folders.section(own, "ingressFirewall")
            self._folder.note_unknown_keys(firewall, ("defaultAction", "rules"), "talhelper")
            action = links.document(
                "NetworkDefaultActionConfig", {"ingress": folders.text(firewall, "defaultAction") or "accept"}
            )
            rules = self._listed(firewall, "rules", "NetworkRuleConfig", ("portSelector", "ingress"))
            yield self._piece("firewall", own, "ingressFirewall", action, *rules)
        for key, (name, kind, fields) in _LISTED.items():
            if documents := self._listed(own, key, kind, fields):
                yield self._piece(name, own, key, *documents)

    def _listed(self, holder: nodes.Map, key: str, kind: str, fields: tuple[str, ...]) -> list[nodes.Node]:
        documents: list[nodes.Node] = []
        for item in folders.maps(holder, key):
            self._folder.note_unknown_keys(item, ("name", *fields), "talhelper")
            given = {field: item.find(field) for field in ("name", *fields)}
            made = nodes.build_map(links.document(kind, given), item.source, item.line)
            made.entries["apiVersion"].comments = item.comments
            documents.append(made)
        return documents

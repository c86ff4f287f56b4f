"""Read a talhelper folder: `talconfig.yaml`, its variables, its secrets and the files that it names."""

import contextlib
import dataclasses
from collections.abc import Mapping
from typing import Any

from .... import errors
from ....secrets import redaction
from ....talos import bundle as bundles
from ....talos import contract as contracts
from ....yamltree import nodes, reader, writer
from . import folder as folders
from . import go_expressions, go_templates, identity, marks, patches, plan, talhelper_settings, variables

FILE = "talconfig.yaml"
# The last one that exists counts.
_SECRET_FILES = ("talsecret.yaml", "talsecret.sops.yaml", "talsecret.yml", "talsecret.sops.yml")
_ROLE_KEYS = (
    *(
        "nodeLabels",
        "nodeAnnotations",
        "nodeTaints",
        "machineDisks",
        "machineFiles",
        "kernelModules",
        "certSANs",
    ),
    *("nameservers", "disableSearchDomain", "networkInterfaces", "ingressFirewall", "extensionServices"),
    *("volumes", "userVolumes", "patches", "extraManifests", "filenameTmpl"),
    *("talosImageURL", "schematic", "imageSchematic", "machineSpec", "noSchematicValidate"),
)
_NODE_KEYS = (
    *("hostname", "ipAddress", "controlPlane", "installDisk", "installDiskSelector", "ignoreHostname"),
    *("overridePatches", "overrideExtraManifests", "overrideMachineCertSANs", *_ROLE_KEYS),
)
_TOP_KEYS = (
    *("clusterName", "talosVersion", "kubernetesVersion", "endpoint", "domain", "cniConfig", "imageFactory"),
    *("additionalMachineCertSans", "additionalApiServerCertSans", "clusterPodNets", "clusterSvcNets"),
    *("inlineManifests", "patches", "nodes", "controlPlane", "worker", *talhelper_settings.SCHEDULING_KEYS),
)
# A patch's template sees the whole config as a Go struct. These parts of it have a name in the project.
_CONFIG_PATHS = {
    ".MachineConfig.MachineInstall.InstallImage": "Installer.image",
    ".MachineConfig.MachineType": "MachineType",
    ".ClusterConfig.ClusterName": "(Values.clusterName or Chart.Name)",
}
_HOSTNAME_PATH = {".MachineConfig.MachineNetwork.NetworkHostname": '(Values.get("hostname") or NodeName)'}
_NAME_FIELDS = (
    "RegistryURL",
    "ID",
    "Version",
    "Mode",
    "Secureboot",
    "ClusterName",
    "Hostname",
    "IPAddress",
    "Role",
)
_INSTALLER = "{{.RegistryURL}}/{{.Mode}}-installer{{if .Secureboot}}-secureboot{{end}}/{{.ID}}:{{.Version}}"


def read(
    folder: folders.Folder, pins: identity.Pins, environment: Mapping[str, str], redactor: redaction.Redactor
) -> plan.Cluster:
    """Read the folder as `talhelper genconfig` would."""
    return _Reader(folder, pins, environment, redactor).read()


class _Reader:
    def __init__(
        self,
        folder: folders.Folder,
        pins: identity.Pins,
        environment: Mapping[str, str],
        redactor: redaction.Redactor,
    ) -> None:
        self._folder = folder
        self._variables = variables.Variables(folder, environment)
        label = folder.label(FILE)
        text = self._variables.expand_yaml(folder.marked(FILE), label)
        reader.load_map(text, label)
        roots = patches.parse(text, errors.Location(label))
        self._top = top = (
            roots[0] if roots and isinstance(roots[0], nodes.Map) else reader.load_map("", label)
        )
        self._lines = text.split("\n")
        folder.note_unknown_keys(top, _TOP_KEYS, "talhelper")
        # Older releases need no Kubernetes version, and then leave the images to Talos.
        is_pinned = pins.kubernetes or folders.text(top, "kubernetesVersion")
        self._cluster = plan.Cluster(
            tool="talhelper",
            name=folders.required(top, "clusterName"),
            endpoint=identity.read_endpoint(folder, top, "endpoint"),
            talos_version=identity.read_version(folder, top, "talos", pins.talos),
            kubernetes_version=identity.read_version(folder, top, "kubernetes", pins.kubernetes)
            if is_pinned
            else "",
            secrets=self._read_secrets(),
            secrets_hint="put the cluster's talsecret.sops.yaml there",
        )
        self._contract = contracts.parse(self._cluster.talos_version)
        if self._contract.kubernetes_documents and not is_pinned:
            folders.required(top, "kubernetesVersion")
        paths = _CONFIG_PATHS | ({} if self._contract.network_documents else _HOSTNAME_PATH)
        self._templates = patches.Templates(go_expressions.Vocabulary(paths), redactor)
        self._names = patches.Templates(
            go_expressions.Vocabulary({f".{each}": each for each in _NAME_FIELDS}), redactor
        )

    def _read_secrets(self) -> bundles.Bundle | None:
        folder = self._folder
        for name in filter(folder.has, reversed(_SECRET_FILES)):
            text = self._variables.expand_yaml(folder.clear(name), folder.label(name))
            return identity.read_secrets(folder.marks.reveal(text), folder.label(name))
        return None

    def read(self) -> plan.Cluster:
        folder, cluster, top = self._folder, self._cluster, self._top
        roles = {
            "controlplane": folders.section(top, "controlPlane"),
            "worker": folders.section(top, "worker"),
        }
        for entry in folders.maps(top, "nodes"):
            folder.note_unknown_keys(entry, _NODE_KEYS, "talhelper")
            role = "controlplane" if self._is_on(entry, "controlPlane") else "worker"
            host = folders.required(entry, "hostname")
            addresses = [
                each.strip() for each in (folders.text(entry, "ipAddress") or host).split(",") if each.strip()
            ]
            if len(addresses) > 1:
                folder.note(
                    "each address of this entry is now a node of its own, with the same config", entry.where
                )
            for address in addresses:
                node = identity.start_node(folder, entry, host, role, address, cluster.nodes)
                self._read_node(node, entry, roles[role])
                cluster.nodes.append(node)
        for role, shared in roles.items():
            folder.note_unknown_keys(shared, _ROLE_KEYS, "talhelper")
            if shared.entries and not any(node.role == role for node in cluster.nodes):
                folder.note("no node has this role, so its settings are left behind", shared.where)
        return cluster

    def _is_on(self, holder: nodes.Map, key: str) -> bool:
        """Go's YAML library reads `yes` and `on` as true where it expects a switch."""
        word = self._folder.marks.reveal(folders.text(holder, key)).lower()
        if word not in ("true", "yes", "y", "on", "false", "no", "n", "off", ""):
            raise errors.TalmError(f"`{key}` is neither true nor false", where=holder.entries[key].where)
        return word in ("true", "yes", "y", "on")

    def _read_node(self, node: plan.Node, entry: nodes.Map, shared: nodes.Map) -> None:
        folder, top = self._folder, self._top
        # A node's key replaces its role's whole, even with an empty list. Three lists are joined instead.
        inherited = [
            key for key in _ROLE_KEYS if key in shared.entries and entry.get(key) in (None, "", False)
        ]
        own = entry.having(entry.entries | {key: shared.entries[key] for key in inherited})
        for key in ("ignoreHostname", "disableSearchDomain"):
            if key in own.entries:
                own.entries[key] = nodes.build(self._is_on(own, key), own.source, own.entries[key].line)

        def listed(key: str, override: str) -> tuple[list[nodes.Scalar], list[nodes.Scalar]]:
            is_alone = self._is_on(entry, override) and key not in inherited
            return folders.texts(entry, key), [] if is_alone else folders.texts(shared, key)

        if entry.get("certSANs"):
            names = [each for part in listed("certSANs", "overrideMachineCertSANs") for each in part]
            own.entries["certSANs"] = nodes.build(names, own.source, own.entries["certSANs"].line)
        if boot_image := own.find("imageSchematic"):
            message = "`imageSchematic` is left behind: it describes the boot image, and is in no config"
            folder.note(
                message,
                boot_image.where,
                "`talm-py schematic` gives the boot images of the installer's schematic",
            )
        installer, image = self._read_installer(own)

        def see() -> dict[str, Any]:
            values = {
                "clusterName": folder.marks.reveal(self._cluster.name),
                "hostname": folder.marks.reveal(node.host),
            }
            return {
                "Installer": {"image": image},
                "MachineType": node.role,
                "NodeName": node.name,
                "Values": values,
            }

        settings = talhelper_settings.Settings(
            folder, self._contract, node, own, inherited, self._with_content
        )
        node.pieces = [*settings.of_cluster(top), installer]
        node.pieces += [self._with_templates(piece, see) for piece in settings.of_node()]
        of_node, of_role = listed("patches", "overridePatches")
        homes = {
            plan.Home.ROLE: of_role,
            plan.Home.NODE: of_node,
            plan.Home.CLUSTER: folders.texts(top, "patches"),
        }
        node.pieces += [self._read_patch(item, home, see) for home, items in homes.items() for item in items]
        homes = dict(
            zip(
                (plan.Home.NODE, plan.Home.ROLE),
                listed("extraManifests", "overrideExtraManifests"),
                strict=True,
            )
        )
        node.pieces += [
            self._read_documents(item, home, see) for home, items in homes.items() for item in items
        ]
        fields = {"ClusterName": self._cluster.name, "Hostname": node.host, "Role": node.role}
        fields["IPAddress"] = folders.text(entry, "ipAddress")
        with contextlib.suppress(go_templates.UntranslatableError):
            pattern = folders.text(own, "filenameTmpl") or "{{.ClusterName}}-{{.Hostname}}.yaml"
            name = self._names.run(pattern, entry.where, lambda: fields)
            node.generated = f"clusterconfig/{folder.marks.reveal(name)}"

    def _read_installer(self, own: nodes.Map) -> tuple[plan.Piece, str]:
        folder, version = self._folder, self._cluster.talos_version
        if folders.text(own, "talosImageURL"):
            image = f"{folders.text(own, 'talosImageURL')}:{version}"
            if own.get("schematic"):
                message = "`schematic` is left behind: `talosImageURL` names the installer in its place"
                folder.note(message, own.entries["schematic"].where)
            return identity.installer_piece(folder, image, None, own.entries["talosImageURL"].where), image
        factory, machine = folders.section(self._top, "imageFactory"), folders.section(own, "machineSpec")
        registry, platform = (
            folders.text(factory, "registryURL") or identity.FACTORY,
            folders.text(machine, "mode") or "metal",
        )
        secure_boot, where = self._is_on(machine, "secureboot"), (own.find("schematic") or own).where
        settings = identity.describe_target(version, registry, platform, secure_boot)
        if "factory" in settings and folders.text(factory, "protocol"):
            settings["factory"] = f"{folders.text(factory, 'protocol')}://{registry}"
        pattern = factory.find("installerURLTmpl") or own
        try:
            settings |= identity.read_schematic(folders.section(own, "schematic"))
            build = identity.build_schematic(folder, settings, where)
            fields = {"RegistryURL": registry, "ID": build.schematic.id, "Version": version}
            fields |= {"Mode": platform, "Secureboot": "yes" * secure_boot}
            image = self._names.run(
                folders.text(factory, "installerURLTmpl") or _INSTALLER, pattern.where, lambda: fields
            )
        except errors.TalmError as error:
            return patches.block(
                plan.Piece(name="installer", home=plan.Home.NODE, where=where), error.problems[0]
            ), ""
        is_usual = folder.marks.reveal(image) == build.installer
        if not is_usual:
            folder.note(
                "`schematic` cannot give this form of name, so `image` holds the installer's", pattern.where
            )
        return identity.installer_piece(folder, image, settings if is_usual else None, where), image

    def _path(self, item: nodes.Scalar) -> str:
        return self._folder.marks.reveal(item.text).removeprefix("@").strip()

    def _with_content(self, item: nodes.Map, key: str) -> nodes.Map:
        """Give a file or a manifest with its text, which `@` takes from a file."""
        folder, given = self._folder, item.find(key)
        entries = {name: node for name, node in item.entries.items() if name != "skipEnvsubst"}
        if isinstance(given, nodes.Scalar) and given.text.startswith("@"):
            file = self._path(given)
            text, where = (
                folder.clear(file, given.where, any_format=True),
                errors.Location(folder.label(file)),
            )
            is_secret = folder.is_encrypted(file)
            if not self._is_on(item, "skipEnvsubst"):
                text = self._variables.expand(
                    variables.rewrite_as_yaml(text, where.file), where, is_secret=is_secret
                )
            text = folder.marks.mark(text) if is_secret else text
            entries[key] = nodes.Quoted(text, text, given.source, given.line)
        return item.having(entries)

    def _with_templates(self, piece: plan.Piece, see: patches.Context) -> plan.Piece:
        """Labels and annotations may be templates, each of which gives one text."""
        if piece.name not in ("labels", "annotations") or "{{" not in repr(piece.roots[0].data()):
            return piece
        templates: list[nodes.Scalar] = []

        def set_aside(leaf: nodes.Scalar) -> nodes.Node:
            templates.extend([leaf] * ("{{" in leaf.text))
            return nodes.string(f"template-{len(templates)}-here", leaf) if "{{" in leaf.text else leaf

        text = writer.dump([nodes.map_scalars(piece.roots[0], set_aside)])
        for number, leaf in enumerate(templates, 1):
            try:
                self._templates.run(leaf.text, leaf.where, see)
            except go_templates.UntranslatableError as error:
                return patches.block(piece, error.problems[0]._replace(where=leaf.where))
            text = text.replace(f"template-{number}-here", f'"{" ".join(leaf.text.splitlines())}"')
        return self._templates.convert(dataclasses.replace(piece, text=text), see)

    def _read_patch(self, item: nodes.Scalar, home: plan.Home, see: patches.Context) -> plan.Piece:
        if item.text.startswith("@"):
            return self._read_file(item, home, see, fills_in=True)
        is_block = self._lines[item.line - 1].lstrip(" -").startswith(("|", ">", "&"))
        heading = (
            "".join(f"{line}\n" for line in (*item.comments.above, item.comments.beside) if line)
            if item.comments
            else ""
        )
        where = item.where._replace(line=item.line + is_block)
        piece = plan.Piece(name="inline", home=home, where=where, text=item.text)
        if self._folder.marks.secret(item.text):
            message = "an inline patch that is one secret cannot be converted"
            return patches.block(piece, errors.Problem(message, item.where))
        if "{{" in item.text:
            piece = self._templates.convert(piece, see)
        else:
            piece = dataclasses.replace(piece, roots=patches.parse(item.text, where))
        name = patches.name_inline(list(piece.roots))
        name, plain = "inline" if marks.holds(name) else name, piece.plain and heading + piece.plain
        return dataclasses.replace(piece, name=name, text=heading + piece.text, plain=plain)

    def _read_documents(self, item: nodes.Scalar, home: plan.Home, see: patches.Context) -> plan.Piece:
        """talhelper's `extraManifests` are files of whole documents, in which it fills in no variables."""
        return self._read_file(item, home, see, fills_in=False)

    def _read_file(
        self, item: nodes.Scalar, home: plan.Home, see: patches.Context, *, fills_in: bool
    ) -> plan.Piece:
        folder, file = self._folder, self._path(item)
        name = "patch" if marks.holds(item.text) else patches.name_file(file)
        piece = plan.Piece(name=name, home=home, where=errors.Location(folder.label(file)))

        def in_secret(text: str, where: errors.Location) -> str:
            if "{{" in text:
                raise go_templates.UntranslatableError(
                    "an encrypted Go template cannot be converted", where=where
                )
            return self._variables.expand(text, where, is_secret=True) if fills_in else text

        try:
            text = folder.marked(file, item.where, in_secret)
        except go_templates.UntranslatableError as error:
            return patches.block(piece, error.problems[0])
        if "{{" in text:
            expand = self._variables.expand_between_actions if fills_in else lambda text, _: text
            return self._templates.convert(dataclasses.replace(piece, text=text), see, expand)
        text = self._variables.expand_yaml(text, piece.where.file) if fills_in else text
        return dataclasses.replace(piece, text=text, roots=patches.parse(text, piece.where))

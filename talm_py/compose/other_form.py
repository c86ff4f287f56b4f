"""Let a patch take effect where it has the other form of a setting than the chart: document or v1alpha1.

Talos would refuse the pair, or ignore the patch. Only what the chart or the base wrote gives way, and only where
nothing is lost by it. Any other mix is left for `mixing` and the warnings.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..machine import disk_expressions
from ..project import nodefile
from ..talos import base, directives, patch, superseded
from ..talos import config as configs
from ..yamltree import nodes

_GENERATED = (nodefile.CHART_LAYER, base.SOURCE.layer)
_UNATTENDED, _ETC_FILE = "UnattendedInstallConfig", "EtcFileConfig"
_FILES = ("machine", "files")
_MATCH = "provisioning.diskSelector.match"
# Fields that say the same thing, of which Talos takes only one.
_RIVALS = {"ntp.servers": "ptp", "ptp.devices": "ntp"}
_LVM_CONF, _LVM_FOLDER = "/etc/lvm/lvm.conf", ("variables", "LVM_SYSTEM_DIR")

_Fields = dict[str, nodes.Node]


class Concession(NamedTuple):
    """The config after the chart gave way to `cause`, a part of a patch."""

    cause: nodes.Node
    config: configs.Config


def give_way(config: configs.Config, layers: Iterable[Sequence[nodes.Node]]) -> Iterator[Concession]:
    """Move or drop what the chart wrote in the way of the patches, in a config that has all `layers` merged."""
    for document in filter(is_from_patch, config.documents):
        if (after := _drop_file(_move_into(config, document), document)) is not config:
            yield Concession(document.body, config := after)
    for document in config.documents if config.legacy.get("machine", "registries") else ():
        if is_generated(document.body) and (cause := _find_restatement(document, config.legacy)):
            config = config.having(each for each in config.documents if each is not document)
            yield Concession(cause, config)
    # As written, since a file that a patch deletes is no longer in the config.
    roots = (root for layer in layers for root in layer if isinstance(root, nodes.Map))
    for file in (file for root in roots for file in root.maps(*_FILES) if not is_generated(file)):
        if file.text("op") != "append" and (after := _drop_file_document(config, file)) is not config:
            yield Concession(file, config := after)


def is_from_patch(document: configs.Document) -> bool:
    """Tell whether a patch brought a document, which neither the chart nor the base has."""
    return document.body.source.layer not in _GENERATED


def is_generated(node: nodes.Node) -> bool:
    """Tell whether all of a tree comes from the chart or the base."""
    return all(leaf.source.layer in _GENERATED for _, leaf in nodes.leaves(node))


def _move_into(config: configs.Config, document: configs.Document) -> configs.Config:
    """Move the v1alpha1 fields that Talos refuses beside a document into it, where it does not set them."""
    clashes = superseded.clashes(config.having([*config.all(configs.LEGACY), document]))
    if not clashes:
        return config
    fields: _Fields = {}
    for clash in clashes:
        # A patch that only asks for the image's own command line, as `migrate` writes, agrees with the document.
        written = (leaf for path, leaf in nodes.leaves(clash.field) if path != ("grubUseUKICmdline",))
        converted = (
            _convert(clash.path, clash.field, document.kind) if all(map(is_generated, written)) else None
        )
        if converted is None:
            return config
        fields |= converted
    body = document.body
    for path, value in fields.items():
        stated = (body.find(*each.split(".")) for each in (path, _RIVALS.get(path, path)))
        if not (body.replaces or any(stated)):
            body = nodes.with_entry(body, path.split("."), value)
    config = config.having(document.having(body) if each is document else each for each in config.documents)
    deletes = tuple(directives.Delete(tuple(clash.path.split(".")), clash.where) for clash in clashes)
    return patch.apply(config, [patch.Step(configs.LEGACY, "", deletes, None)])


def _convert(path: str, value: nodes.Node, kind: str) -> _Fields | None:
    """Give a v1alpha1 setting as fields of a kind, by their paths; None if it takes `migrate` to say how."""
    if kind == _UNATTENDED and isinstance(value, nodes.Map):
        return _convert_install(value)
    if path == "machine.time.servers":
        devices = {each.startswith("/dev/") for each in value.data()}
        return {"ptp.devices" if True in devices else "ntp.servers": value} if len(devices) == 1 else None
    places = [place for place in superseded.new_places(path) if place.kind == kind]
    # A field that kept its name kept its meaning.
    if places and places[0].keys[-1] == path.rpartition(".")[2]:
        return {places[0].path: value}
    if places or not isinstance(value, nodes.Map):
        return None
    fields: _Fields = {}
    for key, child in value.entries.items():
        if (converted := _convert(f"{path}.{key}", child, kind)) is None:
            return None
        fields |= converted
    return fields


def _convert_install(install: nodes.Map) -> _Fields | None:
    # The document always boots with the image's own command line.
    if install.get("grubUseUKICmdline") is False:
        return None
    given = {key: node for key, node in install.entries.items() if node.data() and key != "grubUseUKICmdline"}
    disk, selector = given.pop("disk", None), given.pop("diskSelector", None)
    # Unset means false in v1alpha1, and true in the document.
    fields = {"provisioning.wipe": given.pop("wipe", nodes.build(False, base.SOURCE))}
    if image := given.pop("image", None):
        fields["installer.image"] = image
    if isinstance(selector, nodes.Map):
        expression = disk_expressions.for_selector({key: selector.text(key) for key in selector.entries})
        if expression is None:
            return None
        fields[_MATCH] = nodes.string(expression, next(iter(selector.entries.values())))
    elif isinstance(disk, nodes.Scalar):
        fields[_MATCH] = nodes.string(disk_expressions.for_device(disk.text), disk)
    return None if given else fields


def _drop_file(config: configs.Config, document: configs.Document) -> configs.Config:
    """Drop the chart's entry of `machine.files` for the file that a document holds."""
    for file in config.legacy.maps(*_FILES) if document.kind == _ETC_FILE else ():
        if file.text("path") == f"/etc/{document.name}" and is_generated(file):
            delete = directives.Delete(_FILES, file.where, ("path", file.text("path")))
            return patch.apply(config, [patch.Step(configs.LEGACY, "", (delete,), None)])
    return config


def _drop_file_document(config: configs.Config, file: nodes.Map) -> configs.Config:
    """Drop what the chart has in documents in place of an entry of `machine.files`."""
    document = config.find(_ETC_FILE, file.text("path").removeprefix("/etc/"))
    if document and is_generated(document.body):
        return config.having(each for each in config.documents if each is not document)
    folder = config.body("EnvironmentConfig").find(*_LVM_FOLDER)
    if file.text("path") == _LVM_CONF and folder and is_generated(folder):
        delete = directives.Delete(_LVM_FOLDER, folder.where)
        return patch.apply(config, [patch.Step("EnvironmentConfig", "", (delete,), None)])
    return config


def _find_restatement(document: configs.Document, legacy: nodes.Map) -> nodes.Node | None:
    """Find where a patch has in v1alpha1, under a registry's name, every field that its document sets."""
    restated = {}
    rows = (row for row in superseded.rows() if (row.kind, row.trigger) == (document.kind, "same-name"))
    for row in rows:
        section, _, rest = row.v1alpha1_path.partition(".*.")
        field = legacy.find(*section.split("."), document.name, *rest.split("."))
        # `overridePath` went into the items of `endpoints`, and cannot stand for the list.
        if field and field.data() not in ([], "") and not is_generated(field) and rest != "overridePath":
            restated[row.target_path.partition(".")[0].removesuffix("[]")] = field
    is_whole = document.body.entries.keys() <= {"apiVersion", "kind", "name", *restated}
    return next(iter(restated.values()), None) if is_whole else None

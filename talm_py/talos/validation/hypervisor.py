"""Rules for virtual machines, their profiles, and the pools and libraries that hold their disks."""

import re

from ... import errors
from ...yamltree import reader
from .. import literals
from . import fields, formats, links, rules, volumes

rule = rules.rule
MACHINE = "VirtualMachineConfig"
_POOL_NAME = re.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,62}")
_WORD = re.compile(r"""[^ /\\\t\n\r<>&"']+""")
_BOARD = re.compile(rf"q35|pc|virt|(pc-q35|pc-i440fx|virt)-{_WORD.pattern}")
_DIGEST = re.compile("sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
# The least and the most MiB of video memory. The other models take no size.
_VIDEO_MEMORY = {"": (1, 512), "vga": (1, 512), "bochs": (4, 256)}


def _pool_name(name: fields.Field) -> bool:
    what = "1 to 63 letters, digits, hyphens and underscores, with a letter or a digit first"
    return name.must_be(what, _POOL_NAME.fullmatch)


def _size(size: fields.Field) -> None:
    if size.required():
        size.must_be("above zero", lambda text: literals.byte_size(text) > 0)


@rule(MACHINE)
def _machine(machine: fields.Field) -> None:
    formats.plain_name(machine["name"])
    if machine["profile"].present:
        formats.plain_name(machine["profile"])
    machine["powerState"].required()
    _size(machine["memory.size"])
    if machine["memory.numa"].present:
        formats.number_list(machine["memory.numa.nodes"])
    firmware = machine["firmware"]
    firmware["type"].required()
    if firmware["secureBoot.enabled"] and firmware["type"].text == "bios":
        firmware["secureBoot.enabled"].error(f"needs {firmware['type']} to be uefi")


@rule(MACHINE)
def _processors(machine: fields.Field) -> None:
    count, topology = machine["cpu.count"], machine["cpu.topology"]
    count.required()
    if limit := machine["cpu.limit"]:
        formats.millicores(limit)
    sockets, cores, threads = sizes = [topology[key] for key in ("sockets", "cores", "threads")]
    if any(size.present for size in sizes) and sockets.number * cores.number * threads.number != count.number:
        topology.error(f"needs `sockets`, `cores` and `threads` that multiply to {count}")
    pins = topology["pinning.vcpus"]
    for pin in pins:
        if count and pin["vcpu"].number >= count.number:
            pin["vcpu"].error(f"must be less than {count}")
        formats.number_list(pin["cpus"])
    fields.unique([pin["vcpu"] for pin in pins], "vCPU", lambda vcpu: vcpu.number)
    if emulator := topology["pinning.emulator"]:
        formats.number_list(emulator)


@rule(MACHINE)
def _video(machine: fields.Field) -> None:
    model, memory = machine["video.model"], machine["video.vramMiB"]
    if not model.one_of(("", "vga", "virtio", "bochs", "cirrus")) or not memory:
        return
    if model.text not in _VIDEO_MEMORY:
        memory.error(f"needs {model} to be vga or bochs")
    elif memory.between(*_VIDEO_MEMORY[model.text]) and memory.number.bit_count() != 1:
        memory.error("must be a power of two")


@rule(MACHINE)
def _disks(machine: fields.Field) -> None:
    disks = machine["disks"]
    for disk in disks:
        formats.plain_name(disk["name"])
        if disk["type"].text == "cdrom":
            for setting in filter(None, (disk["pool"], disk["size"], disk["format"])):
                setting.error("cannot be set on a cdrom")
            if disk["bus"].text == "virtio":
                disk["bus"].error("cannot be virtio on a cdrom", "write sata or scsi")
        else:
            _pool_name(disk["pool"])
            _size(disk["size"])
        _disk_source(disk["provision"])
    fields.unique([disk["name"] for disk in disks], "name")
    fields.unique([disk["bootOrder"] for disk in disks if disk["bootOrder"]], "place in the boot order")


def _disk_source(provision: fields.Field) -> None:
    image = provision["fromImage"]
    if provision["blank"].present == image.present:
        provision.error("needs exactly one of blank and fromImage")
    elif image.present:
        image["library"].must_be("letters, digits and hyphens", re.compile("[A-Za-z0-9-]+").fullmatch)
        image["file"].must_be("a file name with no dot first", re.compile("[^./][^/]{0,254}").fullmatch)
        if image["digest"]:
            image["digest"].must_be("sha256: or sha512: and the digest in hexadecimal", _DIGEST.fullmatch)


def _is_unicast(address: str) -> bool:
    octets = bytes.fromhex(address.replace(":", ""))
    return len(octets) == 6 and any(octets) and not octets[0] & 1


@rule(MACHINE)
def _interfaces(machine: fields.Field) -> None:
    interfaces = machine["networking.interfaces"]
    for interface in interfaces:
        formats.plain_name(interface["name"])
        links.kernel_name(interface["link"])
        if interface["hardwareAddr"]:
            interface["hardwareAddr"].must_be("a unicast MAC address", _is_unicast)
    fields.unique([interface["name"] for interface in interfaces], "name")


@rule(MACHINE)
def _cloud_init(machine: fields.Field) -> None:
    seed = machine["guest.cloudInit"]
    if not seed.present:
        return
    metadata = seed["metaData"]
    if not (metadata or seed["userData"] or seed["networkConfig"]):
        seed.error("needs `metaData`, `userData` or `networkConfig`")
        return
    _pool_name(seed["pool"])
    try:
        reader.load_data(seed["networkConfig"].text, "")
    except errors.TalmError:
        seed["networkConfig"].error("must be YAML")
    identity = formats.yaml_mapping(metadata) if metadata else {}
    if identity is not None and "instance-id" not in identity:
        metadata.warn("has no `instance-id`, so the guest may not notice a change of `userData`")


@rule("VirtualMachineProfileConfig")
def _profile(profile: fields.Field) -> None:
    name, cpu = profile["name"], profile["cpu"]
    formats.plain_name(name)
    if name.text in ("host", "legacy", "passthrough") or name.text.startswith("compat-"):
        name.error("is kept for a profile of Talos's own")
    profile["machine"].must_be("a QEMU machine type such as q35 or pc-q35-9.2", _BOARD.fullmatch)
    if not cpu["mode"].required():
        return
    if cpu["mode"].text != "custom":
        for setting in filter(None, (cpu["model"], cpu["fallback"], cpu["features"])):
            setting.error(f"needs {cpu['mode']} to be custom")
        return
    cpu["model"].must_be("the name of a CPU model", _WORD.fullmatch)
    cpu["fallback"].one_of(("", "allow", "forbid"))
    for feature in cpu["features"]:
        feature["name"].must_be("the name of a CPU feature", _WORD.fullmatch)
        feature["policy"].required()
    fields.unique([feature["name"] for feature in cpu["features"]], "name")


@rule("StoragePoolConfig")
def _pool(pool: fields.Field) -> None:
    _pool_name(pool["name"])


@rule("ContentLibraryConfig")
def _library(library: fields.Field) -> None:
    formats.plain_name(library["name"])


@rule(rules.WHOLE_CONFIG, since="v1.15")
def _backing_volumes(legacy: fields.Field) -> None:
    for kind, path in (("StoragePoolConfig", "volume.name"), ("ContentLibraryConfig", "backing.volume")):
        names = [document[path] for document in legacy.findings.documents(kind)]
        for name in names:
            volume = fields.find_named(name, volumes.MOUNTED_KINDS) if name.required() else None
            if volume is not None and volume["mount.readOnly"]:
                name.error("names a volume that is read-only")
        fields.unique([name for name in names if name], "volume")


@rule(rules.WHOLE_CONFIG, since="v1.15")
def _disk_pools(legacy: fields.Field) -> None:
    for machine in legacy.findings.documents(MACHINE):
        for disk in machine["disks"]:
            if disk["pool"]:
                fields.find_named(disk["pool"], ("StoragePoolConfig",))

"""Rules for volumes, and for the RAID arrays and LVM under them."""

import re

from .. import cel, literals
from . import fields, formats, rules

rule = rules.rule
_SYSTEM_VOLUMES_SINCE = {"EPHEMERAL": "v1.8", "IMAGECACHE": "v1.9", "STATE": "v1.11"}
# These are folders of EPHEMERAL, unless they are given a partition.
_FOLDERS = ("ETCD", "CRI", "KUBELET", "LOG")
_SYSTEM_VOLUMES_SINCE |= dict.fromkeys(_FOLDERS, "v1.14")
_FILESYSTEMS = ("xfs", "ext4", "btrfs")
_MIN_SCRUB_SECONDS = 10
_LABEL = re.compile("[A-Za-z0-9-]{1,34}")


def _settings(section: fields.Field) -> list[fields.Field]:
    """What Talos counts as given: `false` is, and an empty text or selector is not."""
    return [
        setting
        for setting in section
        if (setting["match"] if setting.key == "diskSelector" else setting.value not in ("", "none"))
    ]


def _is_encrypted(encryption: fields.Field) -> bool:
    return encryption["provider"].text not in ("", "none") or bool(encryption["keys"])


def _bytes(size: fields.Field) -> int:
    return literals.byte_size(size.text.removeprefix("-"))


def _sizes(provisioning: fields.Field) -> None:
    low, high = provisioning["minSize"], provisioning["maxSize"]
    if low and high and not re.search("^-|%", high.text) and _bytes(low) > _bytes(high):
        low.error(f"is more than {high}", cause=high)


def _partition(volume: fields.Field) -> None:
    provisioning = volume["provisioning"]
    if not provisioning["minSize"] and not provisioning["maxSize"]:
        provisioning.error("needs `minSize` or `maxSize`")
    formats.expression(provisioning["diskSelector.match"], cel.Scope.DISK)


@rule("VolumeConfig", "UserVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig")
def _provisioned(volume: fields.Field) -> None:
    volume["provisioning.minSize"].not_negative()
    _sizes(volume["provisioning"])
    if _is_encrypted(encryption := volume["encryption"]):
        encryption["provider"].one_of(("luks2",))
        formats.encryption_keys(encryption["keys"])


@rule("UserVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig", "ExternalVolumeConfig")
def _label(volume: fields.Field) -> None:
    volume["name"].must_be("1 to 34 letters, digits and hyphens", _LABEL.fullmatch)


rule("RawVolumeConfig", "SwapVolumeConfig")(_partition)


@rule("VolumeConfig")
def _system_volume(volume: fields.Field) -> None:
    contract, name = volume.findings.config.contract, volume["name"]
    if name.text != "EPHEMERAL":
        name.one_of([known for known, since in _SYSTEM_VOLUMES_SINCE.items() if contract.at_least(since)])
    formats.expression(volume["provisioning.diskSelector.match"], cel.Scope.DISK, required=False)
    if name.text == "STATE":
        locks = filter(None, (key["lockToState"] for key in volume["encryption.keys"]))
        for setting in (*_settings(volume["provisioning"]), *locks):
            setting.error("cannot be set on STATE")


@rule("VolumeConfig", since="v1.14")
def _system_mount(volume: fields.Field) -> None:
    name, mount = volume["name"].text, volume["mount"]
    if mount and name in ("STATE", "IMAGECACHE"):
        mount.error(f"cannot be set on {name}")
    elif mount and name in _FOLDERS and not _settings(volume["provisioning"]):
        mount.error("needs `provisioning`: without a partition, the volume is a folder of EPHEMERAL")
    if volume["filesystem"] and name == "IMAGECACHE":
        volume["filesystem"].error(f"cannot be set on {name}")


@rule("UserVolumeConfig")
def _user_volume(volume: fields.Field) -> None:
    shape, provisioning = volume["volumeType"], volume["provisioning"]
    refused = []
    if shape.text == "directory":
        refused = [*_settings(provisioning), *_settings(volume["filesystem"]), *volume["mount"]]
        refused += [volume["encryption"]] if _is_encrypted(volume["encryption"]) else []
    elif shape.text == "disk":
        formats.expression(provisioning["diskSelector.match"], cel.Scope.DISK)
        refused = [setting for setting in _settings(provisioning) if setting.key != "diskSelector"]
    elif shape.one_of(("", "partition", "disk", "directory")):
        _partition(volume)
    for setting in refused:
        setting.error(f"cannot be set on a volume of type {shape.text}")
    filesystem = volume["filesystem"]
    if filesystem["type"].text not in ("", "none", "xfs"):
        known = volume.findings.config.schema.root("UserVolumeConfig").fields["filesystem"].type
        filesystem["type"].one_of(
            [name for name in _FILESYSTEMS if name in known.fields["type"].type.enum["values"]]
        )
        for option in (filesystem["projectQuotaSupport"], filesystem["xfs"]):
            if option.present and option.value is not False:
                option.error("needs the filesystem to be xfs")


@rule("ExistingVolumeConfig")
def _existing_volume(volume: fields.Field) -> None:
    volume["name"].must_be("letters, digits and hyphens", re.compile("[A-Za-z0-9-]+").fullmatch)
    formats.expression(volume["discovery.volumeSelector.match"], cel.Scope.VOLUME)


@rule("ExternalVolumeConfig")
def _external_volume(volume: fields.Field) -> None:
    if volume["filesystemType"].one_of(("virtiofs",)):
        volume["mount.virtiofs.tag"].required()


@rule("FilesystemTrimConfig")
def _trim(trim: fields.Field) -> None:
    trim["interval"].not_negative()


@rule("FilesystemScrubConfig")
def _scrub(scrub: fields.Field) -> None:
    if 0 != scrub["interval"].seconds < _MIN_SCRUB_SECONDS:
        scrub["interval"].error(f"must be at least {_MIN_SCRUB_SECONDS}s")


@rule("VolumeConfig", "UserVolumeConfig", "ExistingVolumeConfig", since="v1.14")
def _upkeep(volume: fields.Field) -> None:
    _trim(volume["trim"])
    _scrub(volume["scrub"])


@rule("ZswapConfig")
def _zswap(zswap: fields.Field) -> None:
    zswap["maxPoolPercent"].between(0, 100)


def _device_name(name: fields.Field, longest: int) -> None:
    pattern = re.compile(f"[A-Za-z0-9_-]{{1,{longest}}}")
    name.must_be(f"1 to {longest} letters, digits, hyphens and underscores", pattern.fullmatch)


@rule("RAIDArrayConfig")
def _raid_array(array: fields.Field) -> None:
    _device_name(array["name"], 32)
    formats.expression(array["provisioning.volumeSelector.match"], cel.Scope.VOLUME)


@rule("LVMVolumeGroupConfig")
def _volume_group(group: fields.Field) -> None:
    _device_name(group["name"], 63)
    formats.expression(group["provisioning.volumeSelector.match"], cel.Scope.VOLUME)


@rule("LVMLogicalVolumeConfig")
def _logical_volume(volume: fields.Field) -> None:
    _device_name(volume["name"], 63)
    for key, least, layouts in (("mirrors", 1, ("raid1", "raid10")), ("stripes", 2, ("raid0", "raid10"))):
        if volume[key].present and volume["type"].text not in layouts:
            volume[key].error(f"needs `type` to be {' or '.join(layouts)}")
        elif volume[key].present and volume[key].number < least:
            volume[key].error(f"must be at least {least}")
    provisioning = volume["provisioning"]
    provisioning["volumeGroup"].required()
    provisioning["maxSize"].required()
    provisioning["maxSize"].not_negative()
    _sizes(provisioning)


@rule("UnattendedInstallConfig")
def _install(install: fields.Field) -> None:
    formats.expression(install["provisioning.diskSelector.match"], cel.Scope.DISK)
    if not install["installer.image"]:
        install["installer.image"].warn(
            "is not set, so only a node booted from an Image Factory image can install"
        )

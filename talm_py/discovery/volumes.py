"""The volume documents that the disk roles of a node come to."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import errors
from ..machine import disks as disk_model
from ..secrets import references
from ..talos import contract as contracts
from ..talos import literals
from ..yamltree import nodes
from . import declared_disks, disk_roles, disks

IsSecret = Callable[[nodes.Scalar], bool]

_KINDS = {disk_roles.USER_VOLUME: "UserVolumeConfig", disk_roles.STORAGE: "RawVolumeConfig"}
_ROLE_SINCE = {disk_roles.EPHEMERAL: "v1.8", disk_roles.USER_VOLUME: "v1.10", disk_roles.STORAGE: "v1.11"}
_FILESYSTEM_SINCE = {"xfs": "v1.10", "ext4": "v1.10", "btrfs": "v1.14"}
_SIZES = ("minSize", "maxSize")
_SETTINGS = {
    disk_roles.SYSTEM: (*_SIZES, "encryption"),
    disk_roles.EPHEMERAL: (*_SIZES, "encryption"),
    disk_roles.USER_VOLUME: ("name", *_SIZES, "filesystem", "encryption"),
    disk_roles.STORAGE: ("name", *_SIZES, "encryption"),
    disk_roles.UNUSED: (),
}
# Talos insists on one of the sizes. With no maximum, the volume takes all that is free.
_SMALLEST = "100MiB"
# Stands for the size of a disk that nobody has seen.
_ANY_SIZE = 2**63
_PARTITION_ALIGNMENT = 2**20
_LABEL = re.compile("[A-Za-z0-9-]{1,34}")
_SHARE = re.compile(r"(?:100|[1-9][0-9]?)%")
_SECRET_HINT = (
    "put it in values-secret.yaml, run `talm-py init --encrypt`, list values-secret.encrypted.yaml under "
    "`templateOptions.valueFiles`, and give the value's name in `encryption.passphraseFrom`"
)


@dataclass(frozen=True, kw_only=True)
class Volume:
    """A volume document to write. What is not set is None, and `encryption_keys` are as Talos takes them."""

    kind: str
    name: str
    match: str | None = None
    min_size: str | None = None
    max_size: str | None = None
    grow: bool | None = None
    filesystem: str | None = None
    encryption_keys: list[dict[str, Any]] = field(default_factory=list)


def indistinct_disk_error(
    assignment: disk_roles.Assignment, among: Sequence[disk_model.Disk]
) -> errors.TalmError:
    """Make the error for a disk that nothing lasting tells from the others."""
    return assignment.entry.refusal(
        f"is {assignment.disk.path}, which no WWID, serial, link or bus path tells from the node's other disks:\n"
        + disks.format_list(among),
        "a device name can pass to another disk at boot; give the disk a serial, or select it in a patch",
        "match",
    )


class Planner:
    """Turns disk roles into volumes, as far as the pinned release has them.

    An entry with no disk among those `found` is written by its match.
    """

    def __init__(
        self,
        values: nodes.Map,
        found: Sequence[disk_roles.Assignment],
        among: Sequence[disk_model.Disk],
        contract: contracts.Contract,
        is_secret: IsSecret,
    ) -> None:
        self._values, self._among, self._contract, self._is_secret = values, among, contract, is_secret
        self._found = {each.entry.index: each for each in found}

    def volumes(self) -> list[Volume]:
        """Return the volumes of all assignments, and refuse two of one name."""
        planned: dict[tuple[str, str], Volume] = {}
        entries = disk_roles.entries(self._values)
        elsewhere = next((entry for entry in entries if entry.role == disk_roles.EPHEMERAL), None)
        for entry in entries:
            _check_settings(entry)
            if entry.role == disk_roles.UNUSED:
                continue
            made = self._system(entry, elsewhere) if entry.role == disk_roles.SYSTEM else [self._own(entry)]
            for volume in made:
                if planned.setdefault((volume.kind, volume.name), volume) is not volume:
                    raise entry.refusal(
                        f"repeats the name `{volume.name}`", "name each volume differently", "name"
                    )
        return list(planned.values())

    def _needs(self, entry: disk_roles.Entry, what: str, since: str, *at: str) -> None:
        if not self._contract.at_least(since):
            raise entry.refusal(
                f"needs Talos {since} for {what}; this project pins {self._contract}",
                "upgrade the nodes, and then raise talosVersion in Chart.yaml",
                *at,
            )

    def _system(self, entry: disk_roles.Entry, elsewhere: disk_roles.Entry | None) -> list[Volume]:
        """The system disk holds STATE, and EPHEMERAL unless another disk has that role."""
        keys, sized = self._keys(entry), [key for key in _SIZES if entry.settings.text(key)]
        if sized and elsewhere:
            complaint = f"sizes EPHEMERAL, which is on the disk of {elsewhere}"
            raise entry.refusal(complaint, f"move `{sized[0]}` to that entry", sized[0])
        if sized:
            self._needs(entry, "the size of EPHEMERAL", _ROLE_SINCE[disk_roles.EPHEMERAL], sized[0])
        made = [Volume(kind="VolumeConfig", name="STATE", encryption_keys=keys)] if keys else []
        if not elsewhere and (keys or sized):
            made.append(
                Volume(kind="VolumeConfig", name="EPHEMERAL", encryption_keys=keys, **self._sizes(entry))
            )
        return made

    def _own(self, entry: disk_roles.Entry) -> Volume:
        self._needs(entry, "this role", _ROLE_SINCE[entry.role], "role")
        name = entry.settings.text("name") if entry.role in _KINDS else "EPHEMERAL"
        if not _LABEL.fullmatch(name):
            raise entry.refusal("needs a `name` of 1 to 34 letters, digits and hyphens", None, "name")
        if filesystem := entry.settings.text("filesystem"):
            if filesystem not in _FILESYSTEM_SINCE:
                hint = f"use one of {', '.join(_FILESYSTEM_SINCE)}"
                raise entry.refusal("has an unknown `filesystem`", hint, "filesystem")
            self._needs(entry, filesystem, _FILESYSTEM_SINCE[filesystem], "filesystem")
        match, sizes = self._expression(entry), self._sizes(entry)
        if entry.role in _KINDS and not (sizes["min_size"] or sizes["max_size"]):
            sizes["min_size"] = _SMALLEST
        kind = _KINDS.get(entry.role, "VolumeConfig")
        return Volume(
            kind=kind,
            name=name,
            match=match,
            filesystem=filesystem or None,
            encryption_keys=self._keys(entry),
            **sizes,
        )

    def _expression(self, entry: disk_roles.Entry) -> str:
        assignment = self._found.get(entry.index)
        if assignment is None:
            return declared_disks.expression(entry, self._contract)
        if (match := disks.expression(assignment.disk, self._among, self._contract)) is None:
            raise indistinct_disk_error(assignment, self._among)
        return match

    def _sizes(self, entry: disk_roles.Entry) -> dict[str, Any]:
        disk = self._found[entry.index].disk if entry.index in self._found else None
        whole = disk.size if disk else _ANY_SIZE
        low, high = (entry.settings.text(key) for key in _SIZES)
        if high.startswith("-"):
            self._needs(entry, "a negative `maxSize`", "v1.13", "maxSize")
        if high.endswith("%"):
            self._needs(entry, "a `maxSize` in percent", "v1.12", "maxSize")
        least, most = entry.size("minSize"), _most(entry, high, whole)
        if least > whole:
            raise entry.refusal(f"has a `minSize` larger than its disk, {disk}", "lower it", "minSize")
        if high and most < max(least, 1):
            left = "less than `minSize`" if least else "nothing"
            complaint = f"has a `maxSize` that leaves {left} of {disk or 'the disk'}"
            raise entry.refusal(complaint, "raise it, or leave it out to use the whole disk", "maxSize")
        if high.isdigit() and most < _PARTITION_ALIGNMENT:
            raise entry.refusal(f"has a `maxSize` of {most} bytes", f"add a unit, as in {high}GB", "maxSize")
        # EPHEMERAL grows at each boot by default, and Talos bounds that growth by a plain size only.
        relative = high.startswith("-") or high.endswith("%")
        grow = False if relative and entry.role not in _KINDS else None
        return {"min_size": low or None, "max_size": high or None, "grow": grow}

    def _keys(self, entry: disk_roles.Entry) -> list[dict[str, Any]]:
        """Each kind of key has a slot of its own, so adding one leaves the others where they are."""
        given = entry.settings.find("encryption")
        if nodes.is_null(given):
            return []
        assert given is not None
        settings = given if isinstance(given, nodes.Map) else entry.settings.having({})
        if entry.role not in _KINDS:
            self._needs(entry, "the encryption of a system volume", "v1.11", "encryption")
        passphrase, kms = self._passphrase(entry, settings), settings.text("kms")
        slots = [
            passphrase and {"static": {"passphrase": passphrase}},
            settings.get("nodeID") and {"nodeID": {}},
            settings.get("tpm") and {"tpm": {}},
            kms and {"kms": {"endpoint": kms}},
        ]
        if not any(slots):
            hint = "give `passphraseFrom`, `nodeID`, `tpm` or `kms`; or remove `encryption`"
            raise entry.refusal("asks for encryption, with no key", hint, "encryption")
        return [{"slot": slot, **key} for slot, key in enumerate(slots) if key]

    def _passphrase(self, entry: disk_roles.Entry, settings: nodes.Map) -> str:
        given = [key for key in ("passphrase", "passphraseFrom") if key in settings.entries]
        if not given:
            return ""
        if len(given) > 1:
            raise entry.refusal("has both `passphrase` and `passphraseFrom`", "keep one", "encryption")
        secret = settings.entries[given[0]]
        if given == ["passphraseFrom"]:
            reference = nodes.string(settings.text("passphraseFrom"), secret)
            reference.tag = references.REF
            try:
                secret = references.resolve(reference, self._values)
            except errors.TalmError:
                # The text is not repeated: it may be the passphrase itself, put under the wrong key.
                complaint = "has a `passphraseFrom` that names no value"
                raise entry.refusal(complaint, _SECRET_HINT, "encryption", *given) from None
        if not isinstance(secret, nodes.Scalar) or not self._is_secret(secret):
            complaint = "has a passphrase that does not come from an encrypted value"
            raise entry.refusal(complaint, _SECRET_HINT, "encryption", *given)
        return secret.text


def _check_settings(entry: disk_roles.Entry) -> None:
    allowed = _SETTINGS[entry.role]
    for key, node in entry.settings.entries.items():
        if key not in ("match", "role", *allowed) and not nodes.is_null(node):
            hint = f"this role takes {', '.join(allowed) or 'only `match`'}"
            raise entry.refusal(f"cannot have `{key}`", hint, key)


def _most(entry: disk_roles.Entry, text: str, whole: int) -> int:
    """The bytes that a `maxSize` allows on an empty disk."""
    amount = text.removeprefix("-")
    try:
        size = (
            whole * int(amount[:-1]) // 100 if _SHARE.fullmatch(amount) else literals.byte_size(amount or "0")
        )
    except ValueError:
        hint = "write a size (500GB), a whole share (80%), or what to leave free (-10GiB, -20%)"
        raise entry.refusal("has a bad `maxSize`", hint, "maxSize") from None
    return whole - size if text.startswith("-") else size

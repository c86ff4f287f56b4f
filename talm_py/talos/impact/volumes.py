"""What a change does to a volume that already exists."""

from ...yamltree import nodes
from .. import diff, literals
from . import model
from .model import Assessment, Impact

ENCRYPTION = "encryption is set when a volume is formatted; turning it on over a plain one makes it fail"
_READ_ONCE = "it is read when the volume is made, and does nothing to an existing one"
_NOT_SHRUNK = Assessment(Impact.NO_EFFECT, "a lower maxSize does nothing to an existing volume: none shrinks")


def switches(change: diff.Change, *, depth: int) -> bool:
    """Tell whether a whole setting comes or goes, rather than something inside it."""
    return len(change.path) <= depth and (change.old is None or change.new is None)


def assess(change: diff.Change) -> Assessment:
    """Judge a change to a volume's document."""
    if not change.path:
        return _assess_system_volume(change) if change.kind == "VolumeConfig" else model.LIVE
    section, key = (*change.keys, "")[:2]
    # Only a reset makes a system volume anew; the user's own must be wiped.
    once = Impact.INSTALL if change.kind == "VolumeConfig" else Impact.NO_EFFECT
    if (section, key) == ("provisioning", "maxSize") and _is_lowered(change):
        return _NOT_SHRUNK
    if (section, key) == ("provisioning", "diskSelector"):
        return Assessment(once, "a changed disk selector does nothing to an existing volume: it stays put")
    if section == "provisioning" and key in ("maxSize", "grow"):
        return Assessment(
            once, "an existing volume keeps its size for now; with `grow` it may grow at a boot"
        )
    if section in ("provisioning", "filesystem", "volumeType"):
        return Assessment(once, _READ_ONCE)
    if section == "encryption" and switches(change, depth=2):
        return Assessment(once, ENCRYPTION)
    return model.UNKNOWN


def assess_storage(change: diff.Change) -> Assessment:
    """Judge a change to an LVM or RAID document. Talos makes and grows these at once, and does nothing else."""
    if not change.path:
        stays = Assessment(Impact.NO_EFFECT, "Talos removes no array, volume group or logical volume")
        return model.LIVE if change.new else stays
    key = (*change.keys, "")[1] if change.keys[0] == "provisioning" else ""
    if key == "volumeSelector":
        return Assessment(Impact.LIVE, "Talos adds the disks that now match, and takes none out")
    if key == "volumeGroup":
        return Assessment(Impact.LIVE, "Talos makes a new, empty volume there, and the old one stays")
    if key == "maxSize":
        return _NOT_SHRUNK if _is_lowered(change) else model.LIVE
    return Assessment(Impact.NO_EFFECT, _READ_ONCE)


def _assess_system_volume(change: diff.Change) -> Assessment:
    """A system volume exists with or without its document, so each field counts as changed."""
    body = change.new or change.old
    assert isinstance(body, nodes.Map)
    header = ("apiVersion", "kind", "name")
    bare = body.having({key: node for key, node in body.entries.items() if key in header})
    sides = (bare, body) if change.new else (body, bare)
    found = [assess(each) for each in diff.within(change, *sides)]
    weight = [Impact.NO_EFFECT, Impact.INSTALL, Impact.REBOOT]
    heaviest = max((each.impact for each in found), key=weight.index, default=Impact.NO_EFFECT)
    return Assessment(heaviest, "; ".join(dict.fromkeys(each.reason for each in found)))


def _is_lowered(change: diff.Change) -> bool:
    """No limit is the highest. Sizes of different forms cannot be compared without the disk."""
    if not isinstance(change.new, nodes.Scalar):
        return False
    if not isinstance(change.old, nodes.Scalar):
        return True
    (old_form, old), (new_form, new) = _size(change.old.text), _size(change.new.text)
    return old_form == new_form and new < old


def _size(text: str) -> tuple[tuple[bool, bool], float]:
    """A negative size is the room to leave free, so the more negative is the lower here too."""
    negative, share, digits = text.startswith("-"), text.endswith("%"), text.removeprefix("-")
    amount = float(digits[:-1]) if share else literals.byte_size(digits or "0")
    return (negative, share), -amount if negative else amount

"""Selectors for the entries of `disks`, written from their `match` alone, for a machine that nobody has read yet."""

from ..talos import cel
from ..talos import contract as contracts
from . import disk_roles, disks

_INSTALL_TYPES = {"nvme": "nvme", "mmc": "sd"}


def check_distinct(entries: list[disk_roles.Entry]) -> None:
    """Refuse two entries that name one disk, whatever the machine."""
    owners: dict[tuple[str, str], disk_roles.Entry] = {}
    for entry in entries:
        for key in ("wwid", "serial", "device"):
            text = entry.match.text(key)
            claim = (key, _path(text) if key == "device" else text)
            # Some enclosures give all their disks one serial, and another condition tells them apart.
            is_whole = text and (key == "device" or len(entry.match.entries) == 1)
            if is_whole and (owner := owners.setdefault(claim, entry)) is not entry:
                raise entry.refusal(
                    f"and {owner} both match the {key} {text}", "a disk has one role", "match"
                )


def install_target(entry: disk_roles.Entry) -> disks.Install:
    """Name the install disk for `machine.install`, and refuse a match that it cannot hold."""
    match = entry.match
    for key in ("wwid", "serial"):
        if match.text(key) and "*" not in match.text(key):  # a diskSelector reads `*` as a wildcard
            return disks.Install("", {key: match.text(key)})
    if match.text("device"):
        return disks.Install(_path(match.text("device")), {})
    bounds = {sign: bound for sign, bound in ((">=", "min"), ("<=", "max")) if match.text("size", bound)}
    selector = {"model": match.text("model"), "type": _INSTALL_TYPES.get(match.text("transport"), "")}
    for sign, bound in bounds.items():
        entry.size("match", "size", bound)
        selector["size"] = f"{sign} {match.text('size', bound)}"
    unwritten = [f"`{key}`" for key in ("cel", "serial", "wwid") if match.text(key)]
    unwritten += (
        [f"the transport {match.text('transport')}"]
        if match.text("transport") and not selector["type"]
        else []
    )
    unwritten += ["both ends of a size"] if len(bounds) > 1 else []
    if unwritten:
        raise entry.refusal(
            f"matches by {unwritten[0]}, which Talos's install selector cannot, and the node's disks are not known",
            "add its `serial`, `wwid` or `device`; or render from the node with `talm-py template -I -i`",
            "match",
        )
    return disks.Install("", {key: text for key, text in selector.items() if text})


def expression(entry: disk_roles.Entry, contract: contracts.Contract) -> str:
    """Write a match as the CEL of a volume's selector. It never takes the system disk."""
    match = entry.match
    tests = [
        f"disk.{key} == {cel.quote(match.text(key))}"
        for key in ("wwid", "serial", "transport")
        if match.text(key)
    ]
    if device := match.text("device") and _path(match.text("device")):
        is_link = device.startswith("/dev/disk/")
        if is_link and not contract.disk_links_in_selectors:
            hint = "match it by `serial` or `wwid`, or render from the node with `talm-py template -I -i`"
            raise entry.refusal(
                f"matches a symlink, which a selector of Talos {contract} cannot", hint, "match"
            )
        tests.append(
            f"{cel.quote(device)} in disk.symlinks" if is_link else f"disk.dev_path == {cel.quote(device)}"
        )
    if match.text("model"):
        tests.append(f"glob({cel.quote(match.text('model'))}, disk.model)")
    for sign, bound in ((">=", "min"), ("<=", "max")):
        if match.text("size", bound):
            tests.append(f"disk.size {sign} {entry.size('match', 'size', bound)}u")
    if match.text("cel"):
        # On a line of its own, the bracket cannot be taken into a comment.
        tests.append(f"({match.text('cel').strip()}{chr(10) * ('//' in match.text('cel'))})")
    return " && ".join([*tests, "!system_disk"])


def _path(device: str) -> str:
    return device if device.startswith("/") else f"/dev/{device}"

"""Rules for ContainerConfig."""

import graphlib
import re

from .. import literals
from . import fields, rules

rule = rules.rule
KIND = "ContainerConfig"
_MOUNT_OPTIONS = ("ro", "rw", "noexec", "nosuid", "nodev", "noatime", "rbind", "rshared")
_VOLUME_KEYS = ("volume", "userVolume")
_CONDITIONS = ("addresses", "connectivity", "hostname", "etcfiles")
_CAPABILITY = re.compile("(?!CAP_)[A-Z_]+")
# The first part of an image is its registry if it has a dot or a port, or is localhost.
_IMAGE = re.compile(
    r"(?:(?:localhost|(?=[^/]*[.:])(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]*)?)/)?[a-z0-9_./-]{2,255}"
    r"(?::[\w.-]{0,128})?(?:@sha256:[0-9a-f]{64})?",
    re.ASCII,
)


def _absolute(path: fields.Field) -> None:
    path.must_be("an absolute path", lambda text: text.startswith("/"))


@rule(KIND)
def _container(container: fields.Field) -> None:
    name, image = container["name"], container["image"]
    name.must_be("1 to 63 lower-case letters, digits and hyphens", re.compile("[a-z0-9-]{1,63}").fullmatch)
    if image.must_be("an image reference", _IMAGE.fullmatch) and "@" not in image.text:
        image.warn("has no digest, so what runs may change", "add `@sha256:...`")
    for variable in container["environment"]:
        variable.must_be("KEY=value", lambda text: "=" in text)
    for identity in container["runAs"]:
        identity.not_negative()
    container["network.mode"].one_of(("", "none", "host"))
    if memory := container["resources.limits.memory"]:
        memory.must_be("a size such as 512MiB", lambda text: literals.byte_size(text) >= 0)
    if cpu := container["resources.limits.cpu"]:
        cpu.must_be("millicores above zero, such as 1500m", re.compile("0*[1-9][0-9]{0,18}m").fullmatch)


@rule(KIND)
def _mounts(container: fields.Field) -> None:
    destinations = []
    for entry in container["mounts"]:
        if len(list(entry)) != 1:
            entry.error("needs exactly one source: a volume, tmpfs or hostPath")
            continue
        (mount,) = entry
        destinations.append(mount["destination"])
        _absolute(mount["destination"])
        if mount.key in _VOLUME_KEYS:
            mount["name"].required()
        elif mount.key == "hostPath":
            _absolute(mount["source"])
        for option in mount["options"]:
            option.one_of(_MOUNT_OPTIONS)
        if {"ro", "rw"} <= {option.text for option in mount["options"]}:
            mount["options"].error("cannot hold both ro and rw")
    fields.unique(destinations, "destination")


@rule(KIND)
def _security(container: fields.Field) -> None:
    container["security.profile"].one_of(("", "restricted", "privileged"))
    added, dropped = container["security.capabilities.add"], container["security.capabilities.drop"]
    for capability in (*added, *dropped):
        capability.must_be("a capability in upper case, without CAP_", _CAPABILITY.fullmatch)
    for capability in added:
        if capability.text == "ALL":
            capability.error("cannot be ALL", "write `profile: privileged`")
        elif any(other.text == capability.text for other in dropped):
            capability.error(f"is in {dropped} too")


def _prerequisites(container: fields.Field) -> fields.Field:
    """Return what a container waits for. From v1.15 that belongs under `lifecycle`."""
    moved = container["lifecycle.dependsOn"]
    return moved if moved.present else container["dependsOn"]


def _needed_names(container: fields.Field) -> list[fields.Field]:
    return [
        each if each.value is not None else each["name"] for each in _prerequisites(container)["containers"]
    ]


@rule(KIND)
def _conditions(container: fields.Field) -> None:
    waits = _prerequisites(container)
    for path in waits["paths"]:
        _absolute(path)
    for condition in waits["network"] or waits["networks"]:
        condition.one_of(_CONDITIONS)
    for other in waits["containers"]:
        other["condition"].one_of(("", "running", "succeeded"))


@rule(rules.WHOLE_CONFIG, since="v1.14")
def _dependencies(legacy: fields.Field) -> None:
    containers = {each["name"].text: each for each in legacy.findings.documents(KIND)}
    needs = {name: _needed_names(each) for name, each in containers.items()}
    for listed in needs.values():
        for name in listed:
            if name.text not in needs:
                name.error(f"names no {KIND} document")
    graph = {name: [other.text for other in listed] for name, listed in needs.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as cycle:
        names = cycle.args[1][::-1]
        listed_in = _prerequisites(containers[names[0]])["containers"]
        listed_in.error(f"goes round in a circle: {' -> '.join(names)}")

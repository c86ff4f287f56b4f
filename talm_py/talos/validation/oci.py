"""Overrides of the OCI runtime spec must have the spec's types. Keys that it lacks are ignored."""

from ...yamltree import nodes
from . import fields

# A dict is an object ("*" for any key), a list holds one shape, and a range is a whole number.
_U32, _U64, _I64 = range(2**32), range(2**64), range(-(2**63), 2**63)
_HOOKS = [{"path": str, "args": [str], "env": [str], "timeout": _I64}]
_ID_MAPPINGS = [dict.fromkeys(("containerID", "hostID", "size"), _U32)]
_DEVICE = {"type": str, "major": _I64, "minor": _I64}
_PROCESS = {
    **dict.fromkeys(("commandLine", "cwd", "apparmorProfile", "selinuxLabel"), str),
    "terminal": bool,
    "noNewPrivileges": bool,
    "consoleSize": {"height": _U64, "width": _U64},
    "user": {"uid": _U32, "gid": _U32, "umask": _U32, "additionalGids": [_U32], "username": str},
    "args": [str],
    "env": [str],
    "capabilities": {
        name: [str] for name in ("bounding", "effective", "inheritable", "permitted", "ambient")
    },
    "rlimits": [{"type": str, "hard": _U64, "soft": _U64}],
    "oomScoreAdj": _I64,
    "scheduler": {"policy": str, "nice": _I64, "priority": _I64, "flags": [str]},
    "ioPriority": {"class": str, "priority": _I64},
}
_RESOURCES = {
    "devices": [_DEVICE | {"allow": bool, "access": str}],
    "memory": {"limit": _I64, "reservation": _I64, "swap": _I64, "swappiness": _U64},
    "cpu": {"shares": _U64, "quota": _I64, "period": _U64, "cpus": str, "mems": str},
    "pids": {"limit": _I64},
    "blockIO": {},
    "hugepageLimits": [{"pageSize": str, "limit": _U64}],
    "unified": {"*": str},
}
_LINUX = {
    **dict.fromkeys(("cgroupsPath", "rootfsPropagation", "mountLabel"), str),
    "uidMappings": _ID_MAPPINGS,
    "gidMappings": _ID_MAPPINGS,
    "sysctl": {"*": str},
    "resources": _RESOURCES,
    "namespaces": [{"type": str, "path": str}],
    "devices": [_DEVICE | {"path": str, "fileMode": _U32, "uid": _U32, "gid": _U32}],
    "seccomp": {"defaultAction": str, "architectures": [str], "syscalls": [{"names": [str], "action": str}]},
    "maskedPaths": [str],
    "readonlyPaths": [str],
}
_STAGES = ("prestart", "createRuntime", "createContainer", "startContainer", "poststart", "poststop")
_SPEC = {
    **dict.fromkeys(("ociVersion", "hostname", "domainname"), str),
    **{platform: {} for platform in ("solaris", "windows", "vm", "zos")},
    "process": _PROCESS,
    "root": {"path": str, "readonly": bool},
    "mounts": [{"destination": str, "type": str, "source": str, "options": [str]}],
    "hooks": dict.fromkeys(_STAGES, _HOOKS),
    "annotations": {"*": str},
    "linux": _LINUX,
}


def check(field: fields.Field, shape: object = _SPEC) -> None:
    """Record an error for each value that does not have the type that `shape` gives it."""
    if not field.present:
        return
    if isinstance(shape, dict):
        expected, fits = "a mapping", isinstance(field.node, nodes.Map)
        known = {key.lower(): inner for key, inner in shape.items()}  # Go matches JSON keys in any case
        for child in field if fits else ():
            if (inner := known.get(str(child.key).lower(), known.get("*"))) is not None:
                check(child, inner)
    elif isinstance(shape, list):
        expected, fits = "a list", isinstance(field.node, nodes.Seq)
        for item in field if fits else ():
            check(item, shape[0])
    elif isinstance(shape, range):
        value = (
            int(field.value) if isinstance(field.value, float) and field.value.is_integer() else field.value
        )
        expected = "a whole number" + ("" if shape.start else ", not negative")
        fits = type(value) is int and value in shape
    elif shape is bool:
        expected, fits = "true or false", isinstance(field.value, bool)
    else:
        expected, fits = "text", field.value is not None and not isinstance(field.value, int | float)
    if not fits:
        field.error(f"must be {expected} in an OCI runtime spec")

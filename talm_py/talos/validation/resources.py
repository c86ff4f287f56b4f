"""Rules for how a node shares out its processors and memory."""

import re

from .. import cel
from . import fields, formats, rules

rule = rules.rule
_HOST_ROOTS = ("init", "system", "podruntime", "kubepods", "taloscontainers")
_WORKLOADS = ("kubepods", "taloscontainers", "virtualMachines")
_SCALING = ("governor", "energyPerformancePreference", "minFrequencyKhz", "maxFrequencyKhz")
_SHARE = re.compile(r"([0-9]+)(\.0*)?%")


@rule("CPUScalingConfig")
def _scaling(scaling: fields.Field) -> None:
    scaling["name"].required()
    formats.expression(scaling["selector.match"], cel.Scope.CPU)
    governor, preference, lowest, highest = settings = [scaling[key] for key in _SCALING]
    for word in filter(None, (governor, preference)):
        word.must_be("one word, without `/`", re.compile("[^/\n ]+").fullmatch)
    if highest and lowest.number > highest.number:
        lowest.error(f"cannot be above {highest}")
    if not any(settings):
        scaling.warn("sets nothing")


@rule(rules.WHOLE_CONFIG, since="v1.15")
def _scaling_by_sysfs(legacy: fields.Field) -> None:
    findings = legacy.findings
    for scaling in findings.documents("CPUScalingConfig")[:1]:
        for setting in (*legacy["machine.sysfs"], *findings.document("SysfsConfig")["params"]):
            key = str(setting.key)
            if key.startswith("devices.system.cpu.") and ".cpufreq." in key:
                setting.clash(scaling, "each would undo the other: keep one")


@rule("CPUPartitionConfig")
def _partition(partition: fields.Field) -> None:
    guests = partition["virtualMachines"]
    roots = {key: partition[key] for key in (*_HOST_ROOTS, "virtualMachines")}
    cpus = {key: formats.number_list(root["cpus"]) for key, root in roots.items() if root.present}
    if not cpus:
        partition.error(f"needs at least one of {', '.join(roots)}")
    taken: set[int] = set()
    for part in guests["slices"]:
        if formats.plain_name(part["name"]) and part["name"].text == "shared":
            part["name"].error("is kept for the CPUs that are in no slice")
        own = formats.number_list(part["cpus"])
        if cpus["virtualMachines"] and own - cpus["virtualMachines"]:
            part["cpus"].error(f"must be within {guests['cpus']}")
        if own & taken:
            part["cpus"].error("overlaps an earlier slice")
        taken |= own
        for key in _HOST_ROOTS if part["exclusive"] else ():
            if key not in cpus or cpus[key] & own:
                part["exclusive"].error(f"needs {roots[key]} to be limited to other CPUs")
    fields.unique([part["name"] for part in guests["slices"]], "name")


@rule("WorkloadResourceConfig")
def _memory(resources: fields.Field) -> None:
    resources["reserved.memory"].not_negative()
    total = 0
    for limit in (resources[key]["memory.limit"] for key in _WORKLOADS if resources[key].present):
        share = _SHARE.fullmatch(limit.text)
        if share and int(share[1]):
            total += int(share[1])
        else:
            limit.error("must be a whole percentage above zero, such as 50%")
    if total > 100:
        resources.error("gives out more than 100% of the memory")

"""The document kinds that a Talos source tree registers, and their facts."""

import re
from collections.abc import Iterator

from . import gosource, redaction, structs

LEGACY = "v1alpha1"

_MARKERS = {"controlplaneOnly": "ControlplaneOnlyDocument", "checksV1alpha1": "V1Alpha1ConflictValidate"}
_REGISTRATION = re.compile(r"\b(?:registry|config)\.Register\(\s*([^,]+),(.*?)^\t\}?\)", re.S | re.M)
_ALL_BUT = re.compile(
    r"return xslices\.Filter\(\[\]string\{(.*?)\}, func\((\w+) string\) bool \{ return \2 != (\w+) \}\)"
)


def read(catalog: structs.Catalog) -> dict[str, structs.Facts]:
    """Read every kind, the legacy document first. Their structs and enums, and any problems, go to `catalog`."""
    module = catalog.module
    found = {}
    for folder in sorted({path.parent for path in (module.root / "config/types").rglob("*.go")}):
        for initializer in module.package(folder).initializers:
            with catalog.gathering():
                for kind, root in _registered(initializer, module):
                    found[kind] = _facts(kind, root, catalog)
    return {kind: found[kind] for kind in sorted(found, key=lambda kind: (kind != LEGACY, kind))}


def _registered(init: gosource.Function, module: gosource.Module) -> Iterator[tuple[str, gosource.Type]]:
    registrations = _REGISTRATION.findall(init.code)
    if len(registrations) != init.code.count(".Register("):
        raise gosource.UnreadableError(f"{init}: cannot read a call of Register", where=init.where)
    for constant, factory in registrations:
        kind = module.string(constant, init)
        roots = [module.find_type(name, init) for name in re.findall(r"&([\w.]+)\{", factory)]
        cases = ",".join(re.findall(r"case (.+):", factory))
        versions = {module.string(case.strip(), init) for case in cases.split(",") if case}
        if len(roots) != 1 or isinstance(roots[0], str) or versions - {"v1alpha1"}:
            message = f"{kind}: a table holds one struct per kind, for apiVersion v1alpha1"
            raise gosource.UnreadableError(message, where=init.where)
        yield kind, roots[0]


def _facts(kind: str, root: gosource.Type, catalog: structs.Catalog) -> structs.Facts:
    module = catalog.module
    facts = catalog.describe(root.name, root, root.where)
    if kind != LEGACY:
        facts["named"] = _method(root, "Name", module) is not None
    if conflicts := _method(root, "ConflictsWithKinds", module):
        facts["conflictsWith"] = _conflicts(conflicts, module)
    facts |= {flag: True for flag, name in _MARKERS.items() if _method(root, name, module)}
    if redact := _method(root, "Redact", module) or root.method("RedactSecrets"):
        facts["secrets"] = redaction.paths(root, redact, catalog)
    return facts


def _method(struct: gosource.Type, name: str, module: gosource.Module) -> gosource.Function | None:
    """The struct's own method, or one that it gets by embedding."""
    if own := struct.method(name):
        return own
    for field in struct.fields or ():
        inner = module.find_type(field.type.removeprefix("*"), struct) if field.embedded else ""
        if not isinstance(inner, str) and (promoted := _method(inner, name, module)):
            return promoted
    return None


def _conflicts(method: gosource.Function, module: gosource.Module) -> list[str]:
    def kinds(items: str, scope: gosource.Function) -> list[str]:
        return [module.string(item, scope) for item in items.replace(",", " ").split()]

    code = " ".join(method.code.split())
    if listed := re.fullmatch(r"return \[\]string\{(.*)\}", code):
        return kinds(listed[1], method)
    if (call := re.fullmatch(r"return (\w+)\((\w+)\)", code)) and (
        helper := method.package.functions.get(call[1])
    ):
        group = _ALL_BUT.fullmatch(" ".join(helper.code.split()))
        if group and (group[3],) == helper.parameters:
            return [kind for kind in kinds(group[1], helper) if kind != module.string(call[2], method)]
    raise gosource.UnreadableError(f"{method}: cannot read the list of kinds", where=method.where)

"""`cluster.apiServer`: its own document, and those for admission, audit, authentication and authorization."""

from typing import Any

from ....talos import directives, superseded
from ....yamltree import nodes
from . import draft
from .draft import NoHomeError, Work

_PATH, _KIND = "cluster.apiServer", "KubeAPIServerConfig"
_FLAGS = f"{_PATH}.extraArgs"
_OIDC = "issuer-url client-id username-claim username-prefix groups-claim groups-prefix required-claim signing-algs"
_CONVERTIBLE = ("anonymous-auth", "authorization-mode", *(f"oidc-{key}" for key in _OIDC.split()))
_BUILT_IN = {"Node": "node", "RBAC": "rbac"}


def image(work: Work, section: str, kind: str, *, optional: bool = False) -> None:
    """Move a component's image to its document. A whole config must state one, unless it is `optional`."""
    holder, given = work.find(section), work.take(f"{section}.image")
    if given is not None and given.data() and not draft.deleted(given):
        work.put(kind, {"image": given})
    elif work.whole and not optional and (work.controlplane or kind == "KubeletConfig"):
        reason = "it is unset, so it follows the Talos release, and the document needs one"
        raise NoHomeError(f"{section}.image", holder or work.legacy, reason)


def convert(work: Work) -> None:
    """Move `cluster.apiServer` into its documents."""
    work.refuse(_PATH, "extraVolumes")
    work.take(f"{_PATH}.disablePodSecurityPolicy")  # Kubernetes dropped that plugin in 1.25
    image(work, _PATH, _KIND)
    flags = _take_auth_flags(work)
    work.carry(_PATH, _KIND, "extraArgs env certSANs>certExtraSANs resources")
    work.carry("cluster.controlPlane", _KIND, "localAPIServerPort>apiPort")
    _authentication(work, flags)
    _authorizers(work)
    _admission(work)
    policy = work.take(f"{_PATH}.auditPolicy")
    if policy is not None and draft.deleted(policy):
        work.remove("KubeAuditPolicyConfig", "", policy)
    elif policy is not None and policy.data():
        work.put("KubeAuditPolicyConfig", {"configuration": policy})


def _take_auth_flags(work: Work) -> dict[str, nodes.Node]:
    given = work.find(_FLAGS)
    if not isinstance(given, nodes.Map):
        return {}
    flags = {key: given.entries.pop(key) for key in list(given.entries) if superseded.kind_for_flag(key)}
    if not given.entries:
        work.take(_FLAGS)
    for key, node in flags.items():
        modes = set(work.literal(node, _FLAGS).split(",")) if key == "authorization-mode" else set()
        if key not in _CONVERTIBLE or draft.deleted(node) or modes - set(_BUILT_IN):
            kind = "KubeAuthorizerConfig" if key.startswith("authorization") else "KubeAuthenticationConfig"
            hint = f"remove the flag, migrate, and then state what it meant in a {kind} document"
            raise NoHomeError(f"{_FLAGS}.{key}", node, f"{kind} has no counterpart that can be derived", hint)
    flags.pop("authorization-mode", None)
    return flags


def _authentication(work: Work, flags: dict[str, nodes.Node]) -> None:
    if not (flags or (work.whole and work.controlplane)):
        return
    # The configuration is replaced whole, so it also takes the flags that other layers give every node.
    others = [
        config.legacy.get(*_FLAGS.split(".")) or {}
        for config in work.context.present
        if config.is_controlplane
    ]
    shared = {
        key: nodes.build(value, work.legacy.source)
        for key, value in (others[0] if others else {}).items()
        if key in _CONVERTIBLE and all(other.get(key) == value for other in others)
    }
    flags = shared | flags
    switch = flags.get("anonymous-auth")
    allowed = work.flag(switch, f"{_FLAGS}.anonymous-auth")
    anonymous: dict[str, Any] = {"enabled": draft.made(bool(allowed), switch) if switch else False}
    if allowed is None and not work.whole:
        # The generated config has these, for the API server's probes.
        anonymous = {
            "enabled": True,
            "conditions": [{"path": f"/{each}z"} for each in ("live", "ready", "health")],
        }
    elif not allowed:
        work.put(_KIND, {"startupProbes": False})
    oidc = {key.removeprefix("oidc-"): node for key, node in flags.items() if key.startswith("oidc-")}
    configuration = {"anonymous": anonymous, "jwt": [_authenticator(work, oidc)] if oidc else []}
    work.put("KubeAuthenticationConfig", {"configuration": configuration})


def _authenticator(work: Work, oidc: dict[str, nodes.Node]) -> dict[str, Any]:
    def text(node: nodes.Node) -> nodes.Node:
        """Make a flag's value a string, as the document's free-form field would type it by its look."""
        return nodes.string(node.text, node) if isinstance(node, nodes.Scalar) and not node.tag else node

    oidc = {key: text(node) for key, node in oidc.items()}
    if not {"issuer-url", "client-id"} <= oidc.keys():
        hint = "keep all the oidc-* flags in one patch"
        raise NoHomeError(
            f"{_FLAGS}.oidc-*", next(iter(oidc.values())), "the issuer or client is missing", hint
        )
    prefix: object = oidc.get("username-prefix")
    # With no prefix flag, kube-apiserver puts the issuer before any claim but `email`; `-` means none.
    if work.peek(oidc.get("username-prefix")) == "-":
        prefix = draft.made("", oidc["username-prefix"])
    elif work.peek(oidc.get("username-prefix")) == "":
        by_email = work.peek(oidc.get("username-claim")) == "email"
        prefix = "" if by_email else work.literal(oidc["issuer-url"], f"{_FLAGS}.oidc-issuer-url") + "#"
    mappings = {"username": {"claim": oidc.get("username-claim", "sub"), "prefix": prefix}}
    if "groups-claim" in oidc:
        mappings["groups"] = {"claim": oidc["groups-claim"], "prefix": oidc.get("groups-prefix", "")}
    result: dict[str, Any] = {
        "issuer": {"url": oidc["issuer-url"], "audiences": [oidc["client-id"]]},
        "claimMappings": mappings,
    }
    if (required := oidc.get("required-claim")) is not None:
        given = required.items if isinstance(required, nodes.Seq) else [required]
        pairs = [work.literal(each, f"{_FLAGS}.oidc-required-claim").partition("=") for each in given]
        rules = [{"claim": claim.strip(), "requiredValue": value.strip()} for claim, _, value in pairs]
        result["claimValidationRules"] = draft.made(rules, required)
    if (algorithms := oidc.get("signing-algs")) is not None:
        work.note(
            "`oidc-signing-algs` has no field: the document accepts every asymmetric algorithm", algorithms
        )
    return result


def _authorizers(work: Work) -> None:
    path, kind = f"{_PATH}.authorizationConfig", "KubeAuthorizerConfig"
    given = work.take(path)
    work.clear(given, path, kind)
    entries = [work.mapping(item, path) for item in work.items(given, path)]
    for entry in filter(draft.deleted, entries):
        work.remove(kind, entry.text("name"), entry)
    entries = [entry for entry in entries if not draft.deleted(entry)]
    if any(key[0] == kind for key in work.others):
        return
    types = [work.literal(entry.find("type"), path) for entry in entries]
    reordered = given is not None and bool(draft.directive(given) or set(types) & set(_BUILT_IN))
    if reordered or (work.whole and work.controlplane):
        # With KubeAPIServerConfig, Talos no longer adds these two.
        for index, (built_in, name) in enumerate(_BUILT_IN.items()):
            work.remove(kind, name, given or work.legacy)
            if built_in not in types:
                entries.insert(index, nodes.build_map({"name": name, "type": built_in}, work.legacy.source))
    for entry in entries:
        work.put(kind, {key: entry.find(key) for key in ("type", "webhook")}, _name(entry, path))


def _admission(work: Work) -> None:
    path, kind = f"{_PATH}.admissionControl", "KubeAdmissionControlConfig"
    plugins = work.take(path)
    if plugins is not None and draft.directive(plugins) and work.context.below is None:
        work.remove(kind, "PodSecurity", plugins)
        work.note(f"of the plugins that `{path}` removed, only the generated PodSecurity is deleted", plugins)
    else:
        work.clear(plugins, path, kind)
    for item in work.items(plugins, path):
        plugin = work.mapping(item, path)
        if plugin.entries.pop(directives.KEY, None):
            work.remove(kind, plugin.text("name"), plugin)
        work.put(kind, {"configuration": plugin.find("configuration")}, _name(plugin, path))


def _name(entry: nodes.Map, path: str) -> nodes.Scalar:
    name = entry.find("name")
    if not isinstance(name, nodes.Scalar):
        raise NoHomeError(path, entry, "a document needs a name")
    return name

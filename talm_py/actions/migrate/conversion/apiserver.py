"""`cluster.apiServer`: its own document, and those for admission, audit, authentication and authorization."""

from typing import Any

from ....talos import directives, superseded
from ....yamltree import nodes
from . import draft
from .draft import Conversion, NoHomeError

_PATH, _KIND = "cluster.apiServer", "KubeAPIServerConfig"
_FLAGS = f"{_PATH}.extraArgs"
_OIDC = "issuer-url client-id username-claim username-prefix groups-claim groups-prefix required-claim signing-algs"
_CONVERTIBLE = ("anonymous-auth", "authorization-mode", *(f"oidc-{key}" for key in _OIDC.split()))
_BUILT_IN = {"Node": "node", "RBAC": "rbac"}


def image(conversion: Conversion, section: str, kind: str, *, optional: bool = False) -> None:
    """Move a component's image to its document. A whole config must state one, unless it is `optional`."""
    holder, given = conversion.find(section), conversion.take(f"{section}.image")
    if given is not None and given.data() and not draft.is_delete(given):
        conversion.put(kind, {"image": given})
    elif conversion.whole and not optional and (conversion.controlplane or kind == "KubeletConfig"):
        reason = "it is unset, so it follows the Talos release, and the document needs one"
        raise NoHomeError(f"{section}.image", holder or conversion.legacy, reason)


def convert(conversion: Conversion) -> None:
    """Move `cluster.apiServer` into its documents."""
    conversion.refuse(_PATH, "extraVolumes")
    conversion.take(f"{_PATH}.disablePodSecurityPolicy")  # Kubernetes dropped that plugin in 1.25
    image(conversion, _PATH, _KIND)
    flags = _take_auth_flags(conversion)
    conversion.carry(_PATH, _KIND, "extraArgs env certSANs resources")
    conversion.carry("cluster.controlPlane", _KIND, "localAPIServerPort")
    _authentication(conversion, flags)
    _authorizers(conversion)
    _admission(conversion)
    policy = conversion.take(f"{_PATH}.auditPolicy")
    if policy is not None and draft.is_delete(policy):
        conversion.remove("KubeAuditPolicyConfig", "", policy)
    elif policy is not None and policy.data():
        conversion.put("KubeAuditPolicyConfig", {"configuration": policy})


def _take_auth_flags(conversion: Conversion) -> dict[str, nodes.Node]:
    given = conversion.find(_FLAGS)
    if not isinstance(given, nodes.Map):
        return {}
    flags = {key: given.entries.pop(key) for key in list(given.entries) if superseded.kind_for_flag(key)}
    if not given.entries:
        conversion.take(_FLAGS)
    for key, node in flags.items():
        modes = set(conversion.literal(node, _FLAGS).split(",")) if key == "authorization-mode" else set()
        if key not in _CONVERTIBLE or draft.is_delete(node) or modes - set(_BUILT_IN):
            kind = "KubeAuthorizerConfig" if key.startswith("authorization") else "KubeAuthenticationConfig"
            hint = f"remove the flag, migrate, and then state what it meant in a {kind} document"
            raise NoHomeError(f"{_FLAGS}.{key}", node, f"{kind} has no counterpart that can be derived", hint)
    flags.pop("authorization-mode", None)
    return flags


def _authentication(conversion: Conversion, flags: dict[str, nodes.Node]) -> None:
    if not (flags or (conversion.whole and conversion.controlplane)):
        return
    # The configuration is replaced whole, so it also takes the flags that other layers give every node.
    others = [
        config.legacy.get(*_FLAGS.split(".")) or {}
        for config in conversion.context.present
        if config.is_controlplane
    ]
    shared = {
        key: nodes.build(value, conversion.legacy.source)
        for key, value in (others[0] if others else {}).items()
        if key in _CONVERTIBLE and all(other.get(key) == value for other in others)
    }
    flags = shared | flags
    switch = flags.get("anonymous-auth")
    allowed = conversion.flag(switch, f"{_FLAGS}.anonymous-auth")
    anonymous: dict[str, Any] = {"enabled": draft.build_at(bool(allowed), switch) if switch else False}
    alone = not conversion.whole and conversion.context.below is None
    if allowed is None and alone:
        # The config that this patch will meet is generated with these, for the API server's probes.
        anonymous = {
            "enabled": True,
            "conditions": [{"path": f"/{each}z"} for each in ("live", "ready", "health")],
        }
    else:
        conversion.put(_KIND, {"startupProbes": False})
        if not (allowed or conversion.whole):
            conversion.note(
                "anonymous requests stay off, which a new cluster allows for the API server's health checks",
                switch or next(iter(flags.values())),
                "its `startupProbes` and KubePrism's `readinessCheck` must stay off until they are allowed",
            )
    oidc = {key.removeprefix("oidc-"): node for key, node in flags.items() if key.startswith("oidc-")}
    configuration = {"anonymous": anonymous, "jwt": [_authenticator(conversion, oidc)] if oidc else []}
    conversion.put("KubeAuthenticationConfig", {"configuration": configuration})


def _authenticator(conversion: Conversion, oidc: dict[str, nodes.Node]) -> dict[str, Any]:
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
    if conversion.peek(oidc.get("username-prefix")) == "-":
        prefix = draft.build_at("", oidc["username-prefix"])
    elif conversion.peek(oidc.get("username-prefix")) == "":
        by_email = conversion.peek(oidc.get("username-claim")) == "email"
        prefix = "" if by_email else conversion.literal(oidc["issuer-url"], f"{_FLAGS}.oidc-issuer-url") + "#"
    mappings = {"username": {"claim": oidc.get("username-claim", "sub"), "prefix": prefix}}
    if "groups-claim" in oidc:
        mappings["groups"] = {"claim": oidc["groups-claim"], "prefix": oidc.get("groups-prefix", "")}
    result: dict[str, Any] = {
        "issuer": {"url": oidc["issuer-url"], "audiences": [oidc["client-id"]]},
        "claimMappings": mappings,
    }
    if (required := oidc.get("required-claim")) is not None:
        given = required.items if isinstance(required, nodes.Seq) else [required]
        pairs = [conversion.literal(each, f"{_FLAGS}.oidc-required-claim").partition("=") for each in given]
        rules = [{"claim": claim.strip(), "requiredValue": value.strip()} for claim, _, value in pairs]
        result["claimValidationRules"] = draft.build_at(rules, required)
    if (algorithms := oidc.get("signing-algs")) is not None:
        conversion.note(
            "`oidc-signing-algs` has no field: the document accepts every asymmetric algorithm", algorithms
        )
    return result


def _authorizers(conversion: Conversion) -> None:
    path, kind = f"{_PATH}.authorizationConfig", "KubeAuthorizerConfig"
    given = conversion.take(path)
    conversion.clear(given, path, kind)
    entries = [conversion.mapping(item, path) for item in conversion.items(given, path)]
    for entry in filter(draft.is_delete, entries):
        conversion.remove(kind, entry.text("name"), entry)
    entries = [entry for entry in entries if not draft.is_delete(entry)]
    if any(key[0] == kind for key in conversion.others):
        return
    types = [conversion.literal(entry.find("type"), path) for entry in entries]
    reordered = given is not None and bool(draft.directive(given) or set(types) & set(_BUILT_IN))
    if reordered or (conversion.whole and conversion.controlplane):
        # With KubeAPIServerConfig, Talos no longer adds these two.
        for index, (built_in, name) in enumerate(_BUILT_IN.items()):
            conversion.remove(kind, name, given or conversion.legacy)
            if built_in not in types:
                entries.insert(
                    index, nodes.build_map({"name": name, "type": built_in}, conversion.legacy.source)
                )
    for entry in entries:
        conversion.put(kind, {key: entry.find(key) for key in ("type", "webhook")}, _name(entry, path))


def _admission(conversion: Conversion) -> None:
    path, kind = f"{_PATH}.admissionControl", "KubeAdmissionControlConfig"
    plugins = conversion.take(path)
    if plugins is not None and draft.directive(plugins) and conversion.context.below is None:
        conversion.remove(kind, "PodSecurity", plugins)
        conversion.note(
            f"of the plugins that `{path}` removed, only the generated PodSecurity is deleted", plugins
        )
    else:
        conversion.clear(plugins, path, kind)
    for item in conversion.items(plugins, path):
        plugin = conversion.mapping(item, path)
        if plugin.entries.pop(directives.KEY, None):
            conversion.remove(kind, plugin.text("name"), plugin)
        conversion.put(kind, {"configuration": plugin.find("configuration")}, _name(plugin, path))


def _name(entry: nodes.Map, path: str) -> nodes.Scalar:
    name = entry.find("name")
    if not isinstance(name, nodes.Scalar):
        raise NoHomeError(path, entry, "a document needs a name")
    return name

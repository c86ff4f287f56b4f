"""kube-proxy's flags as its configuration: a KubeProxyConfig starts it with a file, beside which it ignores them."""

from ....talos import directives, proxy_flags
from ....yamltree import nodes
from . import draft
from .draft import Conversion, NoHomeError

_PATH, _KIND = "cluster.proxy.extraArgs", "KubeProxyConfig"


def convert_flags(conversion: Conversion) -> None:
    """Move each flag to its field, but for the few that still work as flags."""
    given = conversion.take(_PATH)
    flags = conversion.mapping(given, _PATH).entries
    for flag in [each for each in flags if each not in (*proxy_flags.STILL_READ, directives.KEY)]:
        node, path = flags.pop(flag), f"{_PATH}.{flag}"
        if flag not in proxy_flags.FIELDS:
            hint = f"remove the flag, migrate, and then state what it meant in `{_KIND}.config`"
            raise NoHomeError(path, node, "kube-proxy ignores it beside a configuration file", hint)
        field = proxy_flags.FIELDS[flag]
        conversion.put(_KIND, {f"config.{field.path}": _value(conversion, field, node, path)})
    if given is not None and flags:
        conversion.put(_KIND, {"extraArgs": draft.build_at(flags, given)})


def _value(conversion: Conversion, field: proxy_flags.Field, node: nodes.Node, path: str) -> nodes.Node:
    if draft.is_delete(node) or (node.tag is not None and field.type is str):
        return node
    parts = node.items if isinstance(node, nodes.Seq) else [node]
    try:
        return draft.build_at(field.parse([conversion.literal(each, path) for each in parts]), node)
    except ValueError:
        raise NoHomeError(path, node, "kube-proxy cannot read its value") from None

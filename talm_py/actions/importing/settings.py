"""The few settings that `import` needs of every config, and the way that it names a place in one."""

from ... import errors
from ...talos import config as configs
from ...talos import literals, superseded


def split(place: str) -> tuple[str, tuple[str, ...]]:
    """Split a place such as `machine.a.b` or `Kind.a` into its document's kind and the keys in it."""
    first, *rest = place.split(".")
    return (configs.LEGACY, (first, *rest)) if first in ("machine", "cluster") else (first, tuple(rest))


def role(config: configs.Config) -> str:
    """Name the template that fits a config."""
    return "controlplane" if config.is_controlplane else "worker"


def endpoint(config: configs.Config) -> str:
    """Return the cluster's endpoint, and refuse a config that has none."""
    found = superseded.setting_text(config, "cluster.controlPlane.endpoint")
    if not found or literals.url(found).scheme != "https":
        hint = "import a node's whole config, not a patch"
        where = errors.Location(config.documents[0].body.source.file)
        raise errors.TalmError("the config names no https cluster endpoint", where=where, hint=hint)
    return found

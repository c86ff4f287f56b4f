"""`Chart.yaml`: the project's name, pins and standing options."""

import re
from typing import Any, NamedTuple

from .. import errors
from ..chart import metadata
from ..talos import decode, literals
from ..yamltree import nodes, reader, scalars

NAME = "Chart.yaml"

_TEXT, _FLAG, _LIST = "text", "true or false", "a list of texts"
_METADATA = "checked as the chart's metadata"
KEYS: dict[str, Any] = {
    **dict.fromkeys(["apiVersion", "type", "name", "version", "description"], _TEXT),
    **dict.fromkeys(["extends", "dependencies", "extensions", "kernelArgs", "talosVersion"], _METADATA),
    "strictCharts": _FLAG,
    "globalOptions": {"talosconfig": _TEXT, "kubeconfig": _TEXT},
    "templateOptions": {
        **dict.fromkeys(["talosVersion", "kubernetesVersion", "withSecrets"], _TEXT),
        **dict.fromkeys(
            ["valueFiles", "values", "stringValues", "fileValues", "jsonValues", "literalValues"], _LIST
        ),
        **dict.fromkeys(["offline", "full", "debug"], _FLAG),
    },
    "validation": {"allow": _LIST},
    "applyOptions": {"preserve": _FLAG, "timeout": _TEXT, "certFingerprints": _LIST},
    "upgradeOptions": dict.fromkeys(["preserve", "stage", "force"], _FLAG),
}


class Chart(NamedTuple):
    """A parsed Chart.yaml, whose options are asked for by dotted key."""

    tree: nodes.Map

    def text(self, key: str) -> str:
        """Give an option as written, so that `1.10` is not 1.1, or "" if it is unset."""
        return self.tree.text(*key.split("."))

    def flag(self, key: str) -> bool:
        """Tell whether an option is true. `yes` and `on` count."""
        return self.tree.get(*key.split(".")) is True or scalars.OLD_BOOLEANS.get(self.text(key), False)

    def items(self, key: str) -> list[nodes.Scalar]:
        """List the entries of an option that is a list."""
        return self.tree.scalars(*key.split("."))

    def where(self, key: str) -> errors.Location:
        """Give an option's line, or the top of the file if it is unset."""
        return (self.tree.find(*key.split(".")) or self.tree).where

    @property
    def metadata(self) -> metadata.Metadata:
        """What the chart says of itself, and of the charts that it builds on."""
        return metadata.read(self.tree)

    def for_templates(self) -> dict[str, Any]:
        """Give the data that templates see as `Chart`, with Helm's spelling (`Name`) beside the file's own."""
        data = self.tree.data() | {key: self.text(key) for key in ("name", "version", "description")}
        return data | {key[:1].upper() + key[1:]: value for key, value in data.items()}


def parse(text: str, file: str = NAME) -> Chart:
    """Parse Chart.yaml, and report every unknown key and wrong type at once."""
    chart = Chart(reader.load_map(text, file))
    problems = _check(chart.tree, KEYS, "")
    if not chart.text("name"):
        problems.append(
            errors.Problem("the chart has no `name`", chart.where("name"), "see Chart.yaml.example")
        )
    if file == NAME and re.fullmatch(r"v?[\d.]+(-.*)?", chart.text("talosVersion")):
        hint = 'the pin belongs under `templateOptions`; the releases that a chart is for are a range, like ">=1.12"'
        problems.append(errors.Problem("`talosVersion` pins nothing here", chart.where("talosVersion"), hint))
    try:
        literals.duration(chart.text("applyOptions.timeout") or "0")
    except ValueError:
        where = chart.where("applyOptions.timeout")
        problems.append(errors.Problem("`applyOptions.timeout` must be a duration such as 1m", where))
    if problems:
        raise errors.ProblemsError(problems)
    return chart


def _check(section: nodes.Map, keys: dict[str, Any], prefix: str) -> list[errors.Problem]:
    problems = []
    for key, node in section.entries.items():
        wanted = keys.get(key)
        if wanted is None:
            home = next(
                (name for name, inner in KEYS.items() if isinstance(inner, dict) and key in inner), None
            )
            guess = f"it belongs under `{home}`" if home else decode.suggest(key, keys)
            # The top level also holds Helm's metadata, which is free.
            if prefix or (guess and key not in ("appVersion", "kubeVersion")):
                problems.append(errors.Problem(f"unknown key `{prefix}{key}`", node.where, guess))
        elif isinstance(wanted, dict) and isinstance(node, nodes.Map):
            problems += _check(node, wanted, f"{key}.")
        elif wanted != _METADATA and not nodes.is_null(node) and not _fits(node, wanted):
            expected = "a mapping" if isinstance(wanted, dict) else wanted
            problems.append(errors.Problem(f"`{prefix}{key}` must be {expected}", node.where))
    return problems


def _fits(node: nodes.Node, wanted: object) -> bool:
    if isinstance(node, nodes.Scalar):
        return wanted == _TEXT or (
            wanted == _FLAG and (isinstance(node.value, bool) or node.text in scalars.OLD_BOOLEANS)
        )
    return (
        wanted == _LIST
        and isinstance(node, nodes.Seq)
        and all(isinstance(i, nodes.Scalar) for i in node.items)
    )

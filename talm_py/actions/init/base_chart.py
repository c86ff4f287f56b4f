"""`init --extends`: the first files of a project that holds only its overrides."""

import functools
import pathlib
from typing import NamedTuple

from ... import errors
from ...project import chartfile, files, merging, presets
from ...project.packages import contents, folders, sources, vendoring
from ...yamltree import edit, nodes, reader

_PINS = ("talosVersion", "kubernetesVersion")
# Two clusters that shared one of these would be taken for each other.
_OF_ONE_CLUSTER = ("endpoint", "clusterName", "floatingIP")
_VALUES = "# What this cluster does differently. The defaults are in:\n"


class Start(NamedTuple):
    """The project's own `texts`, the `writes` of its charts and their lock, and the `defaults` of its bases."""

    texts: dict[str, str]
    writes: list[files.Write]
    defaults: nodes.Map
    notes: list[errors.Problem]


def fetch(reference: str, root: pathlib.Path, *, force: bool, plain_http: bool) -> Start:
    """Fetch a base chart, and start Chart.yaml with its pins. Nothing is written."""
    fetcher = sources.Fetcher(plain_http=plain_http)
    wanted = fetcher.identify(reference, root)
    entry = {key: getattr(wanted, key) for key in ("name", "version", "repository") if getattr(wanted, key)}
    text = presets.load("generic", root, root).files[chartfile.NAME]
    text = edit.set_value(text, chartfile.NAME, ("extends",), entry, last=True)
    asked = chartfile.parse(text).metadata._replace(extends=wanted)
    plan = vendoring.plan_update(root, asked, fetcher, force=force)
    bases = _list_bases(root, plan, f"charts/{wanted.name}")
    if not any(path.startswith("templates/") for base in bases for path in base.files):
        hint = (
            "take an add-on with `talm-py dependency add`. "
            "If this is a base chart, `helm package` may have dropped its `extends`: pack it with `talm-py package`"
        )
        raise errors.TalmError(f"`{wanted.name}` has no templates, so it cannot be a base chart", hint=hint)
    notes = list(plan.notes)
    for key in _PINS:
        # A pin says what one cluster runs, so a later version of the base must not move it.
        if pin := next(filter(None, (base.tree.text("templateOptions", key) for base in bases)), None):
            text = edit.set_value(text, chartfile.NAME, ("templateOptions", key), pin)
        else:
            message = f"`{wanted.name}` pins no {key}, so the project has talm-py's default"
            notes.append(
                errors.Problem(message, errors.Location(chartfile.NAME), "set it to what the cluster runs")
            )
    places = [f"{base.origin}/values.yaml" for base in bases]
    layers = [
        reader.load_map(base.text("values.yaml"), place) for base, place in zip(bases, places, strict=True)
    ]
    texts = {chartfile.NAME: text, "values.yaml": _VALUES + "".join(f"#   {place}\n" for place in places)}
    defaults = functools.reduce(merging.merge, reversed(layers))
    if "endpoint" in defaults.entries and not defaults.text("endpoint"):
        texts["values.yaml"] += '\nendpoint: ""\n'
    return Start(texts, plan.writes, defaults, notes)


def _list_bases(root: pathlib.Path, plan: vendoring.Plan, folder: str) -> list[contents.Chart]:
    """List a base chart and those below it, each named by its folder in the project."""
    fetched = plan.charts.get(folder)
    chart = fetched.chart._replace(origin=folder) if fetched else folders.read(root / folder, folder)
    below = chart.metadata.extends
    return [chart, *(_list_bases(root, plan, f"{folder}/charts/{below.name}") if below else ())]


def warn_of_shared(defaults: nodes.Map, values: str) -> list[errors.Problem]:
    """Warn of the values that name one cluster, and that this one would take from its base."""
    own, hint = reader.load_map(values, "values.yaml"), "set this cluster's own in values.yaml"
    return [
        errors.Problem(f"the base chart sets `{key}` for all its clusters", defaults.entries[key].where, hint)
        for key in _OF_ONE_CLUSTER
        if defaults.text(key) and key not in own.entries
    ]

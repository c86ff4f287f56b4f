"""Whether a project's vendored charts are still those that its locks and this program name."""

from .. import errors
from . import layout, presets


def check(project: layout.Project, *, strict: bool = False) -> list[errors.Problem]:
    """Return a warning for each chart that has drifted. With `strict`, or `strictCharts` in Chart.yaml, raise."""
    strict = strict or project.chart.flag("strictCharts")
    found = presets.drift(project, strict=strict)
    if (project.root / "Chart.lock").exists() or any(
        map(project.chart.tree.get, ("extends", "dependencies"))
    ):
        from .packages import lock  # most projects take no chart, and need not import it

        found += lock.drift(project)
    if found and strict:
        raise errors.ProblemsError(found)
    return found

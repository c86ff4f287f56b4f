"""`lint`: render a chart on sample machines for each release that it claims, and validate the results.

`scratch` builds a project around the chart, of the machines in `samples`. `test` uses both too.
"""

import pathlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ... import errors
from ...gates import offline
from ...project import files, scopes, values
from ...secrets import redaction
from ...talos import contract, versions
from ...yamltree import nodes, reader
from . import samples
from . import scratch as scratches


class Report(NamedTuple):
    """What was tried and found. Each problem is listed once, and says where it arose unless that was everywhere."""

    releases: list[str]
    configs: int
    failures: list[errors.Problem]
    warnings: list[errors.Problem]


class _Trial(NamedTuple):
    release: str
    machine: str
    failures: Sequence[errors.Problem] = ()
    warnings: Sequence[errors.Problem] = ()


def read_values(paths: Sequence[pathlib.Path], assignments: Sequence[str]) -> list[nodes.Map]:
    """Read what --values and --set give, lowest first."""
    given = [reader.load_map(files.read(path), str(path.absolute())) for path in paths]
    assigned = nodes.Map({}, nodes.Source("--set"), 0)
    for text in assignments:
        assigned = values.assign(assigned, "--set", text, errors.Location("--set"), pathlib.Path())
    return [*given, assigned]


def run(folder: pathlib.Path, given: Sequence[nodes.Map], redactor: redaction.Redactor) -> Report:
    """Try the chart in a folder, with `given` over its own values."""
    with scratches.open_scratch(folder, redactor) as scratch:
        releases = scratch.list_releases()
        trials = [trial for release in releases for trial in _try_release(scratch, release, given)]
        failures = _gather(scratch, [(trial, trial.failures) for trial in trials])
        warnings = _gather(scratch, [(trial, trial.warnings) for trial in trials])
        warnings += (scratches.place_in(scratch.chart.root, each) for each in _check_files(scratch))
    return Report(releases, len(trials), failures, warnings)


def _check_files(scratch: scratches.Scratch) -> Iterator[errors.Problem]:
    """Warn of what no render shows. `validate` does that for a cluster, whose patches may be for its own nodes."""
    if scratch.is_cluster:
        return
    chart = scratch.chart.chart
    patches = scopes.Scopes(scratch.chart.root)
    yield from (*patches.find_unused((), (), scratch.list_sets()), *patches.find_skipped())
    if versions.parse(chart.text("version")) is None:
        hint = "write it like `version: 0.1.0`"
        yield errors.Problem(
            "the chart has no `version` that a range can ask for", chart.where("version"), hint
        )


def _try_release(scratch: scratches.Scratch, release: str, given: Sequence[nodes.Map]) -> Iterator[_Trial]:
    cluster = samples.make_cluster(contract.parse(release))
    yield from _try_nodes(scratch, release, cluster, cluster, given)
    for name in scratch.list_sets():
        # A set may be meant for one role only, so it is enough that one takes it.
        members = [each._replace(sets=(name,)) for each in cluster]
        tried = _try_nodes(scratch, release, members, [members[-1], members[0]], given)
        best = min(tried, key=lambda trial: bool(trial.failures))
        yield best._replace(machine=f"the set {name}")


def _try_nodes(
    scratch: scratches.Scratch,
    release: str,
    cluster: Sequence[samples.Sample],
    chosen: Sequence[samples.Sample],
    given: Sequence[nodes.Map],
) -> list[_Trial]:
    try:
        workspace = scratch.render(release, cluster, given)
    except errors.TalmError as error:
        return [_Trial(release, each.name, error.problems) for each in chosen]
    trials = []
    for each in chosen:
        try:
            composed = scratch.compose(workspace, each.name)
        except errors.TalmError as error:
            trials.append(_Trial(release, each.name, error.problems))
        else:
            trials.append(_Trial(release, each.name, (), composed.warnings + offline.find_warnings(composed)))
    return trials


def _gather(
    scratch: scratches.Scratch, found: Sequence[tuple[_Trial, Sequence[errors.Problem]]]
) -> list[errors.Problem]:
    """List each problem once, with the releases and machines that it is limited to."""
    trials_of: dict[errors.Problem, list[_Trial]] = {}
    for trial, problems in found:
        for problem in problems:
            trials_of.setdefault(scratch.place(problem), []).append(trial)
    gathered = []
    for problem, trials in trials_of.items():
        limits = []
        for field, lead in (("release", "with Talos"), ("machine", "on")):
            names = dict.fromkeys(getattr(trial, field) for trial in trials)
            if any(getattr(trial, field) not in names for trial, _ in found):
                limits.append(f"{lead} {', '.join(names)}")
        gathered.append(problem._replace(message=problem.message + f" ({' '.join(limits)})" * bool(limits)))
    return gathered

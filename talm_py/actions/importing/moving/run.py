"""`import --talhelper` and `--topf`: read the tool's folder, build a project in private, and publish it."""

import pathlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .... import errors
from ....project import chartfile
from ....secrets import redaction
from ....talos import bundle as bundles
from ....talos import config as configs
from ....talos import literals
from ...init import new_project
from .. import proof, recovery, sources, unknown
from .. import run as importing
from .. import stage as stages
from . import building, evidence, identity, plan, talhelper, topf
from . import folder as folders
from . import marks as marking

_READERS = {"talhelper": talhelper, "topf": topf}


class Result(NamedTuple):
    """What the import made. `unconverted` counts the settings that a person has yet to rewrite."""

    report: proof.Report
    comparisons: list[evidence.Comparison]
    unconverted: int


def from_tool(
    options: importing.Options,
    tool: str,
    root: pathlib.Path,
    environment: Mapping[str, str],
    given: Sequence[sources.Source],
    redactor: redaction.Redactor,
) -> Result:
    """Make a project of the tool's folder `root`, which is only read. `given` are configs to compare with."""
    reader = _READERS[tool]
    report = proof.Report(preset="generic")
    folder = folders.Folder(root, marking.Marks(redactor), report.notes)
    if not folder.has(reader.FILE):
        raise errors.TalmError(f"there is no {reader.FILE} in {root}", hint="name the folder that holds it")
    try:
        pins = identity.Pins(options.talos_version, options.kubernetes_version)
        cluster: plan.Cluster = reader.read(folder, pins, environment, redactor)
        folder.marks.protect()
        if not cluster.nodes:
            where = errors.Location(folder.label(reader.FILE))
            raise errors.TalmError("no node is listed", where=where, hint="list them under `nodes`")
        real = evidence.gather(folder, cluster, given)
        cluster.secrets = cluster.secrets or _recover_secrets(folder, cluster, real, report)
        redactor.add(cluster.secrets.secret_values())
        with stages.open_stage(redactor) as stage:
            _start_project(options, stage, folder, cluster)
            _admit_unknown(options, stage, folder, cluster, report)
            composed = building.Builder(stage, folder, cluster).run(report)
            comparisons = evidence.compare(stage.workspace(), composed, real)
            importing.publish(options, stage)
    except errors.TalmError as error:
        folder.marks.protect()
        error.problems = tuple(map(folder.marks.describe_problem, error.problems))
        raise
    obstacles = {piece.obstacle for node in cluster.nodes for piece in node.pieces} - {None}
    return Result(report, comparisons, len(obstacles))


def _recover_secrets(
    folder: folders.Folder, cluster: plan.Cluster, real: Mapping[str, sources.Source], report: proof.Report
) -> bundles.Bundle:
    """With no secrets file, a control plane's config holds them too. New ones would fit no running cluster."""
    if not any(node.role == "controlplane" and node.name in real for node in cluster.nodes):
        hint = f"{cluster.secrets_hint}; or name a control plane with --nodes or --config"
        raise errors.TalmError(f"the cluster's secrets are not in {folder.root}", hint=hint)
    folder.note("there is no secrets file, so the secrets come from a control plane's config", None)
    read = {each.label: configs.load_leniently(each.text, each.label).normalised() for each in real.values()}
    return recovery.recover(read, report.notes)


def _admit_unknown(
    options: importing.Options,
    stage: stages.Stage,
    folder: folders.Folder,
    cluster: plan.Cluster,
    report: proof.Report,
) -> None:
    unknown.learn(stage, options.learned)
    workspace = stage.workspace()
    roots = (root for node in cluster.nodes for piece in node.pieces for root in piece.roots)
    lacking = unknown.find(map(folder.marks.reveal_tree, roots), workspace.contract, workspace.schema.learned)
    unknown.refuse_typos(lacking, options.allow)
    report.notes += unknown.describe(lacking)
    unknown.allow(stage, [*options.allow, *(each.name for each in lacking)])


def _start_project(
    options: importing.Options, stage: stages.Stage, folder: folders.Folder, cluster: plan.Cluster
) -> None:
    name = folder.marks.public(cluster.name) or "cluster"
    started = new_project.Options(
        root=stage.root,
        preset="generic",
        name=options.name or (name if literals.is_dns_subdomain(name) else sources.slug(name) or "cluster"),
        talos_version=cluster.talos_version,
        endpoints=tuple(node.address for node in cluster.nodes if node.role == "controlplane"),
        may_nest=True,
    )
    new_project.run(started, stage.redactor, cluster.secrets)
    stage.write("nodes/.gitkeep", None)
    stage.set(chartfile.NAME, "templateOptions.kubernetesVersion", cluster.kubernetes_version)

"""`import`: make a project from a cluster's configs or from a talm project. All is written, or nothing."""

import pathlib
from collections.abc import Sequence
from dataclasses import dataclass

from ... import errors
from ...api import talosconfig
from ...project import chartfile, editor_schemas, files, gitignore, layout, nodefile, presets
from ...secrets import fields, redaction
from ...talos import bundle as bundles
from ...talos import contract as contracts
from ...talos import literals, superseded
from ...talos.learning import outline
from ...yamltree import reader
from ..init import new_project
from . import cluster, history, proof, recovery, release, sources, talm_files, talm_nodes, unknown
from . import stage as stages

_TALOS_PIN = "templateOptions.talosVersion"
_KUBERNETES_PIN = "templateOptions.kubernetesVersion"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of an import. What is None is detected.

    `inputs` are files with secrets, for git to ignore if they lie in `root`. `allow` names unknown kinds and fields
    that only look like typos. `learned` is what a published schema has beyond the tables.
    """

    root: pathlib.Path
    may_nest: bool = False
    preset: str | None = None
    name: str | None = None
    talos_version: str | None = None
    kubernetes_version: str | None = None
    inputs: tuple[pathlib.Path, ...] = ()
    allow: tuple[str, ...] = ()
    learned: tuple[outline.Outline, ...] = ()


def check(options: Options) -> None:
    """Refuse a bad folder, preset or version, before any node is asked."""
    root = options.root.resolve()
    if (root / chartfile.NAME).exists():
        raise errors.TalmError(f"{root} already holds a project", hint="name a new folder with --root")
    if root.exists() and not root.is_dir():
        raise errors.TalmError(f"{root} is not a folder", hint="name a new folder with --root")
    if (outer := layout.search(root)) and not options.may_nest:
        hint = "pass `--root .` to nest a project"
        raise errors.TalmError(f"this folder is inside the project at {outer}", hint=hint)
    if options.preset and options.preset not in presets.names():
        raise errors.TalmError(
            f"there is no preset `{options.preset}`", hint=f"use {' or '.join(presets.names())}"
        )
    # Whatever lay there would join the project unproved.
    for folder in ("nodes", "facts", "patches"):
        if files.list_files(root / folder, ("",)):
            message = f"{root / folder} holds files, which would become part of the project"
            raise errors.TalmError(message, hint="name a new folder with --root")
    if options.talos_version:
        contracts.parse(options.talos_version, errors.Location("--talos-version"))


def from_configs(
    options: Options, given: Sequence[sources.Source], redactor: redaction.Redactor
) -> proof.Report:
    """Make a project that gives exactly these configs."""
    report = proof.Report(preset=options.preset or "generic")
    given = unknown.admit(given, options.allow, options.learned, report.notes)
    read = {source.label: release.read(source) for source in given}
    for config in read.values():
        redactor.add(fields.secrets_of(config))
    secrets = recovery.recover(read, report.notes)
    redactor.add(secrets.secret_values())
    pin = options.talos_version or str(release.contract_of(given, secrets))
    contract = contracts.parse(pin)
    wanted = [(source, release.load(source, contract)) for source in given]
    planes = [(source, config) for source, config in wanted if config.is_controlplane]
    name = superseded.setting_text(planes[0][1], "cluster.clusterName")
    kubernetes = options.kubernetes_version or release.kubernetes_of([config for _, config in wanted])
    endpoints = (each for source, _ in planes for each in source.endpoints or [source.address] if each)
    report.notes += history.list_notes(wanted, contract, kubernetes)
    with stages.open_stage(redactor) as stage:
        _keep_present_files(options, stage, secrets)
        started = new_project.Options(
            root=stage.root,
            preset=report.preset,
            name=options.name
            or (name if literals.is_dns_subdomain(name) else sources.slug(name) or "cluster"),
            talos_version=pin,
            endpoints=tuple(dict.fromkeys(endpoints)),
            may_nest=True,
        )
        new_project.run(started, redactor, secrets)
        stage.write("nodes/.gitkeep", None)
        unknown.learn(stage, options.learned)
        unknown.allow(stage, given[0].allowed)
        if kubernetes or not contract.kubernetes_documents:
            stage.set(chartfile.NAME, _KUBERNETES_PIN, kubernetes)
        if name != started.name and literals.is_dns_subdomain(name):
            stage.set("values.yaml", "clusterName", name)
        cluster.ClusterImport(stage, wanted, report).run()
        publish(options, stage)
    return report


def _keep_present_files(options: Options, stage: stages.Stage, secrets: bundles.Bundle) -> None:
    """Keep the secrets and talosconfig that `talosctl gen` left beside the configs, if they are this cluster's."""
    path = options.root / layout.SECRETS
    if path.is_file():
        present = bundles.Bundle.from_data(reader.load_data(files.read(path), str(path)), str(path))
        if present.secret_values() == secrets.secret_values():
            stage.copy(path, path.name, private=True)
    path = options.root / "talosconfig"
    if path.is_file():
        credentials = talosconfig.credentials(reader.load_data(files.read(path), str(path)), str(path))
        if credentials.ca == secrets.pem("certs.os.crt"):
            stage.copy(path, path.name, private=True)


def from_talm(options: Options, folder: pathlib.Path, redactor: redaction.Redactor) -> proof.Report:
    """Make a project of the talm project in `folder`, which is only read."""
    if not (folder / chartfile.NAME).is_file():
        hint = "name the folder of a talm project"
        raise errors.TalmError(f"there is no {chartfile.NAME} in {folder}", hint=hint)
    old = layout.load(folder)
    if options.root.resolve().is_relative_to(old.root):
        hint = "name a folder beside it with --root; the talm project stays as it is"
        raise errors.TalmError("the new project cannot lie inside the old one", hint=hint)
    if presets.is_jinja(old.root):
        raise errors.TalmError(
            f"{folder} is already a talm-py project", hint="work in it, or copy the folder"
        )
    report = proof.Report()
    with stages.open_stage(redactor) as stage:
        transfer = talm_files.Transfer(old, stage, report.notes)
        report.preset = options.preset or transfer.guess_preset()
        transfer.copy_files(presets.load(report.preset, stage.root, pathlib.Path()))
        unknown.learn(stage, options.learned)
        found = talm_nodes.find_files(old)
        _pin_versions(options, stage, old.chart, list(found.values()), report.notes)
        talm_nodes.admit_unknown(list(found.values()), stage, options.allow, report.notes)
        talm_nodes.convert(old, list(found.values()), stage, report)
        if not found:
            stage.write("nodes/.gitkeep", "")
        transfer.taken.update(found)
        transfer.note_files_left_behind()
        publish(options, stage)
    return report


def _pin_versions(
    options: Options,
    stage: stages.Stage,
    chart: chartfile.Chart,
    found: Sequence[nodefile.NodeFile],
    notes: list[errors.Problem],
) -> None:
    talos = options.talos_version or chart.text(_TALOS_PIN)
    if not talos:
        talos = str(talm_nodes.contract_of(found))
        message = f"the project pinned no Talos version; {talos} fits its node files, and is now pinned"
        notes.append(
            errors.Problem(message, hint="if a node runs an older Talos, import with --talos-version")
        )
    contract = contracts.parse(talos, chart.where(_TALOS_PIN))
    kubernetes = options.kubernetes_version or chart.text(_KUBERNETES_PIN)
    kubernetes = kubernetes or release.kubernetes_of(talm_nodes.read_bodies(found, contract))
    if not kubernetes and contract.kubernetes_documents:
        hint = "pass the version that the cluster runs with --kubernetes-version"
        raise errors.TalmError("neither Chart.yaml nor a node file names a Kubernetes version", hint=hint)
    for key, version in ((_TALOS_PIN, talos), (_KUBERNETES_PIN, kubernetes)):
        if version != chart.text(key):
            stage.set(chartfile.NAME, key, version)


def publish(options: Options, stage: stages.Stage) -> None:
    """Copy a finished project to the user's folder, and have git ignore its secrets there."""
    root = options.root.resolve()
    project = layout.load(stage.root)
    files.write([gitignore.plan_write(project), *editor_schemas.plan_writes(project)])
    present = files.read(root / stages.IGNORE, verbatim=True) if (root / stages.IGNORE).is_file() else ""
    inputs = [path.resolve() for path in options.inputs if path.resolve().is_relative_to(root)]
    names = [path.relative_to(root).as_posix() for path in inputs]
    wanted = [*stage.read(stages.IGNORE).splitlines(), *(f"/{name}" for name in names if not stage.has(name))]
    added = "".join(f"{line}\n" for line in wanted if line not in present.splitlines())
    stage.write(stages.IGNORE, present + ("\n" if present and not present.endswith("\n") else "") + added)
    with files.locked(root):
        stage.publish(root)

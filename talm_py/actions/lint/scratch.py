"""A project in a temporary folder, built around the chart that is tried. It has no key and no cluster secrets."""

import contextlib
import os
import pathlib
import shlex
import shutil
from collections.abc import Iterator, Sequence

from ... import errors
from ...chart import metadata, versions
from ...compose import addons, mixing, node, render
from ...compose import workspace as workspaces
from ...gates import offline
from ...project import chartfile, charts, files, inventory, layout, modeline, presets, values
from ...project import scratch as folders
from ...secrets import redaction, standins
from ...talos import contract as contracts
from ...yamltree import edit, nodes, writer
from . import samples

# A chart that names no range is tried from the last release of the oldest shape.
_FIRST_UNLESS_CLAIMED = 11
# What belongs to one cluster, or to no render.
_LEFT_OUT = (".git", ".venv", "tests", "nodes", "facts", inventory.NAME, layout.KEY)
_CLAIM = "name the releases that `{name}` is for in its Chart.yaml, with a top-level `talosVersion` range"
_EACH_SHAPE = f"write each shape in a .yaml.j2 patch that asks `Contract`, or {_CLAIM}"


class Scratch:
    """A copy of the `chart`: an add-on lies over the generic preset, and any other chart is the project itself."""

    def __init__(self, chart: layout.Project, root: pathlib.Path, redactor: redaction.Redactor) -> None:
        self.chart, self._root, self._redactor = chart, root, redactor
        self._metadata = chart.chart.metadata
        self.is_addon = (
            not self._metadata.extends and not (chart.root / inventory.template_of("controlplane")).exists()
        )
        self.is_cluster = any(path.exists() for path in (chart.secrets, layout.twin(chart.secrets)))
        self._prefix, self._key = "", ""
        if self.is_addon:
            self._take_as_addon()
        else:
            self._copy(root)
            self._keep_outside_values()
            if (root / presets.EXTRA_SCHEMA).exists() and not self._metadata.extends:
                found = (name for name in (presets.SCHEMA, presets.EXTRA_SCHEMA) if (root / name).exists())
                self._write(presets.with_schema({name: files.read(root / name) for name in found}, "."))
        if not (root / layout.LIBRARY).exists():
            self._write(presets.library())
        self.charts = charts.Charts(layout.load(root))

    def _take_as_addon(self) -> None:
        name = self._metadata.name
        if not metadata.is_name(name) or name in ("talm", "global", *presets.names()):
            hint = "an add-on's name has letters, digits, `-` and `_`, and is no preset's; a preset has templates/"
            raise errors.TalmError(
                f"`{name}` cannot name an add-on", where=self.chart.chart.where("name"), hint=hint
            )
        self._prefix = f"charts/{name}/"
        self._key = f"{name}-addon" if name in presets.shared_schema()["properties"] else name
        self._copy(self._root / self._prefix)
        generic = presets.load("generic", self._root, self._root).files
        taking = {"name": "sample", "dependencies": [{"name": name, "alias": self._key}]}
        self._write(generic | {chartfile.NAME: writer.dump_data(taking)})

    def _copy(self, target: pathlib.Path) -> None:
        chart = self.chart
        secret = [chart.root / layout.SECRETS, chart.secrets, chart.talosconfig, chart.kubeconfig]
        skipped = {*secret, *map(layout.twin, secret), *(chart.root / name for name in _LEFT_OUT), self._root}
        if layout.twin(chart.root / layout.SECRET_VALUES).exists():
            skipped.add(chart.root / layout.SECRET_VALUES)
        try:
            # A link stays one, so that the render refuses it if it leads out of the chart.
            shutil.copytree(
                chart.root,
                target,
                symlinks=True,
                ignore=lambda folder, names: [
                    name for name in names if pathlib.Path(folder, name) in skipped
                ],
                copy_function=shutil.copyfile,
                dirs_exist_ok=True,
            )
        except OSError as error:
            raise errors.TalmError(f"cannot copy the chart to try it: {error}") from None
        for path in (target, *target.rglob("*")):
            if path.is_symlink():
                real = pathlib.Path(os.path.realpath(chart.root / path.relative_to(target)))
                path.unlink()
                path.symlink_to(
                    target / real.relative_to(chart.root) if real.is_relative_to(chart.root) else real
                )
            elif path.is_dir():
                path.chmod(
                    0o700
                )  # copytree gave it the original's mode, which may be read-only or open to all

    def _keep_outside_values(self) -> None:
        """Name the value files that lie outside the project by their whole paths, which hold from the copy too."""
        named = [each.text for each in self.chart.chart.items("templateOptions.valueFiles")]
        whole = [str(self.chart.root / name) if name.startswith("../") else name for name in named]
        if whole != named:
            text, key = files.read(self._root / chartfile.NAME), ("templateOptions", "valueFiles")
            self._write({chartfile.NAME: edit.set_value(text, chartfile.NAME, key, whole)})

    def _write(self, texts: dict[str, str]) -> None:
        writes = [files.Write(files.resolve_inside(self._root, name), text) for name, text in texts.items()]
        files.write(writes, durable=False)

    def list_releases(self) -> list[str]:
        """List the newest release that the chart claims of each minor one. With no range, a cluster claims its pin."""
        claimed, pin = self._metadata.talos_version, self.chart.chart.text("templateOptions.talosVersion")
        if self.is_cluster and pin and not claimed:
            return [pin]
        found = []
        for minor in range(
            contracts.OLDEST_MINOR if claimed else _FIRST_UNLESS_CLAIMED, contracts.NEWEST_MINOR + 1
        ):
            names = contracts.Contract(minor).releases
            fitting = [name for name in names if not claimed or versions.satisfies(name, claimed.text)]
            found += [f"v1.{minor}" if name == names[-1] else name for name in fitting[-1:]]
        if claimed and not found:
            hint = f"talm-py knows v1.{contracts.OLDEST_MINOR} to {contracts.NEWEST}"
            raise errors.TalmError(
                f"no known Talos release is in `{claimed.text}`", where=claimed.where, hint=hint
            )
        return found

    def list_sets(self) -> list[str]:
        """List the sets, other than the roles, that the chart has patches, values or add-ons for."""
        root = self._root / self._prefix
        named = {path.name for path in root.glob("patches/sets/[!.]*") if path.is_dir()}
        named |= {path.stem.removesuffix(".encrypted") for path in files.list_files(root / "values/sets")}
        named |= {name for each in self._metadata.dependencies for name in each.sets}
        return sorted(named - {"controlplane", "worker"})

    def _open(self, release: str, given: Sequence[nodes.Map]) -> workspaces.Workspace:
        contract = contracts.parse(release)
        kubernetes = self.chart.chart.text("templateOptions.kubernetesVersion")
        if versions.kubernetes_minor(kubernetes) not in contract.kubernetes_minors:
            kubernetes = contract.default_kubernetes
        options = workspaces.Options(
            release, kubernetes, values=values.Flags(trees=tuple(given)), stand_ins=True
        )
        project = layout.load(self._root)
        # The cluster's secrets may lie outside the project, where they were not left out of the copy.
        return workspaces.Workspace(
            project, options._replace(secrets=self._root / layout.SECRETS), self._redactor
        )

    def render(
        self, release: str, cluster: Sequence[samples.Sample], given: Sequence[nodes.Map]
    ) -> workspaces.Workspace:
        """Write the nodes' files and facts for a release, and open the project. `given` are the chart's own values."""
        if self.is_addon:
            given = [each.having({self._key: each}) for each in given]
        for folder in ("nodes", "facts"):
            shutil.rmtree(self._root / folder, ignore_errors=True)
        lines = {
            each.name: modeline.Modeline(
                nodes=(each.address,), templates=(inventory.template_of(each.role),), sets=each.sets
            )
            for each in cluster
        }
        self._write({f"nodes/{name}.yaml": f"{line}\n" for name, line in lines.items()})
        self._write({f"facts/{each.name}.yaml": each.facts.dump() for each in cluster})
        workspace = self._open(release, given)
        if self._lacks_endpoint(workspace):
            given = [*given, nodes.build_map({"endpoint": samples.ENDPOINT}, nodes.Source("(sample values)"))]
            workspace = self._open(release, given)
        # An add-on may read the other nodes' files, so all are written before any is composed.
        for file in map(workspace.node_file, workspace.node_paths()):
            with contextlib.suppress(errors.TalmError):  # composing it raises the same
                own = workspace.values(file.modeline, file.where)
                known = render.read_knowledge(workspace.facts.load(file.name), own)
                self._write(
                    {file.file: file.with_generated(render.Render(workspace, file, known).text).text()}
                )
        return self._open(release, given)

    @staticmethod
    def _lacks_endpoint(workspace: workspaces.Workspace) -> bool:
        try:
            tree = workspace.values().tree
        except errors.TalmError:  # a schema may refuse an empty one; any other fault shows again later
            return True
        return "endpoint" in tree.entries and not tree.text("endpoint")

    def compose(self, workspace: workspaces.Workspace, name: str) -> node.Composed:
        """Compose one node's config, and raise with all that Talos or its facts have against it."""
        file = workspace.node_file(self._root / f"nodes/{name}.yaml")
        try:
            composed = node.from_file(workspace, file)
        except standins.NeedsSecretsError as error:
            hint = (
                "charts are tried with no key: give that value a sample, with --set or in the case's `values`"
            )
            raise errors.ProblemsError(
                errors.Problem(each.message.replace(file.file, "the config"), each.where, hint)
                for each in error.problems
            ) from None
        except (mixing.MixedContractError, addons.WrongReleaseError) as error:
            # A cluster has one pin to move. A chart that others take has a range to meet.
            if not self.is_cluster:
                hint = _EACH_SHAPE if isinstance(error, mixing.MixedContractError) else _CLAIM
                hint = hint.format(name=self._metadata.name)
                error.problems = tuple(each._replace(hint=each.hint and hint) for each in error.problems)
            raise
        if failures := offline.find_errors(composed):
            raise errors.ProblemsError(failures)
        return composed

    def place(self, problem: errors.Problem) -> errors.Problem:
        """Move a problem from the copy to the chart's own file. One in a sample's file gets no place."""
        where = problem.where
        if where and where.file.startswith(("nodes/", "facts/")):
            return problem._replace(where=None)
        return place_in(self.chart.root, problem, self._prefix)


def place_in(folder: pathlib.Path, problem: errors.Problem, prefix: str = "") -> errors.Problem:
    """Name a problem's files as the user would type them from here, if they are in the chart's folder."""
    shown, update = files.display_path(folder), "`talm-py dependency update"
    if prefix:
        problem = problem._replace(message=problem.message.replace(f" {prefix}", f" {shown}/", 1))
    if problem.hint and shown != ".":
        problem = problem._replace(hint=problem.hint.replace(update, f"{update} --root {shlex.quote(shown)}"))
    where = problem.where
    if where is None or not where.file.startswith((prefix, "/")):
        return problem
    path = folder / where.file.removeprefix(prefix)
    return problem._replace(where=where._replace(file=files.display_path(path))) if path.exists() else problem


@contextlib.contextmanager
def open_scratch(folder: pathlib.Path, redactor: redaction.Redactor) -> Iterator[Scratch]:
    """Give a scratch project around the chart in a folder, and remove it afterwards."""
    folder = folder.resolve()
    if not (folder / chartfile.NAME).is_file():
        hint = "name the folder of a preset, a base chart, an add-on or a project"
        raise errors.TalmError(f"there is no {chartfile.NAME} in {files.display_path(folder)}", hint=hint)
    presets.refuse_go_templates(folder)
    with folders.open_folder() as root:
        prefix = ""
        try:
            chart = layout.load(folder)
            prefix = f"charts/{chart.chart.text('name')}/"
            scratch = Scratch(chart, root, redactor)
            scratch.list_releases()
        except errors.TalmError as error:
            prefix = prefix if str(error.problems[0].where).startswith(prefix) else ""
            raise errors.ProblemsError(place_in(folder, each, prefix) for each in error.problems) from None
        yield scratch

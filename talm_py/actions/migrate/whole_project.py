"""`migrate`: move a project to a newer contract, all at once, and compare every node's settings."""

import contextlib
import pathlib
from dataclasses import dataclass, field

from ... import errors, textdiff
from ...chart import versions
from ...compose import layers, mixing, node
from ...compose import workspace as workspaces
from ...fleet import selection
from ...machine import facts as node_facts
from ...project import chartfile, editor_schemas, files, layout, nodefile
from ...secrets import redaction
from ...talos import compatibility, superseded
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import schema as schemas
from ...yamltree import edit, nodes
from . import defaults, link_repair, node_state, patch_files, single_file
from .proof import compare, effective

_NEW_DEFAULT = "from the new base or templates"
_IDENTITY_PATCH = "patches/sets/controlplane/100-etcd-identity-provider.yaml"
_IDENTITY = """\
# Before Talos v1.14 the API server could also read Secrets that etcd holds unencrypted. This keeps that so.
apiVersion: v1alpha1
kind: KubeEtcdEncryptionConfig
config:
  resources:
    - resources: [secrets]
      providers:
        - identity: {}
"""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `migrate`. With `accept`, settings may change."""

    version: str
    kubernetes_version: str | None = None
    accept: bool = False
    dry_run: bool = False


@dataclass(kw_only=True)
class Plan:
    """What a migration changes.

    `report` gives the node files that share a list of differences. `diff` and `report` are redacted.
    """

    contract: contracts.Contract
    changed: list[str] = field(default_factory=list)
    diff: str = ""
    report: list[tuple[list[str], tuple[str, ...]]] = field(default_factory=list)
    notes: list[errors.Problem] = field(default_factory=list)


def run(root: pathlib.Path, options: Options, redactor: redaction.Redactor) -> Plan:
    """Migrate a project under its lock. Every file is written or none is, and none on a dry run."""
    with files.locked(root):
        at_start = _stamp_files(root)
        migration = _Migration(layout.load(root), options, redactor)
        texts, plan = migration.texts(), migration.plan
        for name, text in sorted(texts.items()):
            old = files.read(root / name, name, verbatim=True) if (root / name).exists() else ""
            if text != old:
                plan.changed.append(name)
                plan.diff += _diff(name, old, text, redactor)
        if not options.dry_run:
            now = _stamp_files(root)
            if edited := [name for name in plan.changed if now.get(name) != at_start.get(name)]:
                message = "the file changed during the migration, so nothing was written"
                raise errors.TalmError(message, where=errors.Location(edited[0]), hint="run this again")
            files.write(files.Write(files.resolve_inside(root, name), texts[name]) for name in plan.changed)
            editor_schemas.refresh(root)
    return plan


def _stamp_files(root: pathlib.Path) -> dict[str, tuple[int, int]]:
    """Note the time and size of each file that a migration may write. The lock keeps out other runs, not editors."""
    listed = (
        path for folder in ("nodes", "patches", "facts") for path in files.list_files(root / folder, ("",))
    )
    states = {path: path.stat() for path in (root / chartfile.NAME, *listed) if path.exists()}
    return {
        path.relative_to(root).as_posix(): (each.st_mtime_ns, each.st_size) for path, each in states.items()
    }


def _diff(name: str, old: str, new: str, redactor: redaction.Redactor) -> str:
    # Whole texts are redacted, as a hunk may hold only the middle of a private key.
    before, after = (single_file.mask_text(text, redactor).splitlines() for text in (old, new))
    return "".join(f"{line}\n" for line in textdiff.unified(before, after, name, f"{name} (migrated)"))


class _Migration:
    def __init__(self, project: layout.Project, options: Options, redactor: redaction.Redactor) -> None:
        self._now = workspaces.Workspace(project, workspaces.Options(), redactor)
        self._options, self._redactor = options, redactor
        self.plan = Plan(contract=single_file.parse_target(options.version))
        self._pending = {chartfile.NAME: self._move_pins()}
        self._project = layout.Project(project.root, chartfile.parse(self._pending[chartfile.NAME]))

    def _move_pins(self) -> str:
        now, target, asked = self._now, self.plan.contract, self._options
        chart = now.project.chart
        if now.contract.pinned and now.contract > target:
            message = f"the project pins {now.contract}, and a migration cannot go back to {target}"
            raise errors.TalmError(message, where=chart.where("templateOptions.talosVersion"))
        version = asked.kubernetes_version or chart.text("templateOptions.kubernetesVersion")
        minor, supported = versions.kubernetes_minor(version), target.kubernetes_minors
        if (minor is not None and minor not in supported) or (not version and target.kubernetes_documents):
            raise errors.TalmError(
                f"Talos {target} runs Kubernetes 1.{supported[0]} to 1.{supported[-1]}, "
                f"and kubernetesVersion is {version or 'not set'}",
                where=chart.where("templateOptions.kubernetesVersion"),
                hint=("upgrade Kubernetes first, then " if version else "")
                + "pass the version that the cluster runs with --kubernetes-version",
            )
        text = files.read(now.project.root / chartfile.NAME, chartfile.NAME, verbatim=True)
        given = f"v{asked.version.strip().removeprefix('v')}"
        pins = {"kubernetesVersion": asked.kubernetes_version}
        if not now.contract.pinned or now.contract != target or given != str(target):
            pins["talosVersion"] = given
        for key, value in pins.items():
            if value and value != chart.text(f"templateOptions.{key}"):
                text = edit.set_value(text, chartfile.NAME, ("templateOptions", key), value)
        return text

    def texts(self) -> dict[str, str]:
        """Give every file's new text. Raises unless each node then composes to a valid config."""
        notes, now = self.plan.notes, self._now
        chosen = selection.select(now, []).files if now.project.node_files() else []
        history, draft = node_state.History(now), node_state.Draft(self._project, self._redactor, {})
        members, facts = [], {}
        for file in chosen:
            before = history.before(file, notes)
            self._check_flags(before)
            facts[file.name] = self._facts(before)
            fresh = node_state.prepare_render(draft, before.file, facts[file.name])
            members.append(patch_files.Member(before=before, fresh=fresh, file=before.file))
        converter = patch_files.Converter(draft, members)
        converter.run()
        notes += converter.notes
        self._pending |= converter.texts
        self._keep_identity_provider(members)
        self._decline_defaults(members, facts)
        draft = node_state.Draft(self._project, self._redactor, dict(self._pending))
        groups: dict[tuple[str, ...], list[str]] = {}
        refused, problems = {}, list[errors.Problem]()
        for member in members:
            name = member.file.file
            try:
                differences = self._finish(draft, member, facts[member.file.name])
            except errors.TalmError as error:
                problems += (problem.in_file(name) for problem in error.problems)
                continue
            if member.before.mixed:
                notes.append(
                    errors.Problem(
                        "its parts fit no one release, so there is nothing to compare with", member.file.where
                    )
                )
                continue
            groups.setdefault(tuple(each.describe(self._redactor) for each in differences), []).append(name)
            if lost := [each.describe(self._redactor) for each in differences if not each.reason]:
                refused[name] = lost
        if not problems and refused and not self._options.accept:
            problems += single_file.changed_settings_error(refused).problems
        if problems:
            # What to paste into a `.j2` patch takes the place of the hints on its lines.
            shown = {each.where for each in converter.suggestions}
            problems = [
                each._replace(hint=None) if each.where and each.where._replace(line=0) in shown else each
                for each in problems
            ]
            raise errors.ProblemsError([*problems, *converter.suggestions])
        notes += converter.suggestions
        self.plan.report = [(names, lines) for lines, names in groups.items()]
        return self._pending

    def _check_flags(self, before: node_state.Before) -> None:
        """Refuse API server flags in the values that become documents, for which the values have no place."""
        given = before.render.values.tree.find("extraApiServerArgs")
        if not (self.plan.contract.kubernetes_documents and isinstance(given, nodes.Map)):
            return
        flags = [key for key in given.entries if superseded.kind_for_flag(key)]
        if flags and before.role == "controlplane":
            raise errors.TalmError(
                f"`extraApiServerArgs` has flags that become documents in v1.14: {', '.join(flags)}",
                where=given.entries[flags[0]].where,
                hint="move them to `cluster.apiServer.extraArgs` in patches/sets/controlplane/auth.yaml and run "
                "`talm-py template -f nodes/ -I --offline`; `migrate` then converts them",
            )

    def _facts(self, before: node_state.Before) -> node_facts.Facts | None:
        facts, file = before.facts, before.file
        seen = before.render.known.profile
        if facts is None and not before.render.entry:
            hint = f"record them with `talm-py template -f {file.file} -I`"
            self.plan.notes.append(
                errors.Problem(
                    "no facts are recorded, so the file was converted as written", file.where, hint
                )
            )
        elif seen and (problem := contracts.newer_pin(self.plan.contract, seen.version)):
            self.plan.notes.append(problem.in_file(file.file))
        if facts and link_repair.running_interfaces(facts):
            facts = link_repair.without_interfaces(facts)
            write = self._now.facts.write(file.name, facts)
            self._pending[self._project.name_of(write.path)] = write.data.decode()
        return facts

    def _keep_identity_provider(self, members: list[patch_files.Member]) -> None:
        older = any(
            each.before.role == "controlplane"
            and each.before.rendered_for != self.plan.contract
            and not each.before.config.find("KubeEtcdEncryptionConfig")
            for each in members
        )
        if (
            older
            and self.plan.contract.kubernetes_documents
            and not (self._project.root / _IDENTITY_PATCH).exists()
        ):
            self._pending[_IDENTITY_PATCH] = _IDENTITY
            message = "keeps etcd encryption's `identity` provider, which the v1.14 base lacks"
            self.plan.notes.append(errors.Problem(message, errors.Location(_IDENTITY_PATCH)))

    def _decline_defaults(
        self, members: list[patch_files.Member], facts: dict[str, node_facts.Facts | None]
    ) -> None:
        draft, migrated = node_state.Draft(self._project, self._redactor, dict(self._pending)), []
        for member in members:
            before, name = member.before, member.file.name
            # What keeps a node from composing is reported when it is finished.
            with contextlib.suppress(errors.TalmError):
                after = _compose(draft, member.file, facts[name], node.CheckLevel.NONE).config
                # A file that was rendered for this contract has its defaults already.
                old = after if before.mixed or before.rendered_for == self.plan.contract else before.config
                sides = (self._settings(each, before) for each in (old, after))
                migrated.append(defaults.Node(name, before.role, old.contract, *sides))
        for patch in defaults.decline(migrated, draft.schema):
            if not (self._project.root / patch.file).exists():
                self._pending[patch.file] = patch.text
                self.plan.notes.append(patch.note)

    def _settings(self, config: configs.Config, before: node_state.Before) -> effective.Settings:
        """Read a config as the node will, which is upgraded before its config is migrated."""
        return effective.settings(config, before.render.facts, schemas.Schema(self.plan.contract))

    def _finish(
        self, draft: node_state.Draft, member: patch_files.Member, facts: node_facts.Facts | None
    ) -> list[compare.Difference]:
        before, file = member.before, member.file
        old = self._settings(before.config, before)
        composed = _compose(draft, file, facts, node.CheckLevel.NONE)
        found = compare.differences(old, self._settings(composed.config, before))
        if not before.mixed and any(each.setting.startswith(("link.", "vip.")) for each in found):
            file = file.with_own(link_repair.repair(before, composed.config, self.plan.notes))
            file = nodefile.parse(file.text(), file.file)
        composed = _compose(draft, file, facts, node.CheckLevel.DRAFT)
        if unsupported := compatibility.kubernetes_problems(composed.config, composed.machine.release):
            raise errors.ProblemsError(unsupported)
        self._pending[file.file] = file.text()
        # A generated part that was converted, not rendered, cannot vouch for a difference.
        stage = 0 if before.as_written and file.digest else 1
        unpatched = (stack.stages[stage].normalised() for stack in (before.stack, composed.stack))
        brought = {
            each.setting: each
            for each in compare.differences(*(self._settings(each, before) for each in unpatched))
        }
        found = compare.differences(old, self._settings(composed.config, before))
        if before.rendered_for == self.plan.contract:
            # Only its patches are converted, so the older base that they were read against says nothing.
            return [each for each in found if each != brought.get(each.setting)]
        explained = [
            each._replace(reason=_NEW_DEFAULT)
            if not each.reason
            and each == brought.get(each.setting)
            and not each.setting.startswith(("link.", "vip.", "etcdEncryption."))
            else each
            for each in found
        ]
        if all(each.reason for each in explained):
            return explained
        causes = self._find_unconverted(before.stack, before) | self._find_unconverted(composed.stack, before)
        return [each._replace(cause=causes.get(each.setting, "")) for each in explained]

    def _find_unconverted(self, stack: layers.Stack, before: node_state.Before) -> dict[str, str]:
        """Name, for each setting that it touches, a patch of a chart or in Jinja."""
        found: dict[str, str] = {}
        for layer, below, above in zip(stack.layers, stack.stages, stack.stages[1:], strict=False):
            name = node_state.written_in(layer.roots[0]) if layer.roots else ""
            if layer.role is layers.Role.SCOPED and (name.startswith("charts/") or name.endswith(".j2")):
                sides = (self._settings(each.normalised(), before) for each in (below, above))
                found |= {each.setting: name for each in compare.differences(*sides)}
        return found


def _compose(
    draft: node_state.Draft,
    file: nodefile.NodeFile,
    facts: node_facts.Facts | None,
    check_level: node.CheckLevel,
) -> node.Composed:
    rendering = node_state.prepare_render(draft, file, facts)
    try:
        return node.check_stack(rendering, node.stack_layers(rendering, file), [], check_level)
    except mixing.MixedContractError as error:
        # The project's plain files were converted, so what is left of its own is in Jinja.
        hint = (
            f"templates are not converted: write the document there (`talm-py migrate -c FILE --to {draft.contract}` "
            "shows how), or update the templates with `talm-py init --update`"
        )
        raise errors.ProblemsError(
            each if mixing.is_in_dependency(each) else each._replace(hint=hint) for each in error.problems[1:]
        ) from None

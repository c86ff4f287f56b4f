"""Fill a new project with values, patches and node files that compose to a cluster's configs."""

import collections
import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ... import errors
from ...compose import node, refresh
from ...compose import workspace as workspaces
from ...discovery import node as template_node
from ...discovery import profile
from ...machine import model
from ...project import files, nodefile, scopes
from ...project import modeline as modelines
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import delta, diff, network
from ...yamltree import nodes, writer
from . import discovered, proof, secret_values, settings, sharing, sources, value_proposals
from . import stage as stages

_VALUES = "values.yaml"
# An own part that sets the endpoint or the cluster's name moves the base below it.
_MOST_ROUNDS = 3
# Once facts are recorded, the discovered disk would leave an empty section behind.
_NO_INSTALL_SECTION = "machine:\n  install:\n    $patch: delete\n"


@dataclass
class _Member:
    source: sources.Source
    wanted: configs.Config
    file: nodefile.NodeFile

    def having(self, **keys: Any) -> nodefile.NodeFile:
        modeline = (self.file.modeline or modelines.Modeline())._replace(**keys)
        return dataclasses.replace(self.file, modeline=modeline)


class ClusterImport:
    """The import of one cluster's configs into a staged project."""

    def __init__(
        self,
        stage: stages.Stage,
        given: Sequence[tuple[sources.Source, configs.Config]],
        report: proof.Report,
    ) -> None:
        self._stage, self._report = stage, report
        self._members: list[_Member] = []
        self._secrets = secret_values.SecretValues(stage)
        for source, wanted in given:
            name = (
                sources.slug(model.resolve(wanted).hostname.name.partition(".")[0] or source.stem) or "node"
            )
            modeline = modelines.Modeline(
                nodes=(source.address,) if source.address else (),
                endpoints=source.endpoints,
                templates=(f"templates/{settings.role(wanted)}.yaml",),
            )
            name = sources.pick_unused_name(name, {member.file.name for member in self._members})
            file = nodefile.NodeFile(file=f"nodes/{name}.yaml", modeline=modeline)
            self._members.append(_Member(source, wanted, file))

    def run(self) -> None:
        """Write values, facts, shared patches and own parts, and prove that they compose to the configs."""
        stage = self._stage
        self._lift_values()
        workspace = stage.workspace()
        for member in self._members:
            self._record_facts(workspace, member)
        self._lift_patches(self._without_discovery())
        self._write_own_parts()
        self._report.secret_count, self._report.secret_file = self._secrets.count, self._secrets.file
        wanted = {member.file.file: member.wanted for member in self._members}
        proof.finish(stage, [member.file for member in self._members], wanted, self._report)

    def _lift_values(self) -> None:
        stage, wanted = self._stage, [member.wanted for member in self._members]
        endpoints = collections.Counter(settings.endpoint(each) for each in wanted if each.is_controlplane)
        stage.set(_VALUES, "endpoint", endpoints.most_common(1)[0][0])
        for switch in value_proposals.network_values(wanted):
            stage.set(_VALUES, switch, True)
        # The proposals hold for all nodes alike, so one node of each role can judge them.
        judges = list({settings.role(member.wanted): member for member in self._members}.values())
        workspace = stage.workspace()
        accepted: dict[str, Any] = {}
        best = self._distance(workspace, judges, accepted, 0)
        for trial, proposal in enumerate(value_proposals.proposals(wanted), 1):
            # A value that the preset lacks or refuses leaves its setting to a patch.
            with contextlib.suppress(errors.TalmError):
                distance = self._distance(workspace, judges, accepted | proposal, trial)
                # The default installer follows the node's release, so one that equals it is stated all the same.
                if distance < best or (distance == best and "image" in proposal):
                    best, accepted = distance, accepted | proposal
        for key, value in accepted.items():
            stage.set(_VALUES, key, value)
        self._report.lifted += [f"{_VALUES} ({', '.join(['endpoint', *accepted])})"]

    def _distance(
        self, workspace: workspaces.Workspace, judges: Sequence[_Member], values: dict[str, Any], trial: int
    ) -> int:
        name = f"trial-{trial}.yaml"
        self._stage.write(name, writer.dump_data(values))
        try:
            rendered = [(proof.compose_config(workspace, m.having(values=(name,))), m.wanted) for m in judges]
        finally:
            self._stage.write(name, None)
        sides = (
            side for pair in rendered for change in diff.changes(*pair) for side in (change.old, change.new)
        )
        return sum(len(list(nodes.leaves(side))) for side in sides if side is not None)

    def _record_facts(self, workspace: workspaces.Workspace, member: _Member) -> None:
        seen = member.source.facts
        if seen is None:
            return
        if problem := contracts.newer_pin(workspace.contract, seen.version):
            self._report.notes.append(problem.in_file(member.file.file))
        try:
            member.file = self._with_subnets(workspace, member)
            assert member.file.modeline
            begun = refresh.Refresh(workspace, member.file, member.file.modeline, seen, recorded=None)
            facts = begun.run(nodefile.EditPolicy.DISCARD, node.CheckLevel.NONE).facts
        except errors.TalmError as error:
            message = "no facts are recorded, as the preset cannot render from them"
            self._report.notes += [
                errors.Problem(f"{message}: {each.message}", errors.Location(member.file.file), each.hint)
                for each in error.problems
            ]
            return
        files.write([workspace.facts.write(member.file.name, facts)] if facts else [])

    def _with_subnets(self, workspace: workspaces.Workspace, member: _Member) -> nodefile.NodeFile:
        """The preset insists on subnets, which a node with no IPv4 default route does not suggest."""
        assert member.source.facts
        values = workspace.values().tree
        seen = profile.read(member.source.facts, template_node.cluster_subnets(values))
        with contextlib.suppress(errors.TalmError):
            if template_node.Node(seen, values, workspace.contract, []).subnets:
                return member.file
        subnets = {str(address.prefix.network) for link in seen.links.values() for address in link.addresses}
        name = f"values/nodes/{member.file.name}.yaml"
        heading = "# The node has no IPv4 default route to take these from. Its own part overrides them.\n"
        self._stage.write(name, heading + writer.dump_data({"advertisedSubnets": sorted(subnets)}))
        return member.having(values=(name,))

    def _without_discovery(self) -> list[_Member]:
        workspace = self._stage.workspace()
        members = [
            member
            for member in self._members
            if workspace.facts.load(member.file.name) is None
            or not discovered.agree(
                proof.compose_config(workspace, member.file),
                member.wanted,
                proof.start_render(workspace, member.file).node.install_disk,
            )
        ]
        for member in members:
            member.file = dataclasses.replace(
                member.having(sets=(discovered.SET,)), leading=discovered.NOTICE
            )
        if members:
            self._stage.write(discovered.FILE, discovered.PATCH)
        return members

    def _lift_patches(self, undiscovered: list[_Member]) -> None:
        """A cluster or role patch also reaches nodes that come later, so it names no disk or link."""
        roles = {role: [m for m in self._members if settings.role(m.wanted) == role] for role in scopes.ROLES}
        particular = (*discovered.PLACES, *discovered.NEIGHBOURS, *network.VIP_KINDS)
        if all(roles.values()):
            self._share("patches/cluster/imported.yaml", self._members, particular)
        for role, members in roles.items():
            self._share(f"patches/sets/{role}/imported.yaml", members, particular)
        self._share(f"patches/sets/{discovered.SET}/shared.yaml", undiscovered, ())

    def _share(self, name: str, members: Sequence[_Member], excluded: Sequence[str]) -> None:
        if len(members) < 2:
            return
        workspace = self._stage.workspace()
        if documents := sharing.find_shared_patch(
            [(proof.compose_config(workspace, m.file), m.wanted) for m in members], excluded
        ):
            self._stage.write(name, self._secrets.text(documents))
            self._secrets.save()
            self._report.lifted.append(name)

    def _write_own_parts(self) -> None:
        pending = self._members
        for member in pending:
            if member.source.facts is None and member.wanted.legacy.find("machine", "install") is None:
                member.file = member.file.with_own(_NO_INSTALL_SECTION)
        for _ in range(_MOST_ROUNDS):
            workspace = self._stage.workspace()
            patches = [
                (m, delta.make_patch(proof.compose_config(workspace, m.file), m.wanted)) for m in pending
            ]
            pending = [member for member, documents in patches if documents]
            if not pending:
                return
            for member, documents in patches:
                member.file = member.file.with_own(self._secrets.text(documents))
            self._secrets.save()

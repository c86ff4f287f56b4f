"""`discover`: make a node file, and record the facts, for each node that has none yet."""

import re

from .. import errors
from ..api import client
from ..api import target as targets
from ..discovery import node as template_node
from ..discovery import profile
from ..fleet import asking, dialling, live, selection
from ..fleet import ui as uis
from ..machine import facts as node_facts
from ..project import files, nodefile
from ..project import modeline as modelines
from . import template
from .template import live as template_live
from .template import notes


def run(dialer: dialling.Dialer, templates: tuple[str, ...], ui: uis.UI) -> list[template.Outcome]:
    """Make a node file for each new node of `dialer.options.nodes`.

    An outcome's `changed` says that a file was made. For a node that failed, its `file` is the address.
    """
    workspace = dialer.workspace
    ui.warn(workspace.pin_notes())
    addresses = selection.distinct(dialer.options.nodes)
    with files.locked(workspace.project.root), ui.progress("Discovering", len(addresses)) as on_done:
        answers = asking.ask_all(addresses, _Discovery(dialer, templates).discover, on_done)
    ui.warn(notes.warn_of_unrecorded_flags(workspace))
    return [
        template.Outcome(file=address, error=answer) if isinstance(answer, errors.TalmError) else answer
        for address, answer in zip(addresses, answers, strict=True)
    ]


class _Discovery:
    def __init__(self, dialer: dialling.Dialer, templates: tuple[str, ...]) -> None:
        self._dialer, self._workspace = dialer, dialer.workspace
        per_node = dialer.with_options(nodes=())
        self._templating = template.Templating(
            per_node, template.Options(output=template.Output.IN_PLACE, templates=templates)
        )
        existing = [self._workspace.node_file(path) for path in self._workspace.project.node_files()]
        self._taken = {file.name.lower() for file in existing}
        self._known = {
            targets.parse_address(node): file
            for file in existing
            if file.modeline
            for node in file.modeline.nodes
        }
        recorded = ((file, self._workspace.facts.load(file.name)) for file in existing)
        self._machines = {facts.uuid: file.file for file, facts in recorded if facts and facts.uuid}

    async def discover(self, address: str) -> template.Outcome:
        if known := self._known.get(targets.parse_address(address)):
            hint = f"refresh it with `talm-py template -f {known.file} -I`"
            return template.Outcome(
                file=known.file, notes=[errors.Problem(f"{address} already has this file", hint=hint)]
            )
        async with client.connect(self._dialer.target(address)) as node:
            facts = await live.read_facts(node)
            file = nodefile.NodeFile(
                file=f"nodes/{self._name(facts)}.yaml", modeline=modelines.Modeline(nodes=(address,))
            )
            outcome = await template_live.render(self._templating, file, node, facts)
        if facts.uuid and (twin := self._machines.setdefault(facts.uuid, file.file)) != file.file:
            hint = "if it is one machine on two addresses, delete one of the files"
            note = errors.Problem(f"{address} reports the same machine UUID as {twin}", hint=hint)
            return outcome._replace(notes=[*outcome.notes, note])
        return outcome

    def _name(self, facts: node_facts.Facts) -> str:
        """Choose a free file name from the hostname, which comes from the node and is never trusted as a path."""
        values = self._workspace.values().tree
        seen = profile.read(facts, template_node.cluster_subnets(values))
        hostname = template_node.Node(seen, values, self._workspace.contract, []).hostname
        candidates = [hostname, f"{hostname}-{facts.node}"]
        names = [re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:120] for text in candidates]
        name = next((each for each in names if each and each not in self._taken), None)
        if name is None:
            raise errors.TalmError(
                f"nodes/{names[-1]}.yaml already exists", hint="rename it, and run this again"
            )
        self._taken.add(name)
        return name

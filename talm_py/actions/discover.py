"""`discover`: make a node file, and record the facts, for each node that has none yet. An inventory gets its entry."""

import pathlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from .. import errors
from ..api import client
from ..api import target as targets
from ..discovery import node as template_node
from ..discovery import profile
from ..fleet import asking, dialling, live, selection
from ..fleet import ui as uis
from ..machine import facts as node_facts
from ..project import files, inventory, nodefile
from ..project import modeline as modelines
from . import template
from .template import live as template_live
from .template import notes


class Options(NamedTuple):
    """The flags of `discover`. A `role` stands for its template. With no `name`, a node goes by its hostname."""

    templates: tuple[str, ...] = ()
    role: str = ""
    name: str = ""
    sets: tuple[str, ...] = ()


def run(dialer: dialling.Dialer, options: Options, ui: uis.UI) -> list[template.Outcome]:
    """Make a node file for each new node of `dialer.options.nodes`.

    An outcome's `changed` says that a file was made. For a node that failed, its `file` is the address.
    """
    workspace = dialer.workspace
    ui.warn(workspace.pin_notes())
    addresses = selection.distinct(dialer.options.nodes)
    if options.name and len(addresses) > 1:
        raise errors.UsageError("--name is for one node, and --nodes has several")
    for what, name in (
        ("node", options.name),
        ("role", options.role),
        *(("set", each) for each in options.sets),
    ):
        if name:
            inventory.check_name(name, what, None)
    with files.locked(workspace.project.root), ui.progress("Discovering", len(addresses)) as on_done:
        discovery = _Discovery(dialer, options)
        answers = asking.ask_all(
            addresses, discovery.discover, on_done, skip_unreachable=dialer.options.skip_unreachable
        )
        outcomes = [template_live.to_outcome(*pair) for pair in zip(addresses, answers, strict=True)]
        discovery.save(outcomes)
    ui.warn(notes.warn_of_unrecorded_flags(workspace))
    return outcomes


class _Discovery:
    def __init__(self, dialer: dialling.Dialer, options: Options) -> None:
        self._dialer, self._workspace, self._options = dialer, dialer.workspace, options
        self._inventory = self._workspace.project.root / inventory.NAME
        templates = (inventory.template_of(options.role),) if options.role else options.templates
        self._templating = template.Templating(
            dialer.with_options(nodes=()),
            template.Options(output=template.Output.IN_PLACE, templates=templates),
        )
        existing = [self._workspace.node_file(path) for path in self._workspace.node_paths()]
        self._by_name = {file.name.lower(): file for file in existing}
        self._known = {
            targets.parse_address(node): file
            for file in existing
            if file.modeline
            for node in file.modeline.nodes
        }
        recorded = {file.file: self._workspace.facts.load(file.name) for file in existing}
        self._machines = {facts.uuid: file for file, facts in recorded.items() if facts and facts.uuid}
        self._added: dict[str, nodefile.NodeFile] = {}
        self._unread = {
            f.file for f in existing if f.name in self._workspace.inventory and not recorded[f.file]
        }

    async def discover(self, address: str) -> template.Outcome:
        named = self._by_name.get(self._options.name.lower())
        known = named or self._known.get(targets.parse_address(address))
        if known and known.file not in self._unread:
            if named and named is not self._known.get(targets.parse_address(address)):
                raise errors.TalmError(f"{named.file} is another node's", hint="choose another --name")
            hint = f"refresh it with `talm-py template -f {known.file} -I`"
            return template.Outcome(
                file=known.file, notes=[errors.Problem(f"{address} already has this file", hint=hint)]
            )
        if known:
            self._check_fits_entry(known)
        elif not self._templating.options.templates:
            raise errors.TalmError(
                "this node is new, and has no role", hint="pass --role controlplane or worker"
            )
        async with client.connect(self._dialer.target(address)) as node:
            facts = await live.read_facts(node)
            file = known or self._new_file(address, facts)
            is_added = not known and self._inventory.exists()
            try:
                if is_added:
                    self._declare(file)
                result = await template_live.render(self._templating, file, node, facts)
                outcome = self._templating.finish(file, result)
            except errors.TalmError:
                if is_added:
                    self._workspace.inventory.pop(file.name, None)
                raise
        if facts.uuid and (twin := self._machines.setdefault(facts.uuid, file.file)) != file.file:
            hint = "if it is one machine on two addresses, delete one of the files"
            note = errors.Problem(f"{address} reports the same machine UUID as {twin}", hint=hint)
            return outcome._replace(notes=[*outcome.notes, note])
        return outcome

    def save(self, outcomes: Sequence[template.Outcome]) -> None:
        """Write the files of all nodes that were found, and their entries."""
        added = [self._added[each.file] for each in outcomes if each.writes and each.file in self._added]
        entries = [self._with_entries(added)] if added else []
        files.write([*entries, *(write for outcome in outcomes for write in outcome.writes)])

    def _check_fits_entry(self, file: nodefile.NodeFile) -> None:
        entry, options = self._workspace.inventory[file.name], self._options
        if options.name.lower() not in ("", file.name.lower()) or options.sets not in (
            (),
            entry.modeline.sets,
        ):
            message = f"this node is declared as {file.name}, with another name or other sets"
            raise errors.TalmError(message, where=entry.where, hint="leave out the flag, or change the entry")

    def _new_file(self, address: str, facts: node_facts.Facts) -> nodefile.NodeFile:
        name = self._options.name or self._name(facts)
        modeline = modelines.Modeline(nodes=(address,), sets=self._options.sets)
        file = self._by_name[name.lower()] = nodefile.NodeFile(file=f"nodes/{name}.yaml", modeline=modeline)
        return file

    def _declare(self, file: nodefile.NodeFile) -> None:
        """Let the render see the node's entry, which is only saved with its file."""
        entries = self._workspace.parse_inventory(self._with_entries([file]).data.decode())
        self._workspace.inventory[file.name] = entries[file.name]
        self._added[file.file] = file

    def _with_entries(self, added: Sequence[nodefile.NodeFile]) -> files.Write:
        from ..yamltree import edit

        text = was = files.read(self._inventory, inventory.NAME, verbatim=True)
        for file in added:
            text = edit.set_value(text, inventory.NAME, ("nodes", file.name), self._entry(file), last=True)
        return files.Write(self._inventory, text, was=was)

    def _entry(self, file: nodefile.NodeFile) -> dict[str, object]:
        assert file.modeline is not None
        templates = self._templating.options.templates
        role = pathlib.PurePath(templates[0]).stem
        if len(templates) > 1 or not self._workspace.has_template(inventory.template_of(role)):
            message = f"a node of {inventory.NAME} has one template, directly under templates/"
            raise errors.TalmError(message, hint="name it with --role")
        lists = {"sets": self._options.sets, "endpoints": self._dialer.options.endpoints}
        given = {key: list(items) for key, items in lists.items() if items}
        return {"role": role, "address": file.modeline.nodes[0], **given}

    def _name(self, facts: node_facts.Facts) -> str:
        """Choose a free file name from the hostname, which comes from the node and is never trusted as a path."""
        values = self._workspace.values().tree
        seen = profile.read(facts, template_node.cluster_subnets(values))
        hostname = template_node.Node(seen, values, self._workspace.contract, []).hostname
        candidates = [hostname, f"{hostname}-{facts.node}"]
        names = [re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:120] for text in candidates]
        name = next((each for each in names if each and each not in self._by_name), None)
        if name is None:
            raise errors.TalmError(
                f"nodes/{names[-1]}.yaml already exists", hint="rename it, and run this again"
            )
        return name

"""Keep a node's links as they are, where the templates and converted patches alone would not."""

import dataclasses

from ... import errors
from ...machine import facts as node_facts
from ...machine import model
from ...secrets import fields, references
from ...talos import config as configs
from ...talos import delta, network
from ...talos import schema as schemas
from ...yamltree import nodes, reader, writer
from . import node_state
from .conversion import convert, draft

_HEADING = "# Keeps the links as machine.network.interfaces had them.\n"
_INTERFACES = network.INTERFACES.split(".")


def running_interfaces(facts: node_facts.Facts | None) -> nodes.Node | None:
    """Return the `machine.network.interfaces` that a node ran when its facts were recorded."""
    running = facts.get(node_facts.MACHINE_CONFIG, "v1alpha1") if facts else None
    if running is None:
        return None
    return configs.load_leniently(node_facts.config_text(running), "the running config").legacy.find(
        *_INTERFACES
    )


def without_interfaces(facts: node_facts.Facts) -> node_facts.Facts:
    """Return the facts less those interfaces. Later discoveries keep the record, so they do not come back."""
    running = facts.get(node_facts.MACHINE_CONFIG, "v1alpha1")
    assert running is not None
    roots = reader.load(node_facts.config_text(running), nodes.Source("the running config"))
    rest = writer.dump(root for root in roots if isinstance(root, nodes.Map) and root.text("kind"))
    kept = [
        dataclasses.replace(each, spec=rest) if each is running else each
        for each in facts.resources
        if each is not running or rest
    ]
    return node_facts.Facts(kept, facts.node)


def repair(before: node_state.Before, after: configs.Config, notes: list[errors.Problem]) -> str:
    """Write the own-part patch that gives the new config the links of the old one, converted as a whole."""
    wanted, present = _converted(before, after.schema, notes), _links_of(after)
    documents = delta.make_patch(present.normalised(), wanted.normalised())
    return _HEADING + writer.dump(_with_references(each, before) for each in documents) if documents else ""


def _links_of(config: configs.Config) -> configs.Config:
    interfaces = config.legacy.find(*_INTERFACES)
    body = nodes.build_map(
        {"machine": {"network": {"interfaces": interfaces} if interfaces else {}}}, config.legacy.source
    )
    return config.having([configs.Document(configs.LEGACY, "", body), *config.all(*network.KINDS)])


def _converted(
    before: node_state.Before, schema: schemas.Schema, notes: list[errors.Problem]
) -> configs.Config:
    old, name = _links_of(before.config), f"the links of {before.file.file}"
    context = draft.Context(schema=schema, whole=True, nics=[before.nics])
    converted = convert.convert_text(old.dump(), nodes.Source(name), context)
    notes += [errors.Problem(note.message, before.file.where, note.hint) for note in converted.notes]
    roots: list[nodes.Node] = list(converted.roots)
    wanted = configs.from_nodes([*roots], name, schema) if roots else configs.Config((), schema)
    return _links_of(wanted.having([*wanted.documents, *default_clients(old, before.render.facts)]))


def default_clients(old: configs.Config, facts: node_facts.Facts | None) -> list[configs.Document]:
    """Give each NIC that has default DHCP a client of its own, as link documents end default DHCP."""
    leased = (name for name, link in model.resolve(old, facts).links.items() if link.has_default_dhcp)
    clients = ({"apiVersion": "v1alpha1", "kind": "DHCPv4Config", "name": nic} for nic in leased)
    return [
        configs.Document(each["kind"], each["name"], nodes.build_map(each, old.legacy.source))
        for each in clients
    ]


def _with_references(root: nodes.Node, before: node_state.Before) -> nodes.Node:
    """A node file is committed, so a secret goes into it as a reference to the value that holds it."""
    kind = (root.text("kind") if isinstance(root, nodes.Map) else "") or configs.LEGACY
    secret = {id(each) for each, _ in fields.secret_nodes(kind, root)}
    redactor = before.render.workspace.redactor
    paths = {
        leaf.text: path
        for path, leaf in nodes.leaves(before.render.values.tree)
        if isinstance(leaf, nodes.Scalar)
    }

    def referred(scalar: nodes.Scalar) -> nodes.Node:
        if scalar.tag or not (id(scalar) in secret or redactor.is_value(scalar.text)):
            return scalar
        if scalar.text not in paths:
            raise errors.TalmError(
                f"the node's interfaces hold a secret for {kind}, which cannot go into a committed file",
                where=before.file.where,
                hint="add that key or token to an encrypted value file under any name; migrate then refers to it",
            )
        steps = tuple(
            step.replace(".", "\\.") if isinstance(step, str) else step for step in paths[scalar.text]
        )
        reference = nodes.string(nodes.spell_path(steps), scalar)
        reference.tag = references.REF
        return reference

    return nodes.map_scalars(root, referred)

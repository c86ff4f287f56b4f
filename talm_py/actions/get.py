"""`get`: resources of any type, from any number of nodes."""

import contextlib
import dataclasses
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import errors
from ..api import client, model
from ..compose import listing
from ..compose import node as composition
from ..compose import workspace as workspaces
from ..fleet import asking, dialling, selection
from ..machine import facts
from ..project import nodefile
from ..secrets import fields, redaction
from ..talos import schema
from ..yamltree import nodes, reader, writer

_STEP = re.compile(r"\[([^\]]*)\]|([^.\[\]{}@]+)")


class Query(NamedTuple):
    """What to get. `type` may be an alias. An empty `id` lists all; an empty `namespace` is the type's own."""

    type: str
    id: str = ""
    namespace: str = ""


class Found(NamedTuple):
    """One resource of one node."""

    node: str
    definition: model.Definition
    resource: facts.Resource

    def data(self) -> dict[str, Any]:
        """Return the resource as `-o yaml` and `-o json` print it."""
        resource = self.resource
        metadata = {"namespace": resource.namespace, "type": resource.type, "id": resource.id}
        return {"node": self.node, "metadata": metadata, "spec": resource.spec}


@dataclasses.dataclass
class Result:
    """The resources of the nodes that answered, and an error or a warning for each that did not."""

    found: list[Found] = dataclasses.field(default_factory=list)
    failures: list[errors.TalmError] = dataclasses.field(default_factory=list)
    skipped: list[errors.Problem] = dataclasses.field(default_factory=list)
    notes: list[errors.Problem] = dataclasses.field(default_factory=list)


def run(dialer: dialling.Dialer, chosen: selection.Selection, query: Query, *, show_secrets: bool) -> Result:
    """Ask the chosen nodes for the resources, and mask their secrets unless `show_secrets` is set."""

    async def question(subject: selection.Node) -> list[Found]:
        async with client.connect(dialer.target(subject.address, subject.file)) as node:
            definition = await node.resolve(query.type)
            place = (definition.type, query.namespace or definition.default_namespace)
            if not query.id:
                return [Found(subject.address, definition, each) for each in await node.list(*place)]
            if resource := await node.get(*place, query.id):
                return [Found(subject.address, definition, resource)]
        message = f"{subject.address}: there is no {definition.display_type} with the id `{query.id}`"
        raise errors.TalmError(message, hint="leave the id out to list them")

    result = Result()
    subjects = selection.list_nodes(dialer, chosen.files)
    for answer in asking.ask_all(subjects, question, skip_unreachable=dialer.options.skip_unreachable):
        if isinstance(answer, asking.SkippedError):
            result.skipped += answer.problems
        elif isinstance(answer, errors.TalmError):
            result.failures.append(answer)
        else:
            result.found += answer
    # A node in maintenance mode has been sent no secret.
    if result.found and not show_secrets and not dialer.options.insecure:
        _learn_secrets(dialer.workspace, chosen.files)
        hidden = [_mask(each, dialer.workspace.redactor) for each in result.found]
        if hidden != result.found:
            result.notes.append(errors.Problem("secrets are masked", hint="--show-secrets prints them"))
        result.found = hidden
    return result


def _learn_secrets(workspace: workspaces.Workspace, files: Sequence[nodefile.NodeFile]) -> None:
    """Compose the configs, which tells the redactor the project's secrets and what its templates make of them."""
    with contextlib.suppress(errors.TalmError):
        workspace.values()
        for file in files or selection.select(workspace, ()).files:
            with contextlib.suppress(errors.TalmError):
                composition.from_file(
                    workspace, file, allow_stale=True, check_level=composition.CheckLevel.NONE
                )


def _mask(found: Found, redactor: redaction.Redactor) -> Found:
    source, spec = nodes.Source(found.node), found.resource.spec
    if found.resource.type == facts.MACHINE_CONFIG.type:
        roots = [root for root in reader.load(spec, source) if isinstance(root, nodes.Map)]
        documents = [(root.text("kind") or schema.LEGACY, root) for root in roots]
        redactor.add(secret for kind, root in documents for secret in fields.secrets_in(kind, root))
        # The node may still hold secrets that the project no longer has.
        spec = writer.dump(listing.mask_node(kind, (), root, redactor, wary=True) for kind, root in documents)
    elif found.definition.sensitive:
        # Talos says that the type holds secrets, but not where.
        spec = nodes.map_scalars(
            nodes.build(spec, source),
            lambda each: (
                nodes.string(redaction.MASK, each)
                if each.value and not isinstance(each.value, bool)
                else each
            ),
        ).data()
    else:
        spec = listing.mask_data("", (), nodes.build(spec, source), redactor)
    return found._replace(resource=dataclasses.replace(found.resource, spec=spec))


def tabulate(found: Sequence[Found]) -> tuple[list[str], list[list[str]]]:
    """Return headings and rows. The columns are the node's own choice for the type, and differ between releases."""
    columns = dict(column for each in found for column in each.definition.columns)
    rows = [
        [each.node, each.resource.namespace, each.definition.display_type, each.resource.id]
        + [cell(each.resource.spec, path) for path in columns.values()]
        for each in found
    ]
    return ["NODE", "NAMESPACE", "TYPE", "ID", *map(str.upper, columns)], rows


def cell(spec: Any, path: str) -> str:
    """Return a column's text. Its `path` is Talos's JSONPath: keys, an index, and `[*]` or `[:]` for every item."""
    values = [spec]
    for index, key in _STEP.findall(path):
        if key:
            values = [value[key] for value in values if isinstance(value, dict) and key in value]
        else:
            part = slice(int(index), int(index) + 1) if index.isdecimal() else slice(None)
            values = [item for value in values if isinstance(value, list) for item in value[part]]
    return " ".join(
        value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        for value in values
        if value is not None
    )

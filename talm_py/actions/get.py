"""`get`: resources of any type, from any number of nodes."""

import asyncio
import contextlib
import dataclasses
import functools
import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .. import errors
from ..api import client, failures, model
from ..compose import listing
from ..compose import node as composition
from ..compose import workspace as workspaces
from ..fleet import asking, dialling, selection
from ..fleet import ui as uis
from ..machine import facts
from ..project import chartfile, nodefile
from ..secrets import fields, redaction
from ..talos import schema
from ..yamltree import nodes, reader, writer

_STEP = re.compile(r"\[([^\]]*)\]|([^.\[\]{}@]+)")
# A node that loses its power closes no stream, so each watch is renewed after this many seconds.
_RENEWAL = 60.0
_RETRY_PAUSE = 1.0


class Query(NamedTuple):
    """What to get. `type` may be an alias. An empty `id` lists all; an empty `namespace` is the type's own."""

    type: str
    id: str = ""
    namespace: str = ""


class Found(NamedTuple):
    """One resource of one node. In a watch, `event` is `created`, `updated` or `destroyed`."""

    node: str
    definition: model.Definition
    resource: facts.Resource
    event: str = ""

    def data(self) -> dict[str, Any]:
        """Return the resource as `-o yaml` and `-o json` print it."""
        resource = self.resource
        metadata = {"namespace": resource.namespace, "type": resource.type, "id": resource.id}
        event = {"event": self.event} if self.event else {}
        return event | {"node": self.node, "metadata": metadata, "spec": resource.spec}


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


def watch(
    dialer: dialling.Dialer,
    chosen: selection.Selection,
    query: Query,
    ui: uis.UI,
    on_change: Callable[[list[Found] | errors.TalmError], None],
    *,
    show_secrets: bool,
) -> None:
    """Pass on each node's resources, and then their changes. It returns only when every node has failed.

    A node that goes away later is waited for, and what changed meanwhile is passed on when it is back.
    """
    subjects = selection.list_nodes(dialer, chosen.files)
    dialer.require_credentials()
    masks = not show_secrets and not dialer.options.insecure
    if masks:
        _learn_secrets(dialer.workspace, chosen.files)
    # Results are handed over outside the calls, which would take a closed stdout for a lost connection.
    queue = asyncio.Queue[list[Found] | errors.TalmError]()

    async def follow(subject: selection.Node) -> None:
        try:
            await _Watcher(dialer, subject, query, ui, queue.put_nowait).run()
        except errors.TalmError as error:
            queue.put_nowait(error)

    async def follow_all(nodes: Sequence[selection.Node]) -> None:
        tasks, left = [asyncio.create_task(follow(each)) for each in nodes], len(nodes)
        while left:
            news = await queue.get()
            if isinstance(news, list):
                on_change([_mask(each, dialer.workspace.redactor) for each in news] if masks else news)
                continue
            left -= 1
            if (
                left
                and dialer.options.skip_unreachable
                and isinstance(news, failures.ApiError)
                and failures.is_silence(news)
            ):
                ui.warn(asking.SkippedError(news).problems)
            else:
                on_change(news)
        await asyncio.gather(*tasks)

    asking.ask_one(subjects, follow_all)


class _Watcher:
    """Follows one node over any number of connections, and tells each change once."""

    def __init__(
        self,
        dialer: dialling.Dialer,
        subject: selection.Node,
        query: Query,
        ui: uis.UI,
        tell: Callable[[list[Found]], None],
    ) -> None:
        self._target = dialer.target(subject.address, subject.file)
        self._address, self._query, self._ui, self._tell = subject.address, query, ui, tell
        self._known: dict[str, facts.Resource] | None = None
        self._is_away = False

    async def run(self) -> None:
        while True:
            try:
                async with client.connect(self._target) as node:
                    definition = await node.resolve(self._query.type)
                    namespace = self._query.namespace or definition.default_namespace
                    await node.watch(
                        definition.type, namespace, _RENEWAL, functools.partial(self._take, definition)
                    )
            except (failures.ConnectError, failures.NoReplyError, failures.UnknownResourceError) as error:
                if self._known is None:
                    raise
                # A node that boots lacks some types at first.
                if not self._is_away:
                    self._ui.say(f"{error.problems[0].message}; waiting for the node")
                self._is_away = True
                await asyncio.sleep(_RETRY_PAUSE)

    def _take(self, definition: model.Definition, state: dict[str, facts.Resource]) -> None:
        if self._is_away:
            self._ui.say(f"{self._address}: watching again")
        before, now = (
            self._known or {},
            {id: each for id, each in state.items() if self._query.id in ("", id)},
        )
        self._known, self._is_away = now, False
        changes = [
            (resource, "updated" if id in before else "created")
            for id, resource in now.items()
            if resource != before.get(id)
        ]
        changes += [(resource, "destroyed") for id, resource in before.items() if id not in now]
        if changes:
            self._tell([Found(self._address, definition, *change) for change in changes])


def _learn_secrets(workspace: workspaces.Workspace, files: Sequence[nodefile.NodeFile]) -> None:
    """Compose the configs, which tells the redactor the project's secrets and what its templates make of them."""
    if not (workspace.project.root / chartfile.NAME).exists():
        return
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

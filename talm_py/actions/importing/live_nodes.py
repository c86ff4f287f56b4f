"""Read the config and the facts of each running node that `import` names."""

import asyncio
import os
import pathlib

from ... import errors
from ...api import client, talosconfig
from ...api import target as targets
from ...discovery import inventory
from ...fleet import dialling, live
from ...machine import facts as node_facts
from ...project import files
from ...secrets import redaction
from ...yamltree import reader
from .. import template_live
from . import sources


def read(options: dialling.Options, redactor: redaction.Redactor) -> list[sources.Source]:
    """Raises with every node that failed."""
    credentials = _credentials(options)
    redactor.add([credentials.key])
    standing = () if credentials.endpoints == (dialling.PLACEHOLDER_ENDPOINT,) else credentials.endpoints
    addresses = {targets.parse_address(node): node for node in options.nodes}.values()
    problems: list[errors.Problem] = []

    async def each(address: str, slots: asyncio.Semaphore) -> sources.Source | None:
        endpoints = options.endpoints or standing or (address,)
        target = targets.Target(
            address, endpoints, credentials, skip_verify=options.skip_verify, timeout=options.timeout
        )
        try:
            async with slots, client.connect(target) as node:
                return _source(target, await live.read_facts(node))
        except errors.TalmError as error:
            problems.extend(error.problems)
            return None

    async def every() -> list[sources.Source | None]:
        slots = asyncio.Semaphore(template_live.AT_ONCE)
        return await asyncio.gather(*(each(address, slots) for address in addresses))

    found = asyncio.run(every())
    if problems:
        raise errors.ProblemsError(problems)
    return [source for source in found if source]


def _credentials(options: dialling.Options) -> talosconfig.Credentials:
    path = options.talosconfig or os.environ.get("TALOSCONFIG")
    if not path:
        hint = "pass the cluster's with --talosconfig, such as ~/.talos/config"
        raise errors.TalmError("reading a node's config takes an admin's talosconfig", hint=hint)
    data = reader.load_data(files.read(pathlib.Path(path), str(path)), str(path))
    return talosconfig.credentials(data, str(path), options.context)


def _source(target: targets.Target, facts: node_facts.Facts) -> sources.Source:
    running = facts.get(node_facts.MACHINE_CONFIG, "v1alpha1")
    if running is None:
        hint = "import the configured nodes, then add this one with `talm-py discover`"
        raise errors.TalmError(f"{target.node} has no config", hint=hint)
    return sources.Source(
        label=f"the config of {target.node}",
        text=node_facts.config_text(running),
        stem=inventory.read(facts, []).hostname.partition(".")[0] or target.node,
        address=target.node,
        endpoints=target.endpoints,
        facts=facts,
    )

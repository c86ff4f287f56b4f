"""Read the config and the facts of each running node that `import` names."""

import os
import pathlib

from ... import errors
from ...api import client, talosconfig
from ...api import target as targets
from ...discovery import profile
from ...fleet import asking, dialling, live, selection
from ...fleet import ui as uis
from ...machine import facts as node_facts
from ...project import files
from ...secrets import redaction
from ...yamltree import reader
from . import sources


def read(options: dialling.Options, redactor: redaction.Redactor, ui: uis.UI) -> list[sources.Source]:
    """Read every node of `options.nodes` at once. Raises with each that failed, and warns of each that is skipped."""
    credentials = _credentials(options)
    redactor.add([credentials.key])

    async def read_one(address: str) -> sources.Source:
        endpoints = options.endpoints or dialling.endpoints_of(credentials) or (address,)
        target = targets.Target(
            address, endpoints, credentials, skip_verify=options.skip_verify, timeout=options.timeout
        )
        async with client.connect(target) as node:
            return _source(target, await live.read_facts(node))

    answers = asking.ask_all(
        selection.distinct(options.nodes), read_one, skip_unreachable=options.skip_unreachable
    )
    skipped = [answer for answer in answers if isinstance(answer, asking.SkippedError)]
    ui.warn(problem for each in skipped for problem in each.problems)
    if failed := [each for each in answers if isinstance(each, errors.TalmError) and each not in skipped]:
        raise errors.ProblemsError(problem for error in failed for problem in error.problems)
    return [answer for answer in answers if not isinstance(answer, errors.TalmError)]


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
        stem=profile.read(facts, []).hostname.partition(".")[0] or target.node,
        address=target.node,
        endpoints=target.endpoints,
        facts=facts,
    )

"""`migrate -c`: convert one config or patch, with no project."""

import dataclasses
import re
from collections.abc import Sequence
from typing import NamedTuple

from ... import errors
from ...machine import facts as node_facts
from ...machine import model
from ...secrets import fields, redaction
from ...talos import compatibility, patch, validation
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import schema as schemas
from ...yamltree import nodes, reader, writer
from . import defaults, link_repair
from .conversion import convert, draft, jinja
from .proof import compare, effective


class Result(NamedTuple):
    """The converted text. A patch has no effective settings to compare, so its `differences` is None."""

    text: str
    notes: list[errors.Problem]
    differences: list[compare.Difference] | None


def parse_target(version: str) -> contracts.Contract:
    """Parse the version given to `--to`, and refuse one that there is no migration to."""
    contract = contracts.parse(version, errors.Location("--to"))
    if not (contract.pinned and contract.known and contract.network_documents):
        choices = ", ".join(f"v1.{minor}" for minor in range(12, contracts.NEWEST_MINOR + 1))
        raise errors.TalmError(f"cannot migrate to `{version}`", hint=f"--to takes {choices}")
    return contract


def learn_secrets(roots: Sequence[nodes.Node], redactor: redaction.Redactor) -> None:
    """Tell the redactor the values of these documents' secret fields."""
    for root in roots:
        kind = root.text("kind") if isinstance(root, nodes.Map) else ""
        redactor.add(fields.secrets_in(kind or configs.LEGACY, root))


def mask_text(text: str, redactor: redaction.Redactor) -> str:
    """Mask the secrets in a YAML text, also those that are too short to be found inside other text."""

    def short_secret(match: re.Match[str]) -> str:
        return match[1] + redaction.MASK if redactor.holds(match[2].strip("\"'")) else match[0]

    return re.sub(r"(: +)([^\s,}]+)", short_secret, redactor.redact(text))


def check_patch(roots: Sequence[nodes.Node], schema: schemas.Schema) -> None:
    """Refuse a malformed patch before converting it. What a tag stands for is not known yet."""
    if not (len(roots) == 1 and isinstance(roots[0], nodes.Seq)):
        patch.parse(map(draft.blank_tags, roots), schema, repeats=True)


def run(
    text: str,
    name: str,
    schema: schemas.Schema,
    redactor: redaction.Redactor,
    *,
    facts: node_facts.Facts | None = None,
    accept: bool = False,
) -> Result:
    """Convert one config or patch. A whole config whose settings would change is refused, unless `accept`.

    `facts` tell which NICs the node has.
    """
    source = nodes.Source(name, name)
    context = draft.Context(schema=schema, nics=[draft.read_nics(facts)] if facts else [])
    if name.endswith(".j2"):
        return _convert_template(text, source, context)
    roots = [root for root in reader.load(text, source) if not nodes.is_null(root)]
    if not roots:
        raise errors.TalmError("the file holds no config", where=errors.Location(name))
    learn_secrets(roots, redactor)
    check_patch(roots, schema)
    whole = any(map(_is_whole, roots))
    converted = convert.convert_text(text, source, dataclasses.replace(context, whole=whole))
    notes, output = converted.notes, converted.text
    if converted.controlplane:
        message = "the documents at the end are for control planes only: keep them from workers"
        notes.append(errors.Problem(message, errors.Location(name)))
        output += ("---\n" if reader.load(output, source) else "") + converted.controlplane
    if not whole or any(node.tag for root in roots for node in nodes.walk(root)):
        check_patch(reader.load(output, nodes.Source(f"{name} (migrated)")), schema)
        return Result(output, notes, None)
    before = configs.from_nodes(roots, name, schema).normalised()
    after = configs.load(output, f"{name} (migrated)", schema).normalised()
    if not model.resolve(after, facts).default_dhcp and (
        clients := link_repair.default_clients(before, facts)
    ):
        output = output.removesuffix("\n") + "\n---\n" + writer.dump(each.body for each in clients)
        after = after.having([*after.documents, *clients])
    redactor.add(fields.secrets_of(after))
    old_faults, new_faults = (validation.validate(each, mode="cloud").errors for each in (before, after))
    if new_faults and not old_faults:
        raise errors.ProblemsError(
            [errors.Problem(f"the migrated config is not valid on {schema.contract}"), *new_faults]
        )
    settings = effective.settings(after, facts)
    differences = compare.differences(effective.settings(before, facts), settings)
    role = "controlplane" if after.is_controlplane else "worker"
    notes += defaults.offer(role, settings, schema.contract, errors.Location(name))
    lost = [each.describe(redactor) for each in differences if not each.reason]
    # An invalid config does nothing, so there is nothing to hold the result to.
    if lost and not accept and not old_faults:
        raise changed_settings_error({name: lost})
    return Result(output, notes + new_faults + compatibility.kubernetes_problems(before), differences)


def _convert_template(text: str, source: nodes.Source, context: draft.Context) -> Result:
    def convert_text(marked: str) -> convert.Converted:
        check_patch([root for root in reader.load(marked, source) if not nodes.is_null(root)], context.schema)
        return convert.convert_text(marked, source, context)

    attempt = jinja.convert_template(text, convert_text)
    if attempt is None or not attempt.is_certain:
        raise errors.TalmError(
            "this template can be converted only from what it renders to",
            where=errors.Location(source.file),
            hint=f"in its project, `talm-py migrate --to {context.schema.contract} --dry-run` shows what to paste",
        )
    return Result(attempt.text, attempt.notes, None)


def changed_settings_error(lines: dict[str, list[str]]) -> errors.TalmError:
    """Make the error that lists, file by file, the settings that a migration would change."""
    hint = "restate these in a form that converts, or take them with --accept-changes"
    return errors.ProblemsError(
        errors.Problem("the migration would change:\n  " + "\n  ".join(found), errors.Location(file), hint)
        for file, found in lines.items()
    )


def _is_whole(root: nodes.Node) -> bool:
    """Tell a whole config from a patch, which never states the role, the token and the CA all at once."""
    return (
        isinstance(root, nodes.Map)
        and all(root.find(*path) for path in (("machine", "type"), ("machine", "token"), ("cluster",)))
        and bool(root.find("machine", "ca") or root.find("machine", "acceptedCAs"))
        and not any(map(draft.directive, nodes.walk(root)))
    )

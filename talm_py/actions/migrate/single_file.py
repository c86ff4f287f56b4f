"""`migrate -c`: convert one config or patch, with no project."""

from typing import NamedTuple

from ... import errors
from ...secrets import fields, redaction
from ...talos import compatibility, patch, validation
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import schema as schemas
from ...yamltree import nodes, reader
from .conversion import convert, draft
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


def learn_secrets(roots: list[nodes.Node], redactor: redaction.Redactor) -> None:
    """Tell the redactor the values of these documents' secret fields."""
    for root in roots:
        if isinstance(root, nodes.Map):
            redactor.add(fields.secrets_in(root.text("kind") or configs.LEGACY, root))


def check_patch(roots: list[nodes.Node], schema: schemas.Schema) -> None:
    """Refuse a malformed patch before converting it. What a tag stands for is not known yet."""
    patch.parse(map(_blank_tags, roots), schema, repeats=True)


def _blank_tags(node: nodes.Node) -> nodes.Node:
    if node.tag is not None:
        return nodes.build(None, node.source, node.line)
    if isinstance(node, nodes.Map):
        return node.having({key: _blank_tags(child) for key, child in node.entries.items()})
    return node.having(list(map(_blank_tags, node.items))) if isinstance(node, nodes.Seq) else node


def run(
    text: str, name: str, schema: schemas.Schema, redactor: redaction.Redactor, *, accept: bool = False
) -> Result:
    """Convert one config or patch. A whole config whose settings would change is refused, unless `accept`."""
    source = nodes.Source(name, name)
    roots = [root for root in reader.load(text, source) if not nodes.is_null(root)]
    if not roots:
        raise errors.TalmError("the file holds no config", where=errors.Location(name))
    if isinstance(roots[0], nodes.Seq):
        raise errors.TalmError(
            "a JSON6902 patch cannot be migrated: Talos takes none for a config of several documents",
            where=roots[0].where,
            hint="rewrite it as a strategic patch, or apply it and convert the patched config",
        )
    learn_secrets(roots, redactor)
    check_patch(roots, schema)
    whole = any(map(_is_whole, roots))
    converted = convert.convert_text(text, source, draft.Context(schema=schema, whole=whole))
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
    redactor.add(fields.secrets_of(after))
    old_faults, new_faults = (validation.validate(each, mode="cloud").errors for each in (before, after))
    if new_faults and not old_faults:
        raise errors.ProblemsError(
            [errors.Problem(f"the migrated config is not valid on {schema.contract}"), *new_faults]
        )
    differences = compare.differences(effective.settings(before), effective.settings(after))
    lost = [each.describe(redactor) for each in differences if not each.reason]
    # An invalid config does nothing, so there is nothing to hold the result to.
    if lost and not accept and not old_faults:
        raise changed_settings_error({name: lost})
    return Result(output, notes + new_faults + compatibility.kubernetes_problems(before), differences)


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

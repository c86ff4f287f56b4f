"""Show what a project's `.j2` patch has to become. It is not rewritten, as only its author knows all its branches."""

import contextlib
import dataclasses
from collections.abc import Sequence

from ... import errors
from ...compose import masking, render
from ...compose import workspace as workspaces
from ...secrets import references
from ...yamltree import nodes, reader, writer
from . import node_state, single_file
from .conversion import convert, draft, jinja

# A node's role, and its render under the new contract.
Reached = tuple[str, render.Render]


def suggest(
    workspace: workspaces.Workspace, name: str, reached: Sequence[Reached], context: draft.Context
) -> errors.Problem | None:
    """Make the note whose hint holds the converted patch; None if the patch needs no change."""
    source, where = nodes.Source(name), errors.Location(name)
    message = f"Jinja cannot be converted in place, and this patch writes what {workspace.contract} has moved"

    def convert_roots(roots: Sequence[nodes.Node]) -> convert.Converted:
        single_file.learn_secrets(roots, workspace.redactor)
        single_file.check_patch(roots, workspace.schema)
        return convert.convert_text(writer.dump(roots), source, context)

    outputs = [rendering.template(name, "patch", MachineType=role) for role, rendering in reached]
    try:
        converted = list(map(convert_roots, outputs))
        if all(each.text == writer.dump(roots) for each, roots in zip(converted, outputs, strict=True)):
            return None
        texts = _keep_jinja(workspace, name, reached, converted, context) or _show_by_node(
            reached,
            [
                jinja.as_template(convert_roots(masking.mask_secrets(each, workspace.redactor)))
                for each in outputs
            ],
        )
    except errors.TalmError as error:
        return errors.Problem(
            message, where, "; ".join(filter(None, [error.problems[0].message, *error.hints]))
        )
    hint = (
        "paste this above the file's text, put `{% endif %}` below that, and run `migrate` again:\n"
        f'{{% if Contract.at_least("{workspace.contract}") %}}\n{texts.rstrip()}\n{{% else %}}'
    )
    return errors.Problem(message, where, single_file.mask_text(hint, workspace.redactor))


def _keep_jinja(
    workspace: workspaces.Workspace,
    name: str,
    reached: Sequence[Reached],
    converted: Sequence[convert.Converted],
    context: draft.Context,
) -> str | None:
    """Convert the template itself. That counts only if it gives each node its converted output."""
    unread = dataclasses.replace(context, values=None)
    with contextlib.suppress(errors.TalmError):
        attempt = jinja.convert_template(
            (workspace.read(name) or ""), lambda text: convert.convert_text(text, nodes.Source(name), unread)
        )
        if attempt is None:
            return None
        trial = node_state.Draft(workspace.project, workspace.redactor, {name: attempt.text})
        for (role, rendering), wanted in zip(reached, converted, strict=True):
            again = render.Render(trial, rendering.file, rendering.known)
            texts = [wanted.text, wanted.controlplane * (role == "controlplane")]
            expected = [root for text in texts for root in reader.load(text, nodes.Source(name))]
            if _resolve(again.template(name, "patch", MachineType=role), again) != _resolve(expected, again):
                return None
        return attempt.text
    return None


def _resolve(roots: Sequence[nodes.Node], rendering: render.Render) -> list[object]:
    return [
        references.resolve(root, rendering.values.tree).data() for root in roots if not nodes.is_null(root)
    ]


def _show_by_node(reached: Sequence[Reached], texts: Sequence[str]) -> str:
    """Give the converted output, in a branch for each group of nodes if it differs between them."""
    groups: dict[str, list[str]] = {}
    for (_, rendering), text in zip(reached, texts, strict=True):
        groups.setdefault(text, []).append(rendering.file.name)
    remark = (
        "{# What the patch renders to: put its expressions back, above all where `***` hides a secret. #}\n"
    )
    if len(groups) == 1:
        return remark + texts[0]
    branches = (f"{{% if NodeName in {names} %}}\n{text}{{% endif %}}\n" for text, names in groups.items())
    return remark + "".join(branches)

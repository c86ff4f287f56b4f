"""What a comparison of composed configs cannot see, and so must not pass for "no differences"."""

import pathlib

from ... import errors
from ...compose import node, render
from ...compose import workspace as workspaces
from ...project import layout
from ...talos import diff

_RENDER_AGAIN = "render again with `talm-py template -I --offline`"
_RECORD_FACTS = "record its facts with `talm-py template -I`"


def find_unrendered(new: node.Composed, old: node.Composed | None = None) -> list[errors.Problem]:
    """Report inputs that have not reached a generated part, unless the `old` version has the same ones.

    With no `old`, a file that has no facts is all that is known of its node, so nothing is missed.
    """
    rendering, file = new.render, new.file
    workspace = rendering.workspace
    can_render = bool(rendering.known.profile or rendering.entry)
    if not file.digest or workspace.has_left(file) or not (can_render or old):
        return []
    if _is_current(rendering) or (old and _has_same_inputs(old.render, rendering)):
        return []
    cause = "is out of date" if can_render else "cannot be rendered without facts"
    message = f"what the values, templates and pins now give was not compared, as the generated part {cause}"
    return [errors.Problem(message, file.where, _RENDER_AGAIN if can_render else _RECORD_FACTS)]


def _is_current(rendering: render.Render) -> bool:
    file = rendering.file
    try:
        return rendering.workspace.as_declared(file).modeline == file.modeline and not node.is_stale(
            rendering
        )
    except errors.TalmError:
        return False


def _has_same_inputs(old: render.Render, new: render.Render) -> bool:
    modelines = [side.workspace.as_declared(side.file).modeline for side in (old, new)]
    if modelines[0] != modelines[1] or not diff.same(old.values.tree, new.values.tree):
        return False
    try:
        return old.rough_text == new.rough_text
    except errors.TalmError:
        return False


def find_unread_secrets(
    then: workspaces.Workspace, now: workspaces.Workspace, ref: str
) -> list[errors.Problem]:
    """Report each changed encrypted file whose place a made-up bundle or another plain file took."""
    bundles = [side.options.secrets or side.project.secrets for side in (then, now)]
    others = sorted(name for name in map(now.project.name_of, now.vault.opened - {bundles[1]}))
    found = []
    for paths in [bundles, *([then.project.root / name, now.project.root / name] for name in others)]:
        twins = [path if ".encrypted" in path.name else layout.twin(path) for path in paths]
        before, after = (twin.read_bytes() if twin.is_file() else None for twin in twins)
        if before != after and any(map(_is_unread, (then, now), paths, twins)):
            message = (
                f"{now.project.name_of(twins[1])} differs from {ref}, and what it holds was not compared"
            )
            hint = f"run this where {layout.KEY} is at hand, after `talm-py init --decrypt --force`"
            found.append(errors.Problem(message, hint=hint))
    return found


def note_untracked(then: workspaces.Workspace, now: workspaces.Workspace, ref: str) -> list[errors.Problem]:
    """Name the files of today that were read for the revision too, as git does not have them."""
    lent = sorted(
        now.project.name_of(today)
        for today in now.vault.opened
        if any(path != today and path.resolve() == today.resolve() for path in then.vault.opened)
    )
    message = (
        f"{ref} does not have {', '.join(lent)}, so today's served both sides, and no edit there can show"
    )
    return [errors.Problem(message)] if lent else []


def _is_unread(side: workspaces.Workspace, plain: pathlib.Path, twin: pathlib.Path) -> bool:
    vault = side.vault
    if twin in vault.opened or not twin.is_file():
        return False
    if plain not in vault.opened:
        return side.project.name_of(plain) in vault.stood_in
    try:
        return not diff.same(vault.open(plain)[0], vault.open(twin)[0])
    except errors.TalmError:
        return True

"""`--select`: keep the node files that have a name, a role or a set."""

import fnmatch
import pathlib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .. import errors
from ..compose import layers, members
from ..compose import workspace as workspaces
from ..project import nodefile, scopes
from ..talos import decode

KEYS = ("name", "role", "set")
_MOST_LISTED = 12


class Term(NamedTuple):
    """One `KEY=GLOB`."""

    key: str
    pattern: str

    def __str__(self) -> str:
        return f"{self.key}={self.pattern}"


def parse(texts: Iterable[str]) -> tuple[Term, ...]:
    """Read the values of --select. After a comma comes another term, or another pattern for the same key."""
    terms = []
    for text in texts:
        key = ""
        for part in re.split(r",(?![^\[]*\])", text):  # a comma in brackets is the glob's
            named, equals, pattern = (each.strip() for each in part.rpartition("="))
            key = named if equals else key
            if key not in KEYS or not pattern:
                raise errors.UsageError(f"{text!r} is not name=GLOB, role=ROLE or set=SET")
            terms.append(Term(key, pattern))
    return tuple(terms)


def matches(workspace: workspaces.Workspace, file: nodefile.NodeFile, terms: Sequence[Term]) -> bool:
    """Tell whether a node fits a term of each key that the terms use."""
    fitting = {term.key for term in terms if _fits(term, _list_labels(workspace, file, term.key))}
    return fitting == {term.key for term in terms}


def narrow(
    workspace: workspaces.Workspace, files: Sequence[nodefile.NodeFile], terms: Sequence[Term]
) -> list[nodefile.NodeFile]:
    """Keep the files that match. Raises if none does, or if any one term fits no file, as that is usually a typo."""
    for term in terms:
        known = sorted({label for file in files for label in _list_labels(workspace, file, term.key)})
        if not _fits(term, known):
            listed = ", ".join(known[:_MOST_LISTED]) + ", ..." * (len(known) > _MOST_LISTED)
            hint = decode.suggest(term.pattern, known) or f"the {term.key}s here are: {listed or 'none'}"
            raise errors.TalmError(f"no node matches --select {term}", hint=hint)
    if kept := [file for file in files if matches(workspace, file, terms)]:
        return kept
    hint = "a node must match each of the keys; for the nodes of either, run the command once for each"
    raise errors.TalmError(f"no node matches --select {','.join(map(str, terms))}", hint=hint)


def _fits(term: Term, labels: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(label, term.pattern) for label in labels)


def _list_labels(workspace: workspaces.Workspace, file: nodefile.NodeFile, key: str) -> list[str]:
    """List what a node is called under a key. The inventory decides, even before the file is rendered again."""
    if key == "name":
        return [file.name]
    file = workspace.as_declared(file)
    roles = _list_roles(file)
    if key == "role":
        return roles
    # As under patches/sets/, a role is also a set.
    return [*(role for role in roles if role in scopes.ROLES), *(file.modeline.sets if file.modeline else ())]


def _list_roles(file: nodefile.NodeFile) -> list[str]:
    """List a node's one machine type, and its templates of other names, which an inventory calls roles too."""
    stems = [pathlib.PurePosixPath(each).stem for each in (file.modeline.templates if file.modeline else ())]
    own = layers.machine_type([layers.Layer(layers.Role.OWN, file.own_documents())])
    role = own.text if own else members.find_role(file)
    role = {"init": "controlplane", "join": "worker"}.get(role, role)
    return [each for each in (role, *(stem for stem in stems if stem not in scopes.ROLES)) if each]

"""Strategic patches: reading one, and applying it to a config document by document."""

from collections.abc import Iterable
from typing import NamedTuple

from .. import errors
from ..yamltree import nodes
from . import config as configs
from . import directives, merge
from . import schema as schemas

_HEADER_KEYS = {"version", "kind", "name"}


class Step(NamedTuple):
    """One document of a patch: its deletes, then what is left of it to merge."""

    kind: str
    name: str
    deletes: tuple[directives.Delete, ...]
    document: configs.Document | None


def parse(
    roots: Iterable[nodes.Node], schema: schemas.Schema, *, repeats: bool = False, replace: bool = True
) -> list[Step]:
    """Read a patch's documents into steps. Raises with every problem found.

    `repeats` lets a document occur twice, which Talos itself allows from v1.14.
    """
    problems: list[errors.Problem] = []
    found = (_step(root, schema, problems, replace) for root in roots if not nodes.is_null(root))
    steps = [step for step in found if step]
    if not (repeats or schema.contract.patches_repeat_documents):
        documents = [step.document for step in steps if step.document]
        problems += configs.repeats(documents) + configs.name_conflicts(documents, schema)
    if problems:
        raise errors.ProblemsError(problems)
    return steps


def _step(
    root: nodes.Node, schema: schemas.Schema, problems: list[errors.Problem], replace: bool
) -> Step | None:
    if isinstance(root, nodes.Map) and root.entries.keys() <= _HEADER_KEYS and not root.text("kind"):
        if root.text("version", directives.KEY) != "delete":
            return None
        return Step(configs.LEGACY, "", (directives.Delete(("version",), root.where),), None)
    found = configs.identify(root, schema, problems)
    if found is None:
        return None
    extractor = directives.Extractor(problems, replace=replace)
    rest, deletes = extractor.strip(root), extractor.deletes
    if found.kind == configs.LEGACY and any(not delete.path for delete in deletes):
        problems.append(errors.Problem("the v1alpha1 document cannot be deleted", root.where))
    has_content = isinstance(rest, nodes.Map) and not rest.entries.keys() <= _HEADER_KEYS
    document = None
    if isinstance(rest, nodes.Map) and has_content:
        document = configs.decode_document(found.having(rest), schema, problems)
    return Step(found.kind, found.name, tuple(deletes), document)


def apply(
    config: configs.Config, steps: Iterable[Step], *, restating: bool = False, insist: bool = False
) -> configs.Config:
    """Apply a patch's steps to a config.

    With `restating`, what already holds is skipped: a list entry that is there, a delete that is done. `insist`
    makes a delete of something absent an error all the same.
    """
    documents = {document.identity: document for document in config.documents}
    steps = list(steps)
    if not restating and not config.contract.patches_repeat_documents:
        # Talos then takes every v1alpha1 delete before the v1alpha1 merge.
        steps.sort(key=lambda step: step.kind != configs.LEGACY or step.document is not None)
    for step in steps:
        identity = (step.kind, step.name)
        absent = identity not in documents
        for delete in step.deletes:
            _delete(documents, identity, delete, config.schema, restating and not insist)
        if step.document is None or (absent and step.deletes and _is_bare(step.document)):
            continue
        if identity in documents:
            merger = merge.Merger(step.kind, config.contract, restating)
            body = merger.mapping(
                documents[identity].body, step.document.body, config.schema.root(step.kind), ()
            )
            documents[identity] = step.document.having(body)
        else:
            documents[identity] = step.document
    if conflicts := configs.name_conflicts(documents.values(), config.schema):
        raise errors.ProblemsError(conflicts)
    return config.having(documents.values())


def _is_bare(document: configs.Document) -> bool:
    return document.body.entries.keys() <= {"apiVersion", "kind", "name"}


def _delete(
    documents: dict[configs.Identity, configs.Document],
    identity: configs.Identity,
    delete: directives.Delete,
    schema: schemas.Schema,
    may_be_absent: bool,
) -> None:
    document = documents.get(identity)
    if document is None:
        return
    if not delete.path:
        del documents[identity]
        return
    try:
        documents[identity] = document.having(
            directives.apply_delete(delete, document.body, document.kind, schema)
        )
    except directives.AbsentError:
        if not may_be_absent:
            raise

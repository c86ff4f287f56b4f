"""`talos-schemas/`: what `schema add` learned of Talos releases, in one file for each."""

import pathlib
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .. import errors
from ..talos import contract as contracts
from ..talos import schema as schemas
from . import charts, files, layout

if TYPE_CHECKING:  # most projects have learned nothing, and need not import it
    from ..talos.learning import outline

FOLDER = "talos-schemas"
_FILES = f"{FOLDER}/[!.]*.yaml"


def name_file(contract: contracts.Contract) -> str:
    """Give the name in a project of a release's file."""
    return f"{FOLDER}/{contract}.yaml"


def make_schema(
    project: layout.Project, bases: Sequence[charts.Chart], contract: contracts.Contract
) -> schemas.Schema:
    """Return what a project accepts at a release: the tables, what it or a base learned, and what it allows."""
    inherited = [
        _parse(base.read(name) or "", base.prefix + name) for base in bases for name in base.glob(_FILES)
    ]
    allowed = (item.text for item in project.chart.items("validation.allow"))
    return schemas.Schema(contract, allowed, [*inherited, *_load_own(project)])


def _load_own(project: layout.Project) -> Iterator["outline.Outline"]:
    for name in sorted(map(project.name_of, files.glob(project.root, _FILES))):
        yield _parse(files.read(files.resolve_inside(project.root, name), name), name)


def _parse(text: str, name: str) -> "outline.Outline":
    from ..talos.learning import outline

    release, where = pathlib.PurePosixPath(name).stem, errors.Location(name)
    if not re.fullmatch(r"v1\.[1-9]\d*", release):
        hint = f"{FOLDER}/ holds only what `talm-py schema add` wrote, such as {name_file(contracts.NEWEST)}"
        raise errors.TalmError("the file is not named after a Talos release", where=where, hint=hint)
    return outline.parse(text, name, contracts.parse(release, where))


def read_published(path: pathlib.Path, contract: contracts.Contract | None = None) -> "outline.Outline":
    """Read a config.schema.json, and keep what talm-py lacks. Its release is `contract`, or the one that it names."""
    from ..talos.learning import novelty

    return novelty.learn(files.read(path, str(path)), str(path), contract)


def is_needed(learned: "outline.Outline") -> bool:
    """Tell whether there is reason to store an outline. Even an empty one tells that a new release was looked at."""
    return bool(learned.kinds) or not learned.contract.known


def note_outgrown(project: layout.Project) -> Iterator[errors.Problem]:
    """Note each of the project's files that a newer talm-py has made needless."""
    for each in _load_own(project):
        from ..talos.learning import novelty

        if each.contract.known and not is_needed(novelty.keep_new(each)):
            message = f"talm-py itself now knows all of this in Talos {each.contract}"
            yield errors.Problem(message, errors.Location(name_file(each.contract)), "delete the file")

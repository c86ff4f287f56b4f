"""Open the project as a git revision has it, in a temporary folder. The repository is only read."""

import contextlib
import os
import pathlib
import subprocess
from collections.abc import Iterator

from .. import errors
from ..project import chartfile, files, layout, scratch
from ..secrets import sops
from ..yamltree import reader
from . import workspace as workspaces


@contextlib.contextmanager
def check_out(now: workspaces.Workspace, ref: str) -> Iterator[workspaces.Workspace | None]:
    """Yield the project's workspace at `ref`, or None if that revision has no project in this place."""
    root = now.project.root
    hint = "--against compares with a commit of the git repository that holds the project"
    top = pathlib.Path(_git(root, "rev-parse", "--show-toplevel", hint=hint)).resolve()
    hint = "name a branch, tag or commit that `git log` finds; a shallow CI clone must fetch it first"
    tree = _git(
        root,
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        f"{ref}^{{tree}}",
        failure=f"git has no revision `{ref}`",
        hint=hint,
    )
    with scratch.open_folder() as folder:
        # The whole tree, as value files and links may lead out of the project's folder.
        copy = folder / "tree"
        index = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_LFS_SKIP_SMUDGE": "1"}
        _git(top, "-c", "core.splitIndex=false", "read-tree", tree, variables=index)
        _git(top, "checkout-index", "--all", f"--prefix={copy}/", variables=index)

        def then(path: pathlib.Path) -> pathlib.Path:
            place = path.resolve()
            moved = copy / place.relative_to(top) if place.is_relative_to(top) else place
            return moved if moved.exists() else place

        if not (copy / root.relative_to(top) / chartfile.NAME).is_file():
            yield None
            return
        with label_errors(ref):
            project = layout.load(copy / root.relative_to(top))
            _lend_untracked(now.project, project, copy)
        options = now.options
        values = options.values._replace(files=tuple(map(then, options.values.files)))
        options = workspaces.Options(
            secrets=options.secrets and then(options.secrets), values=values, stand_ins=options.stand_ins
        )
        yield workspaces.Workspace(project, options, now.redactor)


@contextlib.contextmanager
def label_errors(ref: str) -> Iterator[None]:
    """Mark errors as being in the revision, as `REF:FILE:LINE`."""
    try:
        yield
    except errors.TalmError as error:
        error.problems = tuple(
            errors.Problem(each.message, each.where._replace(file=f"{ref}:{each.where.file}"), each.hint)
            if each.where
            else errors.Problem(f"at {ref}: {each.message}", hint=each.hint)
            for each in error.problems
        )
        raise


def _lend_untracked(now: layout.Project, then: layout.Project, copy: pathlib.Path) -> None:
    """Link today's plain secrets into the revision, which has none, where its own twins cannot be opened."""
    values = [then.root / item.text for item in then.chart.items("templateOptions.valueFiles")]
    for wanted in (then.root / layout.KEY, then.secrets, then.root / layout.SECRET_VALUES, *values):
        path = pathlib.Path(os.path.normpath(wanted))
        today = now.root / os.path.relpath(path, then.root)
        inside = path.parent.resolve().is_relative_to(copy)
        if inside and not os.path.lexists(path) and today.exists() and not _twin_serves(path, today, now):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(today.resolve())


def _twin_serves(path: pathlib.Path, today: pathlib.Path, now: layout.Project) -> bool:
    twin = layout.twin(path)
    if not twin.exists():
        return False
    text = files.read(twin, twin.name)
    if sops.is_sops(reader.load_map(text, twin.name)):
        return not layout.twin(today).exists() or files.read(layout.twin(today)) != text
    return (now.root / layout.KEY).exists()


def _git(
    folder: pathlib.Path,
    *arguments: str,
    variables: dict[str, str] | None = None,
    failure: str | None = None,
    hint: str | None = None,
) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=os.environ | (variables or {}),
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise errors.TalmError("--against needs git, which is not installed") from None
    if done.returncode:
        said = os.fsdecode(done.stderr).strip().removeprefix("fatal: ")
        raise errors.TalmError(failure or f"git: {said}", hint=hint)
    return os.fsdecode(done.stdout).removesuffix("\n")

"""`init --encrypt` and `init --decrypt`: convert the secret files to and from their twins."""

import pathlib

from ... import errors
from ...project import files, gitignore, layout, twins
from ...project import vault as vaults
from ...secrets import age, plaintext, redaction, sops
from ...talos import diff
from ...yamltree import nodes, reader, writer


def encrypt(
    project: layout.Project, redactor: redaction.Redactor, *, force: bool = False
) -> tuple[list[str], list[errors.Problem]]:
    """Write each secret file's encrypted twin, making a key if need be. Returns the changed files, and notes.

    A twin that is newer is never replaced. Where that cannot be told, `force` replaces any but the cluster's secrets.
    """
    vault = vaults.Vault(project, redactor)
    writes, notes = [gitignore.plan_write(project)], []
    trees = {
        path: reader.load_map(files.read(twin), project.name_of(twin))
        for path in project.plain_secret_files
        if (twin := layout.twin(path)).exists()
    }
    by_sops = {path for path, tree in trees.items() if sops.is_sops(tree)}
    if vault.key is None and not trees.keys() - by_sops:
        key_file = age.new_key_file()
        key = age.read_key(key_file, layout.KEY)
        writes.append(files.Write(project.root / layout.KEY, key_file, files.PRIVATE))
        notes.append(
            errors.Problem(
                f"made a new {layout.KEY}", hint="back it up: nothing else opens the encrypted files"
            )
        )
    else:
        key = vault.require_key(None)
    refusals = []
    for path in filter(pathlib.Path.exists, project.plain_secret_files):
        text = files.read(path)
        tree = plaintext.load(text, project.name_of(path))
        if path in by_sops or sops.is_sops(tree):
            where = errors.Location(project.name_of(layout.twin(path) if path in by_sops else path))
            notes.append(errors.Problem("left alone, as a SOPS file", where, "update it with sops"))
            continue
        writes.append(vault.seal(path, text, key))
        notes += _warn_of_numbers(tree)
        state = vault.twins.compare(path)
        is_forced = force and state is twins.State.UNKNOWN and path != project.secrets
        if (state.is_behind and not is_forced) or state is twins.State.UNREADABLE:
            refusals.append(vault.twins.describe(path, state))
    if refusals:
        raise errors.ProblemsError(refusals)
    changed = [
        each.path for each in writes[1:] if not each.path.exists() or files.read(each.path) != each.text
    ]
    files.write(writes)
    # A new vault, as the key may be new.
    return list(map(project.name_of, changed)), notes + vaults.Vault(project, redactor).twins.check()


def _warn_of_numbers(tree: nodes.Map) -> list[errors.Problem]:
    numbers = ((path, leaf) for path, leaf in nodes.leaves(tree) if type(leaf.data()) in (int, float))
    hint = "quote it, if it is a secret"
    return [
        errors.Problem(
            f"`{nodes.spell_path(path)}` is a number, and only text is encrypted", leaf.where, hint
        )
        for path, leaf in numbers
    ]


def decrypt(project: layout.Project, redactor: redaction.Redactor, *, force: bool) -> list[str]:
    """Write each twin's plain file, and name those written. One that differs needs `force`; secrets never yield."""
    vault = vaults.Vault(project, redactor)
    writes = [gitignore.plan_write(project)]
    for path in project.plain_secret_files:
        if not layout.twin(path).exists():
            continue
        tree = vault.open(layout.twin(path))[0]
        if path.exists() and diff.same(vault.open(path)[0], tree):
            continue
        if path.exists() and (path == project.secrets or not force):
            fix = (
                "move it away first, as secrets are never replaced"
                if path == project.secrets
                else "--force replaces it"
            )
            hint = f"`talm-py init --encrypt` updates the twin from it; to take the twin's content, {fix}"
            if vault.twins.compare(path) is twins.State.OLDER:
                hint = f"the twin is newer; to take its content, {fix}"
            raise errors.TalmError(f"{project.name_of(path)} differs from its encrypted twin", hint=hint)
        writes.append(files.Write(path, writer.dump([tree]), files.PRIVATE))
    files.write(writes)
    vault.twins.check()
    return [project.name_of(each.path) for each in writes[1:]]

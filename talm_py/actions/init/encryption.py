"""`init --encrypt` and `init --decrypt`: convert the secret files to and from their twins."""

from ... import errors
from ...project import files, gitignore, layout
from ...project import vault as vaults
from ...secrets import age, redaction, sops
from ...talos import diff
from ...yamltree import nodes, reader, writer


def encrypt(project: layout.Project, redactor: redaction.Redactor) -> tuple[list[str], list[errors.Problem]]:
    """Write each secret file's encrypted twin, making a key if need be. Returns the changed files, and notes."""
    vault = vaults.Vault(project, redactor)
    writes, notes = [gitignore.plan_write(project)], []
    twins = {path: layout.twin(path) for path in project.plain_secret_files}
    trees = {
        path: reader.load_map(files.read(twin), project.name_of(twin))
        for path, twin in twins.items()
        if twin.exists()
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
    for path in (path for path in twins if path.exists()):
        if path in by_sops:
            notes.append(
                errors.Problem(
                    "left alone, as a SOPS file",
                    errors.Location(project.name_of(twins[path])),
                    "update it with sops",
                )
            )
        else:
            writes.append(vault.seal(path, files.read(path), key))
            notes += _warn_of_numbers(reader.load_map(files.read(path), project.name_of(path)))
    changed = [
        each.path for each in writes[1:] if not each.path.exists() or files.read(each.path) != each.text
    ]
    files.write(writes)
    return list(map(project.name_of, changed)), notes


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
            raise errors.TalmError(f"{project.name_of(path)} differs from its encrypted twin", hint=hint)
        writes.append(files.Write(path, writer.dump([tree]), files.PRIVATE))
    files.write(writes)
    return [project.name_of(each.path) for each in writes[1:]]

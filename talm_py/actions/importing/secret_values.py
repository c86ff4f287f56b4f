"""Move the secrets of patch documents into encrypted values, and leave a `!ref` in their place."""

from collections.abc import Iterable, Iterator

from ...compose import masking
from ...project import chartfile, files, layout
from ...secrets import age, appearance, fields, references
from ...talos import contract as contracts
from ...talos import schema as schemas
from ...yamltree import nodes, writer
from . import sources
from . import stage as stages

SECTION = "imported"
# Used when the project already has secret values, which stay as they are.
_BESIDE = "values-imported.yaml"


class SecretValues:
    """Collects the secrets of the documents that an import writes, for one encrypted value file."""

    def __init__(self, stage: stages.Stage) -> None:
        self._stage = stage
        self._names: dict[str, str] = {}
        taken = stage.workspace().vault.find_source(stage.root / layout.SECRET_VALUES)
        self._plain = _BESIDE if taken else layout.SECRET_VALUES
        self.file = layout.twin(stage.root / self._plain).name

    @property
    def count(self) -> int:
        return len(self._names)

    def text(self, documents: Iterable[nodes.Node]) -> str:
        """Write documents as they may be committed, with a `!ref` in place of each secret."""
        return writer.dump(map(self._hidden, documents))

    def _hidden(self, document: nodes.Node) -> nodes.Node:
        secret = {id(found.node) for found in fields.find(masking.kind_of(document), document)}
        secret |= set(map(id, _find_unknown_secrets(document)))
        # Text that only looks like a reference would be refused in a patch, and is safe in a value.
        paths = {
            id(leaf): path
            for path, leaf in nodes.leaves(document)
            if id(leaf) in secret or (isinstance(leaf, nodes.Scalar) and references.REF in leaf.text)
        }

        def replaced(leaf: nodes.Scalar) -> nodes.Node:
            if id(leaf) not in paths:
                return leaf
            if leaf.text not in self._names:
                name = _name(document, paths[id(leaf)])
                self._names[leaf.text] = sources.pick_unused_name(name, set(self._names.values()))
            reference = nodes.string(f"{SECTION}.{self._names[leaf.text]}", leaf)
            reference.tag = references.REF
            return reference

        return nodes.map_scalars(document, replaced)

    def save(self) -> None:
        """Write the secrets so far to the encrypted file, and list it in Chart.yaml. Makes a key if needed."""
        if not self._names:
            return
        stage = self._stage
        workspace = stage.workspace()
        project = workspace.project
        if workspace.vault.key is None and not any(
            layout.twin(p).exists() for p in project.plain_secret_files
        ):
            stage.write(layout.KEY, age.new_key_file(), private=True)
        vault = stage.workspace().vault
        data = {SECTION: {name: secret for secret, name in self._names.items()}}
        files.write([vault.seal(stage.root / self._plain, data, vault.require_key(None))])
        listed = [item.text for item in project.chart.items("templateOptions.valueFiles")]
        stage.set(chartfile.NAME, "templateOptions.valueFiles", list(dict.fromkeys([*listed, self.file])))


def _find_unknown_secrets(document: nodes.Node) -> Iterator[nodes.Node]:
    """Yield what looks like a token, whatever its name, in a field that the tables lack, and so cannot call secret."""
    kind, schema = masking.kind_of(document), schemas.Schema(contracts.NEWEST)
    for path, leaf in nodes.leaves(document):
        keys = [step for step in path if isinstance(step, str)]
        is_token = isinstance(leaf, nodes.Scalar) and not leaf.tag and appearance.is_token(leaf.text)
        if is_token and keys not in (["kind"], ["name"]) and not schema.has(kind, keys):
            yield leaf


def _name(document: nodes.Node, path: nodes.Path) -> str:
    """Name a secret by the last few keys and item names on its path, as in `registry-example-com-auth-password`."""
    words: list[str] = []
    node = document
    for step in path:
        if isinstance(node, nodes.Map):
            words += [node.text("name") or node.text("path") or node.text("interface"), str(step)]
            node = node.entries[str(step)]
        elif isinstance(node, nodes.Seq):
            node = node.items[int(step)]
    return sources.slug("-".join([word for word in words if word][-3:])) or "secret"

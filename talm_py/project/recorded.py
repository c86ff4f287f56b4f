"""`facts/NAME.yaml`. A secret in the node's running interfaces is stored under the project's key."""

import dataclasses
from collections.abc import Callable

from .. import errors
from ..machine import facts as node_facts
from ..secrets import age, fields
from ..talos import schema
from ..yamltree import nodes, reader, writer
from . import files, layout
from . import vault as vaults


class Store:
    """Reads and writes the recorded facts of a project's nodes."""

    def __init__(self, project: layout.Project, vault: vaults.Vault) -> None:
        self._project, self._vault = project, vault
        # By the secret and its place: one that is used twice has two ciphertexts.
        self._envelopes: dict[tuple[str, str], str] = {}
        self._assumed: dict[str, node_facts.Facts | None] = {}

    def assume(self, name: str, facts: node_facts.Facts | None) -> None:
        """Let `load` give these facts for a node, to try out what is not recorded yet."""
        self._assumed[name] = facts

    def load(self, name: str) -> node_facts.Facts | None:
        """Read a node's facts, or give None if none are recorded."""
        if name in self._assumed:
            return self._assumed[name]
        path = self._project.facts(name)
        if not path.exists():
            return None
        shown = self._project.name_of(path)
        return self.decrypt(node_facts.parse(files.read(path, shown), shown))

    def decrypt(self, facts: node_facts.Facts) -> node_facts.Facts:
        """Decrypt the secrets in facts."""

        def unseal(node: nodes.Scalar, path: str) -> str:
            if not age.is_envelope(node):
                return node.text
            secret = self._vault.unseal(node, path).text
            self._envelopes[secret, path] = node.text
            return secret

        return _with_secrets(facts, unseal)

    def write(self, name: str, facts: node_facts.Facts) -> files.Write:
        """Give the write that records a node's facts. An unchanged secret keeps its ciphertext."""

        def seal(node: nodes.Scalar, path: str) -> str:
            moved = (envelope for (secret, _), envelope in self._envelopes.items() if secret == node.text)
            if envelope := self._envelopes.get((node.text, path)) or next(moved, None):
                return envelope
            if self._vault.key is None:
                hint = f"copy {layout.KEY} into the project, or make one with `talm-py init --encrypt`"
                raise errors.TalmError(
                    "the node's interfaces hold a secret, and there is no key to store it under", hint=hint
                )
            return self._vault.key.encrypt(node.text)

        return files.Write(self._project.facts(name), _with_secrets(facts, seal).dump())


def _with_secrets(facts: node_facts.Facts, change: Callable[[nodes.Scalar, str], str]) -> node_facts.Facts:
    running = facts.get(node_facts.MACHINE_CONFIG, "v1alpha1")
    if running is None:
        return facts
    file = running.where.file if running.where else "the running config"
    roots = reader.load(node_facts.config_text(running), nodes.Source(file))
    secret = {id(node) for root in roots for node, _ in fields.secret_nodes(schema.LEGACY, root)}
    paths = {id(leaf): nodes.spell_path(at) for root in roots for at, leaf in nodes.leaves(root)}
    changed = (
        nodes.map_scalars(root, lambda n: nodes.string(change(n, paths[id(n)]), n) if id(n) in secret else n)
        for root in roots
    )
    replaced = dataclasses.replace(running, spec=writer.dump(changed))
    return node_facts.Facts((replaced if each is running else each for each in facts.resources), facts.node)

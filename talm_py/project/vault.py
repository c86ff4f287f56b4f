"""The project's secret files, plain or encrypted. Decryption happens in memory."""

import base64
import functools
import hashlib
import pathlib
from collections.abc import Mapping
from typing import Any

from .. import errors
from ..secrets import age, redaction, sops
from ..talos import bundle as bundles
from ..talos import diff
from ..yamltree import nodes, reader, writer
from . import files, layout

_SOPS_STAND_INS: dict[str, object] = {"int": 61001, "float": 61001.5, "bool": True}


class Vault:
    """Opens and saves a project's secret files.

    With `stand_ins`, a secret that cannot be had is made up, and `stood_in` names its file.
    """

    def __init__(
        self, project: layout.Project, redactor: redaction.Redactor, *, stand_ins: bool = False
    ) -> None:
        self._project, self._redactor, self._may_stand_in = project, redactor, stand_ins
        self.stood_in: dict[str, None] = {}
        self.secret_files: set[str] = set()
        self._stand_ins: set[str] = set()

    @functools.cached_property
    def key(self) -> age.Key | None:
        path = self._project.root / layout.KEY
        key = age.read_key(files.read(path, layout.KEY), layout.KEY) if path.exists() else None
        self._redactor.add([key.secret] if key else [])
        return key

    def require_key(self, where: errors.Location | None) -> age.Key:
        """Give the project's key, or raise LockedError."""
        if self.key is None:
            hint = f"copy {layout.KEY} into the project; it is never in git"
            raise sops.LockedError(
                f"this needs the project's key, and there is no {layout.KEY}", where=where, hint=hint
            )
        return self.key

    def is_stand_in(self, node: nodes.Node) -> bool:
        """Tell whether a value holds a made-up secret."""
        return isinstance(node, nodes.Scalar) and any(text in node.text for text in self._stand_ins)

    def bundle(self, path: pathlib.Path) -> bundles.Bundle:
        """Load the cluster's secrets from a file or its twin, and tell the redactor of them."""
        try:
            source = self.find_source(path)
            if source is None:
                raise sops.LockedError(
                    f"the cluster's secrets are missing: no {self._project.name_of(path)}, no encrypted twin",
                    hint="restore them; only `talm-py init` makes secrets, and new ones fit no running cluster",
                )
            bundle = bundles.Bundle.from_data(self.open(source)[0].data(), self._project.name_of(source))
        except sops.LockedError:
            if not self._may_stand_in:
                raise
            self.stood_in[self._project.name_of(path)] = None
            bundle = _stand_in_bundle()
        self._redactor.add(bundle.secret_values())
        return bundle

    def find_source(self, path: pathlib.Path) -> pathlib.Path | None:
        """Give the plain file if it exists, else its encrypted twin, else None."""
        return next((each for each in (path, layout.twin(path)) if each.exists()), None)

    def values(self, path: pathlib.Path) -> nodes.Map:
        """Load a value file, plain or encrypted. A twin that differs from its plain file is refused."""
        path = self.find_source(path) or path
        name = self._project.name_of(path)
        tree, secrets = self.open(path, stand_ins=self._may_stand_in)
        if not secrets and path.stem.endswith(".encrypted"):
            hint = f"put the values in {layout.SECRET_VALUES} and run `talm-py init --encrypt`"
            raise errors.TalmError(
                "the file is named as encrypted, but nothing in it is", where=errors.Location(name), hint=hint
            )
        plain = path.with_name(layout.SECRET_VALUES)
        if (
            path == layout.twin(plain)
            and plain.exists()
            and name not in self.stood_in
            and not diff.same(self.open(plain)[0], tree)
        ):
            hint = (
                "`talm-py init --encrypt` takes the plain file's values; `init --decrypt --force`, the twin's"
            )
            raise errors.TalmError(
                f"this differs from {layout.SECRET_VALUES} beside it", where=errors.Location(name), hint=hint
            )
        if path.name == layout.SECRET_VALUES:
            secrets = [
                leaf.text
                for _, leaf in nodes.leaves(tree)
                if isinstance(leaf, nodes.Scalar) and isinstance(leaf.value, str)
            ]
        if secrets:
            self.secret_files.add(name)
            self._redactor.add_values(secrets)
        return tree

    def open(self, path: pathlib.Path, *, stand_ins: bool = False) -> tuple[nodes.Map, list[str]]:
        """Read and decrypt a file. Returns its content, and the texts that were encrypted in it."""
        name = self._project.name_of(path)
        tree = reader.load_map(files.read(path, name), name)
        clear: dict[nodes.Path, nodes.Node] = {}
        if sops.is_sops(tree):
            tree = tree.having({key: node for key, node in tree.entries.items() if key != "sops"})
            try:
                clear = dict(nodes.leaves(reader.load_map(sops.decrypt(path, name), name)))
            except sops.LockedError:
                if not stand_ins:
                    raise
        decrypted = {id(leaf): clear.get(at) for at, leaf in nodes.leaves(tree) if sops.is_envelope(leaf)}
        secrets = []

        def decrypt(node: nodes.Scalar) -> nodes.Node:
            if age.is_envelope(node):
                value: object = self.unseal(node, stand_ins=stand_ins)
            elif id(node) not in decrypted:
                return node
            elif plain := decrypted[id(node)]:
                value = plain.data()
            elif stand_ins:
                value = _SOPS_STAND_INS.get(node.text.rpartition("type:")[2][:-1], self._stand_in(node))
            else:
                raise errors.TalmError(
                    "this SOPS value has no `sops` section to open it by", where=node.where
                )
            secrets.extend([] if isinstance(value, bool) else [str(value)])
            return nodes.build(value, node.source, node.line)

        result = nodes.map_scalars(tree, decrypt)
        assert isinstance(result, nodes.Map)
        return result, secrets

    def unseal(self, node: nodes.Scalar, *, stand_ins: bool | None = None) -> str:
        """Decrypt one value, or make up a stand-in where that is allowed and there is no key."""
        if self.key is None and (self._may_stand_in if stand_ins is None else stand_ins):
            return self._stand_in(node)
        return self.require_key(node.where).decrypt(node.text, node.where)

    def _stand_in(self, node: nodes.Scalar) -> str:
        """Make up a secret that changes with the ciphertext. It looks like a 32-byte key, which suits most fields."""
        text = base64.b64encode(hashlib.sha256(node.text.encode()).digest()).decode()
        self.stood_in[node.source.file] = None
        self._stand_ins.add(text)
        return text

    def plan_writes(self, path: pathlib.Path, text: str) -> list[files.Write]:
        """Give the writes that save a secret file, and its encrypted twin if it has one."""
        plain = files.Write(path, text, files.PRIVATE)
        return (
            [plain, self.seal(path, text, self.require_key(None))] if layout.twin(path).exists() else [plain]
        )

    def text_with(self, path: pathlib.Path, data: Mapping[str, Any]) -> str:
        """Give the text of a secret file that holds `data`. A plain file that exists keeps its comments and layout."""
        from ..yamltree import edit  # every render imports this module, and none edits

        if not path.exists():
            return writer.dump_data(data)
        name = self._project.name_of(path)
        return edit.set_data(files.read(path, name, verbatim=True), name, data)

    def seal(self, path: pathlib.Path, text: str, key: age.Key) -> files.Write:
        """Give the write of a file's encrypted twin. Unchanged values keep their ciphertext."""
        twin = layout.twin(path)
        name = self._project.name_of(twin)
        previous = reader.load_map(files.read(twin, name), name) if twin.exists() else None
        if previous is not None and sops.is_sops(previous):
            hint = f"update it with sops, from {self._project.name_of(path)}"
            raise errors.TalmError(
                "this is a SOPS file, which talm-py does not write", where=errors.Location(name), hint=hint
            )
        # A twin made for another key must not be replaced unnoticed.
        envelopes = (
            (leaf for _, leaf in nodes.leaves(previous) if age.is_envelope(leaf)) if previous else iter(())
        )
        if isinstance(first := next(envelopes, None), nodes.Scalar):
            key.decrypt(first.text, first.where)
        tree = age.seal(reader.load_map(text, self._project.name_of(path)), key, previous)
        return files.Write(twin, writer.dump([tree], indent=4), files.PRIVATE)


@functools.cache
def _stand_in_bundle() -> bundles.Bundle:
    return bundles.generate(rsa_service_account=False)

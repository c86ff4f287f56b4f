"""Write patches and values so that they may be committed: each secret goes to an encrypted value."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ....compose import masking
from ....project import chartfile, files, layout
from ....secrets import fields, references
from ....yamltree import comments, nodes, writer
from .. import sources
from .. import stage as stages
from . import go_templates, patches, plan
from . import marks as marking

SECTION = "secrets"
_WHOLE_MARK = re.compile(rf"""(["']?){marking.MARK.pattern}\1""")


def mark_literal_secrets(cluster: plan.Cluster, marks: marking.Marks) -> None:
    """Mark the secrets that the tool's files hold in the clear, in patches and in the values of templates."""
    printed: set[str] = set()
    for node in cluster.nodes:
        for number, piece in enumerate(node.pieces):
            if piece.is_template:
                words = {leaf.text[at.start : at.end] for leaf, spans in _find_in(piece) for at in spans}
                printed |= words
                node.pieces[number] = _mark_words(piece, words, marks)
            else:
                node.pieces[number] = mark_plain_piece(piece, marks)
    for values in (cluster.values, *(node.values for node in cluster.nodes)):
        tree = nodes.build_map(values, nodes.Source(""))
        secret = {id(leaf) for leaf, _ in _find_literals("", tree)}
        secret |= {id(leaf) for leaf in _scalars([tree]) if any(word in leaf.text for word in printed)}
        values |= {key: _marked(child, secret, marks) for key, child in tree.entries.items()}


def _scalars(roots: Sequence[nodes.Node]) -> list[nodes.Scalar]:
    return [each for root in roots for each in nodes.walk(root) if isinstance(each, nodes.Scalar)]


def _find_literals(kind: str, root: nodes.Node) -> list[fields.Found]:
    return [
        found
        for found in fields.find(kind, root)
        if not all(marking.MARK.fullmatch(found.node.text[each.start : each.end]) for each in found.spans)
    ]


def _marked(root: nodes.Node, secret: set[int], marks: marking.Marks) -> nodes.Node:
    def mark(leaf: nodes.Scalar) -> nodes.Node:
        return nodes.string(marks.mark(leaf.text), leaf).annotated_like(leaf) if id(leaf) in secret else leaf

    return nodes.map_scalars(root, mark)


def _find_in(piece: plan.Piece) -> list[fields.Found]:
    return [each for root in piece.roots for each in _find_literals(masking.kind_of(root), root)]


def mark_plain_piece(piece: plan.Piece, marks: marking.Marks) -> plan.Piece:
    """Mark each text that is or holds a secret, in a piece that is no template."""
    secret = {id(leaf) for leaf, _ in _find_in(piece)}
    return rewrite(piece, [_marked(root, secret, marks) for root in piece.roots]) if secret else piece


def _mark_words(piece: plan.Piece, words: set[str], marks: marking.Marks) -> plan.Piece:
    """A template is no YAML yet, so its secrets are found as text. One of several lines is indented there."""
    texts = [piece.text, piece.plain]
    lines = {line.strip() for word in words for line in word.splitlines()} - {""}
    for line in sorted(lines, key=lambda line: (-len(line), line)):
        pattern = re.compile(rf"(?<!\w){re.escape(line)}(?!\w)")
        if pattern.search(texts[0]):
            texts = [pattern.sub(marks.mark(line, is_typed=True), text) for text in texts]
    return dataclasses.replace(piece, text=texts[0], plain=texts[1])


def rewrite(piece: plan.Piece, roots: Sequence[nodes.Node]) -> plan.Piece:
    """Give a piece other documents. Comments that those no longer carry go on top."""
    text = writer.dump(roots)
    remarks = [] if piece.is_template else comments.find(piece.text)
    lost = "".join(f"{each.text}\n" for each in remarks if each.text not in text)
    return dataclasses.replace(piece, roots=roots, text=lost + text, is_template=False)


class Vault:
    """Spells marks as references to encrypted values, and collects those values."""

    def __init__(self, stage: stages.Stage, marks: marking.Marks) -> None:
        self._stage, self._marks = stage, marks
        self._names: dict[str, str] = {}
        self._files: dict[str, dict[str, Any]] = {}
        self.file = layout.twin(stage.root / layout.SECRET_VALUES).name

    @property
    def count(self) -> int:
        return len(self._names) + len(_scalars([nodes.build(self._files, nodes.Source(""))]))

    def _name(self, mark: str, otherwise: str) -> str:
        secret = self._marks.secret(mark)
        assert secret
        if mark not in self._names:
            wanted = re.sub(r"\W", "_", secret.variable or otherwise, flags=re.ASCII)
            wanted = wanted if wanted.isidentifier() else f"secret_{wanted}".rstrip("_")
            taken = {name.replace("_", "-") for name in self._names.values()}
            self._names[mark] = sources.pick_unused_name(wanted.replace("_", "-"), taken).replace("-", "_")
        return f"{SECTION}.{self._names[mark]}"

    def spell(self, piece: plan.Piece) -> tuple[str, bool]:
        """Give the text of a piece's file, and whether that is a template.

        A secret that is a whole text becomes a `!ref`. Only a template can put one inside a text, a key or a number.
        """
        text = piece.text or writer.dump(piece.roots)
        for root in () if piece.is_template else piece.roots:
            for path, leaf in nodes.leaves(root):
                words = [str(step) for step in path if isinstance(step, str) and not marking.holds(step)]
                for found in marking.MARK.finditer(leaf.text if isinstance(leaf, nodes.Scalar) else ""):
                    self._name(found[0], "_".join([piece.name, *words[-1:]]))
        if not marking.holds(text):
            return text, piece.is_template
        if not piece.is_template and (referring := self._refer(text, piece)):
            return referring, False

        def print_secret(found: re.Match[str]) -> str:
            secret, name = self._marks.secret(found[0]), self._name(found[0], piece.name)
            assert secret
            return f"{{{{ Values.{name} | safe }}}}" if secret.is_typed else f"{references.REF} {name}"

        def unquote(found: re.Match[str]) -> str:
            secret = self._marks.secret(found[0].strip("\"'"))
            return found[0] if secret and secret.is_typed else found[0].strip("\"'")

        text = _WHOLE_MARK.sub(unquote, text if piece.is_template else go_templates.escape(text))
        return marking.MARK.sub(print_secret, text), True

    def _refer(self, text: str, piece: plan.Piece) -> str | None:
        """Write a `!ref` for each mark, if that says the same."""

        def refer(leaf: nodes.Scalar) -> nodes.Node:
            revealed = self._marks.reveal_tree(leaf)
            if not (self._marks.secret(leaf.text) and isinstance(revealed.data(), str)):
                return leaf
            reference = nodes.string(self._name(leaf.text, piece.name), leaf).annotated_like(leaf)
            reference.tag = references.REF
            return reference

        roots = [nodes.map_scalars(root, refer) for root in piece.roots]
        if any(map(marking.holds, roots)):
            return None
        in_place = _WHOLE_MARK.sub(
            lambda found: f"{references.REF} {self._name(found[0].strip(chr(34) + chr(39)), piece.name)}",
            text,
        )
        if list(map(nodes.meaning, patches.parse(in_place, piece.where))) == list(map(nodes.meaning, roots)):
            return in_place
        return self._marks.describe(rewrite(piece, roots).text)

    def split(self, values: Mapping[str, Any], file: str = layout.SECRET_VALUES) -> dict[str, nodes.Node]:
        """Give the values that are public, and keep the others for the encrypted twin of `file`."""
        public, secret = self._split(nodes.build_map(values, nodes.Source("")))
        if secret:
            self._files[file] = self._files.get(file, {}) | secret
        return public

    def _split(self, holder: nodes.Map) -> tuple[dict[str, nodes.Node], dict[str, Any]]:
        public: dict[str, nodes.Node] = {}
        secret: dict[str, Any] = {}
        for key, node in holder.entries.items():
            if not marking.holds(node):
                public[key] = node
            elif isinstance(node, nodes.Map):
                inner, secret[key] = self._split(node)
                public |= {key: node.having(inner)} if inner else {}
            else:
                # Only text is encrypted, so a secret number stays text.
                secret[key] = nodes.map_scalars(node, self._reveal_as_text)
        return public, secret

    def _reveal_as_text(self, leaf: nodes.Scalar) -> nodes.Node:
        return nodes.string(self._marks.reveal(leaf.text), leaf) if marking.holds(leaf.text) else leaf

    def save(self) -> None:
        """Write the encrypted files, and list the project's in Chart.yaml."""
        stage, contents = self._stage, dict(self._files)
        if named := {name: self._marks.reveal(mark) for mark, name in self._names.items()}:
            contents[layout.SECRET_VALUES] = contents.get(layout.SECRET_VALUES, {}) | {SECTION: named}
        vault = stage.workspace().vault
        for name, data in contents.items():
            files.write([vault.seal(stage.root / name, data, vault.require_key(None))])
        if layout.SECRET_VALUES in contents:
            stage.set(chartfile.NAME, "templateOptions.valueFiles", [self.file])

"""Turn talm's node files into ours: what the preset would not write moves to the own part."""

import contextlib
import dataclasses
import pathlib
import re
from collections.abc import Collection, Iterator, Sequence

from ... import errors
from ...compose import edits, layers, masking, node
from ...compose import workspace as workspaces
from ...project import files, layout, nodefile
from ...project import modeline as modelines
from ...secrets import fields
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import delta, diff, patch
from ...talos import schema as schemas
from ...yamltree import nodes, reader
from . import proof, release, secret_values, sources, talm_files, talm_order, unknown
from . import stage as stages

# Lists that Talos appends to, and the key that makes two items the same thing.
_KEYED_LISTS = {("machine", "files"): "path", ("machine", "kernel", "modules"): "name"}
# Without the value `image` talm names no installer, where the preset has a default.
_NO_INSTALLER = layers.Layer(
    layers.Role.OWN,
    [nodes.build({"machine": {"install": {"image": {"$patch": "delete"}}}}, nodes.Source(""))],
)
_ROLE_IN_TEMPLATE = re.compile(r'"MachineType" +"(controlplane|worker)"')


def find_files(old: layout.Project) -> dict[pathlib.Path, nodefile.NodeFile]:
    """Find every file with a modeline, wherever it lies."""
    found = files.scan(old.root, follow_links=False)[0]  # the faults are named with the files left behind
    texts = ((path, files.read(path, verbatim=True)) for path in found)
    return {
        path: nodefile.parse(text, old.name_of(path))
        for path, text in texts
        if re.search(f"(?m)^\ufeff?{modelines.PREFIX}", text)
        and not path.is_relative_to(old.root / "templates")
    }


def read_bodies(found: Sequence[nodefile.NodeFile], contract: contracts.Contract) -> list[configs.Config]:
    """Read each file's body by itself, as a release would. What it does not know is let through."""
    bodies = list(map(_body, found))
    names = (each.name for body in bodies for each in unknown.find(body, contract))
    empty = configs.Config((), schemas.Schema(contract, names))
    steps = (patch.parse(body, empty.schema, repeats=True) for body in bodies)
    return [empty.having(step.document for step in each if step.document) for each in steps]


def contract_of(found: Sequence[nodefile.NodeFile]) -> contracts.Contract:
    """Choose a release of the oldest shape that knows the most of the bodies."""
    readable, roots = {}, [root for file in found for root in _body(file)]
    for contract in release.ALL:
        with contextlib.suppress(errors.TalmError):
            readable[contract] = read_bodies(found, contract)
    if not readable:
        read_bodies(found, contracts.NEWEST)

    def rank(contract: contracts.Contract) -> tuple[object, ...]:
        later_shape = (contract.kubernetes_documents, contract.network_documents)
        # With no installer to go by, v1.12 is the safe reading of the documents that v1.13 shares.
        is_v1_13 = contract.network_documents and not contract.empty_network_section
        lacking = len(unknown.find(roots, contract))
        return lacking, later_shape, is_v1_13, release.rank_by_installer(contract, readable[contract])

    return min(readable, key=rank)


def admit_unknown(
    found: Sequence[nodefile.NodeFile],
    stage: stages.Stage,
    vouched: Collection[str],
    notes: list[errors.Problem],
) -> None:
    """Let through what the bodies and the plain templates hold beyond the pin, which talm does not mind."""
    workspace = stage.workspace()
    roots = [root for file in found for root in _body(file)]
    for name in dict.fromkeys(name for file in found if file.modeline for name in file.modeline.templates):
        if (text := workspace.read(name)) and not talm_files.has_template_syntax(text):
            roots += reader.load(text, nodes.Source(name))
    lacking = unknown.find(roots, workspace.contract, workspace.schema.learned)
    unknown.refuse_typos(lacking, {*vouched, *workspace.schema.allowed})
    notes += unknown.describe(lacking)
    unknown.allow(stage, [each.name for each in lacking])


def convert(
    old: layout.Project, found: Sequence[nodefile.NodeFile], stage: stages.Stage, report: proof.Report
) -> None:
    """Write a node file for each of talm's, and prove that it gives the same config."""
    workspace, secrets = stage.workspace(), secret_values.SecretValues(stage)
    finished: list[nodefile.NodeFile] = []
    wanted = {}
    for original in (each for file in found for each in _split_by_node(file)):
        body = _body(original)
        for root in body:
            stage.redactor.add(fields.secrets_in(masking.kind_of(root), root))
        modeline = original.modeline or modelines.Modeline()
        modeline = modeline._replace(templates=_choose_templates(old, stage, original))
        folder = original.file.rpartition("/")[0] if original.file.startswith("nodes/") else "nodes"
        name = sources.pick_unused_name(original.name, {each.name for each in finished})
        file = nodefile.NodeFile(
            file=f"{folder}/{name}.yaml",
            modeline=modeline,
            leading=original.leading,
            newline=original.newline,
        )
        rendering = proof.start_render(workspace, file)
        chart, own = layers.Layer(layers.Role.CHART, rendering.documents), layers.Layer(layers.Role.OWN, body)
        below = [chart] if rendering.values.tree.get("image") else [chart, _NO_INSTALLER]
        with node.point_at_templates(rendering):
            stack = layers.merge_layers(workspace, [*below, own], rendering.values.tree, file.file)
        wanted[file.file] = talm_order.restore(_drop_duplicates(stack.config), stack)
        if modeline.templates:
            report.notes += _note_additions(workspace, own, wanted[file.file], file)
            body = delta.make_patch(proof.compose_config(workspace, file), wanted[file.file])
        added = edits.list_added_comments(original)
        comments = "".join(f"{stage.redactor.redact(comment.text)}\n" for comment in added)
        finished.append(file.with_own(comments + secrets.text(body)))
    secrets.save()
    report.secret_count, report.secret_file = secrets.count, secrets.file
    proof.finish(stage, finished, wanted, report)


def _split_by_node(file: nodefile.NodeFile) -> Iterator[nodefile.NodeFile]:
    """Yield one file for each node. talm lets a file with no body stand for several; here each has its facts."""
    modeline = file.modeline
    if modeline is None or len(modeline.nodes) < 2 or nodefile.has_content(file.body):
        yield file
        return
    for address in modeline.nodes:
        yield dataclasses.replace(
            file,
            file=f"{file.file.rpartition('.')[0]}-{sources.slug(address)}.yaml",
            modeline=modeline._replace(nodes=(address,)),
        )


def _choose_templates(old: layout.Project, stage: stages.Stage, file: nodefile.NodeFile) -> tuple[str, ...]:
    """Put the preset's template for the node's role in place of those that did not carry over."""
    named = [pathlib.PurePosixPath(n).as_posix() for n in file.modeline.templates] if file.modeline else []
    kept = [name for name in named if files.resolve_inside(stage.root, name, file.where).is_file()]
    if kept == named or {"templates/controlplane.yaml", "templates/worker.yaml"} & set(kept):
        return tuple(kept)
    stated = layers.machine_type([layers.Layer(layers.Role.OWN, _body(file))])
    texts = (files.read(old.root / name) for name in named if (old.root / name).is_file())
    in_template = _ROLE_IN_TEMPLATE.search("".join(texts))
    role = stated.text if stated else in_template[1] if in_template else ""
    if not role:
        hint = "render the file with `talm template -f FILE -I` first, or set `machine.type` in it"
        raise errors.TalmError("neither the file nor its templates give a role", where=file.where, hint=hint)
    return (f"templates/{'worker' if role in ('worker', 'join') else 'controlplane'}.yaml", *kept)


def _body(file: nodefile.NodeFile) -> list[nodes.Node]:
    return [_drop_masks(root) for root in file.body_documents() if not nodes.is_null(root)]


def _drop_masks(node: nodes.Node) -> nodes.Node:
    """Drop what talm printed as a mask. The render supplies that value, or the list that holds it."""
    if not isinstance(node, nodes.Map):
        return node

    def is_masked(child: nodes.Node) -> bool:
        leaves = () if isinstance(child, nodes.Map) else nodes.leaves(child)
        return any(leaf.data() == masking.MASK for _, leaf in leaves)

    return node.having(
        {key: _drop_masks(child) for key, child in node.entries.items() if not is_masked(child)}
    )


def _drop_duplicates(config: configs.Config) -> configs.Config:
    """Keep only the node file's version of a file or a module that the preset words differently."""

    def deduplicated(holder: nodes.Node, path: tuple[str, ...], key: str) -> nodes.Node:
        if isinstance(holder, nodes.Map) and path and path[0] in holder.entries:
            return holder.having(
                holder.entries | {path[0]: deduplicated(holder.entries[path[0]], path[1:], key)}
            )
        if path or not isinstance(holder, nodes.Seq):
            return holder
        items = [item for item in holder.items if isinstance(item, nodes.Map)]
        rendered = [item for item in items if item.source.layer == nodefile.CHART_LAYER]
        own = [item for item in items if item not in rendered]
        merged: list[nodes.Node] = []
        for item in rendered:
            twin = next((each for each in own if each.text(key) == item.text(key)), None)
            own = [each for each in own if each is not twin]
            merged.append(twin or item)
        return holder.having([*merged, *own])

    body: nodes.Node = config.legacy
    for path, key in _KEYED_LISTS.items():
        body = deduplicated(body, path, key)
    assert isinstance(body, nodes.Map)
    return config.having(
        each.having(body) if each.kind == configs.LEGACY else each for each in config.documents
    )


def _note_additions(
    workspace: workspaces.Workspace, body: layers.Layer, wanted: configs.Config, file: nodefile.NodeFile
) -> list[errors.Problem]:
    """Note what the preset gives beyond the node file. talm's templates may or may not have given the same."""
    try:
        alone = layers.merge_layers(workspace, [body], workspace.values().tree, file.file).config
    except errors.TalmError:
        return []  # only a patch, so there is no earlier render to compare with
    changes = [change for change in diff.changes(alone, wanted) if change.path or not _is_bare(change.new)]
    if not changes:
        return []
    listed = proof.format_changes(changes, workspace)
    message = f"the preset gives settings that talm's node file does not show:\n{listed}"
    return [
        errors.Problem(message, errors.Location(file.file), "`talm-py diff` tells whether the node has them")
    ]


def _is_bare(document: nodes.Node | None) -> bool:
    return isinstance(document, nodes.Map) and document.entries.keys() <= {"apiVersion", "kind"}

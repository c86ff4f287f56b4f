"""Refuse a config that mixes contracts, with a hint that fits the cause."""

from collections.abc import Sequence

from .. import errors
from ..project import layout, nodefile
from ..talos import config as configs
from ..talos import superseded
from ..yamltree import nodes
from . import other_form

_UNSET = (
    "templateOptions.talosVersion is unset, so the render targets Talos {contract}, which keeps these settings in "
    "documents that the charts write only for a pinned version. Pin it in Chart.yaml to the version that the nodes "
    "run, or to v1.13 or lower to keep the v1alpha1 shape"
)
_OLD_TEMPLATES = (
    "the templates still write the fields of an older contract: re-sync them with `talm-py init --update`, or move "
    "the fields into documents (`talm-py migrate -c FILE --to {contract}` shows how)"
)
_OLD_NODE_FILE = (
    "{file} was rendered for an older contract than {contract}: render it again with `talm-py template -f {file} -I`, "
    "or convert it, hand edits included, with `talm-py migrate --to {contract}`"
)
_OLD_PATCH = (
    "move each setting into its document; `talm-py migrate --to {contract}` converts own parts and patches"
)
_NO_PLACE = (
    "the chart writes a field here that the patch's document has no place for: keep to v1alpha1 in the patch, "
    "or remove the chart's section there with `$patch: delete`"
)
_OLD_CHART = (
    "base charts and add-ons are not converted: take a version for Talos {contract} with `talm-py dependency update`, "
    "or in a chart of your own write each shape in a .yaml.j2 patch that asks `Contract`"
)


class MixedContractError(errors.ProblemsError):
    """A config holds both a v1alpha1 field and its document.

    `only_in_patches` is true when the generated part itself is sound.
    """

    def __init__(self, problems: Sequence[errors.Problem], *, only_in_patches: bool) -> None:
        heading = errors.Problem("the config mixes v1alpha1 fields with the documents that superseded them")
        super().__init__([heading, *problems])
        self.only_in_patches = only_in_patches


def check(config: configs.Config, file: nodefile.NodeFile) -> None:
    """Raise MixedContractError if a config holds both a v1alpha1 field and the document that superseded it."""
    clashes = superseded.clashes(config)
    if not clashes:
        return
    causes = [_cause(clash, config, file) for clash in clashes]
    problems = []
    for clash, cause in zip(clashes, causes, strict=True):
        problem = clash.problem(cause.format(contract=config.contract, file=file.file))
        if config.contract.pinned and is_in_dependency(problem):
            problem = problem._replace(hint=_OLD_CHART.format(contract=config.contract))
        problems.append(problem)
    raise MixedContractError(problems, only_in_patches=set(causes) <= {_OLD_PATCH, _NO_PLACE})


def is_in_dependency(problem: errors.Problem) -> bool:
    """Say whether a problem lies in a base chart or an add-on, which neither `migrate` nor `init --update` changes."""
    file = problem.where.file if problem.where else ""
    return file.startswith("charts/") and not file.startswith(f"{layout.LIBRARY}/")


def _cause(clash: superseded.Clash, config: configs.Config, file: nodefile.NodeFile) -> str:
    if not config.contract.pinned:
        return _UNSET
    if other_form.is_from_patch(clash.document):
        return _NO_PLACE if other_form.is_generated(clash.field) else _OLD_PATCH
    written = [leaf for _, leaf in nodes.leaves(clash.field) if leaf.line] or [clash.document.body]
    in_body = range(file.body_line, file.own_line)
    if any(node.source.file == file.file and node.line in in_body for node in written):
        return _OLD_NODE_FILE
    return (
        _OLD_TEMPLATES if any(node.source.layer == nodefile.CHART_LAYER for node in written) else _OLD_PATCH
    )

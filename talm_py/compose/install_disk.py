"""Let a patch name the install disk in place of the chart's own pick.

Talos ignores `disk` beside a `diskSelector`, and joins two selectors into one. Either would erase the wrong disk.
"""

from collections.abc import Sequence

from .. import errors
from ..discovery import disk_roles
from ..machine import disks as disk_model
from ..project import nodefile
from ..talos import config as configs
from ..talos import directives, patch
from ..yamltree import nodes

_DISK, _SELECTOR = (("machine", "install", key) for key in ("disk", "diskSelector"))
_STEADY_KEYS = (["wwid"], ["serial"], ["busPath"])


def give_way(config: configs.Config, steps: Sequence[patch.Step], values: nodes.Map) -> configs.Config:
    """Take out the selector that the chart picked, if these steps of a patch say anything of the install disk."""
    selector = config.legacy.find(*_SELECTOR)
    if selector is None or not _is_charts_pick(selector, values):
        return config
    legacy = [step for step in steps if step.kind == configs.LEGACY]
    deleted = {delete.path for step in legacy for delete in step.deletes}
    names_disk = any(
        step.document.body.get(*path) for step in legacy if step.document for path in (_DISK, _SELECTOR)
    )
    if not (names_disk or _DISK in deleted) or any(_SELECTOR[: len(path)] == path for path in deleted):
        return config
    removal = patch.Step(configs.LEGACY, "", (directives.Delete(_SELECTOR, selector.where),), None)
    return patch.apply(config, [removal])


def check_shadowed(install: disk_model.Install, values: nodes.Map) -> list[errors.Problem]:
    """Report a `disk` that still stands beside the chart's pick, as after a JSON6902 patch or an edit."""
    if not (install.shadowed and install.selector and _is_charts_pick(install.selector, values)):
        return []
    message = "Talos would ignore this disk, as the chart's `diskSelector` stands beside it"
    hint = "remove `machine.install.diskSelector` too; a patch like `machine: {install: {disk: ...}}` does so by itself"
    return [errors.Problem(message, install.shadowed.where, hint)]


def _is_charts_pick(selector: nodes.Node, values: nodes.Map) -> bool:
    leaves = list(nodes.leaves(selector))
    return (
        [nodes.spell_path(path) for path, _ in leaves] in _STEADY_KEYS
        and leaves[0][1].source.layer == nodefile.CHART_LAYER
        and disk_roles.picks_steadily(values)
    )

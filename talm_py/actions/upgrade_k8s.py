"""`upgrade-k8s`: talosctl does the work, and the pin follows, or the next `apply` would undo it."""

import re
from collections.abc import Callable

from .. import errors
from ..fleet import dialling, results, selection, talosctl
from ..fleet import ui as uis
from ..project import chartfile, files
from ..yamltree import edit
from .manifests import before_upgrade

_PIN = ("templateOptions", "kubernetesVersion")
_IMAGES = [f"--{name}-image" for name in ("apiserver", "controller-manager", "kubelet", "proxy", "scheduler")]


def run(
    dialer: dialling.Dialer,
    chosen: selection.Selection,
    arguments: talosctl.Arguments,
    ui: uis.UI,
    on_line: Callable[[str], None] | None = None,
) -> tuple[int, results.Saved]:
    """Upgrade Kubernetes to --to or else the pin, through the first chosen control plane.

    Returns talosctl's exit code, and what was saved.
    """
    node = selection.list_control_planes(dialer, chosen.files)[0]
    to_pin = not arguments.has("--to")
    if to_pin:
        if not (pin := dialer.workspace.kubernetes_version):
            hint = "pass --to, as in --to 1.35.4, or set templateOptions.kubernetesVersion in Chart.yaml"
            raise errors.TalmError("no Kubernetes version is pinned to upgrade to", hint=hint)
        arguments = arguments.with_flags("--to", pin.removeprefix("v"))
    if arguments.switch("--dry-run", default=False):
        return talosctl.run(dialer, [node], arguments, on_line), results.Saved()
    version = (arguments.value("--to") or "").removeprefix("v")
    if not re.fullmatch(r"\d+\.\d+\.\d+(-[\w.-]+)?", version, re.ASCII):
        hint = "it becomes the pin in Chart.yaml, so write all three numbers, as in --to 1.35.4"
        raise errors.TalmError("upgrade-k8s needs --to with the new version", hint=hint)
    path = dialer.workspace.project.root / chartfile.NAME

    def move_pin() -> list[files.Write]:
        if to_pin:
            return []
        text = files.read(path, chartfile.NAME, verbatim=True)
        return [files.Write(path, edit.set_value(text, chartfile.NAME, _PIN, f"v{version}"), was=text)]

    with files.locked(path.parent):
        move_pin()  # a pin that cannot be moved is found before the cluster changes
        if not arguments.switch("--manifests-no-prune", default=False):
            ui.warn(before_upgrade.check(dialer, node))
        if code := talosctl.run(dialer, [node], arguments, on_line):
            hint = "run it again before any `apply`, which would take upgraded nodes back to the pin"
            hint = "run it again, and it goes on where it stopped" if to_pin else hint
            return code, results.Saved(
                warnings=[errors.Problem("the upgrade failed, so the pin stays", hint=hint)]
            )
        files.write(move_pin())
    saved = results.Saved([] if to_pin else [f"{chartfile.NAME} (kubernetesVersion: v{version})"])
    if arguments.has(*_IMAGES) or not arguments.switch("--upgrade-kubelet", default=True):
        message = "the pin sets the default image of every component, and the cluster now runs others"
        saved.warnings.append(
            errors.Problem(message, hint="`talm-py diff` shows them; keep them with a patch")
        )
    return 0, saved

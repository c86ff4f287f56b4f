"""talosctl's own commands, such as `logs` and `etcd`, run on the project's nodes."""

from ..api import client
from ..fleet import asking, dialling, selection, talosctl
from ..fleet import ui as uis


def run(
    dialer: dialling.Dialer, chosen: selection.Selection, arguments: talosctl.Arguments, ui: uis.UI
) -> int:
    """Run talosctl on the chosen nodes, or with none on the talosconfig's, and return its exit code."""
    skip = dialer.options.skip_unreachable
    nodes = selection.list_nodes(dialer, chosen.files) if chosen.files or dialer.options.nodes or skip else []
    if skip:
        nodes = _leave_out_silent(dialer.with_options(insecure=arguments.insecure), nodes, ui)
    return talosctl.run(dialer, nodes, arguments)


def _leave_out_silent(
    dialer: dialling.Dialer, nodes: list[selection.Node], ui: uis.UI
) -> list[selection.Node]:
    """Ask each node for its version first. Any other error is left for talosctl to meet."""

    async def question(subject: selection.Node) -> None:
        async with client.connect(dialer.target(subject.address, subject.file)) as node:
            await node.version()

    kept = []
    for subject, answer in zip(nodes, asking.ask_all(nodes, question, skip_unreachable=True), strict=True):
        if isinstance(answer, asking.SkippedError):
            ui.warn(answer.problems)
        else:
            kept.append(subject)
    return kept

"""talosctl's own commands, such as `logs` and `etcd`, run on the project's nodes."""

from ..fleet import dialling, selection, talosctl


def run(dialer: dialling.Dialer, chosen: selection.Selection, arguments: talosctl.Arguments) -> int:
    """Run talosctl on the chosen nodes, or with none on the talosconfig's, and return its exit code."""
    named = chosen.files or dialer.options.nodes
    return talosctl.run(dialer, selection.list_nodes(dialer, chosen.files) if named else [], arguments)

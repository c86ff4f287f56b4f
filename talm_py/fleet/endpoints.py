"""Which endpoints lead to a node, as far as that can be told without dialling."""

from .. import errors
from ..project import nodefile
from . import dialling


def find(dialer: dialling.Dialer, file: nodefile.NodeFile) -> tuple[str, ...]:
    """Return the endpoints of a node once it has a config; none if no talosconfig can be read to tell."""
    named = dialer.options.endpoints or (file.modeline.endpoints if file.modeline else ())
    try:
        return named or dialling.endpoints_of(dialer.credentials)
    except errors.TalmError:
        return ()

"""What `sim` reads from disk."""

import contextlib
import pathlib

from .. import errors
from ..machine import facts
from ..project import files, layout, vault
from ..secrets import redaction
from ..talos import bundle as bundles
from ..yamltree import reader


def read_facts(path: pathlib.Path) -> facts.Facts:
    return facts.parse(files.read(path, str(path)), str(path))


def read_bundle(path: pathlib.Path) -> bundles.Bundle:
    return bundles.Bundle.from_data(reader.load_data(files.read(path, str(path)), str(path)), str(path))


def project_secrets() -> bundles.Bundle | None:
    """Looked for only when a worker needs them, as `init` may run after the simulator has started."""
    with contextlib.suppress(errors.TalmError):
        project = layout.find(None)
        return vault.Vault(project, redaction.Redactor()).bundle(project.secrets)
    return None

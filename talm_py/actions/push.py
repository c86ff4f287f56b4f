"""`push`: upload a package to an OCI registry, as Helm does."""

import pathlib

from ..project.packages import archives, contents, registry, sources


def run(package: pathlib.Path, address: str, *, plain_http: bool = False) -> tuple[str, str]:
    """Upload a package, unless it holds what must stay private. Return its reference and digest."""
    sources.check_address(address)
    data = archives.read_bytes(package, str(package))
    # Another program may have packed it, hidden files and all.
    chart = archives.unpack(data, str(package), hidden=True)
    contents.check_publishable(chart, "pack it again without them, with `talm-py package`")
    return registry.Registry(address, plain_http=plain_http).push(chart, data)

"""A Helm repository: a web server with an index.yaml, and the credentials that `helm repo add` stored."""

import functools
import urllib.parse
from typing import Any

from ... import errors
from ...yamltree import nodes, reader
from .. import files
from . import contents, web


class Repository:
    """The charts at one URL."""

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")

    def list_versions(self, name: str) -> list[str]:
        """List the versions of a chart that the index has."""
        return list(self._releases(name))

    def pull(self, name: str, version: str) -> bytes:
        """Download a package, and check it against the index's digest."""
        release = self._releases(name)[version]
        try:
            url = urllib.parse.urljoin(f"{self._url}/", str(release["urls"][0]))
        except ValueError:
            message = f"the index of {self._url} has no usable URL for {name} {version}"
            raise errors.TalmError(message, hint="tell its publisher") from None
        data = download(url, self._url)
        promised = str(release.get("digest", "")).removeprefix("sha256:").lower()
        if promised and contents.hash_bytes(data) != f"sha256:{promised}":
            hint = "the package was changed after it was indexed, or damaged on its way; tell its publisher"
            raise errors.TalmError(f"{web.show(url)} has another digest than the index gives", hint=hint)
        return data

    def _releases(self, name: str) -> dict[str, dict[str, Any]]:
        listed = self._entries.get(name)
        return {
            str(each.get("version")): each
            for each in (listed if isinstance(listed, list) else [])
            if isinstance(each, dict) and isinstance(each.get("urls"), list) and each["urls"]
        }

    @functools.cached_property
    def _entries(self) -> dict[str, Any]:
        url = f"{self._url}/index.yaml"
        try:
            index = reader.load_data(download(url, self._url).decode("utf-8-sig"), url)
        except UnicodeDecodeError:
            index = None
        if not isinstance(index, dict) or not isinstance(index.get("entries"), dict):
            hint = "name the folder in which `helm repo index` wrote one"
            raise errors.TalmError(f"{url} is not the index of a Helm repository", hint=hint)
        return dict(index["entries"])


def download(url: str, repository: str) -> bytes:
    """Get a file. As in Helm, credentials go to another server only after `helm repo add --pass-credentials`."""
    stored, options = _find_stored(repository), dict[str, Any]()
    if stored and (web.is_same_server(url, repository) or stored.get("pass_credentials_all") is True):
        if stored.text("username") and stored.text("password"):
            options["auth"] = (stored.text("username").encode(), stored.text("password").encode())
        if stored.text("certFile") and stored.text("keyFile"):
            options["cert"] = (stored.text("certFile"), stored.text("keyFile"))
    if stored and stored.text("caFile"):
        options["verify"] = stored.text("caFile")
    with web.Session() as session:
        return web.require_success(
            session.get(url, **options), "helm repo add NAME URL --username USER"
        ).content


def _find_stored(url: str) -> nodes.Map | None:
    """Find the innermost repository of Helm's that a URL lies in."""
    path = web.find_helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")
    listed = reader.load_map(files.read(path), str(path)).find("repositories") if path.is_file() else None
    around = [
        each
        for each in (listed.items if isinstance(listed, nodes.Seq) else ())
        if isinstance(each, nodes.Map) and f"{url}/".startswith(each.text("url").rstrip("/") + "/")
    ]
    return max(around, key=lambda each: len(each.text("url")), default=None)

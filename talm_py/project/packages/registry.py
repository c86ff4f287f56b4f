"""An OCI registry, through oras, with Helm's media types and the credentials that Helm or Docker stored."""

import contextlib
import json
import logging
import os
import pathlib
import re
import tempfile
import urllib.parse
from collections.abc import Iterator
from typing import Any

import oras.auth
import oras.provider
import requests

from ... import errors
from .. import files
from . import contents, web

_CONFIG = "application/vnd.cncf.helm.config.v1+json"
_CHART = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
_OLD_CHART = "application/tar+gzip"
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_URL = re.compile(r"oci://([\w.-]+(?::\d+)?|\[[\da-f:]+\](?::\d+)?)((?:/[a-z0-9][a-z0-9._-]*)*)/?")
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
# Docker Hub is named by one host, answers at a second, and has its credentials stored under a third.
_HUB, _HUB_LOGIN = "registry-1.docker.io", "https://index.docker.io/v1/"

# Failures are reported once, as errors of our own.
logging.getLogger("oras.logger").disabled = True


class Registry:
    """The charts under one oci:// URL."""

    def __init__(self, url: str, *, plain_http: bool = False) -> None:
        match = _URL.fullmatch(url)
        if not match:
            hint = (
                "write it like oci://registry.example.com/charts: in lower case, with no chart's name or tag"
            )
            raise errors.TalmError("this is not the address of a registry", hint=hint)
        self._host, self._path = _HUB if match[1] == "docker.io" else match[1], match[2]
        self._client = _Client(self._host, plain_http or self._is_local_and_plain())

    def _is_local_and_plain(self) -> bool:
        """As for Docker, a registry on this machine needs no TLS."""
        try:
            if _LOOPBACK.fullmatch(self._host):
                with web.Session() as session:
                    session.get(f"https://{self._host}/v2/")
        except web.NoTlsError:
            return True
        return False

    def list_versions(self, name: str) -> list[str]:
        """List a chart's tags as versions. A tag cannot hold a `+`, so Helm writes `_`."""
        with self._report_bad_answers():
            return [tag.replace("_", "+") for tag in self._client.get_tags(self._target(name))]

    def pull(self, name: str, version: str) -> bytes:
        """Download a package, and check it against the manifest's digest."""
        target = self._target(name, version)
        with self._report_bad_answers():
            layers = self._client.get_manifest(target, [_MANIFEST]).get("layers", [])
            promised = next(
                (each["digest"] for each in layers if each["mediaType"] in (_CHART, _OLD_CHART)), None
            )
            if promised is None:
                raise errors.TalmError(f"oci://{target} is not a chart", hint="it may be a container image")
            data: bytes = self._client.get_blob(target, promised).content
        if contents.hash_bytes(data) != promised:
            hint = "the package is damaged, in the registry or on its way; try again, then tell its publisher"
            raise errors.TalmError(f"oci://{target} has another digest than its manifest gives", hint=hint)
        return data

    def push(self, chart: contents.Chart, data: bytes) -> tuple[str, str]:
        """Upload a package under its name and version. Return its reference, and its manifest's digest."""
        tree = chart.tree
        keys = ("apiVersion", "name", "version", "description", "type", "appVersion")
        about = {key: tree.text(key) for key in keys if tree.text(key)}
        labels = {"title": "name", "version": "version", "description": "description"}
        target = self._target(about["name"], about["version"])
        with tempfile.TemporaryDirectory(prefix="talm-py-") as scratch, self._report_bad_answers():
            package, config = pathlib.Path(scratch, "chart.tgz"), pathlib.Path(scratch, "config.json")
            package.write_bytes(data)
            config.write_text(json.dumps(about))
            response = self._client.push(
                target,
                files=[f"{package}:{_CHART}"],
                manifest_config=f"{config}:{_CONFIG}",
                manifest_annotations={
                    f"org.opencontainers.image.{label}": about[key]
                    for label, key in labels.items()
                    if key in about
                },
                disable_path_validation=True,
                quiet=True,
            )
        return f"oci://{target}", contents.hash_bytes(response.request.body)

    def _target(self, name: str, version: str = "") -> str:
        if name != name.lower():
            raise errors.TalmError(f"a registry cannot hold `{name}`", hint="name the chart in lower case")
        return f"{self._host}{self._path}/{name}" + (f":{version.replace('+', '_')}" if version else "")

    @contextlib.contextmanager
    def _report_bad_answers(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError, AttributeError):
            message = f"{self._host} does not answer as an OCI registry does"
            raise errors.TalmError(message, hint="a Helm repository's address starts with https://") from None


class _Client(oras.provider.Registry):  # type: ignore[misc]
    """oras's client, with our bounds on each request."""

    def __init__(self, host: str, plain_http: bool) -> None:
        super().__init__(host, insecure=plain_http)
        session = web.Session()
        session.cookies = self.session.cookies  # type: ignore[has-type]
        self.session, self.auth = session, _Login(session, self.prefix, host)

    def get_container(self, name: Any) -> Any:
        # oras would take a host with no dot or port for a part of the path.
        return super().get_container(
            name.removeprefix(f"{self.hostname}/") if isinstance(name, str) else name
        )

    def do_request(self, url: str, method: str = "GET", **options: Any) -> requests.Response:
        if not web.is_same_server(url, self.auth.server):
            self.auth.token = None
        # Unwrapped, as oras otherwise retries every failure for two minutes.
        send = oras.provider.Registry.do_request.__wrapped__
        response: requests.Response = send(
            self, url, method, **options | {"headers": {**options.get("headers", {})}}
        )
        return response if method == "HEAD" else web.require_success(response, self.auth.command)


class _Login(oras.auth.TokenAuth):  # type: ignore[misc]
    """Answers the registry's own challenges, for a password or for a token, and no other server's."""

    def __init__(self, session: web.Session, scheme: str, host: str) -> None:
        super().__init__()
        self.session, self.prefix, self._tls_verify, self._host = session, scheme, True, host
        self.server, self.command = f"{scheme}://{host}", f"helm registry login {host}"

    def load_configs(self, *_: Any, **__: Any) -> None:
        """Credentials are looked for only once the registry asks for some."""

    def authenticate_request(
        self, original: requests.Response, headers: dict[str, str], refresh: bool = False
    ) -> tuple[dict[str, str], bool]:
        challenge, answered = original.headers.get("WWW-Authenticate", "").lower(), False
        downgrades = self.prefix == "https" and 'realm="http://' in challenge
        if web.is_same_server(original.url, self.server) and not downgrades:
            has_password = hasattr(self, "_basic_auth") or self._load_stored()
            if challenge.startswith("bearer"):
                # Always a new token: the last one may be for pulling alone.
                headers, answered = super().authenticate_request(original, headers, refresh=True)
            elif has_password:
                headers, answered = headers | {"Authorization": f"Basic {self._basic_auth}"}, True
        if not answered:
            web.require_success(original, self.command)
        return headers, answered

    def _load_stored(self) -> bool:
        """Take Helm's credentials for this host, or else Docker's. oras runs a credential helper if one is named."""
        docker = pathlib.Path(
            os.environ.get("DOCKER_CONFIG") or pathlib.Path.home() / ".docker", "config.json"
        )
        key = _HUB_LOGIN if self._host == _HUB else self._host
        for path in (web.find_helm_file("HELM_REGISTRY_CONFIG", "registry/config.json"), docker):
            try:
                config = json.loads((files.read(path).strip() if path.is_file() else "") or "{}")
                stored = config.get("auths") or {}
                # Older logins are stored under a URL.
                by_host = {urllib.parse.urlsplit(name).netloc: entry for name, entry in stored.items()}
                self._auth_config = config | {"auths": by_host | stored}
                if self._load_auth(key):
                    return True
            except (ValueError, AttributeError, KeyError, TypeError):
                where, hint = errors.Location(str(path)), f"move it away, and run `{self.command}`"
                raise errors.TalmError("cannot read the stored credentials", where=where, hint=hint) from None
        return False

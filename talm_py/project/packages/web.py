"""HTTP with bounds on time and size, and where Helm keeps its settings."""

import os
import pathlib
import sys
import time
import urllib.parse
from typing import Any

import requests
import urllib3

from ... import __version__, errors, limits


class Session(requests.Session):
    """Reads each answer whole, and turns every failure to get one into an error for the user."""

    def __init__(self) -> None:
        super().__init__()
        # Some servers mark a .tgz as gzip-encoded. Its digest is that of the bytes as they are stored.
        self.headers.update({"User-Agent": f"talm-py/{__version__}", "Accept-Encoding": "identity"})
        self.auth = lambda request: request  # or ~/.netrc would replace the credentials that Helm stored
        self.hooks["response"].append(_read_body)

    def request(self, method: Any, url: Any, *arguments: Any, **options: Any) -> requests.Response:
        options["timeout"] = limits.SILENCE_SECONDS
        try:
            return super().request(method, url, *arguments, **options)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise _explain(error, url) from None


class NoTlsError(errors.TalmError):
    """The server does not speak TLS."""


def _read_body(response: requests.Response, **_: Any) -> None:
    deadline, body = time.monotonic() + limits.DOWNLOAD_SECONDS, bytearray()
    where, hint = errors.Location(show(response.url)), "check that this is a repository of charts"
    with response:
        while piece := response.raw.read1(limits.MIB, decode_content=False):
            body += piece
            if len(body) > limits.CHART_BYTES:
                raise limits.exceeded("the download", limits.CHART_BYTES, "bytes", where, hint=hint)
            if time.monotonic() > deadline:
                raise limits.exceeded("the download", limits.DOWNLOAD_SECONDS, "seconds", where, hint=hint)
    response._content = bytes(body)


def _explain(error: BaseException, url: str) -> errors.TalmError:
    cause = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
    failed = f"cannot reach {show(url)}"
    if isinstance(cause, TimeoutError):
        return errors.TalmError(f"{failed}: no answer in {limits.SILENCE_SECONDS} seconds", hint="try again")
    if reason := getattr(cause, "verify_message", None):
        hint = "name the file of its certificate authority in REQUESTS_CA_BUNDLE"
        return errors.TalmError(f"{failed}: its certificate is not trusted ({reason})", hint=hint)
    if getattr(cause, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        hint = "write http:// for such a repository, or pass --plain-http for such a registry"
        return NoTlsError(f"{failed}: the server does not speak TLS", hint=hint)
    # The library's own words hold the whole URL, whose query may be a token.
    reason = getattr(cause, "strerror", None) or f"the transfer failed ({type(error).__name__})"
    return errors.TalmError(f"{failed}: {reason}", hint="check the address, and try again")


def require_success(response: requests.Response, login: str) -> requests.Response:
    """Refuse an answer that is an error. `login` is the command that stores credentials for this server."""
    if response.ok:
        return response
    denied = response.status_code in (401, 403)
    hint = f"store credentials with `{login}`" if denied else "check the address, the name and the version"
    raise errors.TalmError(f"{show(response.url)} answered with HTTP {response.status_code}", hint=hint)


def show(url: str) -> str:
    """Spell a URL without the parts that may be secret."""
    parts = urllib.parse.urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_same_server(one: str, other: str) -> bool:
    """Tell whether two URLs have one scheme, host and port, and so may share credentials."""
    return urllib.parse.urlsplit(one)[:2] == urllib.parse.urlsplit(other)[:2]


def find_helm_file(variable: str, name: str) -> pathlib.Path:
    """Give the path of one of Helm's settings, which its own `variable` overrides."""
    usual = pathlib.Path.home() / ("Library/Preferences" if sys.platform == "darwin" else ".config")
    folder = os.environ.get("HELM_CONFIG_HOME") or pathlib.Path(
        os.environ.get("XDG_CONFIG_HOME") or usual, "helm"
    )
    return pathlib.Path(os.environ.get(variable) or pathlib.Path(folder, name))

"""The cluster's secrets, in the layout of `talosctl gen secrets`."""

import base64
import re
import secrets
import string
from typing import Any

from .. import errors

_SECRETBOX = "secrets.secretboxencryptionsecret"
_AESCBC = "secrets.aescbcencryptionsecret"
_CAS = ("etcd", "k8s", "k8saggregator", "os")
_CERTIFICATES = tuple(f"certs.{name}.crt" for name in _CAS)
_KEYS = tuple(f"certs.{name}.key" for name in (*_CAS, "k8sserviceaccount"))
_TOKENS = ("cluster.secret", "secrets.bootstraptoken", "trustdinfo.token")
_PATHS = ("cluster.id", *_TOKENS, _SECRETBOX, _AESCBC, *_CERTIFICATES, *_KEYS)
_HINT = "restore the file from a backup; new secrets would not match a cluster that already runs"


class Bundle:
    """The content of `secrets.yaml`. Its `repr` shows none of it."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data

    def __repr__(self) -> str:
        return "Bundle(...)"

    @classmethod
    def from_data(cls, data: object, file: str) -> "Bundle":
        """Check the parsed content of a secrets file. Errors name keys, never values."""
        where = errors.Location(file)
        if not isinstance(data, dict) or not data:
            raise errors.TalmError("not a Talos secrets bundle: expected a mapping", where=where, hint=_HINT)
        faults = [fault for path in _PATHS if (fault := _fault(path, _find(data, path)))]
        if not _find(data, _SECRETBOX) and not _find(data, _AESCBC):
            faults.append(f"{_SECRETBOX} is missing")
        if faults:
            raise errors.ProblemsError(errors.Problem(fault, where, _HINT) for fault in faults)
        return cls(data)

    def get(self, path: str) -> str:
        """Return a value as stored; "" for the etcd encryption secret that this bundle does not use."""
        if path not in _PATHS:
            raise KeyError(path)
        return str(_find(self.data, path) or "")

    def pem(self, path: str) -> str:
        """Return a certificate or a key as PEM text."""
        return base64.b64decode(self.get(path)).decode()

    def secret_values(self) -> list[str]:
        """List what must never be shown, as stored. Certificates and the cluster id are public."""
        return [value for path in (*_TOKENS, _SECRETBOX, _AESCBC, *_KEYS) if (value := self.get(path))]


def generate(*, rsa_service_account: bool) -> Bundle:
    """Make the secrets of a new cluster. The service account's key is RSA or ECDSA."""
    from . import pki  # cryptography is slow to import, and only `init` makes secrets

    def authority(organization: str | None, algorithm: pki.Algorithm) -> dict[str, str]:
        pair = pki.new_ca(organization, algorithm)
        return {"crt": encode_pem(pair.crt), "key": encode_pem(pair.key)}

    return Bundle(
        {
            "cluster": {"id": _cluster_id(), "secret": _random_secret()},
            "secrets": {"bootstraptoken": _token(), "secretboxencryptionsecret": _random_secret()},
            "trustdinfo": {"token": _token()},
            "certs": {
                "etcd": authority("etcd", "ecdsa"),
                "k8s": authority("kubernetes", "ecdsa"),
                "k8saggregator": authority(None, "ecdsa"),
                "k8sserviceaccount": {
                    "key": encode_pem(pki.new_key("rsa" if rsa_service_account else "ecdsa"))
                },
                "os": authority("talos", "ed25519"),
            },
        }
    )


def encode_pem(pem: str) -> str:
    """Put PEM text in base64, as v1alpha1 and the bundle store it."""
    return base64.b64encode(pem.encode()).decode()


def decode_pem(value: object, label: str) -> str | None:
    """Return the PEM text inside a base64 value, or None unless it holds a block whose label ends in `label`."""
    if not isinstance(value, str):
        return None
    try:
        text = base64.b64decode("".join(value.split()), validate=True).decode("ascii")
    except ValueError:
        return None
    block = rf"-----BEGIN ([A-Z0-9 ]*{label})-----[A-Za-z0-9+/=\s]+-----END \1-----"
    return text if re.search(block, text) else None


def _find(data: object, path: str) -> object:
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _fault(path: str, value: object) -> str | None:
    if value is None or value == "":
        return None if path in (_SECRETBOX, _AESCBC) else f"{path} is missing"
    if not isinstance(value, str):
        return f"{path} is not a string"
    if value.startswith("ENC["):
        return f"{path} is still encrypted"
    if path in _CERTIFICATES and not decode_pem(value, "CERTIFICATE"):
        return f"{path} is not base64 of a PEM certificate"
    if path in _KEYS and not decode_pem(value, "PRIVATE KEY"):
        return f"{path} is not base64 of a PEM private key"
    return None


def _random_secret() -> str:
    return base64.b64encode(secrets.token_bytes(32)).decode()


def _cluster_id() -> str:
    # Talos has used both base64 alphabets here; an id of letters and digits is valid in either.
    while True:
        candidate = _random_secret()
        if candidate[:-1].isalnum():
            return candidate


def _token() -> str:
    text = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(22))
    return f"{text[:6]}.{text[6:]}"

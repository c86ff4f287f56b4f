"""Certificates and keys in PEM text. Results are cached, as every node of a cluster holds the same ones."""

import base64
import functools
import re
from typing import NamedTuple

from .. import literals
from . import fields

CERTIFICATE = "CERTIFICATE"
_BLOCK = re.compile(
    r"^-----BEGIN ([^\n]*)-----[ \t\r]*\n(?:[^\n:]*:[^\n]*\n)*([A-Za-z0-9+/=\s]*)^-----END \1-----[ \t\r]*$",
    re.MULTILINE,
)
_HINT = "documents hold PEM text, where v1alpha1 holds it in base64"


class Block(NamedTuple):
    """One block of PEM text, decoded."""

    label: str
    der: bytes


@functools.lru_cache(maxsize=64)
def blocks(text: str) -> list[Block]:
    """Return the blocks of PEM text. Like Go, it skips whatever is not a sound block."""
    found = []
    for label, body in _BLOCK.findall(text):
        try:
            found.append(Block(label, literals.binary(re.sub(r"\s", "", body))))
        except ValueError:
            continue
    return found


@functools.lru_cache(maxsize=64)
def is_certificate(der: bytes) -> bool:
    """Tell whether bytes parse as an X.509 certificate."""
    from cryptography import x509  # slow to import, and before v1.14 few configs hold PEM

    try:
        x509.load_der_x509_certificate(der)
    except (ValueError, x509.InvalidVersion):
        return False
    return True


@functools.lru_cache(maxsize=64)
def _is_key(label: str, der: bytes) -> bool:
    from cryptography import exceptions
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import ed25519

    standard = "PRIVATE KEY" if label == "ED25519 PRIVATE KEY" else label
    if standard not in ("PRIVATE KEY", "EC PRIVATE KEY", "RSA PRIVATE KEY"):
        return False
    text = f"-----BEGIN {standard}-----\n{base64.encodebytes(der).decode()}-----END {standard}-----\n"
    try:
        # Proving a 4096-bit key's primes takes a third of a second, and Talos does not either.
        key = serialization.load_pem_private_key(text.encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, exceptions.UnsupportedAlgorithm):
        return False
    return standard == label or isinstance(key, ed25519.Ed25519PrivateKey)


def certificates(field: fields.Field) -> bool:
    """Require PEM blocks of certificates. Only the armour is checked."""

    def test(text: str) -> bool:
        return {block.label for block in blocks(text)} == {CERTIFICATE}

    return field.must_be("PEM certificates and nothing else", test, _HINT)


def certificate(field: fields.Field) -> None:
    """Require PEM text that starts with a certificate."""
    field.must_be(
        "a PEM certificate", lambda text: blocks(text) and is_certificate(blocks(text)[0].der), _HINT
    )


def any_certificate(field: fields.Field) -> None:
    """Require that at least one block is a certificate that parses."""

    def test(text: str) -> bool:
        return any(label == CERTIFICATE and is_certificate(der) for label, der in blocks(text))

    field.must_be("a PEM certificate", test, _HINT)


def private_key(field: fields.Field) -> None:
    """Require a private key in PEM text."""
    field.must_be(
        "an unencrypted PEM private key", lambda text: blocks(text) and _is_key(*blocks(text)[0]), _HINT
    )


def pkcs8_key(field: fields.Field) -> None:
    """Require a private key in the PKCS #8 form."""
    field.must_be(
        "a PEM private key in PKCS #8 form",
        lambda text: blocks(text) and _is_key("PRIVATE KEY", blocks(text)[0].der),
        "convert it with `openssl pkcs8 -topk8 -nocrypt`",
    )


def authority(pair: fields.Field) -> None:
    """Check the certificate and key of a CA."""
    if certificates(pair["cert"]):
        certificate(pair["cert"])
    private_key(pair["key"])

"""Keys and certificates in the forms Talos makes and reads. Everything is PEM text."""

import base64
import datetime
import hashlib
import ipaddress
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cryptography import exceptions, x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509 import oid

from .. import errors

Algorithm = Literal["ed25519", "ecdsa", "rsa"]
_Key = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

CA_LIFETIME = datetime.timedelta(days=3650)
CLIENT_LIFETIME = datetime.timedelta(days=365)
SERVER_LIFETIME = datetime.timedelta(hours=24)

_SERVER_AUTH = oid.ExtendedKeyUsageOID.SERVER_AUTH
_CLIENT_AUTH = oid.ExtendedKeyUsageOID.CLIENT_AUTH


class PkiError(errors.TalmError):
    """A key or certificate that cannot be used."""


@dataclass(frozen=True)
class Pair:
    """A certificate and its private key."""

    crt: str
    key: str = field(repr=False)


def new_key(algorithm: Algorithm) -> str:
    """Make a private key."""
    return _dump_key(_generate(algorithm))


def new_ca(organization: str | None, algorithm: Algorithm) -> Pair:
    """Make a self-signed CA. Talos's aggregator CA has no organization, and so an empty subject."""
    key = _generate(algorithm)
    name = _name([organization] if organization else [], None)
    builder = (
        _builder(name, name, key, _now(), CA_LIFETIME)
        .add_extension(_key_usage(sign_certificates=True), critical=True)
        .add_extension(x509.ExtendedKeyUsage([_SERVER_AUTH, _CLIENT_AUTH]), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
    return Pair(_sign(builder, key), _dump_key(key))


def issue_client(
    ca: Pair,
    organizations: Sequence[str],
    *,
    common_name: str | None = None,
    start: datetime.datetime | None = None,
    lifetime: datetime.timedelta = CLIENT_LIFETIME,
) -> Pair:
    """Issue a client certificate. Talos reads its organizations as roles, such as `os:admin`."""
    return _issue(ca, _name(organizations, common_name), _CLIENT_AUTH, [], start, lifetime)


def issue_server(
    ca: Pair,
    common_name: str,
    hosts: Iterable[str],
    *,
    start: datetime.datetime | None = None,
    lifetime: datetime.timedelta = SERVER_LIFETIME,
) -> Pair:
    """Issue a server certificate for these addresses and DNS names."""
    names = [_alternative_name(host) for host in dict.fromkeys(hosts)]
    return _issue(ca, _name([], common_name[:64]), _SERVER_AUTH, names, start, lifetime)


def fingerprint(certificate: str | bytes) -> str:
    """Compute Talos's fingerprint of a PEM (text) or DER (bytes) certificate: a hash of its public key only."""
    spki = _public_bytes(_load_certificate(certificate))
    return base64.b64encode(hashlib.sha256(spki).digest()).decode()


def validity(certificate: str | bytes) -> tuple[datetime.datetime, datetime.datetime]:
    """Return the first and the last moment at which a certificate is valid."""
    loaded = _load_certificate(certificate)
    return loaded.not_valid_before_utc, loaded.not_valid_after_utc


def _issue(
    ca: Pair,
    subject: x509.Name,
    usage: x509.ObjectIdentifier,
    names: Sequence[x509.GeneralName],
    start: datetime.datetime | None,
    lifetime: datetime.timedelta,
) -> Pair:
    issuer, issuer_key = _load_certificate(ca.crt), _load_key(ca.key)
    if issuer.public_key() != issuer_key.public_key():
        raise PkiError("the CA's key does not belong to its certificate")
    key = _generate("ed25519" if isinstance(issuer_key, ed25519.Ed25519PrivateKey) else "ecdsa")
    builder = (
        _builder(subject, issuer.subject, key, start or _now(), lifetime)
        .add_extension(_key_usage(sign_certificates=False), critical=True)
        .add_extension(x509.ExtendedKeyUsage([usage]), critical=False)
    )
    # Go derives key ids in more than one way, so the issuer's own is copied and not recomputed.
    for extension in issuer.extensions:
        if isinstance(extension.value, x509.SubjectKeyIdentifier):
            authority = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
            builder = builder.add_extension(authority, critical=False)
    if names:
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    return Pair(_sign(builder, issuer_key), _dump_key(key))


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)


def _generate(algorithm: Algorithm) -> _Key:
    if algorithm == "ed25519":
        return ed25519.Ed25519PrivateKey.generate()
    if algorithm == "ecdsa":
        return ec.generate_private_key(ec.SECP256R1())
    return rsa.generate_private_key(public_exponent=65537, key_size=4096)


def _dump_key(key: _Key) -> str:
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    if isinstance(key, ed25519.Ed25519PrivateKey):
        text = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain).decode()
        return text.replace("PRIVATE KEY", "ED25519 PRIVATE KEY")  # Talos's own label for PKCS #8
    return key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, plain).decode()


def _load_key(pem: str) -> _Key:
    standard = pem.replace("ED25519 PRIVATE KEY", "PRIVATE KEY").encode()
    try:
        key = serialization.load_pem_private_key(standard, password=None)
    except (ValueError, TypeError, exceptions.UnsupportedAlgorithm):
        raise PkiError("the key is not an unencrypted PEM private key") from None
    if not isinstance(key, _Key):
        raise PkiError("the key is not an Ed25519, ECDSA or RSA key")
    return key


def _load_certificate(certificate: str | bytes) -> x509.Certificate:
    try:
        if isinstance(certificate, bytes):
            return x509.load_der_x509_certificate(certificate)
        return x509.load_pem_x509_certificate(certificate.encode())
    except ValueError:
        raise PkiError("the certificate is not a valid X.509 certificate") from None


def _public_bytes(certificate: x509.Certificate) -> bytes:
    spki = serialization.PublicFormat.SubjectPublicKeyInfo
    return certificate.public_key().public_bytes(serialization.Encoding.DER, spki)


def _name(organizations: Sequence[str], common_name: str | None) -> x509.Name:
    parts = [x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, name) for name in organizations]
    if common_name:
        parts.append(x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name))
    return x509.Name(parts)


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _key_usage(*, sign_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=sign_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )


def _builder(
    subject: x509.Name, issuer: x509.Name, key: _Key, start: datetime.datetime, lifetime: datetime.timedelta
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder(
            subject_name=subject,
            issuer_name=issuer,
            public_key=key.public_key(),
            serial_number=secrets.randbelow(2**128 - 1) + 1,
        )
        .not_valid_before(start)
        .not_valid_after(start + lifetime)
    )


def _sign(builder: x509.CertificateBuilder, key: _Key) -> str:
    digest = None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    return builder.sign(key, digest).public_bytes(serialization.Encoding.PEM).decode()

"""Whole configs to test with: the generated base, an install disk, and patches."""

import functools
import json
import re

from talm_py.talos import base, bundle, config, contract, patch, schema, validation
from talm_py.yamltree import nodes, reader
from tests import judges

INSTALL_DISK = "machine: {install: {disk: /dev/sda}}"


@functools.cache
def secrets():
    return bundle.generate(rsa_service_account=False)


@functools.cache
def generated(release="v1.12", role="controlplane", kubernetes="", endpoint="https://192.0.2.10:6443"):
    pinned = contract.parse(release)
    inputs = base.Inputs(
        secrets=secrets(),
        role=role,
        cluster_name="test",
        endpoint=endpoint,
        kubernetes_version=kubernetes or pinned.default_kubernetes,
    )
    return patched(base.generate(inputs, schema.Schema(pinned)), INSTALL_DISK, file="install.yaml")


def patched(current, *texts, file="patch.yaml"):
    for text in texts:
        current = patch.apply(current, patch.parse(reader.load(text, nodes.Source(file)), current.schema))
    return current


def composed(*texts, release="v1.12", role="controlplane"):
    return patched(generated(release, role), *texts)


def verdict(*texts, release="v1.12", role="controlplane", **options):
    return validation.validate(composed(*texts, release=release, role=role), **options)


def loaded(text, release="v1.12", allowed=()):
    return config.load(text, "config.yaml", schema.Schema(contract.parse(release), allowed))


def document(kind, fields=""):
    """A typed document in one line, from the inside of a flow mapping."""
    return f"{{apiVersion: v1alpha1, kind: {kind}, {fields}}}\n"


def with_pem(text):
    """Put real PEM text in place of the words CERT, KEY and PKCS8."""
    pem = {
        "CERT": secrets().pem("certs.k8s.crt"),
        "KEY": secrets().pem("certs.k8s.key"),
        "PKCS8": secrets().pem("certs.os.key").replace("ED25519 ", ""),
    }
    return re.sub(r"\b(CERT|KEY|PKCS8)\b", lambda match: json.dumps(pem[match[0]]), text)


@functools.cache
def examples():
    path = judges.data("examples.yaml")
    return reader.load_map(with_pem(path.read_text()), path.name)

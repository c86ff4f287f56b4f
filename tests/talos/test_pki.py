import base64
import copy
import json
import subprocess
import sys

import pytest
from cryptography import x509
from ruamel import yaml

from talm_py import errors
from talm_py.talos import bundle, pki
from tests import judges


@pytest.fixture(scope="module")
def ours():
    return bundle.generate(rsa_service_account=False)


@pytest.fixture(scope="module")
def theirs():
    made = judges.talosctl("gen", "secrets", "--talos-version", "v1.6", "-o", "-")
    return bundle.Bundle.from_data(yaml.YAML(typ="safe").load(made.stdout), "secrets.yaml")


def profile(pem):
    certificate = x509.load_pem_x509_certificate(pem.encode())
    extensions = [
        (item.oid, item.critical, None if isinstance(item.value, x509.SubjectKeyIdentifier) else item.value)
        for item in certificate.extensions
    ]
    days = (certificate.not_valid_after_utc - certificate.not_valid_before_utc).days
    return certificate.subject, certificate.signature_algorithm_oid, days, extensions


@pytest.mark.parametrize("name", ["etcd", "k8s", "k8saggregator", "os"])
def test_authorities_look_like_those_of_talosctl(ours, theirs, name):
    assert profile(ours.pem(f"certs.{name}.crt")) == profile(theirs.pem(f"certs.{name}.crt"))
    assert ours.pem(f"certs.{name}.key").splitlines()[0] == theirs.pem(f"certs.{name}.key").splitlines()[0]


@pytest.mark.sampled
@pytest.mark.parametrize(("rsa", "label"), [(True, "RSA PRIVATE KEY"), (False, "EC PRIVATE KEY")])
def test_talosctl_makes_a_valid_config_from_our_secrets(tmp_path, rsa, label):
    made = bundle.generate(rsa_service_account=rsa)
    assert label in made.pem("certs.k8sserviceaccount.key")
    (tmp_path / "secrets.yaml").write_text(json.dumps(made.data))
    arguments = ["gen", "config", "lab", "https://192.0.2.1:6443", "--with-secrets", "secrets.yaml"]
    generated = judges.talosctl(*arguments, cwd=tmp_path)
    assert generated.returncode == 0, generated.stderr
    assert made.get("certs.os.key") in (tmp_path / "controlplane.yaml").read_text()
    assert judges.talosctl("validate", "-m", "metal", "-c", tmp_path / "controlplane.yaml").returncode == 0


@pytest.mark.parametrize("whose", ["ours", "theirs"])
def test_a_client_certificate_chains_to_its_authority(whose, request):
    secrets = request.getfixturevalue(whose)
    ca = pki.Pair(secrets.pem("certs.os.crt"), secrets.pem("certs.os.key"))
    leaf = x509.load_pem_x509_certificate(pki.issue_client(ca, ["os:admin"]).crt.encode())
    leaf.verify_directly_issued_by(x509.load_pem_x509_certificate(ca.crt.encode()))
    assert leaf.subject.rfc4514_string() == "O=os:admin"


def test_a_key_of_another_authority_is_refused(ours):
    with pytest.raises(pki.PkiError, match="does not belong"):
        pki.issue_client(pki.Pair(ours.pem("certs.os.crt"), pki.new_key("ed25519")), ["os:admin"])


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("cluster.id", None, "cluster.id is missing"),
        ("certs.os", "hunter2", "certs.os.crt is missing"),
        ("trustdinfo.token", ["hunter2"], "trustdinfo.token is not a string"),
        ("cluster.secret", "ENC[hunter2]", "cluster.secret is still encrypted"),
        ("certs.k8s.key", "hunter2", "certs.k8s.key is not base64 of a PEM private key"),
        ("certs.k8s.crt", base64.b64encode(b"hunter2").decode(), "certs.k8s.crt is not base64 of a PEM cert"),
        ("secrets.secretboxencryptionsecret", "", "secretboxencryptionsecret is missing"),
    ],
)
def test_a_bad_bundle_names_the_key_and_not_the_value(ours, path, value, message):
    data = holder = copy.deepcopy(ours.data)
    *parents, last = path.split(".")
    for key in parents:
        holder = holder[key]
    holder[last] = value
    with pytest.raises(errors.TalmError, match=message) as caught:
        bundle.Bundle.from_data(data, "secrets.yaml")
    assert "hunter2" not in str(caught.value)


def test_secret_values_leave_out_what_is_public(ours):
    values = ours.secret_values()
    assert len(set(values)) == 9
    assert not {ours.get("cluster.id"), ours.get("certs.os.crt")} & set(values)
    assert ours.get("secrets.aescbcencryptionsecret") == ""
    assert not any(value in repr(ours) for value in values)


def test_reading_secrets_and_targets_imports_nothing_slow():
    code = "import sys, talm_py.api.target, talm_py.api.failures, talm_py.api.model; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=judges.ROOT, text=True).split()
    assert "talm_py.talos.bundle" in loaded
    assert not {"cryptography", "grpclib", "asyncio"} & set(loaded)

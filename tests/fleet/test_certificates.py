"""`talosconfig` with a role and a lifetime, and the certificates that `status` warns of."""

import datetime
import json

import pytest
from cryptography import x509

from talm_py.api import talosconfig
from talm_py.talos import bundle, pki
from talm_py.yamltree import reader, writer


def test_a_role_and_a_lifetime_go_into_the_certificate(project, tmp_path):
    path, before = tmp_path / "oncall", project.files()
    project.ok(
        "talosconfig", "--talosconfig", path, "--roles", "os:reader,os:etcd:backup", "--crt-ttl", "12h"
    )
    issued = talosconfig.credentials(reader.load_data(path.read_text(), "oncall"), "oncall").crt
    start, end = pki.validity(issued)
    roles = {part.value for part in x509.load_pem_x509_certificate(issued.encode()).subject}
    assert (roles, end - start) == ({"os:reader", "os:etcd:backup"}, datetime.timedelta(hours=12))
    assert project.files() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--roles", "reader"), "is not one of os:admin"),
        (("--roles", "os:reader"), "would replace the project's admin certificate"),
        (("--crt-ttl", "30d"), "is not a duration"),
    ],
)
def test_a_slip_issues_nothing(project, flags, message):
    before, result = project.files(), project.run("talosconfig", *flags)
    assert (result.code, message in result.err, project.files()) == (2, True, before)


@pytest.mark.exhaustive
def test_status_warns_from_thirty_days_before_the_end(cluster, monkeypatch):
    project = cluster().project

    def expiring():
        result = project.ok("status", "-o", "json")
        found = json.loads(result.out)["expiringCertificates"]
        assert all(f"{each['file']}: {each['name']} expires on" in result.err for each in found)
        return [(each["file"], each["name"]) for each in found]

    project.ok("talosconfig", "--crt-ttl", "721h")
    project.ok("kubeconfig", "-f", "nodes/cp1.yaml")
    assert expiring() == []
    project.ok("talosconfig", "--crt-ttl", "719h")
    monkeypatch.setattr(pki, "CA_LIFETIME", datetime.timedelta(days=3))
    ending = bundle.encode_pem(pki.new_ca("etcd", "ecdsa").crt)
    secrets, kubeconfig = (
        reader.load_data(project.read(name), name) for name in ("secrets.yaml", "kubeconfig")
    )
    secrets["certs"]["etcd"]["crt"] = kubeconfig["users"][0]["user"]["client-certificate-data"] = ending
    project.write("kubeconfig", writer.dump_data(kubeconfig))
    project.write("secrets.yaml", writer.dump_data(secrets))
    (project.root / "secrets.encrypted.yaml").unlink()
    assert [file for file, _ in expiring()] == ["secrets.yaml", "kubeconfig", "talosconfig"]

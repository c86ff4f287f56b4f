"""The archive that a control plane returns for the Kubeconfig call."""

import gzip
import tarfile

from ..talos import bundle as bundles
from ..talos import config as configs
from ..talos import pki, superseded
from ..yamltree import writer
from . import refusals


def archive(config: configs.Config) -> bytes:
    """Issue an admin's kubeconfig, packed as a node packs it."""
    content = _kubeconfig(config).encode()
    header = tarfile.TarInfo("kubeconfig")
    header.size, header.mode = len(content), 0o600
    return gzip.compress(header.tobuf() + content)  # like Talos's, it has no padding and no end marker


def _kubeconfig(config: configs.Config) -> str:
    legacy = config.legacy
    issuing = config.body("KubeAPIServerCAConfig")
    crt = issuing.text("issuingCA", "cert") or bundles.decode_pem(
        legacy.text("cluster", "ca", "crt"), "CERTIFICATE"
    )
    key = issuing.text("issuingCA", "key") or bundles.decode_pem(
        legacy.text("cluster", "ca", "key"), "PRIVATE KEY"
    )
    if not crt or not key:
        raise refusals.Refusal(refusals.Code.UNKNOWN, "the config has no Kubernetes CA to sign with")
    admin = pki.issue_client(pki.Pair(crt, key), ["system:masters"], common_name="admin")
    name = superseded.setting_text(config, "cluster.clusterName")
    server = superseded.setting_text(config, "cluster.controlPlane.endpoint")
    user = f"admin@{name}"
    identity = {
        "client-certificate-data": bundles.encode_pem(admin.crt),
        "client-key-data": bundles.encode_pem(admin.key),
    }
    cluster = {"server": server, "certificate-authority-data": bundles.encode_pem(crt)}
    return writer.dump_data(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": user, "user": identity}],
            "contexts": [{"name": user, "context": {"cluster": name, "namespace": "default", "user": user}}],
            "current-context": user,
        }
    )

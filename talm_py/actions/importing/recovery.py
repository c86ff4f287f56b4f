"""The cluster's secrets, read back from a control plane's config of any shape."""

from collections.abc import Mapping
from typing import Any

from ... import errors
from ...talos import bundle as bundles
from ...talos import config as configs
from ...talos import superseded

# A secret's place in the bundle, and in v1alpha1.
_PLACES = {
    "cluster.id": "cluster.id",
    "cluster.secret": "cluster.secret",
    "secrets.bootstraptoken": "cluster.token",
    "secrets.secretboxencryptionsecret": "cluster.secretboxEncryptionSecret",
    "secrets.aescbcencryptionsecret": "cluster.aescbcEncryptionSecret",
    "trustdinfo.token": "machine.token",
    "certs.etcd.crt": "cluster.etcd.ca.crt",
    "certs.etcd.key": "cluster.etcd.ca.key",
    "certs.k8s.crt": "cluster.ca.crt",
    "certs.k8s.key": "cluster.ca.key",
    "certs.k8saggregator.crt": "cluster.aggregatorCA.crt",
    "certs.k8saggregator.key": "cluster.aggregatorCA.key",
    "certs.k8sserviceaccount.key": "cluster.serviceAccount.key",
    "certs.os.crt": "machine.ca.crt",
    "certs.os.key": "machine.ca.key",
}
_IDENTITY = {"certs.os.crt": "Talos CA", "certs.k8s.crt": "Kubernetes CA", "cluster.id": "cluster id"}
_ETCD_KEYS = {name: f"secrets.{name}encryptionsecret" for name in ("secretbox", "aescbc")}
# A cluster runs without these, and a bundle cannot lack them.
_OPTIONAL = ("cluster.id", "cluster.secret", _ETCD_KEYS["secretbox"])


def recover(by_label: Mapping[str, configs.Config], notes: list[errors.Problem]) -> bundles.Bundle:
    """Build the secrets bundle from the configs of one cluster, which must include a control plane's."""
    held = {label: _read_secrets(config) for label, config in by_label.items()}
    _check_one_cluster(held)
    planes = [label for label, config in by_label.items() if config.is_controlplane]
    if not planes:
        raise errors.TalmError(
            "only workers are named, and a worker's config lacks the cluster's keys",
            hint="name a control plane too",
        )
    source = max(planes, key=lambda label: len(held[label]))
    found, where = held[source], errors.Location(source)
    missing = [path for path in _PLACES if path not in found and path != _ETCD_KEYS["aescbc"]]
    if _ETCD_KEYS["aescbc"] in found:
        missing = [path for path in missing if path != _ETCD_KEYS["secretbox"]]
    if needed := [_PLACES[path] for path in missing if path not in _OPTIONAL]:
        hint = "import a control plane's whole config, not a patch or a redacted copy"
        raise errors.TalmError(f"the config lacks the secrets {', '.join(needed)}", where=where, hint=hint)
    if missing:
        spare = bundles.generate(rsa_service_account=False)
        found |= {path: spare.get(path) for path in missing}
        names = ", ".join(_PLACES[path] for path in missing)
        message = f"the cluster has no {names}: secrets.yaml holds a new one, which no imported node gets"
        hint = "give a node that you add the same `$patch: delete` in its own part"
        if _ETCD_KEYS["secretbox"] in missing:
            hint += ", or as a control plane it stores Secrets that the others cannot read"
        notes.append(errors.Problem(message, where, hint))
    data: dict[str, Any] = {}
    for path in filter(found.__contains__, _PLACES):
        *sections, key = path.split(".")
        holder = data
        for section in sections:
            holder = holder.setdefault(section, {})
        holder[key] = found[path]
    return bundles.Bundle.from_data(data, source)


def _read_secrets(config: configs.Config) -> dict[str, str]:
    found = {}
    for path, legacy in _PLACES.items():
        if path.startswith("certs."):
            found[path] = superseded.encoded_pem(config, legacy)
            continue
        text = "".join(config.body(place.kind).text(*place.keys) for place in superseded.new_places(legacy))
        found[path] = text or config.legacy.text(*legacy.split("."))
    for resource in config.body("KubeEtcdEncryptionConfig").maps("config", "resources"):
        for provider in resource.maps("providers"):
            for name, path in _ETCD_KEYS.items():
                for key in provider.maps(name, "keys"):
                    found[path] = found[path] or key.text("secret")
    # `talosctl` masks a secret with asterisks.
    return {path: text for path, text in found.items() if text.strip("*")}


def _check_one_cluster(held: Mapping[str, Mapping[str, str]]) -> None:
    for path, what in _IDENTITY.items():
        owners = {found[path]: label for label, found in reversed(list(held.items())) if path in found}
        if len(owners) > 1:
            one, other = sorted(owners.values())[:2]
            raise errors.TalmError(
                f"{one} and {other} belong to different clusters: their {what} differs",
                hint="import each cluster into a folder of its own",
            )

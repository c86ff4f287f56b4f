"""Rules for the webhooks that kube-apiserver asks, and for their kubeconfigs."""

from typing import Any

from . import fields, formats, rules

rule = rules.rule
AUTHENTICATION = "KubeAuthenticationWebhookConfig"
_FLAG_PREFIX = "authentication-token-webhook-"
# kube-apiserver sees none of the host's files or programs.
_HOST_KEYS = {
    "cluster": ("certificate-authority",),
    "user": ("client-certificate", "client-key", "tokenFile", "exec", "auth-provider"),
}


def _sections(config: dict[str, Any], kind: str) -> list[tuple[object, dict[str, Any]]]:
    """Return the name and the settings of each cluster, context or user."""
    listed = config.get(f"{kind}s")
    entries = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    return [(each.get("name"), each[kind] if isinstance(each.get(kind), dict) else {}) for each in entries]


def _named(config: dict[str, Any], kind: str, name: object) -> dict[str, Any]:
    return next((body for its_name, body in _sections(config, kind) if name and its_name == name), {})


def _kubeconfig(field: fields.Field) -> None:
    config = formats.yaml_mapping(field)
    if config is None:
        return
    for kind, keys in _HOST_KEYS.items():
        for key in keys:
            if any(key in body for _, body in _sections(config, kind)):
                hint = "write certificates, keys and tokens into the kubeconfig itself"
                field.error(f"cannot use `{key}`, as kube-apiserver sees no files of the host", hint)
    context = _named(config, "context", config.get("current-context"))
    if not _named(config, "cluster", context.get("cluster")).get("server"):
        field.error("needs a `current-context` whose cluster has a `server`")


@rule(AUTHENTICATION)
def _authentication(webhook: fields.Field) -> None:
    if webhook["kubeconfig"].required():
        _kubeconfig(webhook["kubeconfig"])
    webhook["version"].one_of(("", "v1", "v1beta1"))
    webhook["cacheTTL"].not_negative()
    for flag in webhook.findings.legacy["cluster.apiServer.extraArgs"]:
        if str(flag.key).startswith(_FLAG_PREFIX):
            flag.clash(webhook)


@rule("KubeAPIServerConfig", since="v1.15")
def _authentication_flags(server: fields.Field) -> None:
    for flag in server["extraArgs"]:
        if str(flag.key).startswith(_FLAG_PREFIX):
            flag.error("is not allowed", f"set it in a {AUTHENTICATION} document")


@rule("KubeAuthorizerConfig", since="v1.15")
def _authorization(authorizer: fields.Field) -> None:
    kubeconfig, connection = authorizer["kubeconfig"], authorizer["webhook.connectionInfo"]
    if authorizer["name"]:
        authorizer["name"].must_be("a DNS name in lower case", formats.is_subdomain)
    if authorizer["type"].text != "Webhook":
        if kubeconfig:
            kubeconfig.error("needs `type` to be Webhook")
    elif kubeconfig and connection.present:
        connection.clash(kubeconfig, "Talos writes `connectionInfo` itself")
    elif kubeconfig:
        _kubeconfig(kubeconfig)
    elif connection["type"].text == "KubeConfigFile":
        hint = "put the file's text in `kubeconfig`, and remove `connectionInfo`"
        connection["type"].error(
            "cannot be KubeConfigFile, as kube-apiserver sees no files of the host", hint
        )
    elif authorizer["webhook"] and not connection.present:
        kubeconfig.required()

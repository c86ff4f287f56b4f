"""Rules for etcd's documents."""

from . import fields, formats, pem, rules

rule = rules.rule


@rule("EtcdCAConfig")
def _authority(document: fields.Field) -> None:
    if document["issuingCA"].required():
        pem.authority(document["issuingCA"])
    for accepted in document["acceptedCAs"]:
        pem.certificates(accepted)


@rule("EtcdMemberConfig")
def _member(member: fields.Field) -> None:
    for subnet in (*member["advertisedSubnets"], *member["listenSubnets"]):
        formats.subnet_filter(subnet)
    if not member.findings.document("EtcdCAConfig").present and not member.findings.legacy["cluster.etcd.ca"]:
        member.error("needs an EtcdCAConfig document")

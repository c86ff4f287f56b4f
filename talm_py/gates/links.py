"""Links that a config names, and that the node neither has nor would get."""

from collections.abc import Iterator

from .. import errors
from ..discovery.forecast import links as linking
from ..discovery.forecast import selectors
from ..machine import facts
from ..talos import network
from . import lockout, model

_LINKS_OF_TALOS = ("lo", "kubespan", "siderolink")


def missing(subject: model.Subject) -> list[errors.Problem]:
    declared = network.declared(subject.config)
    found = {link.id: link.spec for link in lockout.surroundings(subject).all(facts.LINKS)}
    built = linking.build(found, declared, {})
    made = {link.name for link in declared.links if link.kind != "link"}
    made |= {veth.body.text("peer", "name") for veth in subject.config.all("VethConfig")}
    present = {*found, *built.specs, *built.names, *made, *_LINKS_OF_TALOS, ""}
    nics = [name for name, spec in found.items() if selectors.physical(spec)]
    hint = f"the node has {', '.join(nics) or 'no NIC'}"
    problems = [
        errors.Problem(f"the node has no link `{name}`, and the config makes none", where, hint)
        for name, where in dict(reversed(list(_named(subject, declared)))).items()
        if name not in present
    ]
    for link in declared.links:
        for selector in [*filter(None, [link.selector] * link.up), *link.member_selectors]:
            if not selectors.legacy_links(selector, found | built.specs):
                problems.append(
                    errors.Problem("this selector matches no link of the node", selector.where, hint)
                )
    return problems


def _named(subject: model.Subject, declared: network.Network) -> Iterator[tuple[str, errors.Location]]:
    for link in declared.links:
        if not link.origin.get("ignore"):
            yield from ((name, link.origin.where) for name in (link.name, link.parent))
            yield from ((member.text, member.where) for member in link.members)
    yield from ((vip.link, vip.origin.where) for vip in declared.vips)
    yield from ((each.name, each.body.where) for each in subject.config.all("EthernetConfig"))

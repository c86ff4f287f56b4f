"""A machine's hostname and DNS resolvers. Talos refuses a config that has them in both shapes."""

import contextlib
import hashlib
from typing import NamedTuple

from ..talos import config as configs
from ..talos import contract as contracts
from ..talos import literals, superseded
from ..yamltree import nodes
from . import facts

_DEFAULT_SERVERS = ["1.1.1.1", "8.8.8.8"]


class Hostname(NamedTuple):
    """The hostname of a config. `name` is "" where that is left to DHCP, or else to the `automatic` rule."""

    name: str
    automatic: str
    origin: nodes.Node | None


class NameServer(NamedTuple):
    """A DNS server. With no `protocol` it speaks plain DNS."""

    address: str
    protocol: str = ""
    tls_server_name: str = ""

    def as_status(self) -> facts.Spec:
        """Return the server as a ResolverStatus lists it."""
        return {
            "addr": self.address,
            "protocol": self.protocol or "Do53",
            "tlsServerName": self.tls_server_name,
        }


class Resolver(NamedTuple):
    """The DNS settings of a config. `search_domains` is None where it does not say, which is not the same as none."""

    servers: list[NameServer]
    search_domains: list[str] | None
    searches_own_domain: bool


def hostname(config: configs.Config) -> Hostname:
    """Read the hostname that a config sets."""
    written = superseded.find_setting(config, "machine.network.hostname")
    if config.find("HostnameConfig"):
        automatic = config.body("HostnameConfig").text("auto") or "off"
    else:
        automatic = (
            "stable" if config.legacy.get("machine", "features", "stableHostname") else "from the address"
        )
    return Hostname(written.text if isinstance(written, nodes.Scalar) else "", automatic, written)


def resolver(config: configs.Config) -> Resolver:
    """Read the name servers and search domains that a config sets."""
    legacy = config.legacy.scalars("machine", "network", "nameservers")
    servers = [NameServer(_spell(each.text)) for each in legacy] + [
        NameServer(_spell(each.text("address")), each.text("protocol"), each.text("tlsServerName"))
        for each in config.body("ResolverConfig").maps("nameservers")
    ]
    # An empty list of domains means something, so the first place that has the key counts.
    places = superseded.all_places("machine.network.searchDomains")
    written = (config.body(place.kind).get(*place.keys) for place in places)
    domains = next((each for each in written if each is not None), None)
    no_default = superseded.find_setting(config, "machine.network.disableSearchDomain")
    return Resolver(servers, domains, not no_default)


def hostname_status(wanted: Hostname, found: facts.Facts, *, leased: bool) -> facts.Spec:
    """Return the HostnameStatus that a machine ends up with."""
    before = found.spec(facts.HOSTNAME)
    if wanted.name:
        name, _, domain = wanted.name.partition(".")
        return {"hostname": name, "domainname": domain}
    # A name that Talos made up is made up again; any other came with the lease, and goes with it.
    if before and (leased or str(before.get("hostname")).startswith("talos-")):
        return before
    digest = hashlib.sha256(f"{found.uuid} {before}".encode()).hexdigest()
    return {"hostname": f"talos-{digest[:3]}-{digest[3:6]}", "domainname": ""}


def resolver_status(
    wanted: Resolver, offered: facts.Spec, host: facts.Spec, release: contracts.Contract
) -> facts.Spec:
    """Return the ResolverStatus that a machine ends up with. `offered` is what DHCP hands out."""
    domains = list(wanted.search_domains or ())
    if wanted.search_domains is None or not release.search_domains_override:
        domains += offered.get("searchDomains") or ()
        domains += [host["domainname"]] if host.get("domainname") and wanted.searches_own_domain else []
    servers = [server.address for server in wanted.servers]
    status: facts.Spec = {"dnsServers": servers or offered.get("dnsServers") or _DEFAULT_SERVERS}
    if any(server.tls_server_name for server in wanted.servers):
        status["nameServers"] = [server.as_status() for server in wanted.servers]
    return status | {"searchDomains": list(dict.fromkeys(domains))}


def _spell(text: str) -> str:
    with contextlib.suppress(ValueError):
        return literals.spell_address(literals.address(text))
    return text

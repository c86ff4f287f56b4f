"""The gates that need no live node. `validate` reports what they find."""

from .. import errors
from ..compose import node as composition
from ..machine import firewall as firewalls
from ..machine import lint, state
from ..talos import compatibility, contract
from . import cluster, disks, firewall, installer, lockout, model


def find_errors(composed: composition.Composed) -> list[errors.Problem]:
    """Report what `apply` would refuse on any node: a fault of the config, or a firewall that admits nobody."""
    machine = composed.machine
    found, wall = lint.find_faults(machine), machine.firewall
    has_tunnel = machine.has_kubespan or machine.config.find("SideroLinkConfig")
    if wall.filters and not has_tunnel and not _admits_anyone(composed):
        found.append(errors.Problem(f"{firewall.closes_api()} to everyone", *wall.blame(firewalls.API_PORT)))
    return list(map(composed.render.point_at_template, found))


def _admits_anyone(composed: composition.Composed) -> bool:
    """Anyone, that is, who can reach an address that the node is dialled at."""
    recorded = state.read(composed.machine.facts).ips if composed.machine.facts else {}
    versions = [6 if ":" in host else 4 for host in cluster.hosts_of(composed.file) if host in recorded]
    wall = composed.machine.firewall
    return any(wall.sources(firewalls.API_PORT, version=version) for version in versions or (4, 6))


def find_warnings(composed: composition.Composed) -> list[errors.Problem]:
    """Warn of what `apply` would object to if the node still is as recorded."""
    recorded = composed.machine.facts
    if recorded is None:
        return []
    subject = model.Subject(composed=composed, live=recorded, running=None)
    machine = composed.machine
    found = [*machine.missing_links, *_lock_outs(subject), *disks.check_recorded(composed)]
    found += installer.check_recorded(composed)
    if machine.release > machine.config.contract:  # else the lint checks the pin's range
        found += compatibility.kubernetes_problems(machine.config, machine.release)[:1]
    return list(map(composed.render.point_at_template, found))


def note_older_release(composed: composition.Composed) -> list[errors.Problem]:
    """Point out a node that ran an older release than the pin. It is no fault, as it may be upgraded by now."""
    recorded, pin = composed.machine.facts, composed.config.contract
    problem = contract.newer_pin(pin, recorded.version) if recorded and pin.pinned else None
    return [problem.in_file(composed.file.file)] if problem else []


def _lock_outs(subject: model.Subject) -> list[errors.Problem]:
    """Only for an address whose source the facts tell: any other may be the platform's, and stay."""
    machine, recorded = subject.composed.machine, state.read(subject.live)
    if not machine.links_are_known:
        return []

    def is_at_stake(ip: str) -> bool:
        link = machine.links.get(recorded.ips[ip])
        is_configured = link is not None and not link.has_default_dhcp
        return is_configured or recorded.layers.get(ip) == "operator"

    dialled = cluster.hosts_of(subject.composed.file, endpoints=True)
    hosts = [host for host in dialled if host in recorded.ips and is_at_stake(host)]
    forecast = lockout.forecast(subject.change, hosts[0], hosts[1:], "") if hosts else lockout.Forecast()
    return forecast.problems if forecast.lost else []

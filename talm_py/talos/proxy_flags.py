"""kube-proxy's flags, and the fields of its configuration file that mean the same."""

from collections.abc import Sequence
from typing import NamedTuple

# Beside `--config`, it ignores all others.
STILL_READ = ("hostname-override", "v", "vmodule", "logging-format", "log-flush-frequency")
_BOOLEANS = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)


class Field(NamedTuple):
    """A field by its dotted path. A `dict` is a set of feature gates."""

    path: str
    type: type = str

    def parse(self, given: Sequence[str]) -> object:
        """Read the values of a flag, which may be given more than once. Raises ValueError."""
        words = [word.strip() for text in given for word in text.split(",") if word.strip()]
        if self.type is list:
            return words
        if self.type is dict:
            return {name: _boolean(state) for name, _, state in (word.partition("=") for word in words)}
        *_, last = given
        return _boolean(last) if self.type is bool else self.type(last)


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise ValueError("not a boolean")
    return _BOOLEANS[text.lower()]


FIELDS = {
    "bind-address": Field("bindAddress"),
    "bind-address-hard-fail": Field("bindAddressHardFail", bool),
    "cluster-cidr": Field("clusterCIDR"),
    "config-sync-period": Field("configSyncPeriod"),
    "conntrack-max-per-core": Field("conntrack.maxPerCore", int),
    "conntrack-min": Field("conntrack.min", int),
    "conntrack-tcp-be-liberal": Field("conntrack.tcpBeLiberal", bool),
    "conntrack-tcp-timeout-close-wait": Field("conntrack.tcpCloseWaitTimeout"),
    "conntrack-tcp-timeout-established": Field("conntrack.tcpEstablishedTimeout"),
    "conntrack-udp-timeout": Field("conntrack.udpTimeout"),
    "conntrack-udp-timeout-stream": Field("conntrack.udpStreamTimeout"),
    "detect-local-mode": Field("detectLocalMode"),
    "feature-gates": Field("featureGates", dict),
    "healthz-bind-address": Field("healthzBindAddress"),
    "iptables-localhost-nodeports": Field("iptables.localhostNodePorts", bool),
    "ipvs-exclude-cidrs": Field("ipvs.excludeCIDRs", list),
    "ipvs-min-sync-period": Field("ipvs.minSyncPeriod"),
    "ipvs-scheduler": Field("ipvs.scheduler"),
    "ipvs-strict-arp": Field("ipvs.strictARP", bool),
    "ipvs-sync-period": Field("ipvs.syncPeriod"),
    "ipvs-tcp-timeout": Field("ipvs.tcpTimeout"),
    "ipvs-tcpfin-timeout": Field("ipvs.tcpFinTimeout"),
    "ipvs-udp-timeout": Field("ipvs.udpTimeout"),
    "kube-api-burst": Field("clientConnection.burst", int),
    "kube-api-content-type": Field("clientConnection.contentType"),
    "kube-api-qps": Field("clientConnection.qps", float),
    "metrics-bind-address": Field("metricsBindAddress"),
    "nodeport-addresses": Field("nodePortAddresses", list),
    "oom-score-adj": Field("oomScoreAdj", int),
    "pod-bridge-interface": Field("detectLocal.bridgeInterface"),
    "pod-interface-name-prefix": Field("detectLocal.interfaceNamePrefix"),
    "profiling": Field("enableProfiling", bool),
    "proxy-mode": Field("mode"),
    "show-hidden-metrics-for-version": Field("showHiddenMetricsForVersion"),
}

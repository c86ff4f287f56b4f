"""How the API of a running node differs between Talos releases."""

from dataclasses import dataclass

import semver

from .. import errors
from ..talos import contract as contracts
from ..talos import versions

OLDEST_MINOR = 9


@dataclass(frozen=True)
class Release:
    """One version of Talos. Each property answers one question on how its API behaves."""

    tag: str
    version: semver.Version

    @property
    def minor(self) -> int:
        return self.version.minor

    @property
    def contract(self) -> contracts.Contract:
        return contracts.Contract(self.minor)

    @property
    def checks_kubernetes_range(self) -> bool:
        return self.minor >= 11

    @property
    def needs_legacy_document(self) -> bool:
        return self.version >= "1.10.1"

    @property
    def shows_stored_config(self) -> bool:
        return self.minor >= 10

    @property
    def quotes_config_yaml(self) -> bool:
        return self.minor >= 12

    @property
    def one_api(self) -> bool:
        """Maintenance mode is the normal API with the reader role, and not a small server of its own."""
        return self.minor >= 13

    @property
    def apply_can_reboot(self) -> bool:
        return self.minor < 14

    @property
    def lists_name_servers(self) -> bool:
        return self.minor >= 14

    @property
    def has_system_partitions(self) -> bool:
        """ETCD, CRI, KUBELET and LOG can have partitions of their own."""
        return self.minor >= 14

    @property
    def refuses_apply_while_rebooting(self) -> bool:
        return self.apply_can_reboot and self._has_backport("1.12.9", then="1.13.3")

    @property
    def preserve_skips_etcd_check(self) -> bool:
        return self._has_backport("1.12.9", then="1.13.4")

    def can_follow(self, running: "Release") -> bool:
        """Tell whether this release's installer replaces `running`: up by two minor releases at most, down by one."""
        return -1 <= self.minor - running.minor <= 2

    def _has_backport(self, first: str, *, then: str) -> bool:
        """Whether this has a change that reached one minor release at `first`, and the next at `then`."""
        return self.version >= (first if self.minor == semver.Version.parse(first).minor else then)


def parse(version: str) -> Release:
    """Return the release of a version. One with no patch number stands for the last of that minor."""
    contract = contracts.parse(version)
    if contract.minor < OLDEST_MINOR:
        raise errors.TalmError(
            f"Talos {version} cannot be simulated", hint=f"the oldest simulated release is v1.{OLDEST_MINOR}"
        )
    tag = "v" + version.strip().removeprefix("v") if version.count(".") > 1 else contract.default_release
    if (parsed := versions.parse(tag)) is None:
        raise errors.TalmError(f"`{version}` is not a Talos version", hint="write it like v1.12 or v1.12.6")
    return Release(tag, parsed.finalize_version())

"""From v1.14 no search domains at all is a setting, which differs from leaving them to DHCP."""

import pytest

from talm_py.machine import host
from talm_py.talos import delta, diff
from talm_py.yamltree import writer
from tests.talos import samples


def with_domains(*lists, release="v1.14"):
    patches = (samples.document("ResolverConfig", f"searchDomains: {{domains: {each}}}") for each in lists)
    return samples.composed(*patches, release=release).normalised()


@pytest.mark.parametrize("lists", [["[]"], ["[a.example]", "[]"], ["[a.example]", "[{$patch: replace}]"]])
@pytest.mark.parametrize("release", ["v1.14", "v1.15"])
def test_the_empty_list_is_sent(lists, release):
    sent = samples.loaded(with_domains(*lists, release=release).dump(), release)
    assert host.resolver(sent).search_domains == []


def test_v1alpha1_keeps_it_too():
    older = samples.loaded(samples.generated("v1.11").dump(), "v1.14")
    sent = samples.patched(older, "machine: {network: {searchDomains: []}}").normalised()
    assert sent.legacy.get("machine", "network", "searchDomains") == []


def test_before_v1_14_it_means_nothing():
    assert host.resolver(with_domains("[]", release="v1.13")).search_domains is None
    assert host.resolver(with_domains("[a.example]", "[]", release="v1.13")).search_domains == ["a.example"]


@pytest.mark.parametrize(("old", "new"), [([], ["[]"]), (["[]"], []), (["[a.example]"], ["[]"])])
def test_it_shows_in_a_diff_and_survives_an_import(old, new):
    before, after = with_domains(*old), with_domains(*new)
    assert diff.changes(before, after)
    patch = writer.dump(delta.make_patch(before, after))
    assert samples.patched(before, patch).normalised().dump() == after.dump()

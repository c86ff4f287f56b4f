import pytest

from talm_py.talos import versions


def test_versions_sort_in_the_order_of_publication():
    ordered = ["v1.9.6", "1.10.0-alpha.2", "v1.10.0-alpha.10", "v1.10.0-rc.1", " v1.10.0 ", "v1.10.10"]
    assert sorted(ordered[1::2] + ordered[::2], key=versions.parse) == ordered


@pytest.mark.parametrize("text", ["", "latest", "v1.12", "vv1.12.0", "1.12.x"])
def test_what_is_no_full_version(text):
    assert versions.parse(text) is None


@pytest.mark.parametrize(
    ("image", "wanted"),
    [
        ("registry.example:5000/kubelet:v1.33.2", "v1.33.2"),
        ("kubelet:v1.33.2-fat@sha256:00", "v1.33.2-fat"),
        ("kubelet:v1.33", "v1.33.0"),
        ("kubelet:v1.33-fat", None),
        ("kubelet:1.33.2", None),
        ("registry.example:5000/kubelet", None),
        ("kubelet@sha256:00", None),
    ],
)
def test_the_version_of_an_image(image, wanted):
    found = versions.parse_image(image, partial=True)
    assert (found and versions.spell(found)) == wanted

import hypothesis
import pytest
from hypothesis import strategies

from talm_py import errors
from talm_py.talos import cel, contract

DISK = {
    "dev_path": "/dev/nvme0n1",
    "size": 960 * 10**9,
    "model": "EXAMPLE NVMe",
    "symlinks": ["/dev/by-id/a"],
}
LINK = {
    "type": "ether",
    "permanentAddr": "02:00:5e:00:53:01",
    "driver": "e1000",
    "speedMbit": 1000,
    "mtu": 1500,
}
LINK |= {"pciID": "8086:100E", "operationalState": "up", "flags": "UP,BROADCAST", "altNames": ["enp0s3"]}


@pytest.mark.parametrize(
    ("scope", "expression"),
    [
        ("DISK", 'disk.size > 100u * GB && !system_disk && disk.transport in ["nvme", "sata",]'),
        ("DISK", "disk.symlinks.exists(s, glob('/dev/*', s)) || has(disk.wwid)"),
        ("DISK", r"disk.model.matches(r'\d+') ? disk.symlinks.map(s, size(s))[0] > 1 : false"),
        ("DISK", "--disk.rotational && !!!system_disk"),
        ("VOLUME", "volume.partition_label == 'a,]' && disk.rotational"),
        ("LINK", "mac(link.permanent_addr).startsWith('02:') && link.type == 1 && link.vlan.vid == 1u"),
        ("OOM_TRIGGER", "memory_full_avg10 > 12.0 && time_since_trigger > duration('500ms')"),
        (
            "OOM_TRIGGER",
            "multiply_qos_vectors(d_qos_memory_full_total, {System: 8.0, Podruntime: 4.0}) > 3.0",
        ),
        (
            "OOM_RANKING",
            "memory_max.hasValue() ? 0.0 : {Besteffort: 1.0}[class] * double(memory_peak.orValue(0u))",
        ),
        ("OOM_RANKING", "{Besteffort: 1.0}[?class].orValue(0.0)"),
    ],
)
def test_sound_expression(scope, expression):
    assert cel.check(expression, cel.Scope[scope]) is None


@pytest.mark.parametrize(
    ("scope", "expression", "said"),
    [
        ("DISK", "disk.size >", "not valid CEL"),
        ("DISK", "disk.size", "must give a bool, not a uint"),
        ("DISK", "dyn(true)", "not a dyn"),
        ("DISK", "disk.size > 100 * GB", "100u * GB"),
        ("DISK", "disk.size > 100", "applies `>` to uint and int"),
        ("DISK", "disk.modle == 'a'", "did you mean `model`?"),
        ("DISK", "disk.transport == nvme", "text needs quotes"),
        ("DISK", "disk.model.lowerAscii() == 'a'", "unknown function"),
        ("DISK", r"disk.model.matches('\d')", "unknown escape"),
        ("DISK", "disk.size > 18446744073709551616u", "out of range"),
        ("DISK", "disk.model.exists(c, true)", "on a list"),
        ("DISK", "disk.symlinks.all(s, s)", "not true or false"),
        ("DISK", "(" * 2000 + "true" + ")" * 2000, "nested too deeply"),
        ("VOLUME", "glob('a', volume.name)", "unknown function"),
        ("LINK", "link.mtu > 1u * KiB", "unknown variable"),
        ("LINK", "link.permanent_addr == '02:00'", "bytes and string"),
        ("OOM_RANKING", "1.", "no digit after its point"),
        ("OOM_RANKING", "memory_max", "must give a double"),
    ],
    ids=lambda value: value[:40],
)
def test_faulty_expression(scope, expression, said):
    fault = cel.check(expression, cel.Scope[scope])
    assert said in f"{fault.complaint} {fault.hint}"


def test_a_field_exists_from_its_release():
    expression = "'a' in disk.symlinks"
    assert (
        cel.check(expression, cel.Scope.DISK, contract.parse("v1.9")).hint == "a later Talos release has it"
    )
    assert cel.check(expression, cel.Scope.DISK, contract.parse("v1.10")) is None


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("disk.size > 900u * GB && disk.size < 900u * GiB", True),
        ("disk.size >= 1u * TB", False),
        ("glob('EXAMPLE*', disk.model) && '/dev/by-id/a' in disk.symlinks", True),
        ("disk.serial == '' && !disk.rotational && size(disk.secondary_disks) == 0", True),
        ("system_disk", False),
    ],
)
def test_disk_selector(expression, expected):
    assert cel.disk_matches(expression, DISK) is expected


def test_system_disk():
    assert cel.disk_matches("system_disk", DISK, system_disk=True)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("mac(link.permanent_addr) == '02:00:5e:00:53:01'", True),
        ("glob('52:*', mac(link.permanent_addr))", False),
        ("link.speed_megabits >= 1000 && link.mtu == 1500u && link.pciid == '8086:100E'", True),
        (
            "link.type == 1 && link.operational_state == 6 && link.flags == 3u && 'enp0s3' in link.alt_names",
            True,
        ),
    ],
)
def test_link_selector(expression, expected):
    assert cel.link_matches(expression, LINK) is expected


@pytest.mark.parametrize("expression", ["disk.symlinks[3] == 'a'", "disk.nothing"])
def test_a_selector_that_cannot_be_evaluated_is_an_error(expression):
    with pytest.raises(errors.TalmError, match="the selector"):
        cel.disk_matches(expression, DISK)


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [("*", "", True), ("a*c", "abc", True), ("a*a", "a", False), ("*b*b", "ab", False), ("a?", "ab", False)],
)
def test_glob(pattern, text, expected):
    assert cel.glob(pattern, text) is expected


@hypothesis.settings(max_examples=60, deadline=None, derandomize=True, database=None)
@hypothesis.given(strategies.text("a \"'\\\n\t\x00,]é😀x1", max_size=8))
def test_quoted_text_means_itself(text):
    assert cel.disk_matches(f"disk.model == {cel.quote(text)}", {"model": text})

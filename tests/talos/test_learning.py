"""Learning a release from its published schema. With TALOS_SOURCE, also from Talos's own."""

import json
import os
import pathlib

import pytest

from talm_py import errors
from talm_py.actions import machineconfig
from talm_py.talos import config, contract, diff, impact, schema, validation
from talm_py.talos.learning import novelty, outline, published
from tests import judges
from tests.talos import published_samples as made
from tests.talos import samples
from tests.talos.published_samples import INTEGER, NEXT, STRING, array, kind, ref, struct
from tests.talos.samples import document

VOLUME = "name: a, provisioning: {diskSelector: {match: 'true'}, minSize: 1GB}"


def taught(text=None, release=NEXT, allowed=()):
    """The schema of a project that has stored the text, and read it back."""
    stored = novelty.learn(text or made.sample(release), "schema.json").dump()
    return schema.Schema(release, allowed, [outline.parse(stored, "stored.yaml", release)])


def compose(*patches, by=None):
    by = by or taught()
    return samples.patched(config.load(samples.generated(str(by.contract)).dump(), "base", by), *patches)


def judge(*patches, by=None):
    try:
        verdict = validation.validate(compose(*patches, by=by))
    except errors.TalmError as error:
        verdict = validation.Verdict(list(error.problems), [])
    return [each.message for each in verdict.errors], [
        each.message for each in verdict.warnings if "schema" in each.message
    ]


def tunnel(fields=""):
    return document("TunnelConfig", f"name: t0, {fields}")


def test_only_what_the_tables_and_rules_lack_is_kept():
    learned = novelty.learn(made.sample(), "schema.json")
    assert (learned.contract, novelty.list_names(learned)) == (NEXT, made.NAMES)
    assert learned.kinds["WatchdogTimerConfig"] == {"patience": "number"}
    assert learned.kinds["UserVolumeConfig"] == {"filesystem": {"type": "one of hammer2"}}
    assert learned.kinds["v1alpha1"]["machine"]["logging"] == {"destinations": [{"format": "one of otlp"}]}
    assert made.DESCRIPTION not in learned.dump()
    assert outline.parse(learned.dump(), "stored.yaml", NEXT) == learned == novelty.keep_new(learned)


@pytest.mark.parametrize(
    "patch",
    [
        tunnel(),
        tunnel("mtu: 1400, up: yes, note: 1.10, mode: GRE, keepalive: 90s, extra: {a: [1]}"),
        tunnel("peers: [{address: '2001:DB8::1'}], labels: {a: 1}"),
        document("WatchdogTimerConfig", "device: /dev/watchdog0, patience: 3"),
        document("UserVolumeConfig", VOLUME + ", filesystem: {type: hammer2}"),
        "machine: {quantum: true, logging: {destinations: [{endpoint: 'udp://192.0.2.9:5', format: otlp}]}}",
    ],
)
def test_what_was_learned_is_accepted_only_by_the_schema_that_learned_it(patch):
    assert judge(patch) == ([], [])
    assert judge(patch, by=schema.Schema(NEXT))[0]


@pytest.mark.parametrize(
    ("patch", "error"),
    [
        (tunnel("mtu: '1400'"), "`TunnelConfig.mtu` must be a whole number"),
        (tunnel("mtu: 1.5"), "`TunnelConfig.mtu` must be a whole number"),
        (tunnel("up: 1"), "`TunnelConfig.up` must be true or false"),
        (tunnel("keepalive: 90"), "`TunnelConfig.keepalive` must be a duration"),
        (tunnel("peers: {address: 192.0.2.1}"), "`TunnelConfig.peers` must be a list"),
        (tunnel("peers: [{address: nas}]"), "`TunnelConfig.peers[0].address` must be an IP address"),
        (tunnel("peers: [{adress: 192.0.2.1}]"), "unknown key `TunnelConfig.peers[0].adress`"),
        (tunnel("labels: {a: [b]}"), "`TunnelConfig.labels.a` must be text"),
        (tunnel().replace("v1alpha1", "v1"), "TunnelConfig needs `apiVersion: v1alpha1`"),
        (document("UserVolumeConfig", VOLUME + ", filesystem: {type: zfs9}"), "hammer2"),
        (document("UserVolumeConfig", "name: a, filesystem: {type: hammer2}"), "provisioning"),
        (
            "machine: {logging: {destinations: [{endpoint: 'udp://192.0.2.9:5', format: xml}]}}",
            "must be json_lines",
        ),
    ],
)
def test_types_are_checked_and_the_rules_of_known_kinds_still_hold(patch, error):
    assert error in judge(patch)[0][0]


@pytest.mark.parametrize(
    ("rule", "value", "warning"),
    [
        (INTEGER, "blackhole", "is not a number"),
        (INTEGER, "0o644", None),
        (INTEGER | {"maximum": 32}, "18446744073709551615", None),
        ({"enum": ["ro", "rw"]}, "[ro, rw]", None),
        ({"enum": ["ro", "rw"]}, "[ro, sync]", "is none of the words in Talos's schema: ro, rw"),
        ({"enum": ["1.0", "1.2"]}, "1.0", None),
        ({"type": "string", "pattern": "^[a-z]$"}, "UPPER", None),
        (struct(crt=STRING), "[{crt: a}]", None),
        (struct(crt=STRING), "{cert: a}", None),
        (ref("Empty"), "udp://192.0.2.9:5", None),
        (ref("Missing"), "[1]", None),
        (array({"oneOf": [INTEGER, STRING]}), "[80, 90-99]", None),
        (ref("Loop"), "{next: {next: {next: {}}}}", None),
    ],
)
def test_where_talos_s_schema_has_been_wrong_nothing_is_refused(rule, value, warning):
    text = made.publish(
        {"a.Odd": kind("OddConfig", odd=rule), "Empty": struct(), "Loop": struct(next=ref("Loop"))}
    )
    refusals, warnings = judge(document("OddConfig", f"odd: {value}"), by=taught(text))
    assert refusals == []
    assert [warning in each for each in warnings] == [True] * bool(warning)


def test_a_kind_whose_name_lost_its_ending_has_both_spellings_unless_the_tables_have_one():
    text = made.publish(
        {"a.OddConfigV1Alpha1": kind("Odd"), "a.OOMConfigV1Alpha1": kind("OOM"), "a.Pool": kind("Pool")}
    )
    assert novelty.list_names(novelty.learn(text, "schema.json")) == ["Odd", "OddConfig", "Pool"]


def test_a_kind_in_two_api_versions_takes_both():
    text = made.publish(
        {"a.One": kind("OddConfig", size=INTEGER), "a.Two": kind("OddConfig", "v1", size=array(STRING))}
    )
    for patch in (document("OddConfig", "size: 1"), "{apiVersion: v1, kind: OddConfig, size: [a]}"):
        assert judge(patch, by=taught(text)) == ([], [])


def test_a_text_may_become_a_list_of_texts():
    release, patch = contract.parse("v1.12"), "machine: {kubelet: {extraArgs: {a: [b, c]}}}"
    values = {"type": "object", "additionalProperties": {"oneOf": [STRING, array(STRING)]}}
    text = made.publish({"Kubelet": struct(extraArgs=values)}, release, kubelet=ref("Kubelet"))
    assert judge(patch, by=taught(text, release)) == ([], [])
    assert judge(patch, by=schema.Schema(release))[0]


def test_a_section_that_the_schema_has_dropped_is_not_required_but_is_still_checked():
    release, without = contract.parse("v1.12"), "machine: {install: {$patch: delete}}"
    newer = taught(made.publish({}, release, install=None), release)
    assert novelty.list_names(newer.addition, deprecated=True) == ["machine.install"]
    assert judge(without, by=taught(release=release))[0] == ["`machine.install` is required in metal mode"]
    assert judge(without, by=newer) == ([], [])
    assert "needs `disk`" in judge(without, "machine: {install: {wipe: true}}", by=newer)[0][0]


def test_patches_merge_by_the_learned_types():
    first = tunnel(
        "mtu: 9000, up: true, note: 1.10, keepalive: 90s, peers: [{address: 192.0.2.1}, {address: 192.0.2.2}]"
    )
    second = tunnel("mtu: 0, up: no, peers: [{address: 192.0.2.1, $patch: delete}, {address: 192.0.2.3}]")
    merged = compose(first, second, document("TunnelConfig", "name: t1")).normalised()
    assert [each.name for each in merged.all("TunnelConfig")] == ["t0", "t1"]
    assert list(merged.body("TunnelConfig", "t0").data().items())[3:] == [
        ("mtu", 0),
        ("up", False),
        ("note", "1.10"),
        ("keepalive", "1m30s"),
        ("peers", [{"address": "192.0.2.2"}, {"address": "192.0.2.3"}]),
    ]


def test_the_tables_win_over_a_file_from_an_older_talm_py():
    stored = "LinkConfig: {apiVersion: one of v1, name: string, mtu: string, up: any, duplex: string}"
    both = schema.Schema(NEXT, (), [outline.parse(stored, "stored.yaml", NEXT)])
    assert judge(document("LinkConfig", "name: eth0, mtu: 1400, duplex: full"), by=both) == ([], [])
    assert "must be a whole number" in judge(document("LinkConfig", "name: eth0, mtu: big"), by=both)[0][0]
    assert novelty.keep_new(both.addition).kinds == {"LinkConfig": {"duplex": "string"}}


def test_allowing_a_learned_name_turns_its_checks_off():
    patch = tunnel("up: 1, mode: sit")
    assert judge(patch, by=taught(allowed=["TunnelConfig.up", "TunnelConfig.mode"])) == ([], [])
    assert judge(patch, by=taught(allowed=["TunnelConfig"])) == ([], [])


def test_it_counts_from_its_release_on():
    learned = taught().learned
    assert judge(tunnel(), by=schema.Schema(contract.Contract(NEXT.minor + 1), (), learned)) == ([], [])
    (error,) = judge(tunnel(), by=schema.Schema(contract.NEWEST, (), learned))[0]
    assert error == f"`TunnelConfig` needs Talos {NEXT}; this project pins {contract.NEWEST}"


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("", tunnel(), "TunnelConfig"),
        (tunnel("mtu: 1"), tunnel("mtu: 2"), "TunnelConfig"),
        ("", "machine: {quantum: false}", "machine.quantum"),
        ("", document("WatchdogTimerConfig", "device: a, patience: 0"), "WatchdogTimerConfig.patience"),
        ("machine: {logging: {destinations: [{format: otlp}]}}", "", "machine.logging.destinations.format"),
        ("", "machine: {logging: {destinations: [{format: json_lines}]}}", None),
        (*(document("WatchdogTimerConfig", f"device: {each}, patience: 1") for each in "ab"), None),
    ],
)
def test_a_change_to_what_was_learned_is_risky(before, after, name):
    (change,) = impact.list_changes(compose(before), compose(after), NEXT)
    assert impact.needs_trial(change) == bool(name)
    assert (impact.classify(change, NEXT) is impact.Impact.LIVE) == (not name)
    warnings = [each.message for each in impact.warn_of_unknown_kinds([change])]
    assert warnings == [f"talm-py does not know what a change to {name} does"] * bool(name)


def test_two_spellings_of_a_value_are_no_change_but_another_order_of_documents_is():
    assert not diff.changes(*(compose(tunnel(f"keepalive: {each}")) for each in ("90s", "1m30s")))
    one, other = tunnel(), document("TunnelConfig", "name: t1")
    assert diff.changes(compose(one, other), compose(other, one))


def test_names_that_no_field_of_talos_has_are_not_stored():
    odd = {"\ud800": STRING, "x" * 2000: STRING, "*": STRING, "mode": {"enum": ["a | b"]}}
    by = taught(made.publish({"a.Odd": kind("OddConfig", **odd)}))
    assert by.addition.kinds == {"OddConfig": {"apiVersion": "one of v1alpha1", "mode": "any"}}


def test_references_that_multiply_are_refused():
    levels = {f"L{n}": struct(a=ref(f"L{n + 1}"), b=ref(f"L{n + 1}")) for n in range(40)}
    with pytest.raises(errors.TalmError, match="over the limit"):
        published.read(made.publish(levels, odd=ref("L0")), "schema.json")


@pytest.fixture(params=os.environ.get("TALOS_SOURCE", "").split(os.pathsep))
def real(request):
    if not request.param:
        pytest.skip("TALOS_SOURCE names no Talos source tree")
    return pathlib.Path(request.param, "pkg/machinery/config/schemas/config.schema.json").read_text()


def test_talos_s_own_schema_adds_nothing_to_the_tables_of_its_release(real):
    assert novelty.learn(real, "config.schema.json").kinds == {}


def test_v1_13_taught_v1_14_refuses_no_valid_config(real):
    """It has v1.13's tables and rules alone, as a talm-py from before v1.14 would. `-s` shows the tally."""
    if str(published.read(real, "config.schema.json").contract) != "v1.14":
        pytest.skip("the verdicts are those of v1.14")
    older = contract.parse("v1.13")
    by = schema.Schema(older, (), [novelty.learn(real, "config.schema.json", older)])
    vectors = list(map(json.loads, judges.data("vectors/validate-v1.14.jsonl").read_text().splitlines()))
    wrong = []
    for vector in vectors:
        base = machineconfig.Text("base", samples.generated("v1.14", vector["role"]).dump())
        try:
            patched = machineconfig.run(
                base, [machineconfig.Text("patch", vector["patch"])], by, replace=False
            )
            refusals = validation.validate(
                config.load(patched.text, "config", by), mode=vector["mode"]
            ).errors
        except errors.TalmError as error:
            refusals = error.problems
        if bool(refusals) == vector["valid"]:
            wrong.append(vector)
    print(f"{len(vectors) - len(wrong)} of {len(vectors)} right")
    assert [each["name"] for each in wrong if each["valid"]] == []
    assert len(vectors) - len(wrong) >= 295

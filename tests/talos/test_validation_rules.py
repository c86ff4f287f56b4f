"""Each rule fires on its path, in its releases and in no others."""

import functools
import random
from typing import NamedTuple

import pytest

from talm_py import errors
from talm_py.talos import contract, schema, superseded, validation
from talm_py.yamltree import nodes, writer
from tests import judges
from tests.talos import samples

MINORS = range(contract.OLDEST_MINOR, contract.NEWEST_MINOR + 1)
DELETE_INSTALL = "machine: {install: {$patch: delete}}"
DOCUMENT_MINORS = [minor for minor in MINORS if contract.Contract(minor).kubernetes_documents]


class Row(NamedTuple):
    releases: str
    options: str
    blamed: str
    target: str
    fields: str

    @property
    def patch(self):
        fields = samples.with_pem(self.fields)
        if self.target[0].isupper():
            return samples.document(self.target, fields)
        sections = [] if self.target == "-" else self.target.split(".")
        return "".join(f"{{{section}: " for section in sections) + f"{{{fields}}}" + "}" * len(sections)

    @property
    def mode(self):
        return "container" if "container" in self.options else "metal"

    def fires_in(self, minor):
        first, last = (int(end[2:] or contract.NEWEST_MINOR) for end in self.releases.split("-"))
        return first <= minor <= last

    def config(self, minor):
        role = "worker" if "worker" in self.options else "controlplane"
        if "documents" in self.options:
            return samples.composed(DELETE_INSTALL, self.patch, release=f"v1.{minor}", role=role)
        return samples.patched(legacy_shape(minor, role), self.patch)


@functools.cache
def legacy_shape(minor, role):
    """v1.14 still reads the v1.13 shape, which is where its v1alpha1 rules can be seen."""
    return samples.loaded(samples.generated(f"v1.{min(minor, 13)}", role).dump(), f"v1.{minor}")


LINES = judges.data("rule_cases.tsv").read_text().splitlines()
ROWS = [Row(*line.split("\t")) for line in LINES if not line.startswith("#")]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.blamed} {row.releases}")
def test_rule(row):
    for minor in DOCUMENT_MINORS if "documents" in row.options else MINORS:
        try:
            config = row.config(minor)
        except errors.TalmError:
            assert not row.fires_in(minor)
            continue
        verdict = validation.validate(config, mode=row.mode)
        is_warning = row.blamed.startswith("W ")
        found = verdict.warnings if is_warning else verdict.errors
        blamed = [each for each in found if each.message.startswith(f"`{row.blamed.removeprefix('W ')}` ")]
        assert bool(blamed) == row.fires_in(minor), f"v1.{minor}: {verdict}"
        assert bool(verdict.errors) == (row.fires_in(minor) and not is_warning), f"v1.{minor}: {verdict}"
        assert "delete" in row.fields or all(problem.where.file == "patch.yaml" for problem in blamed)


@pytest.mark.parametrize("minor", [12, 13, 14])
@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(random.Random(1).sample(ROWS, 15), id="sample"),
        pytest.param(ROWS, id="all", marks=pytest.mark.exhaustive),
    ],
)
def test_talosctl_agrees_on_the_rules(rows, minor, tmp_path):
    file, disagreements = tmp_path / "config.yaml", []
    for row in rows:
        if "documents" in row.options and minor < contract.NEWEST_MINOR:
            continue
        try:
            file.write_text(row.config(minor).dump())
        except errors.TalmError:
            continue
        theirs = judges.talosctl("validate", "-c", file, "-m", row.mode, release=f"v1.{minor}")
        refused = row.fires_in(minor) and not row.blamed.startswith("W ")
        if bool(theirs.returncode) != refused:
            disagreements.append((row, theirs.stderr))
    assert disagreements == []


@pytest.mark.parametrize("minor", MINORS)
@pytest.mark.parametrize("role", ["controlplane", "worker"])
def test_the_generated_base_is_valid(minor, role):
    assert samples.verdict(release=f"v1.{minor}", role=role, strict=True) == validation.Verdict([], [])


@pytest.mark.parametrize("kind", samples.examples().get("documents"))
def test_a_minimal_document_is_valid(kind):
    fields = samples.examples().get("documents", kind)
    patch = writer.dump_data({"apiVersion": "v1alpha1", "kind": kind, **fields})
    assert samples.verdict(DELETE_INSTALL, patch, release="v1.14").errors == []


def rejected_pairs():
    header, *lines = judges.data("superseded.tsv").read_text().splitlines()
    rows = [dict(zip(header.split("\t"), line.split("\t"), strict=True)) for line in lines]
    return [row for row in rows if row["together"] == "reject"]


def triggering(value_type):
    samples_by_kind = {"bool": True, "int": 1, "duration": "1s", "url": "https://a", "struct": {}}
    if value_type.kind == "list":
        return [triggering(value_type.item)]
    return {"a": "b"} if value_type.kind == "map" else samples_by_kind.get(value_type.kind, "192.0.2.1")


@pytest.mark.parametrize("row", rejected_pairs(), ids=lambda row: f"{row['v1alpha1_path']} {row['kind']}")
def test_a_superseded_field_is_refused_beside_its_document(row):
    tables = schema.Schema(contract.NEWEST)
    keys = row["trigger_path"].split(".")
    value_type = tables.root(schema.LEGACY)
    for key in keys:
        value_type = value_type.fields[key].type
    legacy = functools.reduce(lambda inner, key: {key: inner}, reversed(keys), triggering(value_type))
    fields = {
        "VolumeConfig": f"name: {keys[-1].upper()}, encryption: {{provider: luks2}}",
        "ResolverConfig": "hostDNS: {enabled: true}",
    }
    text = writer.dump_data(legacy)
    both = samples.loaded(f"{text}---\n{samples.document(row['kind'], fields.get(row['kind'], ''))}", "v1.14")
    start = f"`{row['trigger_path']}` cannot be set beside the {row['kind']}"
    (problem,) = [each for each in validation.validate(both).errors if each.message.startswith(start)]
    assert problem.where == errors.Location("config.yaml", len(keys))
    assert superseded.clashes(samples.loaded(text, "v1.14")) == []


def test_no_message_quotes_a_value():
    """Every text in every example becomes a secret, which is wrong for most fields."""

    def secretive(node, value_type, key):
        if isinstance(node, nodes.Map):
            fields = value_type.fields
            return {
                k: secretive(v, fields[k].type if fields else value_type.item, k)
                for k, v in node.entries.items()
            }
        if isinstance(node, nodes.Seq):
            return [secretive(item, value_type.item, key) for item in node.items]
        return "hunter2 hunter2" if value_type.kind in ("string", "cel", "any") and key != "name" else node

    base = samples.generated("v1.14")
    examples = samples.examples()
    documents = [
        {"apiVersion": "v1alpha1", "kind": kind} | secretive(fields, base.schema.root(kind), "")
        for kind, fields in examples.find("documents").entries.items()
    ]
    for path, choices in examples.find("legacy").entries.items():
        for choice in choices.items:
            nested = functools.reduce(lambda inner, key: {key: inner}, reversed(path.split(".")), choice)
            documents.append(
                secretive(nodes.build(nested, choice.source), base.schema.root(schema.LEGACY), "")
            )
    verdicts = [validation.validate(samples.patched(base, writer.dump_data(each))) for each in documents]
    problems = [problem for verdict in verdicts for problem in verdict.errors + verdict.warnings]
    assert len(problems) > 40
    assert [problem for problem in problems if "hunter" in f"{problem} {problem.hint}"] == []

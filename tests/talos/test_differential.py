"""Random patches must get from talm-py the result and the verdict that they get from talosctl.

TALM_DIFFERENTIAL_CASES and TALM_DIFFERENTIAL_SEED set the long run's size and the seed; `-s` shows the tally.
"""

import collections
import os
import random

import pytest

from talm_py import errors
from talm_py.actions import machineconfig
from talm_py.talos import contract, schema, validation
from tests import judges
from tests.meaning import meaning
from tests.talos import random_patches, samples

CASES = int(os.environ.get("TALM_DIFFERENTIAL_CASES", "40"))
SEED = os.environ.get("TALM_DIFFERENTIAL_SEED", "1")
# v1.12's tables are those of its last patch release, which has a field that talosctl v1.12.6 lacks.
TOO_NEW = {"v1.12": "strictCgroupClassOrdering"}


class Case:
    def __init__(self, release, number, patch=None):
        rng = random.Random(f"{SEED}/{release}/{number}")
        self.release, self.number = release, number
        self.tables = schema.Schema(contract.parse(release))
        shape = rng.choice((release, release, release, "v1.11"))
        role = rng.choice(("controlplane", "controlplane", "worker"))
        self.base = samples.generated(*((release,) if patch else (shape, role))).dump()
        self.mode = rng.choice(("metal", "metal", "metal", "cloud", "container"))
        self.strict = rng.random() < 0.2
        generator = random_patches.Generator(rng, self.tables)
        self.patches, self.result, self.refusal = [], self.base, None
        kind = generator.kind()
        for _ in range(1 if patch else rng.choice((1, 1, 2, 2, 3))):
            kind = generator.kind() if rng.random() < 0.25 else kind
            text = patch or generator.patch(kind, samples.loaded(self.result, release))
            self.patches.append(text)
            texts = [machineconfig.Text(f"patch{index}", each) for index, each in enumerate(self.patches)]
            try:
                self.result = machineconfig.run(
                    machineconfig.Text("base", self.base), texts, self.tables, replace=False
                ).text
            except errors.TalmError as error:
                self.refusal = error
                break

    def __str__(self):
        strict = " --strict" if self.strict else ""
        return f"case {self.number}, -m {self.mode}{strict}:\n" + "# then\n".join(self.patches)

    def judge(self, folder):
        """The outcome that both sides agree on. Raises AssertionError where they do not."""
        (folder / "base").write_text(self.base)
        arguments = []
        for index, text in enumerate(self.patches):
            (folder / f"patch{index}").write_text(text)
            arguments += ["-p", f"@{folder}/patch{index}"]
        out = folder / "out"
        merged = judges.talosctl(
            "machineconfig", "patch", folder / "base", *arguments, "-o", out, release=self.release
        )
        if "goroutine " in merged.stderr or "is not settable" in merged.stderr:
            return "talosctl failed inside"
        if self.release in TOO_NEW and TOO_NEW[self.release] in merged.stderr:
            return "field of a later patch release"
        assert bool(merged.returncode) == bool(self.refusal), f"theirs: {merged.stderr}\nours: {self.refusal}"
        if self.refusal:
            return "patch refused"
        options = ["-m", self.mode, *["--strict"] * self.strict]
        theirs = judges.talosctl("validate", "-c", out, *options, release=self.release)
        ours = validation.validate(
            samples.loaded(self.result, self.release), mode=self.mode, strict=self.strict
        )
        both = f"theirs: {theirs.stderr}\nours: {list(map(str, ours.errors + ours.warnings))}"
        assert bool(theirs.returncode) == bool(ours.errors), both
        if "error decoding" in theirs.stderr:  # talosctl cannot read what it wrote
            return "invalid"
        assert meaning(self.result, self.tables) == meaning(out.read_text(), self.tables), (
            "the results differ"
        )
        if ours.errors:
            return "invalid"
        assert theirs.stderr.count("WARNING: ") == len(ours.warnings), both
        return "valid"


@pytest.mark.sampled
@pytest.mark.parametrize("release", ["v1.12", "v1.13", "v1.14"])
@pytest.mark.parametrize(
    "cases", [pytest.param(10, id="sample"), pytest.param(CASES, id="all", marks=pytest.mark.exhaustive)]
)
def test_random_patches_agree_with_talosctl(cases, release, tmp_path):
    tally, disagreements = collections.Counter(), []
    for number in range(cases):
        case = Case(release, number)
        try:
            tally[case.judge(tmp_path)] += 1
        except AssertionError as failure:
            disagreements.append(f"{case}{failure}")
    print(f"{release}, seed {SEED}: {dict(tally)}, {len(disagreements)} disagreements")
    assert not disagreements, "\n\n".join(disagreements[:5])
    assert tally["valid"] and tally["invalid"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("release", ["v1.12", "v1.13", "v1.14"])
def test_an_empty_key_in_any_map_agrees_with_talosctl(release, tmp_path):
    patches = random_patches.with_empty_keys(schema.Schema(contract.parse(release)))
    outcomes = {Case(release, number, patch).judge(tmp_path) for number, patch in enumerate(patches)}
    assert {"valid", "invalid"} <= outcomes

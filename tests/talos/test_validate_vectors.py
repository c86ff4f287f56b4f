import json

import pytest

from talm_py import errors
from talm_py.actions import machineconfig
from talm_py.talos import contract, schema, validation
from tests import judges
from tests.talos import samples

VECTORS = [json.loads(line) for line in judges.data("vectors/validate.jsonl").read_text().splitlines()]
V1_12 = schema.Schema(contract.parse("v1.12"))


def judge(vector):
    """The contract picks only the base: the recorded rules are always those of v1.12."""
    base = machineconfig.Text("base", samples.generated(vector["contract"], vector["role"]).dump())
    try:
        patched = machineconfig.run(
            base, [machineconfig.Text("patch", vector["patch"])], V1_12, replace=False
        )
        return validation.validate(samples.loaded(patched.text), mode=vector["mode"])
    except errors.TalmError as error:
        return validation.Verdict(list(error.problems), [])


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_gets_the_verdict_of_talosctl(vector):
    verdict = judge(vector)
    assert (not verdict.errors) == vector["valid"], verdict.errors or vector["error"]
    assert len(verdict.warnings) == len(vector["warnings"])
    assert all(problem.where for problem in verdict.errors + verdict.warnings)

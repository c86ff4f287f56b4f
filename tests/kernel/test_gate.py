"""The lock-out gate, held against the kernel on a seeded sample. `make kernel-judge` runs more."""

import pytest

from tests.kernel import run

SAMPLE = range(250)


@pytest.mark.exhaustive
def test_the_gate_passes_no_lock_out_and_seldom_refuses_needlessly(kernel):
    """One test, so that parallel workers do not each build the sample."""
    results = run.try_seeds(SAMPLE)
    outcomes = [result.outcome for result in results]
    assert min(outcomes.count("cut off"), outcomes.count("all works")) > len(SAMPLE) / 4
    missed = [run.summarize(result) for result in results if result.is_missed]
    assert not missed, "\n".join(missed)
    needless = [run.summarize(result) for result in results if result.is_needless]
    assert run.measure_needless(results) < run.MOST_NEEDLESS, "\n".join(needless)


def test_a_seed_can_be_replayed(kernel, capsys):
    assert run.main(["--replay", "1"]) == 0
    shown = capsys.readouterr().out
    assert "table inet talos" in shown.partition("# kernel after a boot")[2]
    assert "all works" in shown.partition("# result")[2]

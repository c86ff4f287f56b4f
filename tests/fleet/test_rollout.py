"""The order of a rollout and of asking, with no nodes."""

import asyncio

import pytest

from talm_py import errors
from talm_py.fleet import asking, results, rollout
from tests.fleet import support


def turns(names, log, fails=None, error=None):
    """A name in capitals needs no change."""

    def make(name):
        async def work():
            log.append(f"+{name}")
            await asyncio.sleep(0)
            if name == fails:
                raise error or errors.TalmError("at: it broke")
            log.append(f"-{name}")

        return rollout.Turn(results.Row(name, "at"), name[0] in "cC", work, name.islower())

    return list(map(make, names.split()))


@pytest.mark.parametrize(
    ("names", "options", "order"),
    [
        ("w1 w2 c1 c2", {"parallel": 2}, "+c1 -c1 +c2 -c2 +w1 +w2 -w1 -w2"),
        ("c1 w1 w2", {"workers_first": True}, "+w1 -w1 +w2 -w2 +c1 -c1"),
        ("C1 C2 w1 W2", {}, "+C1 +C2 -C1 -C2 +W2 -W2 +w1 -w1"),
        ("c1 W1", {}, "+c1 -c1"),
        ("C1 W1", {}, ""),
    ],
)
def test_order(names, options, order):
    log = []
    rollout.run(turns(names, log), support.Script(), **options)
    assert log == order.split()


def test_after_a_failure_those_under_way_finish_and_no_other_starts():
    log = []
    rows = rollout.run(turns("w1 w2 w3", log, fails="w1"), support.Script(), parallel=2)
    assert log == ["+w1", "+w2", "-w2"]
    assert [(bool(row.error), row.detail) for row in rows] == [(True, "it broke"), (False, ""), (False, "")]


def test_every_node_is_reported_even_if_the_run_breaks_off():
    ui = support.Script()
    with pytest.raises(OSError, match="disk"):
        rollout.run(turns("c1 w1", [], fails="c1", error=OSError("disk")), ui)
    assert [row.name for row in ui.reported] == ["c1", "w1"]


def test_many_are_asked_at_once_up_to_a_limit_and_one_fails_alone():
    busy, peaks, ticks = set(), [], []

    async def question(number):
        busy.add(number)
        for _ in range(number % 3 + 1):
            await asyncio.sleep(0)
        peaks.append(len(busy))
        busy.remove(number)
        if number == 1:
            raise errors.TalmError("down")
        return number

    answers = asking.ask_all(range(100), question, lambda: ticks.append(1))
    assert (str(answers.pop(1)), answers) == ("down", [0, *range(2, 100)])
    assert (max(peaks), len(ticks)) == (asking.AT_ONCE, 100)

"""Which rows of a fault table run when. A row is a step, and last a fault."""

import collections

import pytest


def cover(table):
    """Pick rows so that every step and every fault comes up, and no fault much more often than another."""
    steps, uses, picked = {}, collections.Counter(), []
    for row in table:
        steps.setdefault(row[:-1], []).append(row)
    for rows in steps.values():
        picked.append(min(rows, key=lambda row: uses[row[-1]]))
        uses[picked[-1][-1]] += 1
    return picked + list({row[-1]: row for row in table if not uses[row[-1]]}.values())


def rows(names, table, *sample):
    """`make test` runs the sample, `make test-exhaustive` a cover of the table, and `make test-faults` the rest."""
    assert set(sample) <= set(table)
    covering = cover(table)

    def marks(row):
        if row in sample:
            return []
        return [pytest.mark.exhaustive] + [pytest.mark.whole_table] * (row not in covering)

    marked = [pytest.param(*row, marks=marks(row)) for row in table]
    return pytest.mark.parametrize(names, marked, ids=lambda value: getattr(value, "name", value))

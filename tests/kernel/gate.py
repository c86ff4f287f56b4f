"""Ask talm-py's lock-out gate about a case. This is the only module here that imports talm_py."""

from typing import NamedTuple

from talm_py.gates import lockout
from talm_py.machine import change, facts
from talm_py.talos import config, contract, schema


class Answer(NamedTuple):
    """`verdict` is passed, doubted or refused."""

    verdict: str
    reasons: list[str]


def ask(case, facts_text):
    """Return the gate's answer, given what the node reports before the change."""
    tables = schema.Schema(contract.parse(case.release))
    new = config.load(case.new, "new.yaml", tables)
    running = config.load(case.running, "running.yaml", tables) if case.running else None
    subject = change.Change(new, facts.parse(facts_text, "facts.yaml"), running)
    found = lockout.forecast(subject, case.node_ip, list(case.endpoints), case.source_ip)
    for verdict, reasons in (("refused", [*found.problems, *found.closed]), ("doubted", found.doubts)):
        if reasons:
            return Answer(verdict, [str(getattr(reason, "message", reason)) for reason in reasons])
    return Answer("passed", [])

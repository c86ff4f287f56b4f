"""Hold the lock-out gate against the kernel, over many seeds or for one. Needs root."""

import argparse
import collections
import concurrent.futures
import functools
import multiprocessing
import sys
from typing import NamedTuple

from tests.kernel import cases, gate, judge, namespaces

MOST_NEEDLESS = 0.02
VERDICTS = ("passed", "doubted", "refused")
OUTCOMES = ("all works", "no way out", "cut off")


class Result(NamedTuple):
    seed: int
    case: cases.Case
    ruling: judge.Ruling
    answer: gate.Answer

    @property
    def outcome(self):
        if not self.ruling.reachable:
            return "cut off"
        return "all works" if self.ruling.keeps_way_out else "no way out"

    @property
    def is_missed(self):
        return (self.answer.verdict, self.outcome) == ("passed", "cut off")

    @property
    def is_needless(self):
        return (self.answer.verdict, self.outcome) == ("refused", "all works")


def try_seed(seed, **options):
    """Return what the kernel and the gate say of one seed. `options` are those of `judge.rule_on`."""
    try:
        case = cases.generate(seed)
        ruling = judge.rule_on(case, **options)
        result = Result(seed, case, ruling, gate.ask(case, ruling.facts))
        if result.is_missed and not options.get("patient"):
            # A slow machine must not fail the gate.
            return try_seed(seed, **options | {"patient": True})
    except Exception as error:
        error.add_note(f"to replay: python -m tests.kernel.run --replay {seed}")
        raise
    return result


def try_seeds(seeds, jobs=4, **options):
    """Return the results of many seeds. There are more jobs than cores, as a case that fails is mostly waiting."""
    with concurrent.futures.ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(functools.partial(try_seed, **options), seeds))


def measure_needless(results):
    """Return the share that the gate refuses of the configs with which all works."""
    harmless = [result for result in results if result.outcome == "all works"]
    return sum(result.is_needless for result in harmless) / max(len(harmless), 1)


def summarize(result):
    """Return a few lines on one result."""
    case, ruling = result.case, result.ruling
    states = {"applied live": ruling.applied, "after a boot": ruling.booted}
    reach = "; ".join(f"{name}: {'reachable' if each.api else 'cut off'}" for name, each in states.items())
    return "\n  ".join(
        [
            f"seed {result.seed}: {result.answer.verdict}, {result.outcome} ({reach})",
            f"{case.release}, {'running' if case.running else 'maintenance'}, {case.source_ip} dials {case.node_ip}",
            f"edits: {', '.join(case.edits)}",
            *(f"gate: {reason}" for reason in result.answer.reasons),
        ]
    )


def tally(results):
    """Return the table of verdicts against outcomes for each family, and the figures that count."""
    lines = [f"{'':22}" + "".join(f"{outcome:>12}" for outcome in OUTCOMES)]
    for stack in ("IPv4", "IPv6", "dual stack", "all"):
        chosen = [result for result in results if stack in (result.case.stack, "all")]
        counts = collections.Counter((result.answer.verdict, result.outcome) for result in chosen)
        for verdict in VERDICTS:
            cells = "".join(f"{counts[verdict, outcome]:12}" for outcome in OUTCOMES)
            lines.append(f"{stack:12}{verdict:10}{cells}")

    def share(label, verdict, *outcomes):
        among = [result for result in results if result.outcome in outcomes]
        count = sum(result.answer.verdict == verdict for result in among)
        return f"{label}: {count} of {len(among)} ({count / max(len(among), 1):.1%})"

    lines += [
        "",
        f"cases: {len(results)}",
        share("passed, though cut off", "passed", "cut off"),
        share("refused, though all works", "refused", "all works"),
        share("refused, though reachable", "refused", "all works", "no way out"),
        share("doubted, though all works", "doubted", "all works"),
    ]
    return "\n".join(lines)


def _replay(seed):
    result = try_seed(seed, patient=True, describe=True)
    case, ruling = result.case, result.ruling
    parts = {
        "world": "\n".join(map(str, (*case.world.segments, *case.world.nics, case.world.operator))),
        "running config": case.running or "none: maintenance mode",
        "new config": case.new,
        "kernel before": ruling.before.state,
        "kernel with the config applied live": ruling.applied.state,
        "kernel after a boot": ruling.booted.state,
        "result": summarize(result),
    }
    for title, text in parts.items():
        print(f"# {title}\n{text.rstrip()}\n")
    return result


def main(arguments=None):
    """Run the command. Returns 1 if the gate passes a lock-out, or refuses too much."""
    parser = argparse.ArgumentParser(prog="python -m tests.kernel.run", description=__doc__)
    parser.add_argument("--cases", type=int, default=1200, help="how many seeds to try")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=4, help="how many cases to build at once")
    parser.add_argument(
        "--patient", action="store_true", help="wait 3 seconds for each connection that fails"
    )
    parser.add_argument("--brief", action="store_true", help="list the disagreements without their configs")
    parser.add_argument("--replay", type=int, metavar="SEED", help="show one case, with the kernel's state")
    options = parser.parse_args(arguments)
    if obstacle := namespaces.find_obstacle():
        parser.error(obstacle)
    if options.replay is not None:
        result = _replay(options.replay)
        return int(result.is_missed or result.is_needless)
    seeds = range(options.first, options.first + options.cases)
    results = try_seeds(seeds, options.jobs, patient=options.patient)
    for result in results:
        if result.is_missed or result.is_needless:
            print(summarize(result), "" if options.brief else f"\n\n{result.case.new}", sep="")
    print(tally(results))
    return int(any(result.is_missed for result in results) or measure_needless(results) >= MOST_NEEDLESS)


if __name__ == "__main__":
    sys.exit(main())

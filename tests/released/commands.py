"""List the commands and flags of the talm-py that this Python imports, one row for each.

The recorder runs this file with the release's own Python, so it imports nothing else of the tests.
"""

import csv
import json
import sys

import click

from talm_py.cli import main

COLUMNS = ("command", "names", "takes", "required", "choices", "default")


def _takes(parameter):
    if parameter.get("is_flag"):
        return "nothing"
    return "values" if parameter["multiple"] or parameter["nargs"] != 1 else "value"


def describe(command=main.program, words=("talm-py",)):
    """Yield a row for the command, then for each flag, argument and subcommand. Arguments go by position."""
    context, name = click.Context(command), " ".join(words)
    yield dict.fromkeys(COLUMNS, "") | {"command": name}
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        info = each.to_info_dict()
        names = [f"#{arguments.index(each) + 1}"] if each in arguments else each.opts + each.secondary_opts
        yield {
            "command": name,
            "names": " ".join(names),
            "takes": _takes(info),
            "required": "required" if each.required else "",
            "choices": " ".join(info["type"].get("choices", ())),
            "default": "" if info["default"] is None else json.dumps(info["default"]),
        }
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from describe(command.get_command(context, inner), (*words, inner))


if __name__ == "__main__":
    table = csv.DictWriter(sys.stdout, COLUMNS, delimiter="\t", lineterminator="\n", quotechar="'")
    table.writeheader()
    table.writerows(describe())

"""Enums, read from the code that enumer generates: that, not the constants' comments, is what decodes."""

import re
from typing import Any

from . import gosource


def read(enum: gosource.Type) -> dict[str, Any]:
    """Read the names that `enum` accepts, and the one for zero."""
    package = enum.package
    lookup = package.values.get(f"_{enum.name}NameToValueMap")
    rows = re.findall(
        rf"(_{enum.name}Name(?:_\d+)?)\[(\d+):(\d+)\]:\s+([\w-]+),", lookup.code if lookup else ""
    )
    if not rows:
        raise gosource.UnreadableError(f"{enum}: found no generated table of names", where=enum.where)
    # Newer generators name the constants, and state their numbers in a compile-time check.
    check = package.functions.get(f"_{enum.name}NoOp")
    zeros = {"0", *re.findall(r"\[(\w+)-\(0\)\]", check.code if check else "")}
    facts: dict[str, Any] = {"values": []}
    for names, start, end, constant in rows:
        value = package.values[names].code.strip('"')[int(start) : int(end)]
        facts["values"].append(value)
        if constant in zeros:
            facts["zero"] = value
    return facts


def ignores_case(enum: gosource.Type) -> bool:
    """Tell whether the enum's parser takes its names in any case."""
    parser = enum.package.functions.get(f"{enum.name}String")
    return parser is not None and "ToLower(" in parser.code

"""Talos's verdict on a config, offline, for the config's release."""

from dataclasses import dataclass

from ... import errors
from .. import config as configs
from .. import superseded

MODES = ("metal", "cloud", "container")


@dataclass(frozen=True)
class Verdict:
    errors: list[errors.Problem]
    warnings: list[errors.Problem]


def validate(config: configs.Config, *, mode: str = "metal", strict: bool = False) -> Verdict:
    return Verdict([clash.problem() for clash in superseded.clashes(config)], [])

"""combocast check"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from combocast.settings import Settings

HELP = "read and validate the input; fit nothing"


def add_arguments(parser: ArgumentParser) -> None:
    """It has none of its own."""


def run(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.check import check

    findings = check(settings)
    width = max(len(label) for label, _ in findings) + 2
    print("The input is valid.")
    for label, text in findings:
        print(f"{label + ':':<{width}}{text}")

"""combocast update"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from combocast.settings import Settings

HELP = "refit the stored choices on new data, and score the earlier forecasts"


def add_arguments(parser: ArgumentParser) -> None:
    """It has none of its own."""


def run(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.update import update

    print(update(settings))

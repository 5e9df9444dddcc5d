"""combocast iterate"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from combocast.settings import Settings

HELP = "the main job: search for every combo's forecast"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--retry-fallbacks", action="store_true", help="redo only the combos that fell back"
    )


def run(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.iterate import iterate

    print(iterate(settings, retry_fallbacks=arguments.retry_fallbacks))

"""combocast sql"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from combocast.settings import Settings

HELP = "query the project's tables, read-only"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "query",
        metavar="QUERY",
        help="DuckDB SQL. A table's name, such as forecasts, shows the newest version; "
        "all_versions.forecasts shows every one. Try SHOW TABLES",
    )
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")


def run(settings: Settings, arguments: Namespace) -> None:
    from combocast.analyst.querying import print_query

    with suppress(BrokenPipeError):  # as from `| head`
        print_query(settings, arguments.query, arguments.format, sys.stdout)

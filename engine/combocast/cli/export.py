"""combocast export"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from combocast.settings import Settings

HELP = "write the current forecast as .csv, .xlsx or .parquet"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a path or URL; its ending chooses the format")
    parser.add_argument(
        "--agent-version", type=int, metavar="N", help="an earlier version's forecast instead"
    )


def run(settings: Settings, arguments: Namespace) -> None:
    from combocast.core.errors import UserError
    from combocast.project.export import export_forecast
    from combocast.runtime import open_runtime
    from combocast.settings.group import Mark
    from combocast.storage.locations import expanded

    file = expanded(arguments.file)
    for name in settings.marked(Mark.LOCATION):
        if getattr(settings, name) in (file, str(Path(file).resolve())):
            raise UserError(f"{file} is the `{name}` file. Export to another name.")
    with open_runtime(settings) as runtime:
        export_forecast(runtime, file, arguments.agent_version)
    print(f"Wrote {file}")

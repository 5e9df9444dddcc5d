"""combocast report"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from combocast.core.errors import UserError

if TYPE_CHECKING:
    from combocast.settings import Settings

HELP = "write one self-contained HTML page about the forecast"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a path or URL, such as report.html")
    parser.add_argument("--agent-version", metavar="N", type=int, help="default: the newest")


def run(settings: Settings, arguments: Namespace) -> None:
    write_report(settings, arguments.file, arguments.agent_version)
    print(f"Wrote {arguments.file}. Open it in a browser.")


def write_report(settings: Settings, file: str, version: int | None = None) -> None:
    from combocast.project.runs import complete_run
    from combocast.report import build_report
    from combocast.runtime import open_runtime
    from combocast.storage.files import saving
    from combocast.storage.locations import expanded

    if Path(file).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"A report is a web page: end {file} in .html, as in report.html.")
    with open_runtime(settings) as runtime:
        page = build_report(runtime, complete_run(runtime, version), settings.project_name)
    try:
        with saving(expanded(file)) as draft:
            draft.write_text(page, "utf-8")
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Name another file.") from None

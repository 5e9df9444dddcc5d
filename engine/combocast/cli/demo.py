"""combocast demo"""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from combocast.cli.commands import write_report
from combocast.cli.demo_files import demo_files
from combocast.core.errors import UserError

HELP = "write the files of a sample business, then forecast it and report"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", nargs="?", default=Path("demo"), help="default: demo"
    )


def run(arguments: Namespace) -> None:
    from combocast.settings import load_settings
    from combocast.storage.locations import local_path
    from combocast.workflows.iterate import iterate

    folder = local_path(arguments.folder)
    file = folder / "settings.yaml"
    _write_new({folder / name: text for name, text in demo_files().items()})
    settings = load_settings(file, arguments.set)
    print(iterate(settings))
    write_report(settings, str(folder / "report.html"))
    print(f"Report:         {folder / 'report.html'}")
    print(f"\nNext, try: combocast export {shlex.quote(str(file))} forecast.xlsx")


def _write_new(files: dict[Path, str]) -> None:
    for file, text in files.items():
        if file.exists() and file.read_bytes() != text.encode():
            raise UserError(
                f"{file} exists and is not the demo's own, so it was left alone. Name another "
                "folder, or run edited settings with `combocast iterate`."
            )
    for file, text in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())

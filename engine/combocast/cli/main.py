"""Parse the arguments, run a command and turn its errors into an exit status."""

import logging
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

from combocast.cli.commands import COMMANDS
from combocast.core.collector import collect_less_often
from combocast.core.errors import CombocastError, HeldError, UserError

_EXIT_STATUS: dict[type, int] = {UserError: 2, HeldError: 3}


def main(argv: Sequence[str] | None = None, **defaults: Any) -> int:
    """`defaults` stand in for settings that the file leaves out."""
    if argv is None:  # a command, and not a call from somebody's program
        collect_less_often()
    arguments = _parser().parse_args(argv)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    logging.getLogger("combocast").addHandler(handler)
    try:
        with warnings.catch_warnings(action="ignore"):
            _run(vars(arguments), defaults)
    except (CombocastError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return next((code for kind, code in _EXIT_STATUS.items() if isinstance(error, kind)), 1)
    except KeyboardInterrupt:
        print("Stopped. A job that is run again resumes where it left off.", file=sys.stderr)
        return 1
    finally:
        logging.getLogger("combocast").removeHandler(handler)
    return 0


def launch(command: str) -> None:
    """Run a job on Spark. Success returns, since Databricks takes any SystemExit for a failure."""
    if status := main([command, *sys.argv[1:]], engine="spark"):
        raise SystemExit(status)


def _run(arguments: dict[str, Any], defaults: dict[str, Any]) -> None:
    run = arguments.pop("run")
    if "settings" in arguments:
        from combocast.settings import load_settings

        file, changes = arguments["settings"], arguments.pop("set")
        arguments["settings"] = load_settings(file, changes, **defaults)
    if (result := run(**arguments)) is not None:
        print(result)


class _Command(ArgumentParser):
    """Takes flags anywhere, which argparse does not before an argument that may be left out."""

    _is_mixing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._is_mixing or "--" in args:
            return super().parse_known_args(args, namespace)
        self._is_mixing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._is_mixing = False


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "combocast",
        description="Backtested forecasts for many series, with an agent for each.",
        epilog="New here? Run `combocast demo`.",
    )
    parsers = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, parser_class=_Command
    )

    for run, about, arguments in COMMANDS:
        command = parsers.add_parser(run.__name__, help=about, description=about)
        command.set_defaults(run=run)
        for name, options in arguments:
            command.add_argument(name, **options)
    return parser

"""Parse the arguments, run a command and turn its errors into an exit status."""

import logging
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from combocast.cli import demo, mcp
from combocast.core.errors import CombocastError, UserError

_COMMANDS = ("check", "iterate", "update", "reconcile", "export", "report", "sql", "ask")


def main(argv: Sequence[str] | None = None, **defaults: Any) -> int:
    """`defaults` stand in for settings that the file leaves out."""
    arguments = _parser().parse_args(argv)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    logging.getLogger("combocast").addHandler(handler)
    try:
        with warnings.catch_warnings(action="ignore"):
            _run(arguments, defaults)
    except (CombocastError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UserError) else 1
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


def _run(arguments: Namespace, defaults: dict[str, Any]) -> None:
    if arguments.command in (demo, mcp):
        arguments.command.run(arguments)
        return
    from combocast.settings import load_settings

    arguments.command.run(load_settings(arguments.settings, arguments.set, **defaults), arguments)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "combocast",
        description="Backtested forecasts for many series, with an agent for each.",
        epilog="New here? Run `combocast demo`.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in ("demo", *_COMMANDS, "mcp"):
        module = import_module(f"combocast.cli.{name}")
        command = commands.add_parser(name, help=module.HELP, description=module.HELP)
        if name in _COMMANDS:
            command.add_argument("settings", metavar="SETTINGS", help="a YAML file of settings")
        if module is not mcp:
            command.add_argument(
                "--set",
                action="append",
                default=[],
                metavar="KEY=VALUE",
                help="override a setting; dots reach nested keys",
            )
        module.add_arguments(command)
        command.set_defaults(command=module)
    return parser

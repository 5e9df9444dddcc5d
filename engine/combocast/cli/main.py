"""Parse the arguments, run a command and turn its errors into an exit status."""

import logging
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import Any

from combocast.cli import commands, demo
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
            _run(arguments, defaults)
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


def _run(arguments: Namespace, defaults: dict[str, Any]) -> None:
    if "settings" not in arguments:
        arguments.run(arguments)
        return
    from combocast.settings import load_settings

    arguments.run(load_settings(arguments.settings, arguments.set, **defaults), arguments)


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

    def add(run: Callable[..., None], about: str, name: str = "") -> ArgumentParser:
        """A command that is given a `name` takes no settings file."""
        command = parsers.add_parser(name or run.__name__, help=about, description=about)
        command.set_defaults(run=run)
        if not name:
            command.add_argument("settings", metavar="SETTINGS", help="a YAML file of settings")
        if run is not commands.mcp:
            about = "override a setting; dots reach nested keys"
            command.add_argument(
                "--set", action="append", default=[], metavar="KEY=VALUE", help=about
            )
        return command

    demo.add_arguments(add(demo.run, demo.HELP, "demo"))
    add(commands.check, "read and validate the input; fit nothing")
    add(commands.iterate, "the main job: search for every combo's forecast").add_argument(
        "--retry-fallbacks", action="store_true", help="redo only the combos that fell back"
    )
    add(commands.update, "refit the stored choices on new data, and score the earlier forecasts")
    _add_replay(add(commands.replay, "say what would have been issued at past origins"))
    reconcile = add(
        commands.reconcile, "apply new overrides, a new budget or another method, with no refit"
    )
    reconcile.add_argument(
        "--withdraw",
        metavar="ID",
        nargs="+",
        action="extend",
        default=[],
        help="end these overrides in force",
    )
    accept = add(commands.accept, "take the LLM's proposals into the events file")
    accept.add_argument(
        "proposals", metavar="ID", nargs="*", help="as in proposed_events; default: all of them"
    )
    publish = add(commands.publish, "accept a version that was held, or go back to an earlier one")
    _add_version(publish, "default: the newest that is held")
    scenarios = add(
        commands.scenarios, "set the settings' scenarios beside a version; refit nothing"
    )
    _add_version(scenarios, "default: the current one")
    _add_label(add(commands.label, "name a version, or list the names"))
    _add_compare(add(commands.compare, "why it changed: a bridge whose parts add up"))
    _add_combo(add(commands.explain, "why a forecast is what it is, in figures and sentences"))
    export = add(commands.export, "write the current forecast as .csv, .xlsx or .parquet")
    export.add_argument("file", metavar="FILE", help="a path or URL; its ending chooses the format")
    _add_version(export, "default: the current one")
    about = "instead, write what the LLM made of the notes, as an events file"
    export.add_argument("--proposed-events", action="store_true", help=about)
    about = "total by this key or attribute, or by `total`; may be repeated"
    export.add_argument("--by", action="append", default=[], metavar="NAME", help=about)
    periods = ("hour", "day", "week", "month", "quarter", "year")
    export.add_argument("--period", choices=periods, help="total by this period")
    export.add_argument("--across", action="store_true", help="a column for each period")
    workbook = add(commands.workbook, "write the planning workbook, with subtotals and variances")
    workbook.add_argument("file", metavar="FILE", help="a path or URL, such as plan.xlsx")
    _add_version(workbook, "default: the current one")
    report = add(commands.report, "write one self-contained HTML page about the forecast")
    report.add_argument("file", metavar="FILE", help="a path or URL, such as report.html")
    _add_version(report, "default: the current one")
    _add_sql(add(commands.sql, "query the project's tables, read-only"))
    _add_ask(add(commands.ask, "ask about the forecast in plain English"))
    _add_mcp(add(commands.mcp, "serve the agent's tools to an MCP client", "mcp"))
    return parser


def _add_version(parser: ArgumentParser, about: str) -> None:
    parser.add_argument("--agent-version", metavar="VERSION", help=f"a number or label; {about}")


def _add_replay(parser: ArgumentParser) -> None:
    parser.add_argument("--origins", type=int, required=True, metavar="N", help="how many")
    about = "periods between them; default: 1, but a week of days and a day of hours"
    parser.add_argument("--every", type=int, metavar="PERIODS", help=about)
    parser.add_argument("--use-llm", action="store_true", help="call the LLM at every origin")


def _add_label(parser: ArgumentParser) -> None:
    parser.add_argument("label", metavar="LABEL", nargs="?", help="such as 'Board, March'")
    _add_version(parser, "default: the current one")
    parser.add_argument("--move", action="store_true", help="take it from the version that has it")
    parser.add_argument("--remove", action="store_true", help="remove the label")


def _add_combo(parser: ArgumentParser) -> None:
    about = "the series or total to show; default: all series"
    parser.add_argument("combo", metavar="COMBO", nargs="?", help=about)
    _add_version(parser, "default: the current one")


def _add_compare(parser: ArgumentParser) -> None:
    _add_combo(parser)
    about = "a number or label; default: the last version from an earlier origin"
    parser.add_argument("--against", metavar="VERSION", help=about)
    parser.add_argument("--scenario", metavar="NAME", help="instead, from the base to a scenario")
    parser.add_argument("--budget", action="store_true", help="instead, from the budget")
    parser.add_argument("--last-year", action="store_true", help="instead, from last year")


def _add_sql(parser: ArgumentParser) -> None:
    parser.add_argument(
        "query",
        metavar="QUERY",
        help="DuckDB SQL. A table's name, such as forecasts, shows the newest version; "
        "all_versions.forecasts shows every one. Try SHOW TABLES",
    )
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")
    _add_version(parser, "even one that is held; default: the current one")


def _add_ask(parser: ArgumentParser) -> None:
    parser.add_argument(
        "question", metavar="QUESTION", help="or, with --rerun, a saved one's number"
    )
    parser.add_argument("--audience", default="", help="who will read it, such as 'the CFO'")
    parser.add_argument(
        "--context",
        action="append",
        default=[],
        metavar="PATH",
        help="a file or folder of further data; may be repeated",
    )
    parser.add_argument(
        "--allow-python", action="store_true", help="let steps be Python, run in a sandbox"
    )
    parser.add_argument(
        "--rerun",
        action="store_true",
        help="run a saved question's code on the newest version, with no LLM",
    )


def _add_mcp(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        metavar="FOLDER",
        nargs="*",
        help="where clients may read files and projects; by default, nowhere",
    )
    parser.add_argument("--http", action="store_true", help="streamable HTTP instead of stdio")
    parser.add_argument(
        "--host",
        default=commands.MCP_HOST,
        help="default %(default)s; beyond loopback, set a token in COMBOCAST_MCP_TOKEN",
    )
    parser.add_argument(
        "--port", type=int, default=commands.MCP_PORT, help="default %(default)s; 0 picks one"
    )

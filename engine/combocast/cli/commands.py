"""The commands. Each imports what it needs only when it runs, so that `--help` is quick."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from combocast.cli.arguments import Argument, switch, value, values, version
from combocast.core.errors import CombocastError, UserError

if TYPE_CHECKING:
    from combocast.core.frequency import DateType
    from combocast.settings import Settings

Run = Callable[..., object]  # it is given its arguments by name, and what it returns is printed
COMMANDS: list[tuple[Run, str, tuple[Argument, ...]]] = []

_MCP_HOST, _MCP_PORT = "127.0.0.1", 8765
_SET = values("--set", "KEY=VALUE", "override a setting; dots reach nested keys")
_SETTINGS = (value("settings", "SETTINGS", "a YAML file of settings"), _SET)
_COMBO = value("combo", "COMBO", "the series or total to show; default: all series", nargs="?")


def command(about: str, *arguments: Argument, takes_settings: bool = True) -> Callable[[Run], Run]:
    def register(run: Run) -> Run:
        COMMANDS.append((run, about, (*_SETTINGS, *arguments) if takes_settings else arguments))
        return run

    return register


@command(
    "write the files of a sample business, then forecast it and report",
    _SET,
    value("folder", "DIR", "default: demo", nargs="?", default="demo"),
    takes_settings=False,
)
def demo(folder: str, set: list[str]) -> str:
    from combocast.cli.demo import write_demo
    from combocast.settings import load_settings
    from combocast.storage.locations import local_path

    file = write_demo(local_path(folder))
    settings, page = load_settings(file, set), str(file.with_name("report.html"))
    print(iterate(settings))
    report(settings, page)
    following = f"combocast export {shlex.quote(str(file))} forecast.xlsx"
    return f"Report:         {page}\n\nNext, try: {following}"


@command("read and validate the input; fit nothing")
def check(settings: Settings) -> str:
    from combocast.workflows.check import check

    findings = check(settings)
    width = max(len(label) for label, _ in findings) + 2
    lines = (f"{label + ':':<{width}}{text}" for label, text in findings)
    return "\n".join(["The input is valid.", *lines])


@command(
    "the main job: search for every combo's forecast",
    switch("--retry-fallbacks", "redo only the combos that fell back"),
)
def iterate(settings: Settings, retry_fallbacks: bool = False) -> object:
    from combocast.workflows.iterate import iterate

    return iterate(settings, retry_fallbacks=retry_fallbacks)


@command("refit the stored choices on new data, and score the earlier forecasts")
def update(settings: Settings) -> object:
    from combocast.workflows.update import update

    return update(settings)


@command(
    "say what would have been issued at past origins",
    value("--origins", "N", "how many", type=int, required=True),
    value(
        "--every",
        "PERIODS",
        "periods between them; default: 1, but a week of days and a day of hours",
        type=int,
    ),
    switch("--use-llm", "call the LLM at every origin"),
)
def replay(settings: Settings, origins: int, every: int | None, use_llm: bool) -> object:
    from combocast.workflows.intake import Frames
    from combocast.workflows.replay import replay

    return replay(settings, Frames(), origins, every, use_llm)


@command(
    "apply new overrides, a new budget or another method, with no refit",
    values("--withdraw", "ID", "end these overrides in force", nargs="+", action="extend"),
)
def reconcile(settings: Settings, withdraw: list[str]) -> object:
    from combocast.workflows.reconcile import reconcile

    return reconcile(settings, withdraw)


@command(
    "take the LLM's proposals into the events file",
    value("proposals", "ID", "as in proposed_events; default: all of them", nargs="*"),
)
def accept(settings: Settings, proposals: list[str]) -> str:
    from combocast.workflows.intake import Frames
    from combocast.workflows.proposals import accept

    return accept(settings, proposals or None, Frames())


@command(
    "accept a version that was held, or go back to an earlier one",
    version("default: the newest that is held"),
)
def publish(settings: Settings, agent_version: str | None) -> object:
    from combocast.workflows.publish import publish

    return publish(settings, agent_version)


@command("set the settings' scenarios beside a version; refit nothing", version())
def scenarios(settings: Settings, agent_version: str | None) -> object:
    from combocast.workflows.scenarios import work_out_scenarios

    return work_out_scenarios(settings, settings.scenarios, agent_version)


@command(
    "name a version, or list the names",
    value("label", "LABEL", "such as 'Board, March'", nargs="?"),
    version(),
    switch("--move", "take it from the version that has it"),
    switch("--remove", "remove the label"),
)
def label(settings: Settings, label: str | None, agent_version: str | None, **how: bool) -> str:
    from combocast.workflows import label as labelling

    line = "{label}: version {agent_version} ({kind}, {status}, history to {hist_end_date})"
    labels = labelling.label(settings, label, agent_version, **how).to_dict("records")
    return "\n".join(map(line.format_map, labels)) or "No version has a label."


@command(
    "why it changed: a bridge whose parts add up",
    _COMBO,
    version(),
    value(
        "--against",
        "VERSION",
        "a number or label; default: the last version from an earlier origin",
    ),
    value("--scenario", "NAME", "instead, from the base to a scenario"),
    switch("--budget", "instead, from the budget"),
    switch("--last-year", "instead, from last year"),
)
def compare(settings: Settings, agent_version: str | None, **options: Any) -> object:
    from combocast.comparing.compare import compare

    return compare(settings, version=agent_version, **options)


@command("why a forecast is what it is, in figures and sentences", _COMBO, version())
def explain(settings: Settings, combo: str | None, agent_version: str | None) -> object:
    from combocast.comparing.explain import explain

    return explain(settings, combo, agent_version)


@command(
    "write the current forecast as .csv, .xlsx or .parquet",
    value("file", "FILE", "a path or URL; its ending chooses the format"),
    version(),
    switch("--proposed-events", "instead, write what the LLM made of the notes, as an events file"),
    values("--by", "NAME", "total by this key or attribute, or by `total`; may be repeated"),
    value("--period", "PERIOD", "total by this period, such as month"),
    switch("--across", "a column for each period"),
)
def export(
    settings: Settings,
    file: str,
    agent_version: str | None,
    proposed_events: bool,
    by: list[str],
    period: DateType | None,
    across: bool,
) -> str:
    from combocast.core.frequency import FREQUENCIES
    from combocast.project.export import export_file
    from combocast.runtime import open_runtime
    from combocast.storage.locations import expanded
    from combocast.workbook.extract import extract
    from combocast.workflows.proposals import open_proposals

    if period not in (None, *FREQUENCIES):
        raise UserError(f"--period cannot be {period!r}. Choose from: {', '.join(FREQUENCIES)}.")
    shape = partial(extract, settings, by, period, across) if by or period or across else None
    if shape and proposed_events:
        raise UserError("--proposed-events takes no --by, --period or --across.")
    file = expanded(file)
    with open_runtime(settings) as runtime:
        proposals = partial(open_proposals, runtime, settings, settings.events)
        instead = proposals if proposed_events else None
        export_file(runtime, settings, file, agent_version, instead, shape)
    return f"Wrote {file}"


@command(
    "write the planning workbook, with subtotals and variances",
    value("file", "FILE", "a path or URL, such as plan.xlsx"),
    version(),
)
def workbook(settings: Settings, file: str, agent_version: str | None) -> str:
    from combocast.workbook.writing import write_workbook

    write_workbook(settings, file, agent_version)
    return f"Wrote {file}"


@command(
    "write one self-contained HTML page about the forecast",
    value("file", "FILE", "a path or URL, such as report.html"),
    version(),
)
def report(settings: Settings, file: str, agent_version: str | None = None) -> str:
    from combocast.project.replacing import replacing
    from combocast.runtime import open_runtime
    from combocast.storage.locations import expanded
    from combocast.workflows.reporting import report_named

    if Path(file).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"A report is a web page: end {file} in .html, as in report.html.")
    with open_runtime(settings) as runtime, replacing(settings, expanded(file)) as draft:
        draft.write_text(report_named(runtime, settings, agent_version), "utf-8")
    return f"Wrote {file}. Open it in a browser."


@command(
    "query the project's tables, read-only",
    value(
        "query",
        "QUERY",
        "DuckDB SQL. A table's name, such as forecasts, shows the newest version; "
        "all_versions.forecasts shows every one. Try SHOW TABLES",
    ),
    ("--format", {"choices": ("table", "csv", "json"), "default": "table"}),
    version("even one that is held; default: the current one"),
)
def sql(settings: Settings, query: str, format: str, agent_version: str | None) -> None:
    from combocast.analyst.sql import print_query

    with suppress(BrokenPipeError):  # as from `| head`
        print_query(settings, query, format, sys.stdout, agent_version)


@command(
    "ask about the forecast in plain English",
    value("question", "QUESTION", "or, with --rerun, a saved one's number"),
    value("--audience", "AUDIENCE", "who will read it, such as 'the CFO'", default=""),
    values("--context", "PATH", "a file or folder of further data; may be repeated"),
    switch("--allow-python", "let steps be Python, run in a sandbox"),
    switch("--rerun", "run a saved question's code on the newest version, with no LLM"),
)
def ask(settings: Settings, question: str, allow_python: bool, rerun: bool, **more: Any) -> None:
    from rich.console import Console

    from combocast.analyst import asking
    from combocast.analyst.answer import print_answer

    if rerun and (not question.isdecimal() or any(more.values())):
        raise UserError("--rerun takes only a saved question's number, as in `--rerun 3`.")
    settings = settings.allowing_python(allow_python or None)
    with Console(stderr=True).status("Reading the tables") as status:
        if rerun:
            answer = asking.rerun(settings, int(question))
        else:
            answer = asking.ask(settings, question, progress=status.update, **more)
    print_answer(answer, sys.stdout, with_tables=rerun)
    if answer.plan and not answer.tables:
        raise CombocastError("Every step failed. The page has the errors.")


@command(
    "serve the agent's tools to an MCP client",
    value(
        "folders",
        "FOLDER",
        "where clients may read files and projects; by default, nowhere",
        nargs="*",
    ),
    switch("--http", "streamable HTTP instead of stdio"),
    value(
        "--host",
        "HOST",
        "default %(default)s; beyond loopback, set a token in COMBOCAST_MCP_TOKEN",
        default=_MCP_HOST,
    ),
    value("--port", "PORT", "default %(default)s; 0 picks one", type=int, default=_MCP_PORT),
    takes_settings=False,
)
def mcp(folders: list[str], http: bool, host: str, port: int) -> None:
    if not http and (host, port) != (_MCP_HOST, _MCP_PORT):
        raise UserError("--host and --port are for HTTP. Add --http.")
    from combocast.integrations.mcp.server import public_server, serve_http, serve_stdio

    if http:
        serve_http(public_server(folders), host, port)
    else:
        serve_stdio(public_server(folders))

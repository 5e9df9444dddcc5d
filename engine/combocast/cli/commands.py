"""What each command does. It imports what it needs only when it runs, so `--help` is quick."""

from __future__ import annotations

import sys
from argparse import Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from combocast.core.errors import CombocastError, UserError

if TYPE_CHECKING:
    from combocast.settings import Settings

MCP_HOST, MCP_PORT = "127.0.0.1", 8765


def check(settings: Settings, _: Namespace) -> None:
    from combocast.workflows.check import check

    findings = check(settings)
    width = max(len(label) for label, _ in findings) + 2
    print("The input is valid.")
    for label, text in findings:
        print(f"{label + ':':<{width}}{text}")


def iterate(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.iterate import iterate

    print(iterate(settings, retry_fallbacks=arguments.retry_fallbacks))


def update(settings: Settings, _: Namespace) -> None:
    from combocast.workflows.update import update

    print(update(settings))


def replay(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.intake import Frames
    from combocast.workflows.replay import replay

    print(replay(settings, Frames(), arguments.origins, arguments.every, arguments.use_llm))


def reconcile(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.reconcile import reconcile

    print(reconcile(settings, arguments.withdraw))


def publish(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.publish import publish

    print(publish(settings, arguments.agent_version))


def scenarios(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.scenarios import work_out_scenarios

    print(work_out_scenarios(settings, settings.scenarios, arguments.agent_version))


def label(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.label import label

    name, version = arguments.label, arguments.agent_version
    labels = label(settings, name, version, move=arguments.move, remove=arguments.remove)
    for one in labels.itertuples():
        about = f"{one.kind}, {one.status}, history to {one.hist_end_date}"
        print(f"{one.label}: version {one.agent_version} ({about})")
    if labels.empty:
        print("No version has a label.")


def compare(settings: Settings, arguments: Namespace) -> None:
    from combocast.comparing.compare import compare

    options = {x: getattr(arguments, x) for x in ("scenario", "budget", "last_year", "combo")}
    print(compare(settings, arguments.against, arguments.agent_version, **options))


def explain(settings: Settings, arguments: Namespace) -> None:
    from combocast.comparing.explain import explain

    print(explain(settings, arguments.combo, arguments.agent_version))


def export(settings: Settings, arguments: Namespace) -> None:
    from combocast.project.export import export_file
    from combocast.runtime import open_runtime
    from combocast.storage.locations import expanded
    from combocast.workbook.extract import extract
    from combocast.workflows.proposals import open_proposals

    file, options = expanded(arguments.file), (arguments.by, arguments.period, arguments.across)
    shape = partial(extract, settings, *options) if any(options) else None
    if shape and arguments.proposed_events:
        raise UserError("--proposed-events takes no --by, --period or --across.")
    with open_runtime(settings) as runtime:
        proposals = partial(open_proposals, runtime, settings, settings.events)
        instead = proposals if arguments.proposed_events else None
        export_file(runtime, settings, file, arguments.agent_version, instead, shape)
    print(f"Wrote {file}")


def accept(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.intake import Frames
    from combocast.workflows.proposals import accept

    print(accept(settings, arguments.proposals or None, Frames()))


def workbook(settings: Settings, arguments: Namespace) -> None:
    from combocast.workbook.writing import write_workbook

    write_workbook(settings, arguments.file, arguments.agent_version)
    print(f"Wrote {arguments.file}")


def report(settings: Settings, arguments: Namespace) -> None:
    write_report(settings, arguments.file, arguments.agent_version)
    print(f"Wrote {arguments.file}. Open it in a browser.")


def write_report(settings: Settings, file: str, version: str | None = None) -> None:
    from combocast.project.replacing import replacing
    from combocast.runtime import open_runtime
    from combocast.storage.locations import expanded
    from combocast.workflows.reporting import report_named

    if Path(file).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"A report is a web page: end {file} in .html, as in report.html.")
    with open_runtime(settings) as runtime, replacing(settings, expanded(file)) as draft:
        draft.write_text(report_named(runtime, settings, version), "utf-8")


def sql(settings: Settings, arguments: Namespace) -> None:
    from combocast.analyst.sql import print_query

    with suppress(BrokenPipeError):  # as from `| head`
        print_query(
            settings, arguments.query, arguments.format, sys.stdout, arguments.agent_version
        )


def ask(settings: Settings, arguments: Namespace) -> None:
    from rich.console import Console

    from combocast.analyst.answer import print_answer
    from combocast.analyst.asking import ask, rerun

    settings = settings.allowing_python(arguments.allow_python or None)
    with Console(stderr=True).status("Reading the tables") as status:
        if arguments.rerun:
            answer = rerun(settings, _number(arguments))
        else:
            question, audience = arguments.question, arguments.audience
            answer = ask(settings, question, audience, arguments.context, status.update)
    print_answer(answer, sys.stdout, with_tables=arguments.rerun)
    if answer.plan and not answer.tables:
        raise CombocastError("Every step failed. The page has the errors.")


def _number(arguments: Namespace) -> int:
    if not arguments.question.isdecimal() or arguments.context or arguments.audience:
        raise UserError("--rerun takes only a saved question's number, as in `--rerun 3`.")
    return int(arguments.question)


def mcp(arguments: Namespace) -> None:
    if not arguments.http and (arguments.host, arguments.port) != (MCP_HOST, MCP_PORT):
        raise UserError("--host and --port are for HTTP. Add --http.")
    from combocast.integrations.mcp.server import public_server, serve_http, serve_stdio

    server = public_server(arguments.folders)
    if arguments.http:
        serve_http(server, arguments.host, arguments.port)
    else:
        serve_stdio(server)

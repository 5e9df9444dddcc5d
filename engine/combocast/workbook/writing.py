"""Write the workbook, unless it would be too large to open."""

from pathlib import Path

from xlsxwriter import Workbook

from combocast.core.errors import UserError
from combocast.pipeline.job import Job, as_forecast
from combocast.project.labels import VersionName, all_labels
from combocast.project.replacing import replacing
from combocast.project.runs import stored_run
from combocast.runtime import open_runtime
from combocast.scorecard.card import replay_alone, scorecards
from combocast.scorecard.records import issued, replayed
from combocast.settings import Settings
from combocast.storage.locations import expanded, shown
from combocast.workbook.figures import Figures
from combocast.workbook.outlook import OutlinedSheets
from combocast.workbook.page import Book
from combocast.workbook.scorecard import write_scorecards
from combocast.workbook.stated import write_adjustments, write_findings, write_overrides

MAX_SERIES_YEARS = 5_000


def write_workbook(settings: Settings, file: str, version: VersionName | None = None) -> None:
    if Path(shown(file := expanded(file))).suffix.lower() != ".xlsx":
        raise UserError(f"A workbook is an Excel file: end {shown(file)} in .xlsx.")
    with open_runtime(settings) as runtime:
        if version is None and (cards := replay_alone(runtime)):
            with replacing(settings, file) as draft, Workbook(draft) as workbook:
                write_scorecards(Book(workbook, settings.project_name), cards)
            return
        run = stored_run(runtime, version)
        figures = Figures(job := Job(runtime, run, as_forecast(settings, run)))
        _refuse_too_large(run.combos, len(figures.years))
        with (
            replacing(settings, file) as draft,
            draft.open("wb") as stream,
            Workbook(stream) as workbook,
        ):
            book = Book(workbook, _subject(job))
            sheets = OutlinedSheets(book, figures)
            write_findings(book, job)
            sheets.outlook()
            sheets.periods()
            sheets.quarters()
            sheets.bridge()
            sheets.prices()
            sheets.scenarios()
            write_adjustments(book, job)
            write_overrides(book, job)
            sheets.accuracy()
            records = replayed(runtime), issued(job, figures.reported.levels)
            write_scorecards(book, scorecards(*records))


def _refuse_too_large(series: int, years: int) -> None:
    if series * years > MAX_SERIES_YEARS:
        raise UserError(
            f"A workbook holds {MAX_SERIES_YEARS:,} series for one fiscal year, half as many for "
            f"two, and so on. This version has {series:,} for {years}. Use `combocast export`, "
            "or query forecast_totals."
        )


def _subject(job: Job) -> str:
    labels = [one.label for one in all_labels(job.runtime) if one.agent_version == job.version]
    remarks = [*labels, *[job.run.status] * (not job.run.is_complete)]
    name = f"{job.settings.project_name}, version {job.version}"
    return name + f" ({'; '.join(remarks)})" * bool(remarks)

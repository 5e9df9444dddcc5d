"""The sheets that have the outline down their side."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from combocast.comparing.bridge_text import PART_NAMES, WHY_ACROSS
from combocast.inputs import combo_name
from combocast.planning.fiscal import Span
from combocast.tables.comparing import PARTS, PRICE_PARTS
from combocast.tables.intervals import INTERVALS
from combocast.workbook.figures import Figures, of_span
from combocast.workbook.grid import FORECAST, TOTAL, Column, Grid, Units
from combocast.workbook.page import Book, Page

_YEAR = TOTAL | {"bold": True}
_MEANINGLESS = 10  # a change of 1,000% says only that its base was tiny
_ROUNDING = 1e-12  # of a total


class OutlinedSheets:
    def __init__(self, book: Book, figures: Figures) -> None:
        self._book, self._figures, self._job = book, figures, figures.job
        self._timeline = figures.reported.timeline

    def outlook(self) -> None:
        blocks = {self._name(span): self._against(span) for span in self._figures.years}
        has_chances = self._figures.totals["budget_chance"].notna().any()
        notes = [f"{WHY_ACROSS}, so the chance goes by the expected value."] * bool(has_chances)
        self._grid.write(self._page("Outlook", "the outlook by year", *notes), blocks)

    def periods(self) -> None:
        """A sheet for each year, unless it would have a handful of columns."""
        years = self._figures.years
        is_fine = self._job.layout.frequency.per_year > 4
        for some in [[year] for year in years] if is_fine else [years]:
            name = self._timeline.fiscal_label(some[0].fiscal_year, None) if is_fine else "Periods"
            page = self._page(name, "actuals, then the forecast", "The forecast is shaded blue.")
            columns = [column for year in some for column in self._across(year)]
            self._grid.write(page, {"": columns})
            page.print_across(len(columns))

    def quarters(self) -> None:
        if quarters := [span for span in self._figures.spans if span.period == "quarter"]:
            blocks = {self._name(span): self._against(span) for span in quarters}
            self._grid.write(self._page("Quarters", "the outlook by quarter"), blocks)

    def bridge(self) -> None:
        if (earlier := self._figures.last_close) is None:
            self._page("Bridge", "what changed", empty="There is no earlier version.")
            return
        years = self._figures.bridge.query("period == 'year'").set_index("combo")
        moved = [part for part in PARTS if years[part].any()]
        blocks = {}
        for year, rows in years.groupby("fiscal_year"):
            name = self._timeline.fiscal_label(year, None)
            reach = "" if rows["is_complete"].all() else f", to {self._label(rows['_last'].max())}"
            blocks[name + reach] = [
                Column("Last forecast", rows["total_before"], style=TOTAL),
                *(Column(PART_NAMES.get(x, x).capitalize(), rows[x], "change") for x in moved),
                Column("Outlook", rows["total_after"], style=TOTAL),
            ]
        self._grid.write(
            self._page("Bridge", f"what changed since version {earlier.agent_version}"), blocks
        )

    def prices(self) -> None:
        if not self._job.layout.measures.volumes:
            return
        figures = self._figures
        starts = {"budget": "budget_amount", "last year": "last_year"}
        changes = {name: figures.prices(column) for name, column in starts.items()}
        changes["last forecast"] = figures.bridge

        def columns(year: Span) -> Iterator[Column]:
            for name, rows in changes.items():
                parts = of_span(rows, year)[list(PRICE_PARTS)].astype(float)
                yield Column(f"Against {name}", parts.sum(axis=1, min_count=1), "change", TOTAL)
                yield from (Column(x.capitalize(), parts[x], "change") for x in PRICE_PARTS)

        blocks = {self._name(year): list(columns(year)) for year in figures.years}
        self._grid.write(self._page("Price and volume", "price, volume and mix"), blocks)

    def scenarios(self) -> None:
        sums = self._figures.scenarios()
        if sums.empty:
            self._page("Scenarios", "scenarios", empty="None has been run on this version.")
            return

        def columns(year: Span) -> Iterator[Column]:
            base = of_span(self._figures.totals, year)["total"]
            yield Column("Base", base, style=TOTAL)
            for name, rows in sums[sums["_span"] == year.code].groupby("_scenario"):
                total = rows.set_index("combo")["_amount"]
                yield Column(str(name), total, style=FORECAST)
                yield from _differences("base", total, base)

        blocks = {self._name(year): list(columns(year)) for year in self._figures.years}
        self._grid.write(self._page("Scenarios", "scenarios"), blocks)

    def accuracy(self) -> None:
        tested, issued = self._figures.on_the_holdout(), self._figures.as_issued()
        note = "Shares of the actuals (WMAPE). In a sum, its series' misses partly cancel."
        page = Page(self._book, "Accuracy", self._title("accuracy"), note)
        block = [
            Column("Error of the sum, on the holdout", tested["error"], "percent"),
            Column("Seasonal naive's", tested["naive_error"], "percent"),
            Column("Error of the sum, as issued", issued["wmape"], "percent", FORECAST),
            Column("Bias as issued", issued["bias"], "percent change", FORECAST),
            Column("Main model", tested["model"], "text"),
        ]
        self._grid.write(page, {"": block})

    def _against(self, span: Span) -> list[Column]:
        rows, interval = of_span(self._figures.totals, span), INTERVALS[0]
        total, budget = rows["total"], rows["budget_amount"]
        before = self._figures.last_forecast(span)
        return [
            Column("Actual", rows["actual"]),
            Column("Forecast", rows["forecast"], style=FORECAST),
            Column("Outlook", total, style=TOTAL),
            Column(f"Low ({interval.percent}%)", rows[interval.low]),
            Column(f"High ({interval.percent}%)", rows[interval.high]),
            Column("Budget", budget, style=TOTAL),
            *_differences("budget", total, budget),
            Column("Chance of reaching it", rows["budget_chance"], "chance"),
            Column("Expected value", rows["expected_value"].where(rows["budget_chance"].notna())),
            Column("Last year", rows["last_year"], style=TOTAL),
            *_differences("last year", total, rows["last_year"]),
            Column("Last forecast", before, style=TOTAL),
            *_differences("last forecast", total, before),
        ]

    def _across(self, year: Span) -> Iterator[Column]:
        spans = [one for one in self._figures.spans if one.fiscal_year == year.fiscal_year]
        for span in spans:
            if span.period == "quarter" or len(spans) == 1:
                yield from self._stretches(span)
            if len(span.periods) > 1 or (span is year and len(spans) > 1):
                total = of_span(self._figures.totals, span)["total"]
                yield Column(self._name(span), total, style=_YEAR if span is year else TOTAL)
        yield from (one for one in self._against(year) if one.shown == "change")

    def _stretches(self, span: Span) -> Iterator[Column]:
        """A week that straddles two quarters has a column in each, with its share of a flow."""
        firsts = map(self._first_period, span.periods.tolist())
        for first, share in dict(zip(firsts, span.shares(span.periods), strict=True)).items():
            values, heading = (
                self._by_column.get(first, pd.Series(dtype=float)),
                self._heading(first),
            )
            if share < 1:
                values = values.mask(values.index.isin(self._flows), share * values)
                heading += f" ({7 * share:.0f}/7)"
            kind, style = ("Forecast", FORECAST) if first > self._job.layout.end else ("Actual", {})
            yield Column(f"{heading}\n{kind}", values, style=style, is_kept=True)

    @cached_property
    def _flows(self) -> list[str]:
        measures, lines = self._job.layout.measures, self._figures.lines
        return [combo_name(line.keys) for line in lines if measures.of(line.keys).kind == "flow"]

    @cached_property
    def _by_column(self) -> pd.DataFrame:
        return self._figures.by_column(self._first_period)

    def _first_period(self, period: int) -> int:
        """Of its column. Days and hours go by month, and the forecast starts a new one."""
        return self._first_periods.get(period, period)

    @cached_property
    def _first_periods(self) -> dict[int, int]:
        layout = self._job.layout
        if not self._is_by_month:
            return {}
        periods = np.concatenate([year.periods for year in self._figures.years])
        months = layout.fiscal.count(layout.calendar.dates(periods), 1)
        firsts = (
            pd.Series(periods, periods).groupby([months, periods > layout.end]).transform("min")
        )
        return dict(firsts.items())

    @property
    def _is_by_month(self) -> bool:
        return self._job.layout.frequency.per_year > 53

    def _heading(self, period: int) -> str:
        layout = self._job.layout
        if not self._is_by_month:
            return self._label(period)
        day = pd.Timestamp(layout.calendar.dates([period])[0])
        year, _, number = layout.fiscal.place(day)
        return f"{day:%b %Y}" if layout.fiscal.has_months else f"P{number} FY{year}"

    def _name(self, span: Span) -> str:
        name = self._timeline.fiscal_label(span.fiscal_year, span.fiscal_quarter)
        return name if span.is_complete else f"{name}, to {self._label(span.periods[-1])}"

    def _label(self, period: int) -> str:
        return self._timeline.label(int(period) - self._job.layout.end)

    def _title(self, subject: str) -> str:
        return f"{self._job.settings.target_variable}: {subject}"

    def _page(self, name: str, subject: str, *notes: str, empty: str = "") -> Page:
        is_scaled = any(units.in_thousands for units in self._grid.lines.values())
        about = f"{self._book.subject}. Actuals to {self._label(self._job.layout.end)}."
        note = " ".join([about, *["In thousands."] * is_scaled, *notes])
        return Page(self._book, name, self._title(subject), empty or note)

    @cached_property
    def _grid(self) -> Grid:
        """Each measure is shown as suits the usual size of its series."""
        figures, measures = self._figures, self._job.layout.measures
        sizes = self._by_column.abs().max(axis="columns")
        by_measure: dict[str, list[str]] = {}
        for line in (one for one in figures.lines if not one.is_subtotal):
            by_measure.setdefault(measures.of(line.keys).name, []).append(combo_name(line.keys))
        units = {
            name: Units.suiting(_typical(sizes, combos), may_scale=not measures)
            for name, combos in by_measure.items()
        }
        lines = {line: units[measures.of(line.keys).name] for line in figures.lines}
        return Grid(" / ".join(self._job.settings.combo_variables), lines)


def _typical(sizes: pd.Series, combos: Sequence[str]) -> float:
    own = sizes.reindex(combos)
    return float(own[own > 0].median()) if (own > 0).any() else 0.0


def _differences(name: str, total: pd.Series, other: pd.Series) -> list[Column]:
    other = other.reindex(total.index).astype(float)
    change = total - other
    change = change.mask(change.abs() <= _ROUNDING * other.abs(), 0)
    share = change / other.abs()
    return [
        Column(f"Against {name}", change, "change"),
        Column("%", share.where(share.abs() < _MEANINGLESS), "percent change"),
    ]

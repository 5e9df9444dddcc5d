"""What holds of any mix of statements, once they are resolved. Nothing is fitted."""

from collections import Counter
from datetime import datetime
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
from hypothesis import strategies as st

from combocast.hierarchy.overrides import Leaves, apply_overrides
from support.inputs import settings_with
from support.mixes import one_by_one, renamings
from support.properties import as_before, assert_agree, csv_files, for_mixes
from support.statements import resolve


class Resolved:
    """With the overrides applied to a made-up forecast."""

    def __init__(self, mix, folder, **sources):
        sources = csv_files(mix, folder) | sources
        paths = {name: path for name, path in sources.items() if isinstance(path, str)}
        frames = {name: sources[name] for name in sources.keys() - paths}
        settings = settings_with(**mix.settings(), target_variable="value", **paths)
        self.plan, self.events, self.combos = resolve(mix.history(), settings, **frames)
        sizes = [50 + np.nansum(np.abs(combo.series.values[-3:])) / 6 for combo in self.combos]
        self.model = np.outer(sizes, np.linspace(1, 1.2, mix.horizon))
        keys = [combo.keys for combo in self.combos]
        leaves = Leaves(keys, self.model, 0 * self.model, np.ones(len(keys)))
        self.forecasts, verdicts = apply_overrides(self.plan.overrides, leaves)
        fates = [(verdict.override.row, verdict.status) for verdict in verdicts]
        self.statements = self.plan.records(fates).to_pandas()

    def figures(self):
        """All that the later stages get."""
        found = Counter()
        for combo, forecast in zip(self.combos, self.forecasts, strict=True):
            series = combo.series
            found.update(
                {
                    ("actual", combo.name, *at): 1
                    for at in enumerate(map(str, series.values.round(6)))
                }
            )
            found.update({("forecast", combo.name, step): x for step, x in enumerate(forecast)})
            closures = [event for event in series.events if event.kind == "closed"]
            for event in series.events:
                periods = series.end + np.arange(-30, 30)
                for closure in closures * (event.kind in ("one_off", "recurring")):
                    periods = periods[~closure.covers(periods)]
                size = event.percent or (1 if event.amount is None else event.amount * event.share)
                for period, part in zip(periods.tolist(), event.shape(periods), strict=True):
                    if part * size:
                        found[event.name, combo.name, period, event.to] += part * size
        for launch in self.events.launches:
            found.update(("like", *launch.keys, *source) for source in launch.sources)
        for row in self.plan.budget.to_pylist():
            found["budget", row["combo"], row["date"], row["last_date"]] += row["value"]
        for row in self.plan.lead_times.to_pylist() if self.plan.lead_times else ():
            found["lead time", row["combo"]] += row["lead_time"]
        return dict(found)

    def fates(self, *columns):
        rows = self.statements.query("reason != 'relabelled'")[["reason", "status", *columns]]
        return Counter(rows.itertuples(index=False, name=None))

    def everything(self):
        return (
            self.figures() | self.fates("statement") | {("fingerprint", self.plan.fingerprint): 1}
        )


@for_mixes(0.16)
def test_a_rename_changes_nothing_but_names(mix, draw, folder):
    renamed = draw(renamings(mix))

    def outcome(mix):
        resolved = Resolved(mix, folder)
        return resolved.figures() | resolved.fates()

    assert_agree(partial(outcome, mix), lambda: as_before(renamed, outcome(renamed)))


@for_mixes(0.1)
def test_row_order_changes_nothing(mix, draw, folder):
    shuffled = mix.having(draw(st.permutations(mix.rows)))
    assert_agree(
        lambda: Resolved(mix, folder).everything(), lambda: Resolved(shuffled, folder).everything()
    )


@for_mixes(0.2)
def test_a_range_equals_its_periods_one_by_one(mix, draw, folder):
    assert_agree(
        lambda: Resolved(mix, folder).figures(), lambda: Resolved(one_by_one(mix), folder).figures()
    )


@for_mixes(0.08)
def test_csv_excel_and_a_frame_agree(mix, draw, folder):
    frames = mix.frames()
    books = {name: workbook(frame, folder / f"{name}.xlsx") for name, frame in frames.items()}
    typed = {name: with_dates(frame) for name, frame in frames.items() if name != "lead_time"}
    assert_agree(
        *(
            lambda sources=sources: Resolved(mix, folder, **sources).everything()
            for sources in ({}, books, typed)
        )
    )


def with_dates(frame):
    def typed(cell):
        is_date = isinstance(cell, str) and cell.count("-") == 2
        return datetime.fromisoformat(cell) if is_date else cell

    return frame.map(typed)


def workbook(frame, file):
    """As Excel keeps what is typed: dates are dates, and 150% is 1.5 with a format."""
    book = openpyxl.Workbook()
    book.active.append(list(frame))
    for number, row in enumerate(with_dates(frame).to_dict("records"), 2):
        for column, (heading, value) in enumerate(row.items(), 1):
            if pd.notna(value):
                cell = book.active.cell(number, column, value)
                if heading == "percent":
                    cell.value, cell.number_format = value / 100, "0%"
    book.save(file)
    return str(file)


@for_mixes(0.2)
def test_every_row_has_one_status_and_it_is_true(mix, draw, folder):
    resolved = Resolved(mix, folder)
    statements = resolved.statements
    assert sorted(statements["reason"]) == sorted(row.reason for row in mix.rows)
    assert statements["statement"].is_unique
    statuses = dict(zip(statements["reason"], statements["status"], strict=True))
    for row in mix.rows:
        assert statuses[row.reason] in possible_statuses(mix, row), row

    row = draw(st.sampled_from([row for row in mix.rows if row.reason.startswith("r")]))
    without = Resolved(mix.having(other for other in mix.rows if other is not row), folder)
    if statuses[row.reason] in ("expired", "not_yet_known") or (
        row.kind == "override" and statuses[row.reason] == "beyond_horizon"
    ):
        assert_agree(resolved.figures, without.figures)
    elif statuses[row.reason] == "applied":
        assert resolved.figures() != without.figures(), row


def possible_statuses(mix, row):
    if mix.is_replay and row.known_on is not None and row.known_on >= 0:
        return {"not_yet_known"}
    if row.kind in ("budget", "lead_time"):
        return {"applied", "overruled"} if row.kind == "lead_time" else {"applied"}
    steps = mix.steps(row)
    if min(steps[0], steps[0] if row.to is None else row.to) >= mix.horizon:
        return {"beyond_horizon"}
    if row.kind != "override":
        return {"applied"}
    if steps[-1] < 0:
        return {"expired"}
    is_cut = row.value is not None and row.is_long and steps[-1] >= mix.horizon
    return {"applied", "overruled", "conflict", *["beyond_horizon"] * is_cut}

"""What holds of any mix of statements, through whole jobs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import combocast
from support.hierarchies import assert_adds_up
from support.mixes import more_rows, one_by_one, renamings
from support.projects import agent_for, table_of
from support.properties import as_before, assert_agree, csv_files, for_mixes

pytestmark = pytest.mark.slow

FUTURE = ["one_off", "level_change", "moved", "closed", "recurring", "override", "override"]


def run(job, mix, folder, later=0):
    """Each folder is a project. The gate would hold many an odd mix."""
    files = csv_files(mix, folder)
    agent = agent_for(folder, mix.history(later), **mix.settings(later), **files, gate="off")
    job(agent)
    return agent


def newest(agent, name):
    rows = table_of(agent, name)
    return rows[rows["agent_version"] == rows["agent_version"].max()]


def figures(agent, name, keys, columns):
    if not Path(agent.settings.project_root, name).exists():
        return {}
    rows = newest(agent, name)
    stacked = rows.fillna(dict.fromkeys(keys, 0)).set_index(keys)[columns].astype(float).stack()
    return dict(stacked.items())


def results(agent):
    period = ["combo", "fiscal_year", "fiscal_quarter"]
    return (
        figures(agent, "forecasts", ["combo", "horizon"], ["forecast", "lo_80", "hi_95"])
        | figures(agent, "reconciled_forecasts", ["combo", "horizon"], ["model_forecast"])
        | figures(agent, "forecast_components", ["combo", "date", "component"], ["amount"])
        | figures(agent, "forecast_totals", period, ["total", "last_year", "budget_amount"])
        | figures(agent, "lead_time_demand", ["combo"], ["lead_time", "value"])
    )


def conflicts(agent):
    return set(newest(agent, "statements").query("status == 'conflict'")["reason"])


def assert_components_add_up(forecasts, components):
    forecast = forecasts.set_index(["combo", "date"])["forecast"]
    assert np.isfinite(forecast).all()
    sums = components.groupby(["combo", "date"])["amount"].sum()
    sums, forecast = sums.align(forecast, fill_value=0)
    np.testing.assert_allclose(sums, forecast, rtol=1e-9, atol=1e-6)


def assert_formulas_hold(rows, amount, by):
    by = ["Region", "Product", *by]
    wide = rows.fillna(dict.fromkeys(by, 0)).pivot(index=by, columns="Measure", values=amount)
    wide = wide[wide["Volume"].abs() > 1e-6]
    np.testing.assert_allclose(wide["Revenue"], wide["Price"] * wide["Volume"], 1e-6, 1e-6)
    np.testing.assert_allclose(wide["Cover"], wide["Stock"] / wide["Volume"], 1e-6, 1e-6)


def assert_version_adds_up(agent, mix):
    forecasts, totals = newest(agent, "forecasts"), newest(agent, "forecast_totals")
    nodes = newest(agent, "reconciled_forecasts") if mix.hierarchy else forecasts
    assert_components_add_up(forecasts, newest(agent, "forecast_components"))
    if mix.has_measures:
        assert_formulas_hold(nodes, "forecast", ["date"])
        nodes, totals = (x.query("Measure not in ('Price', 'Cover')") for x in (nodes, totals))
    if mix.hierarchy:
        assert_adds_up(nodes, mix.keys)
        totals = totals.fillna({"fiscal_quarter": 0})
        assert_adds_up(totals, mix.keys, "forecast", ("fiscal_year", "fiscal_quarter"))


def assert_rows_are_accounted_for(agent, mix, later=0):
    """Each has one status, and one that is applied shows in the results."""
    statements, forecasts = newest(agent, "statements"), newest(agent, "forecasts")
    assert sorted(statements["reason"]) == sorted(row.reason for row in mix.rows)
    applied = set(statements.query("status == 'applied'")["reason"])
    for row in (row for row in mix.rows if row.reason in applied):
        if row.kind == "override" and row.value and not row.is_long:
            keys = {key: label for key, label in zip(mix.keys, row.who, strict=True) if label}
            own = forecasts[(forecasts[list(keys)] == pd.Series(keys)).all(axis="columns")]
            own = own[(own["horizon"] + later - 1).isin(mix.steps(row))]
            assert len(own), row
            np.testing.assert_allclose(own.groupby("horizon")["forecast"].sum(), row.value)
        table = {"override": "overrides", "lead_time": "lead_time_demand"}.get(row.kind, row.file)
        stored = newest(agent, table)
        assert row.reason in set(stored["reason"]) if "reason" in stored else len(stored), row


@for_mixes(0.06)
def test_every_version_adds_up_and_accounts_for_each_row(mix, draw, folder):
    agent = run(combocast.iterate_forecast, mix, folder)
    assert_version_adds_up(agent, mix)
    assert_rows_are_accounted_for(agent, mix)
    if later := draw(st.sampled_from([1, 0, 2])):
        if len(mix.shapes) > 2 and draw(st.booleans()):  # a shop leaves the input
            mix = replace(mix, shapes=mix.shapes[:-1])
        run(combocast.update_forecast, mix, folder, later)
    else:
        mix = mix.having([*mix.rows, *draw(more_rows(mix, ["override"], earliest=-2, least=1))])
        run(combocast.reconcile_forecast, mix, folder)
    assert_version_adds_up(agent, mix)
    assert_rows_are_accounted_for(agent, mix, later)


@for_mixes(0.06)
def test_a_scenario_equals_the_job_with_the_same_statements(mix, draw, folder):
    added = draw(more_rows(mix, FUTURE + ["regressor"] * 3 * mix.has_driver, earliest=0, least=1))
    agent = run(combocast.iterate_forecast, mix, folder / "base")
    by = ["combo", "horizon"], ["forecast"]

    def in_a_job():
        whole = run(combocast.iterate_forecast, mix.having([*mix.rows, *added]), folder / "whole")
        if conflicts(whole) - conflicts(agent):
            raise combocast.UserError("The gate would hold it for a row in conflict.")
        return figures(whole, "forecasts", *by)

    def in_a_scenario():
        combocast.run_scenarios(agent, {"other": mix.having(added).frames()})
        forecasts = newest(agent, "scenario_forecasts")
        assert_components_add_up(forecasts, newest(agent, "scenario_components"))
        if mix.has_measures:
            assert_formulas_hold(forecasts, "forecast", ["date"])
        return figures(agent, "scenario_forecasts", *by)

    assert_agree(in_a_job, in_a_scenario)


@for_mixes(0.04)
def test_neither_a_rename_nor_row_order_changes_a_result(mix, draw, folder):
    renamed = draw(renamings(mix))
    renamed = renamed.having(draw(st.permutations(renamed.rows)))
    is_update = draw(st.booleans())

    def outcome(final, project):
        if is_update:  # before the name changed
            run(combocast.iterate_forecast, mix, project)
        job = combocast.update_forecast if is_update else combocast.iterate_forecast
        return results(run(job, final, project, later=1))

    assert_agree(
        lambda: outcome(mix, folder / "same"),
        lambda: as_before(renamed, outcome(renamed, folder / "renamed")),
    )


@for_mixes(0.04)
def test_a_range_gives_the_forecast_of_its_periods_one_by_one(mix, draw, folder):
    def forecasts(mix, project):
        agent = run(combocast.iterate_forecast, mix, project)
        return figures(agent, "forecasts", ["combo", "horizon"], ["forecast"])

    assert_agree(
        lambda: forecasts(mix, folder / "ranges"),
        lambda: forecasts(one_by_one(mix), folder / "each"),
    )

"""A hierarchy that is too large for one worker, made so by lowering what a worker may hold."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.core.errors import UserError
from combocast.hierarchy.cut import Extent, cut_of
from combocast.hierarchy.overrides import Override
from combocast.pipeline.job import Job
from combocast.pipeline.results.issuing import calibrated
from combocast.pipeline.totals import in_parts
from combocast.pipeline.totals.hierarchy import find_structure
from combocast.pipeline.totals.solving import solve
from combocast.project.runs import current_run
from combocast.runtime import open_runtime
from combocast.tables.results import INPUT_DATA
from support.hierarchies import assert_adds_up, keyed_table
from support.jobs import assert_same_rows
from support.projects import IN_PROCESS, run_project, seasonal, table_of

KEYS = ["Region", "Product"]
HISTORIES = {
    (region, product): seasonal(seed=10 * row + column, level=50.0 + 20 * column)
    for row, region in enumerate("NSEWC")
    for column, product in enumerate("abcd")
} | {("E", "d"): np.append(seasonal(34), np.full(14, np.nan))}
ABOVE_THE_SKIPPED = ["(all)--(all)", "E--(all)", "(all)--d"]
PLAN = pd.DataFrame(
    [
        ("Total", "2025-02-01", None, 50),
        ("N", "2025-02-01", 500, None),
        ("a", "FY2025 Q2", 1000, None),
        ("S--b", "2025-03-01", 0, None),
    ],
    columns=["node", "date", "value", "percent"],
)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return run_project(
        tmp_path_factory.mktemp("fitted"),
        keyed_table(HISTORIES, KEYS),
        combo_variables=KEYS,
        hierarchy=KEYS,
        effort="fast",
        models_to_run=["theta"],
        **IN_PROCESS,
    )


@pytest.fixture
def cramped(monkeypatch):
    """Room for 20 of the 30 nodes: a part is one region, and the products' totals span them."""
    return lambda: monkeypatch.setattr(in_parts, "_MOST_VALUES", 20 * 348)


def reconciled(agent, folder, method, plan=PLAN):
    shutil.copytree(agent.settings.path, folder)
    changes = {"path": str(folder), "reconciliation_method": method}
    agent = replace(agent, settings=agent.settings.model_copy(update=changes))
    return agent, combocast.reconcile_forecast(agent, overrides=plan).text


def newest(agent, table):
    return table_of(agent, table).query("agent_version == 2")


def test_bottom_up_in_parts_is_bottom_up_overrides_and_all(fitted, tmp_path, cramped):
    whole, _ = reconciled(fitted, tmp_path / "whole", "bottom_up")
    cramped()
    parts, summary = reconciled(fitted, tmp_path / "parts", "bottom_up")
    assert "30 nodes reconciled by bottom_up (as set), in 5 parts, with 5 totals summed" in summary
    for table in ("reconciled_forecasts", "forecast_totals", "overrides"):
        assert_same_rows(*(newest(one, table) for one in (parts, whole)), table)
    # The grand total's differs a little, in what it allows for the skipped leaf.
    scored = (newest(one, "reconciliation_accuracy") for one in (parts, whole))
    assert_same_rows(*(one.query("level != 'Total'") for one in scored), "accuracy")


def test_a_leaf_with_no_forecast_can_be_given_one(fitted, tmp_path, cramped):
    cramped()
    plan = pd.DataFrame([("E--d", "2025-01-01", 7, None)], columns=PLAN.columns)
    agent, summary = reconciled(fitted, tmp_path / "parts", "auto", plan)
    nodes = newest(agent, "reconciled_forecasts").query("horizon == 1").set_index("combo")
    lifts = (nodes["forecast"] - nodes["model_forecast"]).round(6)
    assert lifts[lifts != 0].to_dict() == dict.fromkeys(["E--d", *ABOVE_THE_SKIPPED], 7)
    assert "By hand alone:  E--d" in summary


def test_each_part_is_reconciled_and_every_total_and_override_holds(fitted, tmp_path, cramped):
    cramped()
    agent, _ = reconciled(fitted, tmp_path / "parts", "auto")
    nodes = newest(agent, "reconciled_forecasts")
    for amount in ("forecast", "model_forecast", "expected_value"):
        assert_adds_up(nodes, KEYS, amount)
    leaves = nodes.query("is_leaf")
    assert not np.allclose(leaves["model_forecast"], leaves["base_forecast"])
    february = nodes.query("horizon == 2").set_index("combo")
    total = february.loc["(all)--(all)"]
    rest = total["model_forecast"] - february.loc["N--(all)", "model_forecast"]
    assert total["forecast"] == pytest.approx(1.5 * rest + 500)
    assert february.loc["N--(all)", "forecast"] == pytest.approx(500)
    named = february.query("leaves_left_out == 1")["left_out"].to_dict()
    assert named == dict.fromkeys(ABOVE_THE_SKIPPED, "E--d")
    accuracy = newest(agent, "reconciliation_accuracy")
    assert sorted(accuracy["nodes"]) == [1, 4, 5, 20]
    assert accuracy["is_chosen"].all()


def test_overrides_that_conflict_across_parts_stop_the_job(fitted, tmp_path, cramped):
    cramped()
    rows = pd.DataFrame({"node": ["Total", "N"], "date": "2025-01-01", "amount": [-1e6, 10]})
    with pytest.raises(UserError, match="cannot all hold"):
        reconciled(fitted, tmp_path / "parts", "auto", rows)


@pytest.mark.slow
@pytest.mark.spark
def test_spark_makes_the_same_parts(fitted, cramped, spark):
    def solved(engine):
        settings = fitted.settings.model_copy(update={"engine": engine})
        with open_runtime(settings) as runtime:
            job = Job(runtime, current_run(runtime), settings)
            structure = find_structure(runtime, settings, job.layout, job.read(INPUT_DATA))
            lift = Override((None, None), job.layout.hist_end_date, 0, percent=10)
            return runtime.collect(solve(job, structure, [lift], calibrated(job, 1.0)))

    cramped()
    assert_same_rows(solved("spark"), solved("local"), "_reconciled")


RETAIL = {
    (): Extent(1, 200_000),
    (0,): Extent(50, 4000),
    (2,): Extent(400, 560),
    (0, 1): Extent(1000, 200),
    (0, 2): Extent(20_000, 18),
    (0, 1, 2): Extent(200_000, 1),
}


@pytest.mark.parametrize(
    ("most_nodes", "level"), [(20_000, (0,)), (4000, (2,)), (1000, (0, 2)), (12, (0, 1, 2))]
)
def test_the_cut_keeps_as_many_totals_whole_as_there_is_room_for(most_nodes, level):
    cut = cut_of(RETAIL, most_nodes)
    assert cut.level == level
    assert RETAIL[level].largest <= cut.leaves <= most_nodes / 2


def test_a_hierarchy_that_fits_is_not_cut():
    assert cut_of(RETAIL, 221_451) is None
    assert cut_of(RETAIL, 221_450).parts > 1

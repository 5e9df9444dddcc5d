"""Turn outcomes into forecasts, with distributions calibrated on the whole panel's backtests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from combocast.core.arrays import Flags, Floats
from combocast.core.distribution import Distribution, Forecast, Point
from combocast.evaluation.calibration import Calibration, Votes, tally_folds
from combocast.evaluation.grids import by_step, divided
from combocast.hierarchy.levels import level_name, level_of
from combocast.hierarchy.reconciliation import NAMES_KEPT
from combocast.inputs.wording import some
from combocast.planning.measures import Measures
from combocast.runtime import Frame
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.intervals import BOUNDS, bound_columns
from combocast.tables.table import Table
from combocast.tables.work import CALIBRATION, OUTCOMES
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, unstamped
from combocast.workflows.stages.hierarchy import Structure
from combocast.workflows.stages.rows import ComboResult, Results, derive_together


@dataclass(frozen=True)
class Issued:
    """The combos and totals that have a forecast. Arrays are by combo and step."""

    results: Results
    forecast: Forecast

    @cached_property
    def expected(self) -> Floats:
        """In a hierarchy the means are reconciled too, so that they add up."""
        return settled(self.results, "expected", self.forecast.distribution.mean)

    @property
    def expected_wmape(self) -> Floats:
        distance_from = self.forecast.distribution.distance_from
        return divided(distance_from(self.forecast.point).sum(axis=1), distance_from(0).sum(axis=1))

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Those of `forecasts`."""
        forecast = self.forecast
        return {
            "date": forecast.dates,
            "horizon": np.arange(1, len(forecast.dates) + 1),
            "forecast": forecast.point,
            "model_forecast": settled(self.results, "model_forecast", forecast.point),
            "expected_value": self.expected,
            **bound_columns(forecast.distribution, forecast.point),
        }


def settled(results: Results, figure: str, otherwise: Floats) -> Floats:
    """One of the figures of a `ReconciledOutcome`, for the combos that have one."""
    figures = by_step((getattr(one.settled, figure, None) for one in results.each), results.horizon)
    return np.where(is_settled(results)[:, None], figures, otherwise)


def is_settled(results: Results) -> Flags:
    return np.array([result.settled is not None for result in results.each])


def has_forecast(results: Results) -> Flags:
    return np.array([result.issued.forecast is not None for result in results.each])


@dataclass(frozen=True)
class Issuer:
    """Makes the forecasts, on the workers."""

    calibration: Calibration
    negative_forecast: bool | None
    point: Point
    measures: Measures
    is_reconciled: bool = False  # whether the nodes follow from each other

    @property
    def votes(self) -> pa.Table:
        """Rows for `_calibration`."""
        return pa.Table.from_pydict(
            _as_columns(self.calibration.tally), unstamped(CALIBRATION.schema())
        )

    def publishes(self, results: Results) -> Flags:
        """Reconciling leaves out a node that has nothing to follow from."""
        return is_settled(results) | (not self.is_reconciled)

    def issue(self, results: Results) -> Issued | None:
        """Of those that have a forecast, if any has."""
        if not (results := results[has_forecast(results)]).each:
            return None
        outcomes, sides = [one.issued for one in results.each], list(map(self._side, results.each))
        forecast = self.calibration.forecasts_of(outcomes, results.series, sides)
        has_ended = np.array([[result.combo.discontinued] for result in results.each])
        distribution, point = (
            forecast.distribution.made_certain(has_ended, forecast.point),
            forecast.point,
        )
        if self.point != "auto":
            point = distribution.mean if self.point == "mean" else distribution.quantile(0.5)
        if is_settled(results).any():
            point = settled(results, "issued", point)
            distribution = distribution.moved(_moves(results, distribution, point))
        return Issued(results, replace(forecast, distribution=distribution, point=point))

    def _side(self, result: ComboResult) -> int:
        """A total or a formula follows from other series, which may take it across zero."""
        if self.measures.may_be_negative(self.measures.of(result.combo.keys)):
            return 0
        side, made = result.combo.series.side(self.negative_forecast), result.settled
        crosses = made and (np.append(made.model_forecast, made.issued) * side < 0).any()
        return 0 if crosses else side


def _moves(results: Results, distribution: Distribution, issued: Floats) -> Floats:
    """A sum of medians runs low, so a total moves to its mean, but never far from its figure."""
    model, mean = settled(results, "model_forecast", issued), distribution.mean
    figure, reach = model - distribution.centre, distribution.spread
    to_mean = np.clip(
        settled(results, "model_expected", mean) - mean, figure - reach, figure + reach
    )
    return issued - model + np.where((is_settled(results) & ~results.is_leaf)[:, None], to_mean, 0)


def calibrated(
    job: Job, widening: float, outcomes: Table = OUTCOMES, votes: Frame | None = None
) -> Issuer:
    """On the backtests of `outcomes`, unless their `votes` are at hand."""
    if votes is None:
        votes = derive_together(job, _votes, CALIBRATION.schema(), outcomes=outcomes)
    query = """
        SELECT measure, place, CAST(sum(votes) AS BIGINT) AS votes
        FROM {given} GROUP BY measure, place
    """
    pooled, settings = job.query(query, given=votes).itertuples(), job.settings
    return Issuer(
        Calibration({(row.measure, int(row.place)): int(row.votes) for row in pooled}, widening),
        settings.negative_forecast,
        settings.point_forecast,
        job.layout.measures,
        is_reconciled=outcomes is RECONCILED,
    )


def as_calibrated(job: Job) -> Issuer:
    """Of the combos' own forecasts in a finished version. An older one has not kept its votes."""
    votes = job.read(CALIBRATION) if job.count(CALIBRATION) else None
    return calibrated(job, job.run.widening, votes=votes)


def once_solved(job: Job, structure: Structure, own: Issuer) -> Issuer:
    """Reconciling changes the backtests, and overrides do not."""
    return calibrated(job, own.calibration.widening, RECONCILED) if structure.is_linked else own


def _votes(results: Results) -> Iterator[Block]:
    yield _as_columns(tally_folds(results.outcomes, results.series))


def _as_columns(tally: Votes) -> dict[str, list[Any]]:
    return {
        "measure": [measure for measure, _ in tally],
        "place": [place for _, place in tally],
        "votes": list(tally.values()),
    }


def settled_outcomes(job: Job) -> Frame:
    """To be given with the results."""
    return job.sql("SELECT combo, outcome AS settled FROM {_reconciled}")


def forecast_rows(issued: Issued, where: Flags) -> Iterator[Block]:
    yield issued.results.rows(where[:, None], issued.columns)


def reconciled_rows(issued: Issued, where: Flags) -> Iterator[Block]:
    results, names = issued.results, [key.name for key in issued.results.layout.keys]
    by_node = {
        "level": results.column(lambda result: level_name(level_of(result.combo.keys), names)),
        "is_leaf": results.is_leaf,
        "leaves_left_out": results.column(
            lambda one: one.settled.leaves_left_out if one.settled else 0
        ),
        "left_out": results.column(_left_out),
    }
    columns = {name: cells[:, None] for name, cells in by_node.items()}
    base = {"base_forecast": settled(results, "base_forecast", issued.forecast.point)}
    yield results.rows(where[:, None], issued.columns | base | columns)


def _left_out(result: ComboResult) -> str | None:
    made = result.settled
    return (made and some(made.left_out, made.leaves_left_out, NAMES_KEPT)) or None


def quantile_rows(issued: Issued, where: Flags, levels: tuple[float, ...]) -> Iterator[Block]:
    columns = {
        "date": issued.forecast.dates,
        "quantile": np.array(levels)[:, None],
        "value": issued.forecast.distribution.quantiles(levels).swapaxes(0, 1),
        "is_leaf": issued.results.is_leaf[:, None, None],
    }
    yield issued.results.rows(where[:, None, None], columns)


def daily_rows(issued: Issued, where: Flags) -> Iterator[Block]:
    weeks, days = issued.columns, np.where(issued.results.kinds == "flow", 7, 1)[:, None]
    amounts = ["forecast", *BOUNDS, "model_forecast", "expected_value"]
    shares = {name: weeks[name] / days for name in amounts}
    for day in range(7):
        yield issued.results.rows(
            where[:, None], weeks | shares | {"date_day": weeks["date"] + day}
        )

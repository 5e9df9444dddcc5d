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
from combocast.evaluation.grids import divided
from combocast.pipeline.batches import Block, unstamped
from combocast.pipeline.job import Job
from combocast.pipeline.rows import ComboResult, Results, derive_together
from combocast.pipeline.totals.hierarchy import Structure
from combocast.planning.measures import Measures
from combocast.runtime import Frame
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.table import Table
from combocast.tables.work import CALIBRATION, OUTCOMES


@dataclass(frozen=True)
class Issued:
    """The combos and totals that have a forecast. Arrays are by combo and step."""

    results: Results
    forecast: Forecast

    @cached_property
    def expected(self) -> Floats:
        """In a hierarchy the means are reconciled too, so that they add up."""
        return self.results.reconciled("expected", self.forecast.distribution.mean)

    @property
    def expected_wmape(self) -> Floats:
        distance_from = self.forecast.distribution.distance_from
        return divided(distance_from(self.forecast.point).sum(axis=1), distance_from(0).sum(axis=1))


@dataclass(frozen=True)
class Issuer:
    """Makes the forecasts, on the workers."""

    calibration: Calibration
    negative_forecast: bool | None
    point: Point
    is_reconciled: bool = False  # whether the nodes follow from each other

    @property
    def votes(self) -> pa.Table:
        """Rows for `_calibration`."""
        return pa.table(_as_columns(self.calibration.tally), schema=unstamped(CALIBRATION.schema()))

    def publishes(self, results: Results) -> Flags:
        """Reconciling leaves out a node that has nothing to follow from."""
        return results.is_reconciled | (not self.is_reconciled)

    def issue(self, results: Results) -> Issued | None:
        """Of those that have a forecast, if any has."""
        if not (results := results[results.has_forecast]).each:
            return None
        sides = [self._side(result, results.layout.measures) for result in results.each]
        outcomes = [result.issued for result in results.each]
        forecast = self.calibration.forecasts_of(outcomes, results.series, sides)
        has_ended = np.array([[result.combo.discontinued] for result in results.each])
        point = forecast.point
        distribution = forecast.distribution.made_certain(has_ended, point)
        if self.point != "auto":
            point = distribution.mean if self.point == "mean" else distribution.quantile(0.5)
        if results.is_reconciled.any():
            point = results.reconciled("issued", point)
            distribution = distribution.moved(_moves(results, distribution, point))
        return Issued(results, replace(forecast, distribution=distribution, point=point))

    def _side(self, result: ComboResult, measures: Measures) -> int:
        """A total or a formula follows from other series, which may take it across zero."""
        if measures.may_be_negative(measures.of(result.combo.keys)):
            return 0
        side, made = result.combo.series.side(self.negative_forecast), result.reconciled
        crosses = made and (np.append(made.model_forecast, made.issued) * side < 0).any()
        return 0 if crosses else side


def _moves(results: Results, distribution: Distribution, issued: Floats) -> Floats:
    """A sum of medians runs low, so a total moves to its mean, but never far from its figure."""
    model, mean = results.reconciled("model_forecast", issued), distribution.mean
    figure, reach = model - distribution.centre, distribution.spread
    to_mean = results.reconciled("model_expected", mean) - mean
    is_total = (results.is_reconciled & ~results.is_leaf)[:, None]
    return np.asarray(issued - model + is_total * np.clip(to_mean, figure - reach, figure + reach))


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


def reconciled_outcomes(job: Job) -> Frame:
    """To be given with the results."""
    return job.sql("SELECT combo, outcome AS reconciled FROM {_reconciled}")

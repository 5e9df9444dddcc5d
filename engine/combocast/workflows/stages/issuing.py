"""Turn outcomes into forecasts, with distributions calibrated on the whole panel's backtests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from combocast.core.arrays import Floats
from combocast.core.distribution import Distribution, Forecast, Point
from combocast.core.outcome import Outcome, ReconciledOutcome
from combocast.core.series import Combo
from combocast.evaluation.calibration import Calibration, tally_folds
from combocast.hierarchy.levels import level_name, level_of
from combocast.hierarchy.reconciliation import NAMES_KEPT
from combocast.inputs.wording import some
from combocast.planning.measures import Kind, Measures
from combocast.tables.intervals import BOUNDS, bound_columns
from combocast.tables.table import TEXT, WHOLE, Table
from combocast.tables.work import OUTCOMES
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.rows import ComboResult, derive

_VOTES = pa.schema({"measure": TEXT, "place": WHOLE, "votes": WHOLE})


@dataclass(frozen=True)
class Issued:
    """A combo or a total, with what is published about it."""

    combo: Combo
    outcome: Outcome
    forecast: Forecast

    @property
    def expected(self) -> Floats:
        """In a hierarchy the means are reconciled too, so that they add up."""
        if isinstance(self.outcome, ReconciledOutcome):
            return self.outcome.expected
        return self.forecast.distribution.mean


@dataclass(frozen=True)
class Issuer:
    """Makes the forecasts of one table of outcomes, on the workers."""

    outcomes: Table
    calibration: Calibration
    negative_forecast: bool | None
    point: Point
    measures: Measures

    def issue(self, combo: Combo, outcome: Outcome) -> Issued | None:
        if outcome.forecast is None:
            return None
        return Issued(combo, outcome, self._forecast(combo, outcome))

    def _forecast(self, combo: Combo, outcome: Outcome) -> Forecast:
        negative_forecast = self._is_free(combo, outcome) or self.negative_forecast
        forecast = self.calibration.forecast_of(outcome, combo.series, negative_forecast)
        if combo.discontinued:
            forecast = replace(forecast, distribution=Distribution.certain(forecast.point))
        distribution = forecast.distribution
        if isinstance(outcome, ReconciledOutcome):
            return Forecast(forecast.dates, _settled(distribution, combo, outcome), outcome.issued)
        if self.point == "auto":
            return forecast
        point = distribution.mean if self.point == "mean" else distribution.quantile(0.5)
        return replace(forecast, point=point)

    def _is_free(self, combo: Combo, outcome: Outcome) -> bool:
        """A total or a formula follows from other series, which may take it across zero."""
        if self.measures.may_be_negative(self.measures.of(combo.keys)):
            return True
        if not isinstance(outcome, ReconciledOutcome):
            return False
        figures = np.append(outcome.model_forecast, outcome.issued)
        return bool((figures * combo.series.side(self.negative_forecast) < 0).any())


def _settled(distribution: Distribution, combo: Combo, outcome: ReconciledOutcome) -> Distribution:
    """A sum of medians runs low, so a total moves to its mean, but never far from its figure."""
    moves = outcome.issued - outcome.model_forecast
    if not combo.is_leaf:
        figure, reach = outcome.model_forecast - distribution.centre, distribution.spread
        moves += np.clip(outcome.model_expected - distribution.mean, figure - reach, figure + reach)
    return distribution.moved(moves)


def calibrated(job: Job, widening: float, outcomes: Table = OUTCOMES) -> Issuer:
    pooled = job.query(
        "SELECT measure, place, CAST(sum(votes) AS BIGINT) AS votes "
        "FROM {votes} GROUP BY measure, place",
        votes=derive(job, _votes, _VOTES, outcomes=outcomes),
    )
    tally = {(row.measure, int(row.place)): int(row.votes) for row in pooled.itertuples()}
    settings, calibration = job.settings, Calibration(tally, widening)
    return Issuer(
        outcomes,
        calibration,
        settings.negative_forecast,
        settings.point_forecast,
        job.layout.measures,
    )


def _votes(result: ComboResult) -> Iterator[Block]:
    tally = tally_folds(result.combo.series, result.outcome)
    yield {
        "measure": [measure for measure, _ in tally],
        "place": [place for _, place in tally],
        "votes": list(tally.values()),
    }


def forecast_rows(issued: Issued, key_names: list[str]) -> Block:
    """With the columns of `reconciled_forecasts` too, once it is reconciled."""
    combo, outcome, forecast = issued.combo, issued.outcome, issued.forecast
    block = {
        "date": forecast.dates,
        "horizon": np.arange(1, len(forecast.point) + 1),
        "forecast": forecast.point,
        "model_forecast": forecast.point,
        "expected_value": issued.expected,
        **bound_columns(forecast.distribution, forecast.point),
    }
    if not isinstance(outcome, ReconciledOutcome):
        return block
    return block | {
        "level": level_name(level_of(combo.keys), key_names),
        "is_leaf": combo.is_leaf,
        "base_forecast": outcome.base_forecast,
        "model_forecast": outcome.model_forecast,
        "leaves_left_out": outcome.leaves_left_out,
        "left_out": some(outcome.left_out, outcome.leaves_left_out, NAMES_KEPT) or None,
    }


def quantile_rows(issued: Issued, levels: tuple[float, ...]) -> Iterator[Block]:
    forecast, is_leaf = issued.forecast, issued.combo.is_leaf
    for level, values in zip(levels, forecast.distribution.quantiles(levels), strict=True):
        yield {"date": forecast.dates, "quantile": level, "value": values, "is_leaf": is_leaf}


def daily_rows(weeks: Block, kind: Kind) -> Iterator[Block]:
    amounts = ["forecast", *BOUNDS, "model_forecast", "expected_value"]
    shares = {name: weeks[name] / (7 if kind == "flow" else 1) for name in amounts}
    for day in range(7):
        yield {**weeks, **shares, "date_day": weeks["date"] + day}

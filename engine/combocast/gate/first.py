"""The checks of a version that has none to be compared with: does its history end whole?"""

import numpy as np
import pandas as pd

from combocast.core.calendar import Calendar
from combocast.gate.checks import Check, Checks
from combocast.gate.faults import USUAL_MISSES, Finding
from combocast.pipeline.job import Job
from combocast.planning.measures import Measure

# Set by judgement, then checked on real files (docs/update.md).
_FEWEST_MISSES = 3  # that show what is usual
_STEADY_SHARE = 0.9  # of the values, which are not zero when anything happens at all
_DOUBLE_COUNT = 5  # times the limit: series also come and go at some point of a sound history


class FirstVersion(Checks):
    def __init__(self, job: Job, measure: Measure) -> None:
        super().__init__(job, None, measure)

    def by_limit(self) -> dict[str, Check]:
        return {
            "max_double_count": lambda limit: self.double_count(_DOUBLE_COUNT * limit),
            "max_missing_volume": lambda limit: self.missing_values(limit) or self.empty_end(),
            "max_surprise": self.shortfall,
        }

    def empty_end(self) -> Finding | None:
        """Steady series that all end on zeros, as in a template's months to come."""
        job, counts = self._job, self._history[self._history["given"] > 0]
        active = counts[counts["filled"] > 0]
        if len(active) < 2 or active["filled"].sum() < _STEADY_SHARE * active["given"].sum():
            return None
        last = active.index[-1]
        if counts.index[-1] - last <= max(*np.diff(active.index), job.layout.frequency.per_day):
            return None  # a short stop is for `shortfall` to judge
        end = Calendar.of_starts(job.layout.frequency).dates(last + 1) - 1
        text = (
            f"Every value after {end} is zero. If these periods are still to come, set "
            f"`hist_end_date: {end}`; if all has stopped, say so in `events`."
        )
        query = f"""
            SELECT combo, avg(abs(nullif(target, 0))) * {self._periods} AS amount
            FROM {{input_data}} WHERE target IS NOT NULL GROUP BY combo
            HAVING bool_or({self._since(last + 1)}) AND bool_or(target <> 0)
        """
        reason = f"Every value after {self._span(last, last)} is zero."
        return Finding(text, reason, job.sql(query))

    def shortfall(self, limit: float) -> Finding | None:
        """A last period that falls short, in total or in the median series, as none did before.

        A jump is let through: a load cannot be more than whole, and the forecast allows for spikes.
        """
        totals, layout = self._totals, self._job.layout
        by_age = totals.groupby((layout.end - totals.index) // layout.frequency.per_day)
        sums = by_age.sum()
        total = (sums["volume"] - sums["expected"]) / sums["size"]
        typical = by_age["typical"].median() - 1
        is_short = any(_falls_short(misses, limit) for misses in (total, typical))
        # Where the total is met, a promotion has only moved sales from many series to a few.
        if not is_short or total.get(0, 0) >= 0 or self._fell_alike_a_year_ago(limit):
            return None
        return self._surprised_by(totals.loc[self._known_until + 1 :])

    def _fell_alike_a_year_ago(self, limit: float) -> bool:
        """As at Christmas, which a backtest cannot foresee from one earlier year."""
        layout = self._job.layout
        frequency, per_day = layout.frequency, layout.frequency.per_day
        volumes = self._history["volume"].groupby(lambda at: (layout.end - at) // per_day).sum()
        lag = 7 if frequency.days <= 1 else 1
        changes = volumes / volumes.reindex(volumes.index + lag).to_numpy()
        ages = [364, 365, 366] if frequency.days <= 1 else [frequency.year_lag]
        then = changes.reindex(ages).min()
        return bool(then < 1 - limit and changes.get(0, 0) >= (1 - limit) * then)


def _falls_short(misses: pd.Series, limit: float) -> bool:
    """`misses` are shares of the forecast by age, so the last period's is at 0."""
    earlier = misses.loc[1:].dropna()
    if len(earlier) < _FEWEST_MISSES:
        return False
    usual, sudden = USUAL_MISSES * earlier.abs().mean(), earlier.iloc[0] - limit
    return bool(misses.get(0, 0) < min(-limit, -usual, earlier.min(), sudden))

"""What each node's forecast brings to the fiscal quarters and years that the horizon touches."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from combocast.core.arrays import Flags, Floats
from combocast.core.distribution import Distribution, summed
from combocast.pipeline.batches import Block
from combocast.pipeline.results.issuing import Issued
from combocast.planning.fiscal import fiscal_spans
from combocast.tables.intervals import bound_columns


class Ahead:
    """Arrays are by node and span."""

    def __init__(self, issued: Issued) -> None:
        self._issued, results = issued, issued.results
        self._kinds, end = results.kinds[:, None], results.layout.end
        self.spans = list(
            fiscal_spans(results.calendar, end, results.horizon, results.layout.fiscal)
        )
        periods = end + 1 + np.arange(results.horizon)
        steps = np.array([np.isin(periods, span.periods) for span in self.spans], dtype=float)
        last = np.diff(steps, append=0) < 0
        self._shares = np.where(self._kinds[..., None] == "balance", last, steps)

    @cached_property
    def distribution(self) -> Distribution:
        return self._issued.forecast.distribution.sums(self._shares)

    @property
    def years(self) -> list[int]:
        return [span.fiscal_year for span in self.spans]

    @property
    def quarters(self) -> list[int]:
        """0 stands for a year."""
        return [span.fiscal_quarter or 0 for span in self.spans]

    def summed(self, by_step: Floats) -> Floats:
        return summed(self._shares, by_step)

    def in_total(self, sums: Floats) -> Floats:
        """What to add to a flow's actuals, or to the total of a balance or a rate."""
        periods = np.where(self._kinds == "rate", [len(span.periods) for span in self.spans], 1)
        beyond_the_point = (sums - self.summed(self._issued.forecast.point)) / periods
        return np.where(self._kinds == "flow", sums, beyond_the_point)


def future_rows(issued: Issued, where: Flags) -> Iterator[Block]:
    ahead, histories = Ahead(issued), issued.results.histories
    sums = {
        **bound_columns(ahead.distribution, ahead.summed(issued.forecast.point)),
        "expected_value": ahead.summed(issued.expected),
    }
    elapsed = [span.periods[span.periods <= histories.end] for span in ahead.spans]
    unknown = [np.isnan(histories.at(periods[None])).sum(axis=1) for periods in elapsed]
    columns = {
        "period": np.array([span.period for span in ahead.spans], dtype=object),
        "fiscal_year": ahead.years,
        "fiscal_quarter": ahead.quarters,
        "_unknown": np.column_stack(unknown),
        **{name: ahead.in_total(values) for name, values in sums.items()},
    }
    yield issued.results.rows(where[:, None], columns)

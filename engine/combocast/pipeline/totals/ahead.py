"""What each node's forecast brings to the fiscal spans of the years that the horizon touches."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np

from combocast.core.arrays import Flags, Floats
from combocast.core.calendar import Calendar
from combocast.core.distribution import Distribution, summed
from combocast.pipeline.batches import Block
from combocast.pipeline.results.issuing import Issued
from combocast.planning.fiscal import Span, fiscal_spans, has_month_totals
from combocast.tables.intervals import bound_columns
from combocast.tables.layout import Layout


@lru_cache(maxsize=8)
def totalled_spans(calendar: Calendar, layout: Layout, horizon: int) -> list[Span]:
    """Those of `forecast_totals`."""
    months = has_month_totals(layout.frequency)
    return list(fiscal_spans(calendar, layout.end, horizon, layout.fiscal, months))


class Ahead:
    """Arrays are by node and span."""

    def __init__(self, issued: Issued) -> None:
        self._issued, results = issued, issued.results
        self._kinds, end = results.kinds[:, None], results.layout.end
        self.spans = totalled_spans(results.calendar, results.layout, results.horizon)
        self.codes = [span.code for span in self.spans]
        periods = end + 1 + np.arange(results.horizon)
        steps = np.array([span.shares(periods) for span in self.spans])
        last = np.diff(steps > 0, append=0) < 0
        self._shares = np.where(self._kinds[..., None] == "balance", last, steps)

    @cached_property
    def distribution(self) -> Distribution:
        return self._issued.forecast.distribution.sums(self._shares)

    def summed(self, by_step: Floats) -> Floats:
        return summed(self._shares, by_step)

    def in_total(self, sums: Floats) -> Floats:
        """What to add to a flow's actuals, or to the total of a balance or a rate."""
        lengths = [len(span.slots) / span.per_period for span in self.spans]
        periods = np.where(self._kinds == "rate", lengths, 1)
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
        "_span": ahead.codes,
        "_unknown": np.column_stack(unknown),
        **{name: ahead.in_total(values) for name, values in sums.items()},
    }
    yield issued.results.rows(where[:, None], columns)

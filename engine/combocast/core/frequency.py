"""Everything that differs between hours, days, weeks, months, quarters and years.

To add a frequency, add its name to `DateType` and its record to `FREQUENCIES`.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from combocast.core.fiscal import CLOSING_DAYS, FiscalCalendar

DateType = Literal["hour", "day", "week", "month", "quarter", "year"]
DatePart = Literal["fiscal_quarter", "fiscal_month", "day_of_month", "weekday", "hour"]


@dataclass(frozen=True, kw_only=True)
class Spans:
    """In periods: those over which effects are estimated, and shocks are judged."""

    memory: int  # the history that sizes are estimated from
    level: int  # the width of a local level
    cycle: int = 1  # the season that is allowed for
    cycles: int = 1  # how many of them share a pattern
    spike: int  # a lone spike stands out from the median of this many
    stretch: int  # and an abnormal stretch from the median of this many
    patience: int  # a change that has held this long is a new level


@dataclass(frozen=True, kw_only=True)
class Network:
    """In periods: what combonet was trained for. A change needs a retraining."""

    context: int  # the history that it sees
    reach: int  # the furthest step. Beyond it the trend stops, and the seasons go on.
    rhythms: tuple[int, ...] = ()  # what may repeat besides the main season


@dataclass(frozen=True, kw_only=True)
class Frequency:
    name: DateType

    # The calendar.
    unit: Literal["m", "D", "M"]  # numpy's: what a period is counted in
    length: int  # units to a period
    phase: int = 0  # how many units of its period had passed when 1970 began
    per_year: float
    days_apart: tuple[float, float]  # the least and the most between neighbouring dates
    seasons: tuple[int, ...]  # in periods, the main one first
    year_lag: int  # periods back to the like period of last year
    date_parts: tuple[DatePart, ...]  # those that differ between periods
    fiscal: FiscalCalendar | None = None  # whose periods stand in for the months
    closing_days: tuple[int, ...] = CLOSING_DAYS  # on which a week's date is its last day

    # As others write it.
    label: str  # a period for people: a format that takes its `date`, `quarter` or `period`
    pandas_period: str
    pandas_offset: str
    pandas_position: int = 0  # where that offset dates a period, as `Calendar.offset`
    timegpt_long_horizon: int  # as in finnts: more steps go to the long-horizon model
    timegpt_fewest_on_azure: int  # as in finnts: points of history

    # In periods unless they say otherwise. No tuning of these is recorded: see `tuning`.
    least_fold_history: int  # observed values that a backtest must learn from
    most_silence: int  # without a value, before a combo is skipped
    median_cycles: int  # seasons that `seasonal_median` looks back over
    month_harmonics: int = 0  # waves that describe the rhythm within a month
    panel_recent: int  # the history that counts as recent
    charted_history: int
    spans: Spans
    network: Network

    @property
    def season(self) -> int:
        return self.seasons[0]

    @property
    def network_seasons(self) -> tuple[int, ...]:
        return tuple(period for period in (self.season, *self.network.rhythms) if period > 1)

    @property
    def months(self) -> int:
        """Whole months to a period: none for hours, days and weeks."""
        return self.length if self.unit == "M" else 0

    @property
    def has_clock(self) -> bool:
        """Whether its dates have a time of day. That is local time, so a day has 24 hours."""
        return self.unit == "m"

    @property
    def date_dtype(self) -> str:
        return "datetime64[s]" if self.has_clock else "datetime64[D]"

    @property
    def per_day(self) -> int:
        """Periods to a day, or 1 if they are longer."""
        return max(round(1 / self.days), 1)

    @property
    def days(self) -> float:
        """The mean length of a period."""
        return 365.25 / self.per_year


_RECORDS = (
    Frequency(
        name="hour",
        unit="m",
        length=60,
        per_year=365.25 * 24,
        days_apart=(0.041, 0.042),
        seasons=(168, 24),
        year_lag=364 * 24,
        date_parts=("fiscal_quarter", "fiscal_month", "day_of_month", "weekday", "hour"),
        label="{date.day} {date:%b %Y %H:%M}",
        pandas_period="h",
        pandas_offset="h",
        timegpt_long_horizon=48,
        timegpt_fewest_on_azure=1008,
        least_fold_history=72,
        most_silence=30 * 24,
        median_cycles=4,
        panel_recent=168,
        charted_history=336,
        network=Network(context=1680, reach=720, rhythms=(24,)),
        spans=Spans(
            memory=12_000, level=337, cycle=168, cycles=13, spike=169, stretch=1345, patience=72
        ),
    ),
    Frequency(
        name="day",
        unit="D",
        length=1,
        per_year=365.25,
        days_apart=(1, 1),
        seasons=(7, 365),
        year_lag=364,  # so that Mondays are compared with Mondays
        date_parts=("fiscal_quarter", "fiscal_month", "day_of_month", "weekday"),
        label="{date.day} {date:%b %Y}",
        pandas_period="D",
        pandas_offset="D",
        timegpt_long_horizon=14,
        timegpt_fewest_on_azure=300,
        least_fold_history=21,
        most_silence=90,
        median_cycles=4,
        month_harmonics=3,
        panel_recent=28,
        charted_history=126,
        network=Network(context=784, reach=366, rhythms=(28, 364)),
        spans=Spans(memory=1150, level=35, cycle=7, cycles=27, spike=15, stretch=365, patience=7),
    ),
    Frequency(
        name="week",
        unit="D",
        length=7,
        phase=3,  # weeks start on Monday, and 1970 on a Thursday
        per_year=365.25 / 7,
        days_apart=(7, 7),
        seasons=(52,),
        year_lag=52,
        date_parts=("fiscal_quarter", "fiscal_month", "day_of_month"),
        label="{date.day} {date:%b %Y}",
        pandas_period="W",
        pandas_offset="W",
        pandas_position=6,  # Sunday
        timegpt_long_horizon=104,
        timegpt_fewest_on_azure=64,
        least_fold_history=16,
        most_silence=26,
        median_cycles=3,
        month_harmonics=2,
        panel_recent=26,
        charted_history=130,
        network=Network(context=208, reach=104, rhythms=(4,)),
        spans=Spans(memory=320, level=15, spike=9, stretch=79, patience=3),
    ),
    Frequency(
        name="month",
        unit="M",
        length=1,
        per_year=12,
        days_apart=(28, 31),
        seasons=(12,),
        year_lag=12,
        date_parts=("fiscal_quarter", "fiscal_month"),
        label="{date:%b %Y}",
        pandas_period="M",
        pandas_offset="MS",
        timegpt_long_horizon=24,
        timegpt_fewest_on_azure=48,
        least_fold_history=14,
        most_silence=12,
        median_cycles=3,
        panel_recent=12,
        charted_history=48,
        network=Network(context=144, reach=60, rhythms=(3,)),
        spans=Spans(memory=240, level=13, cycle=12, cycles=9, spike=7, stretch=31, patience=3),
    ),
    Frequency(
        name="quarter",
        unit="M",
        length=3,
        per_year=4,
        days_apart=(89, 92),
        seasons=(4,),
        year_lag=4,
        date_parts=("fiscal_quarter",),
        label="{quarter}",
        pandas_period="Q",
        pandas_offset="QS",
        timegpt_long_horizon=8,
        timegpt_fewest_on_azure=48,
        least_fold_history=6,
        most_silence=4,
        median_cycles=3,
        panel_recent=4,
        charted_history=28,
        network=Network(context=64, reach=20),
        spans=Spans(memory=100, level=5, cycle=4, cycles=11, spike=5, stretch=13, patience=2),
    ),
    Frequency(
        name="year",
        unit="M",
        length=12,
        per_year=1,
        days_apart=(365, 366),
        seasons=(1,),
        year_lag=1,
        date_parts=(),
        label="{date.year}",
        pandas_period="Y",
        pandas_offset="YS",
        timegpt_long_horizon=2,
        timegpt_fewest_on_azure=48,
        least_fold_history=5,
        most_silence=2,
        median_cycles=3,
        panel_recent=3,
        charted_history=20,
        network=Network(context=40, reach=12),
        spans=Spans(memory=60, level=5, spike=5, stretch=5, patience=2),
    ),
)
FREQUENCIES: dict[DateType, Frequency] = {one.name: one for one in _RECORDS}  # shortest first


@lru_cache(maxsize=32)
def frequency_of(date_type: DateType, fiscal: FiscalCalendar | None = None) -> Frequency:
    """Months, quarters and years are those of the fiscal calendar, where it has its own."""
    plain = FREQUENCIES[date_type]
    if fiscal and date_type == "week":
        return replace(plain, closing_days=fiscal.closing_days)
    if fiscal is None or fiscal.has_months or not plain.months:
        return plain
    if date_type != "month":
        return replace(plain, fiscal=fiscal)
    year = fiscal.per_year
    return replace(
        plain,
        fiscal=fiscal,
        label="{period}",
        per_year=year,
        seasons=(year,),
        year_lag=year,
        least_fold_history=year + 2,
        panel_recent=year,
        spans=replace(plain.spans, cycle=year),
    )

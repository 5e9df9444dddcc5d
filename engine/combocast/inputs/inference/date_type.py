"""The period that a column of dates steps by."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from combocast.core.arrays import Dates
from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.core.frequency import FREQUENCIES, DateType
from combocast.inputs.clock import local_times
from combocast.inputs.date_parts import period_of, year_in
from combocast.inputs.date_text import Period, day_part, needs_order, read_days
from combocast.inputs.dates import spacing_of
from combocast.inputs.wording import quoted, some
from combocast.settings import Settings

_TIMES_A_DAY = 1.5  # on average, beyond which the time of day matters
_FORTNIGHTS = "The dates are two weeks apart. The horizon counts weeks, every second one empty."
_JUDGED = 200  # dates, by which to tell how they are written
_BY_UNIT: dict[str, DateType] = {
    "week": "week",
    "month": "month",
    "period": "month",
    "quarter": "quarter",
    "calendar_quarter": "quarter",
}
_BY_COUNT: dict[int, DateType] = {4: "quarter", 12: "month", 52: "week", 53: "week"}


def date_type_of(
    samples: Sequence[Sequence[str]], settings: Settings
) -> tuple[DateType, list[str]]:
    """By the first sample that shows a step, with what had to be assumed to read it."""
    for texts in samples:
        if named := _by_name(texts):
            return named, []
        match list((found := _fitting(pd.Series(texts, dtype=object), settings)).items()):
            case [only]:
                return only
            case [_, *_]:
                raise UserError(
                    f"Dates such as {quoted(max(texts))} may be by {' or by '.join(found)}, as the "
                    "day or the month comes first. Set `date_type`."
                )
    examples = some([quoted(text) for text in sorted(samples[0]) if text], shown=4)
    raise UserError(
        f"The dates ({examples}) show no regular step. Set `date_type` to one of "
        f"{', '.join(FREQUENCIES)}, and `repeated_rows` to sum if a period has several rows."
    )


def _by_name(texts: Sequence[str]) -> DateType | None:
    """Where most periods have no year of the calendar's, as in `Jan` or `Q1 FY24`."""
    periods = [period_of(x) or Period("date", 0) for x in texts[:_JUDGED] if not year_in(x)]
    units = Counter(period.unit for period in periods)
    unit = max(units, key=units.__getitem__, default="")
    if unit == "number":
        return _BY_COUNT.get(max(period.number for period in periods if period.unit == unit))
    return _BY_UNIT.get(unit)


def _fitting(stamps: pd.Series, settings: Settings) -> dict[DateType, list[str]]:
    """Whether the day or the month comes first may turn on the period, so each is tried."""
    texts = stamps.map(day_part)
    distinct, found = texts.unique().tolist(), {}
    tried = list(FREQUENCIES)[1:] if any(map(needs_order, distinct)) else ["day"]
    for date_type in tried:
        with suppress(*[UserError] * (len(tried) > 1)):
            by_type = settings.model_copy(update={"date_type": date_type})
            reading, assumed = read_days(distinct, by_type)
            days = np.array([reading[text] for text in texts], "datetime64[D]")
            if len(stamps) > _TIMES_A_DAY * len(distinct):
                days = local_times(stamps, days, None)
            step = _step(days := np.unique(days[~np.isnat(days)]))
            if not step and set(np.diff(days) / np.timedelta64(1, "W")) == {2}:
                step, assumed = "week", [*assumed, _FORTNIGHTS]
            if step and (len(tried) == 1 or date_type == step.replace("hour", "day")):
                found[step] = assumed
    return found


def _step(days: Dates) -> DateType | None:
    """Dates may wander within their periods, as when a holiday moves a week's close."""
    if (found := spacing_of(days)) or len(days) < 3:
        return found
    for date_type in FREQUENCIES:
        steps = np.diff(periods_of(days, date_type))
        if steps.min() > 0 and np.mean(steps == 1) > 0.5:
            return date_type
    return None

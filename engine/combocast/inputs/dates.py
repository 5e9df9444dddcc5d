"""The date column as days and periods. Each distinct value is read once, on the driver."""

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Dates
from combocast.core.calendar import Calendar, periods_of
from combocast.core.errors import UserError
from combocast.core.frequency import FREQUENCIES, DateType, frequency_of
from combocast.inputs import sql
from combocast.inputs.clock import as_texts, clock_changes, clock_sql, local_times
from combocast.inputs.date_parts import JOINT, is_a_plan, is_dated, months_in, read_parts
from combocast.inputs.date_text import day_part, read_days
from combocast.inputs.rows import Rows
from combocast.inputs.wording import counted, quoted, some, some_quoted, warn
from combocast.settings import Settings

FIRST_YEAR, LAST_YEAR = 1700, 2199
MAX_STAMPS = 5_000_000
DAY_SUMS = "count(_target) AS points, sum(abs(_target)) AS size"

_LONG_GAP = np.timedelta64(5 * 365, "D")
_SHORTEST_PERIOD = 20  # days
_GRID = (
    "For a grid of years by months, set `input_layout: row_per_year`, and `date_variable` to its "
    "first column."
)
_FORMAT = "Correct them, or set `date_format`, such as '%d/%m/%Y', or '%G%V' for a year and week."
_UNREAD = {
    "column_per_series": f"{_FORMAT} {_GRID}",
    "row_per_year": "Write a year as 2024, 2023/24 or FY24, and remove the other rows. Headings "
    "among the rows belong in a column of their own, which `combo_variables` names.",
}

_UTC = "(Z|UTC|GMT|[+]00:?(00)?)$"


def read_dates(rows: Rows) -> tuple[Rows, pd.DataFrame]:
    """Adds `_day`, its `_period`, and `_start`, the first day of the period that it rolls up to.

    Each date as written is also given with its `day`, `period`, `DAY_SUMS` and `repeats`, the
    number of rows that come after a combo's first.
    """
    settings = rows.settings
    has_clock = settings.frequency.has_clock
    rows = rows.changing({"_stamp": (clock_sql if has_clock else _stamp_sql)(rows.types["_date"])})
    sums = _sums_by_stamp(rows)
    stamps = sums.pop("_stamp")
    texts, days, assumed = _read_stamps(stamps, settings)
    if "_within" in rows.types:
        is_real = ~np.isnat(days) | ~_is_no_history(stamps, sums.points > 0, settings)
        stamps, days, sums, texts = (column[is_real] for column in (stamps, days, sums, texts))
    _refuse_wrong_dates(rows, stamps, days)
    lengths = texts.map({text: months_in(text) for text in texts.unique()}).to_numpy()
    if (is_other := _other_periods(lengths, days, settings)).any():
        assumed.append(_left_out(stamps[is_other], sums.points[is_other].sum(), settings))
        stamps, days, sums, lengths = (x[~is_other] for x in (stamps, days, sums, lengths))
    if settings.retail_periods:
        days = _nearest_months(days, settings)
    _refuse_other_spacing(days, set(lengths), settings)
    _refuse_other_periods(days, settings)
    calendar = {
        "_stamp": _arrow(stamps),
        "_day": days,
        "_period": periods_of(days, settings.frequency),
        "_start": period_starts(days, settings),
    }
    if has_clock:
        calendar |= clock_changes(stamps, days, settings.time_zone)
    sums = sums.assign(day=pa.array(days).to_pandas().to_numpy(), period=calendar["_period"])
    return rows.joining(calendar, "_stamp").assuming(*assumed), sums


def read_cells(cells: pd.Series, settings: Settings) -> Dates:
    """Of a side table, by the same rules. NaT where a cell is no date."""
    return _read_stamps(cells, settings, are_scattered=True)[1]


def _read_stamps(
    stamps: pd.Series, settings: Settings, are_scattered: bool = False
) -> tuple[pd.Series, Dates, list[str]]:
    """The text of each one's day, its date, and what had to be assumed."""
    has_clock = settings.frequency.has_clock
    texts = as_texts(stamps).map(day_part) if has_clock else _day_texts(stamps, settings.time_zone)
    by_day = settings.model_copy(update={"date_type": "day"}) if has_clock else settings
    distinct = texts.unique().tolist()
    in_parts, said = read_parts([] if are_scattered else distinct, settings)
    reading, assumed = read_days([x for x in distinct if x not in in_parts], by_day, are_scattered)
    reading, assumed = reading | in_parts, assumed + said
    days = np.array([reading[text] for text in texts], "datetime64[D]")
    return texts, local_times(stamps, days, settings.time_zone) if has_clock else days, assumed


def _sums_by_stamp(rows: Rows) -> pd.DataFrame:
    """In the table's order, which shows where its years start."""
    name = quoted(rows.settings.date_variable)
    order = "min(_place), " * ("_place" in rows.types) + "min(_row), _stamp"
    stamps = rows.ask(
        f"SELECT _stamp, {DAY_SUMS}, count(*) - count(DISTINCT _number) AS repeats "
        f"FROM {{rows}} GROUP BY _stamp ORDER BY {order} LIMIT {MAX_STAMPS + 1}"
    )
    if len(stamps) > MAX_STAMPS:
        raise UserError(f"{name} has over {MAX_STAMPS:,} distinct values. Cut them to periods.")
    if stamps["_stamp"].isna().any():
        merged = " If a year is merged over several, set `blank_keys: fill_down`."
        rows.where("_stamp IS NULL").refuse(
            f"{name} is blank in rows that have values",
            "Date these rows, or remove them." + merged * ("_within" in rows.types),
        )
    return stamps


def _is_no_history(stamps: pd.Series, has_values: pd.Series, settings: Settings) -> np.ndarray:
    """A grid's rows of plans, and its empty cells for no period, such as most 53rd weeks.

    A heading among the rows is neither, since it may make the years below it anything.
    """
    years = stamps.map(lambda stamp: stamp.rpartition(JOINT)[2])
    is_plan = has_values & years.map(lambda year: is_a_plan(year, settings))
    is_empty = ~has_values & years.map(lambda year: is_dated(year, settings))
    if is_plan.any():
        plans = some_quoted(years[is_plan].unique())
        warn(f"These rows are left out, being no actuals: {plans}.")
    return np.asarray((is_plan | is_empty) & (has_values & ~is_plan).any())


def _refuse_wrong_dates(rows: Rows, stamps: pd.Series, days: Dates) -> None:
    def refuse(wrong: np.ndarray, fault: str, remedy: str) -> None:
        if wrong.any():
            found = rows.joining({"_stamp": _arrow(stamps[wrong])}, "_stamp")
            found.refuse(f"{quoted(rows.settings.date_variable)} has {fault}", remedy)

    years = days.astype("datetime64[Y]").astype(int) + 1970
    remedy = _UNREAD.get(rows.settings.input_layout, _FORMAT)
    refuse(np.isnat(days), "values that cannot be read as dates", remedy)
    refuse(
        (years < FIRST_YEAR) | (years > LAST_YEAR),
        f"years outside {FIRST_YEAR} to {LAST_YEAR}",
        "Correct these dates, or remove their rows.",
    )
    refuse(
        np.isin(days, _strays(np.unique(days), rows)),
        "a date far from all the others",
        "Correct it, or set `hist_start_date` and `hist_end_date` to say where history lies.",
    )


def _strays(days: Dates, rows: Rows) -> list[np.datetime64]:
    """A first or last date that is further from the rest than they are long."""
    if len(days) < 8:
        return []
    far = max(days[-2] - days[1], _LONG_GAP)
    early = days[1] - days[0] > far and not rows.settings.hist_start_date
    late = days[-1] - days[-2] > far and not rows.settings.hist_end_date
    return [days[0]] * bool(early) + [days[-1]] * bool(late)


def _other_periods(lengths: np.ndarray, days: Dates, settings: Settings) -> np.ndarray:
    """Where years, quarters and months are mixed: all but those of `date_type`, or the shortest."""
    is_subtotal = np.zeros(len(days), bool)
    for frequency in FREQUENCIES.values():
        parts = np.unique(days[lengths < frequency.months])
        if len(parts) > len(set(periods_of(parts, frequency.name))):
            is_subtotal |= lengths == frequency.months
    is_wanted = is_subtotal & (lengths == settings.frequency.months)
    return ~is_wanted if is_wanted.any() and settings.repeated_rows != "sum" else is_subtotal


def _left_out(stamps: pd.Series, values: int, settings: Settings) -> str:
    said = (
        f"`date_type` is {settings.date_type}, so {counted(values, 'value')} for "
        f"{counted(len(stamps), 'period')} of other lengths are left out: {some(sorted(stamps))}."
    )
    if settings.total_rows != "drop":
        warn(said)
    return said


def _arrow(stamps: pd.Series) -> pa.Array:
    return pa.array(stamps, pa.string() if stamps.dtype == object else pa.timestamp("us", "UTC"))


def _stamp_sql(kind: pa.DataType) -> str:
    """`_date` to the minute at most, so that its distinct values are few."""
    if pa.types.is_timestamp(kind):
        return "date_trunc('minute', _date)" if kind.tz else "CAST(CAST(_date AS DATE) AS STRING)"
    text = f"trim({sql.as_text('_date', kind)})"
    utc = f"regexp_extract({text}, '^[^:]*:[0-9]+', 0) || 'Z'"
    return f"""CASE WHEN instr({text}, ':') = 0 THEN nullif({text}, '')
        WHEN {sql.matches(text, _UTC)} THEN {utc}
        ELSE regexp_extract({text}, '^[^:]*', 0) || ':00' END"""


def _day_texts(stamps: pd.Series, time_zone: str | None) -> pd.Series:
    """The day as written, except that an instant in UTC is first moved to where it was meant."""
    is_text = stamps.dtype == object
    texts = stamps.map(day_part) if is_text else stamps.astype(str)
    zoned = stamps[stamps.str.endswith("Z")] if is_text else stamps
    instants = pd.to_datetime(zoned, format="ISO8601", utc=True, errors="coerce").dropna()
    if len(instants):
        local = instants.dt.tz_convert(time_zone) if time_zone else _at_midnight(instants, is_text)
        texts[local.index] = local.dt.date.astype(str)
    return texts


def _at_midnight(instants: pd.Series, is_text: bool) -> pd.Series:
    """Midnight east of Greenwich is the evening before in UTC, at one hour or, in summer, two."""
    minutes = instants.dt.hour * 60 + instants.dt.minute
    evening = minutes.where(minutes > 0, 24 * 60)  # London's winter midnight ends the day
    is_fixed = evening.max() - evening.min() <= 60 and (minutes % 15 == 0).all()
    is_east = evening.min() >= 10 * 60 and set(minutes) != {12 * 60} and minutes.any()
    if is_fixed and is_east and (evening.min() > 12 * 60 or minutes.nunique() > 1):
        example = f"Timestamps such as {instants.min():%Y-%m-%d %H:%M} UTC"
        # Summer time shows that the clock is local, and a typed column keeps any zone as UTC.
        if is_text and minutes.nunique() == 1:
            raise UserError(
                f"{example} may be of that day, or midnight of the next further east. Set "
                "`time_zone` to where the days lie, such as UTC or Asia/Tokyo."
            )
        warn(
            f"{example} are taken as midnight of the next day, further east. Set `time_zone` to "
            "settle it."
        )
        return instants + pd.Timedelta(hours=14)
    if not is_fixed or minutes.min() >= 10 * 60:  # midnight on either side of the date line
        warn("Timestamps are put on their days in UTC. Set `time_zone` if the days are local.")
    return instants


def spacing_of(days: Dates) -> DateType | None:
    """The step between most neighbouring dates, if none is shorter."""
    gaps = np.diff(np.unique(days)) / np.timedelta64(1, "D")
    for frequency in FREQUENCIES.values():
        least, most = frequency.days_apart
        if len(gaps) >= 3 and gaps.min() >= least and np.mean(gaps <= most) > 0.5:
            return frequency.name
    return None


def _refuse_other_spacing(days: Dates, lengths: set[int], settings: Settings) -> None:
    """Dates closer than `date_type` are not refused here: they are repeats, and can be summed."""
    first = f"The dates in {quoted(settings.date_variable)} ({some(np.unique(days))})"
    found = spacing_of(days) or _spacing_of_few(days, lengths)
    if settings.frequency.months and not settings.frequency.fiscal and _is_retail(days):
        raise UserError(
            f"{first} are whole weeks apart: 4-4-5 periods, not the calendar's. Set "
            "`fiscal_calendar`. Or, to move each to its nearest month, set `retail_periods` to "
            "start or end, as it is dated."
        )
    if found and FREQUENCIES[found].per_year < FREQUENCIES[settings.date_type].per_year:
        raise UserError(
            f"{first} are a {found} apart, but `date_type` is {settings.date_type}. Set "
            f"`date_type: {found}` if each value is a whole {found}'s."
            + f" {_GRID}"
            * (found == "year")
        )


def _spacing_of_few(days: Dates, lengths: set[int]) -> DateType | None:
    """Too few dates to show a step may still be plain years or quarters."""
    gaps = np.diff(np.unique(days)) / np.timedelta64(1, "D")
    if lengths == {12} or (len(gaps) and np.isin(gaps, [365, 366]).all()):
        return "year"
    return "quarter" if lengths == {3} else None


def _refuse_other_periods(days: Dates, settings: Settings) -> None:
    """Data by period shows whether the calendar is the right one."""
    days, frequency = np.unique(days), settings.frequency
    if not frequency.fiscal or (np.diff(days).astype(int) < _SHORTEST_PERIOD).any():
        return
    if len(set(periods_of(days, frequency))) < len(days):  # periods that are to be added up
        frequency = frequency_of("month", frequency.fiscal)
    periods, starts = periods_of(days, frequency), Calendar.of_starts(frequency)
    firsts, lasts = starts.dates(periods), starts.dates(periods + 1) - 1
    if (wrong := min(days != firsts, days != lasts, key=np.count_nonzero)).any():
        at = np.flatnonzero(wrong)[-1]
        raise UserError(
            f"{quoted(settings.date_variable)} has {days[at]}, and by `fiscal_calendar` that "
            f"period runs from {firsts[at]} to {lasts[at]}. Date all periods by their first days, "
            "or all by their last; or else check `fiscal_year_start` and `fiscal_year_end`."
        )


def _is_retail(days: Dates) -> bool:
    gaps = np.diff(np.unique(days)).astype(int)
    return bool(len(gaps) >= 3 and not (gaps % 7).any() and gaps.min() >= 28)


def _nearest_months(days: Dates, settings: Settings) -> Dates:
    """4-4-5 periods as the first days of the months that they mostly cover."""
    inside = days + (14 if settings.retail_periods == "start" else -14)
    return inside.astype("datetime64[M]").astype("datetime64[D]")


def period_starts(days: Dates, settings: Settings) -> Dates:
    """Weeks start on Monday, but fiscal ones go by their ends. Quarters and years are fiscal."""
    date_type, frequency = settings.date_type, settings.frequency
    if date_type == "week" and settings.fiscal.has_weeks:
        return settings.fiscal.week_ends(days)
    if frequency.fiscal:
        return Calendar.of_starts(frequency).dates(periods_of(days, frequency))
    offset = (settings.fiscal_year_start - 1) % (settings.frequency.months or 1)
    shifted = days.astype("datetime64[M]") - offset if offset else days
    return Calendar(date_type, offset).dates(periods_of(shifted, date_type))

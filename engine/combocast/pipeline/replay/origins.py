"""Which past origins a replay forecasts from."""

from numbers import Integral

from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.inputs import Input
from combocast.inputs.wording import counted

_ROUTINES = {"hour": 24, "day": 7}  # periods from one forecast to the next, for most teams


def require_counts(**counts: object) -> None:
    for name, count in counts.items():
        if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 1:
            raise UserError(f"`{name}` must be a whole number of 1 or more, and not {count!r}.")


def origins_of(data: Input, horizon: int, count: int, every: int | None) -> range:
    """Oldest first. Each has an actual after it, and as much history as a search needs."""
    layout, period = data.layout, data.layout.date_type
    every = every or min(_ROUTINES.get(period, 1), horizon)
    first = int(periods_of(data.profile.first_day, layout.frequency))
    if count > (most := (layout.end - first + 1 - horizon) // every):
        remedy = f"Ask for {most:,} at most" if most > 0 else "Lower forecast_horizon"
        raise UserError(
            f"A history of {counted(layout.end - first + 1, period)} has no room for "
            f"{counted(count, 'origin')}, {counted(every, period)} apart: the oldest needs "
            f"{counted(horizon, period)} of it, as many as forecast_horizon. {remedy}"
            f"{', or lower `every`' * (every > 1)}."
        )
    return range(layout.end - count * every, layout.end, every)

"""Terms from the user's regressors. Each is zero where its driver has its usual value."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, median
from combocast.core.rows import windows
from combocast.core.series import Regressor, Series
from combocast.core.siblings import others_name
from combocast.effects.terms import NO_TERMS, Design, Family, Row, Term, shifted

_MOST_LABELS = 40
_RECENT = 7  # periods whose mean stands in for a future that is not known


def driver_design(history: Series, steps: int, as_amounts: bool) -> Design:
    if not history.regressors:
        return NO_TERMS
    length = len(history.values)
    rows = (
        row
        for name, regressor in history.regressors.items()
        if not np.isnan(regressor.values[:length]).all()
        for row in _rows(name, regressor, history, steps, as_amounts)
    )
    return Design.of([*rows, *_of_rivals(history, steps)], length + steps)


def laid_out(regressor: Regressor, length: int, steps: int) -> Floats:
    """Over the history and the steps, as far as it is known."""
    given = regressor.values[: length + steps if regressor.known else length]
    return np.concatenate([given, np.full(length + steps - len(given), np.nan)])


def with_a_future(regressor: Regressor, length: int, steps: int) -> Regressor:
    """For one whose future is not given: its recent mean, or for a category no label."""
    values = laid_out(regressor, length, steps)
    if not regressor.labels and not np.isnan(values).all():
        values[length:] = _filled(values, length, known=False)[length:]
    return Regressor(values, True, regressor.labels)


def _rows(
    name: str, regressor: Regressor, history: Series, steps: int, as_amounts: bool
) -> Iterator[Row]:
    length = len(history.values)
    values = laid_out(regressor, length, steps)
    lags = range(1, min(max(steps, 6), tuning.LONGEST_DRIVER_LAG, length // 4) + 1)
    if regressor.labels:
        yield from _categories(name, regressor, values, length)
        return
    form, spread, x = _measured(_filled(values, length, regressor.known), length, as_amounts)
    lagged = windows(np.concatenate([x[:1].repeat(max(len(lags), 7)), x]), len(x))[::-1]
    late = Family(f"lags of {name}", spread / 2, is_long_shot=True)
    after = Family(f"after {name}", spread / 4)
    for lag in lags:
        family = after if lag <= 2 and regressor.known else late
        yield Term("driver", name, f"{form}, lag {lag}", family), lagged[lag]
    if not regressor.known:
        return
    yield Term("driver", name, form, Family(name, spread)), x
    if form == "share":
        for lead in (1, 2, 3) if history.frequency.days == 1 else ():  # as before a shop shuts
            term = Term("driver", name, f"starts in {lead}", Family(f"before {name}", spread / 4))
            yield term, np.maximum(shifted(x, -lead) - x, 0)
        for periods in (1, 2, 3, 7) if history.calendar.frequency.days <= 1 else (1, 2):
            lately = lagged[1 : periods + 1].max(axis=0)
            yield Term("driver", name, f"ended {periods} ago", after), np.maximum(lately - x, 0)
    else:
        seen = np.clip(x, x[:length].min(), x[:length].max())
        yield (
            Term("driver", name, f"{form}, squared", Family(f"bend of {name}", spread / 3)),
            seen**2,
        )


def _of_rivals(history: Series, steps: int) -> Iterator[Row]:
    rivals, length = history.rivals, len(history.values)
    if rivals is None or history.end < rivals.known_from:
        return
    for name, mean in rivals.drivers.items():
        values = Series(history.calendar, rivals.start, mean).after(
            history.start - 1, length + steps
        )
        values = np.nan_to_num(values - median(mean[: max(history.end + 1 - rivals.start, 1)]))
        # Logs and shares mean the same in every series.
        unit = 10 * values[:length].std() if np.ptp(values[:length]) > 2 else 1.0
        term = Term(
            "driver",
            others_name(name),
            "mean",
            Family(others_name(name), tuning.RIVAL_SIZE, is_proven=True),
        )
        yield term, _near_the_range(values / unit, length, 1.0)


def _categories(name: str, regressor: Regressor, values: Floats, length: int) -> Iterator[Row]:
    """The commonest label is the usual one. Ties go to the first seen, whatever their text."""
    counts = Counter(values[:length][values[:length] >= 0].tolist())
    counts.update(dict.fromkeys(values[length:][values[length:] >= 0].tolist(), 0))
    are_blanks_usual = np.isnan(values[:length]).sum() > max(counts.values())
    own, around = Family(name, 0.3), Family(f"around {name}", 0.2, is_long_shot=True)
    lagged = {lag: shifted(values, lag) for lag in ((0, -1, 1) if regressor.known else (1,))}
    for code, _ in counts.most_common(_MOST_LABELS)[0 if are_blanks_usual else 1 :]:
        for lag, codes in lagged.items():
            detail = f"= {regressor.labels[int(code)]}, lag {lag}"
            yield Term("driver", name, detail, around if lag else own), codes == code


def _filled(values: Floats, length: int, known: bool) -> Floats:
    """Gaps are bridged, and a future that is not known stays at the recent mean."""
    time, seen = np.arange(len(values)), ~np.isnan(values)
    seen[length:] = False
    past = np.interp(time[:length], time[seen], values[seen])
    future = values[length:] if known else np.full(len(values) - length, past[-_RECENT:].mean())
    return np.append(past, np.where(np.isnan(future), past[-1], future))


def _measured(values: Floats, length: int, as_amounts: bool) -> tuple[str, float, Floats]:
    """The form that suits a driver, the size of coefficient to expect, and its values."""
    past = values[:length]
    low, high = past.min(), past.max()
    if (low == 0 and high <= 1) or low == high == 1:
        return "share", 0.5, _near_the_range(values, length, 1.0)
    if low > 0 and high < tuning.WIDEST_PRICE_RATIO * low and not as_amounts:
        logs = np.log(np.maximum(values, low / 10) / median(past))
        return "elasticity", 1.5, _near_the_range(logs, length, tuning.LEAST_DRIVER_REACH)
    usual = 0.0 if np.mean(past == 0) > 0.3 else median(past)
    return "linear", 0.2, _near_the_range((values - usual) / (past.std() or np.inf), length, 1.0)


def _near_the_range(values: Floats, length: int, least_reach: float) -> Floats:
    """An effect is trusted for some way beyond what has been seen, and then held."""
    low, high = values[:length].min(), values[:length].max()
    reach = max((high - low) / 2, least_reach)
    return np.clip(values, low - reach, high + reach)

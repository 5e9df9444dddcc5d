"""Empty periods that recur by a rhythm. A gap among them is no loss: nothing happened in it."""

from collections.abc import Mapping

import numpy as np

from combocast.core.arrays import Flags, Floats, Ints
from combocast.core.frequency import Frequency

_TIMES_A_YEAR = (1, 2, 4, 12)
_WITNESSES = 12  # cycles, on one side of a period, that say what is usual for it
_SLOTS = 12  # into which a long cycle is cut, since its dates move a little
_SLACK = np.array([[0.05], [1.0]])  # cycles that chance counts as: in a strict rhythm, and a loose
# A log likelihood ratio. Under 1 in 100 series with gaps at random reach it.
_EVIDENCE = 4.0
# Times the share of gaps. Books seldom lose half their months, on and off, so the more gaps there
# are, the less evidence a rhythm of the calendar needs.
_CREDIT = 6.0


def idle_gaps(values: Floats, frequency: Frequency) -> Flags:
    """The gaps that a rhythm accounts for. One where a value was due stays unknown."""
    seen, idle = ~np.isnan(values), np.zeros(len(values), dtype=bool)
    stop, runs = len(np.trim_zeros(seen, "b")), np.cumsum(seen)
    if seen[:stop].all():
        return idle
    run_lengths = np.bincount(runs)[runs]
    for cycle in sorted({_likeliest_cycle(~seen[:stop]), *_calendar_cycles(frequency)}):
        gaps = ~seen[: stop + round(cycle) - 1]  # after that, the series may have ended
        unexplained = ~seen & np.isin(runs, runs[~seen & ~idle])
        unexplained = unexplained[: len(gaps)]
        is_booked = frequency.months and cycle in _calendar_cycles(frequency)
        credit = _CREDIT * min(unexplained.mean(), 0.5) if is_booked else 0
        if _surplus(unexplained, cycle, frequency) + credit > 0:
            is_outage = ~seen & (run_lengths > 2 * cycle)  # which says nothing of what is usual
            at = np.arange(len(gaps))
            around = _cycles_away(np.where(is_outage, np.nan, ~seen), at, cycle, (1, -1))
            is_off = np.nansum(around - 0.5, axis=0) > 0
            # A value that came a period early or late is the one that was due.
            has_slipped = np.convolve(is_off & ~gaps, [1, 0, 1], "same") > 0
            idle[at] |= gaps & (is_off | has_slipped)
    return idle


def off_beats(
    empty: Flags, shut: Flags, steps: int, frequency: Frequency, dated: Mapping[float, Ints]
) -> Flags:
    """Over the history and the steps, the periods between the beats of a strict rhythm.

    `dated` has each period's place in cycles of the calendar that are no whole number of periods.
    """
    rhythms, cycle = dict(dated), _likeliest_cycle(empty)
    if cycle < frequency.year_lag or not dated:  # a count of periods drifts from the year's dates
        rhythms[cycle] = np.arange(len(empty) + steps) % cycle
    found, best = np.zeros(len(empty) + steps, dtype=bool), 0.0
    for length, places in rhythms.items():
        size = places.max() + 1
        lately = np.flatnonzero(~shut)[-_WITNESSES * max(size, round(length)) :]
        counts = np.bincount(places[lately], minlength=size)
        values = np.bincount(places[lately], ~empty[lately], size)
        seen = np.flatnonzero(counts)  # any other place goes by its neighbours
        filled = np.interp(np.arange(size), seen, values[seen] / counts[seen])
        is_off = filled < 0.1
        is_strict = is_off.any() and values[filled > 0.7].sum() > 0.9 * values.sum()
        if is_strict and (surplus := _surplus(empty, length, frequency)) > best:
            found, best = is_off[places], surplus
    return found


def _calendar_cycles(frequency: Frequency) -> list[float]:
    cycles = [frequency.per_year / times for times in _TIMES_A_YEAR]
    cycles += [days * frequency.per_day for days in (1, 7) if frequency.days <= 1]
    return [cycle for cycle in cycles if cycle >= 2]


def _likeliest_cycle(empty: Flags) -> int:
    """The lag at which the returns from emptiness best line up."""
    returns = np.append(True, empty[:-1]) & ~empty
    # Long enough that no lag wraps round, and with only small factors, which is far quicker.
    step = 2 ** max(len(empty).bit_length() - 2, 1)
    size = (3 * len(empty) // 2 // step + 1) * step
    power = np.abs(np.fft.rfft(returns - returns.mean(), size)) ** 2
    matches = np.fft.irfft(power)[2 : len(empty) // 2 + 1].round(6)
    return 2 + int(matches.argmax()) if len(matches) else 2


def _surplus(empty: Flags, cycle: float, frequency: Frequency) -> float:
    """Of evidence. A cycle that is not the calendar's was picked from many, so it needs more."""
    if len(empty) < 2 * cycle or not empty.any():
        return -np.inf
    evidence = _evidence(empty, cycle)
    if cycle > 2 * _SLOTS:
        slots = (np.arange(len(empty)) * _SLOTS / cycle + 0.5).astype(int)
        evidence = max(evidence, _evidence(np.bincount(slots, ~empty) == 0, _SLOTS))
    doubt = 0 if cycle in _calendar_cycles(frequency) else np.log(4 * cycle)
    return float(evidence - _EVIDENCE - doubt)


def _evidence(empty: Flags, cycle: float) -> float:
    """How much better earlier cycles foretell each period than chance does, in logs.

    Chance knows that gaps come in runs, so only what followed a like period counts.
    """
    follows = np.append(False, empty[:-1])
    rates = (np.bincount(follows, empty, 2) + 0.5) / (np.bincount(follows, minlength=2) + 1)
    if rates[1] <= rates[0]:
        follows, rates = np.zeros_like(follows), np.array([empty.mean()])
    chance, at = rates[follows.astype(int)], np.arange(len(empty))
    is_alike = _cycles_away(follows, at, cycle, (-1,)) == follows
    were_empty = is_alike & (_cycles_away(empty, at, cycle, (-1,)) == 1)
    foretold = (were_empty.sum(axis=0) + _SLACK * chance) / (is_alike.sum(axis=0) + _SLACK)
    odds = np.where(empty, foretold / chance, (1 - foretold) / (1 - chance))
    return float(np.log(odds).sum(axis=1).max())


def _cycles_away(values: Floats | Flags, at: Ints, cycle: float, sides: tuple[int, ...]) -> Floats:
    """A row for each of the nearest cycles, with NaN beyond the ends."""
    lags = np.rint(cycle * np.outer(sides, np.arange(1, _WITNESSES + 1))).astype(int)
    padded = np.concatenate([[np.nan], values, [np.nan]])
    return np.asarray(padded.take(lags.reshape(-1, 1) + at + 1, mode="clip"))

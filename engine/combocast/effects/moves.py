"""Amounts that fall in another period than their own. The total is kept."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints
from combocast.core.event import Event
from combocast.core.series import Series
from combocast.effects.counterfactual import Counterfactual, weighed
from combocast.effects.effect import Effect, Move, put_back, take_out


def moves_of(history: Series, periods: Ints, others: Sequence[Effect], side: int) -> list[Effect]:
    """`periods` are the history's and the horizon's. `others` act on the amounts that are moved."""
    events = [event for event in history.events if event.kind == "moved"]
    values, moves = history.values, list[Effect]()
    for at, event in enumerate(events):
        assert event.to is not None and event.last is not None
        positions = np.append(np.arange(event.first, event.last + 1), event.to) - history.start
        guess = Counterfactual(take_out(others, values), int(positions.min()), history.frequency)
        usual, noise = guess.at(positions)
        inside = (positions >= 0) & (positions < len(periods))
        laid_out = np.zeros(len(periods))
        laid_out[positions[inside]] = usual[inside]
        usual[inside] = put_back(others, laid_out, slice(len(periods)))[positions[inside]]
        is_past = (positions >= 0) & (positions < len(values))
        actual = np.where(is_past, values.take(positions, mode="clip"), np.nan)
        before, after = (
            _taken(some, positions[:-1] + history.start) for some in (events[:at], events[at + 1 :])
        )
        moved = _moved(event, usual, actual, noise, after)
        # Where both ends are ahead, it takes from what the models forecast, and not the usual.
        is_ahead = bool(positions[-1] >= len(values))
        is_forecast = inside[:-1] & ~is_past[:-1] & is_ahead
        shares, most = np.minimum(_share(event) / np.maximum(1 - before, 1e-9), 1), None
        if event.amount is not None:
            shares = np.ones(len(shares))
            most = event.amount * event.share * float(_parts(usual[:-1]) @ is_forecast)
        move = _move(event, len(periods), positions, shares * is_forecast, moved * ~is_forecast)
        moves.append(replace(move, most=most, side=side * is_ahead))
        values = moves[-1].take_out(values)
    return moves


def _move(event: Event, count: int, positions: Ints, shares: Floats, amounts: Floats) -> Move:
    """`positions` are those of the sources, and then of where it lands."""
    inside = (positions >= 0) & (positions < count)
    factor, amount = np.ones(count), np.zeros(count)
    factor[positions[inside]] = np.append(1 - shares, 1)[inside]
    amount[positions[inside]] = np.append(-amounts, amounts.sum())[inside]
    return Move(event.name, "event", factor, amount, tuning.GUESS, int(positions[-1]))


def _moved(event: Event, usual: Floats, actual: Floats, noise: float, later: Floats) -> Floats:
    """From each source. A dip there, or a peak where it lands, shows how much.

    `later` is the share of each source that other moves have yet to take.
    """
    if not np.isnan(actual).any() and usual.sum() * actual.sum() > 0:  # their total is known
        usual = usual * actual.sum() / usual.sum()
    own, parts = usual[:-1], _parts(usual[:-1])
    stated = _share(event) * own
    if event.amount is not None:  # no more than there is
        stated = np.clip(event.amount * event.share * parts, -np.abs(own), np.abs(own))
    dips = (own - actual[:-1]) * (_share(event) / (_share(event) + later) if _share(event) else 1)
    seen = np.where(np.isnan(dips), (actual[-1] - usual[-1]) * parts, dips)
    seen = np.where(np.isnan(seen), stated, seen)
    doubts = noise * np.abs(own) * event.is_sized
    moved = np.array([weighed(*evidence)[0] for evidence in zip(stated, seen, doubts, strict=True)])
    return np.where(moved * stated > 0, moved, 0.0)


def _parts(usual: Floats) -> Floats:
    return usual / usual.sum() if usual.sum() else np.full(len(usual), 1 / len(usual))


def _taken(moves: Sequence[Event], periods: Ints) -> Floats:
    """The share of each period that these moves take between them."""
    shares = [_share(move) * move.covers(periods) for move in moves]
    return np.asarray(np.sum([np.zeros(len(periods)), *shares], axis=0))


def _share(move: Event) -> float:
    return 0.0 if move.amount is not None else (move.percent or 100) / 100

"""What a window says about a later value."""

from dataclasses import dataclass

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.models.panel.smoothing import (
    ALPHAS,
    TINY,
    average,
    fading,
    line,
    seasonality,
    smooth,
)
from combocast.models.panel.windows import P


@dataclass(frozen=True, eq=False)
class Evidence:
    baseline: Floats
    unit: Floats
    mase: Floats
    size: Floats
    zeros: Floats
    features: dict[str, Floats]


def describe(history: Floats, season: int, year: int, w: Ints, steps: Ints) -> Evidence:
    width = len(history)
    span = max(min(year, 28), 3)
    scale = average(np.abs(history), fading(width, span))
    values = history / np.where(scale > 0, scale, 1)
    s = seasonality(values, season)
    adj = s.adjusted
    flat = np.ones(width)
    lines = {
        n: line(adj, fading(width, span * k)) for n, k in [("short", 0.35), ("mid", 1), ("long", 4)]
    }
    diffs = np.diff(adj, axis=0)
    zeros = average(np.where(np.isnan(values), np.nan, values == 0), fading(width, 4 * span))
    drift = lines["long"][1] * P.get("drift", 0.5) * (zeros < 0.3)
    levels, errors = smooth(adj, drift, 4 * span)
    errors += TINY
    best = errors.min(axis=0)
    n = (~np.isnan(values)).sum(axis=0)
    trust = (best / errors) ** (np.minimum(n, 6 * span) * P.get("trust", 0.5))
    trust[2:, zeros >= 0.3] = 0
    trust[:2] += TINY
    trust /= trust.sum(axis=0)
    level, alpha = (trust * levels).sum(axis=0), ALPHAS @ trust
    phase = (steps - 1) % season
    positive = np.nanmin(values, axis=0) >= 0
    trend = level[w] + drift[w] * steps
    trend = np.where(positive[w], np.maximum(trend, 0.3 * level[w]), trend)
    swing = s.swings[phase, w]
    size = np.where(positive[w], trend, 1)
    baseline = trend + swing * size
    mase = average(np.abs(values[season:] - values[:-season]), flat[season:])
    mase = np.where(mase > 0, mase, best)
    unit = (
        best[w] * np.sqrt(1 + (steps - 1) * alpha[w] ** 2)
        + P.get("ud", 0.5) * np.abs(drift[w]) * steps
    )
    unit = unit * np.maximum(1 + swing, 0.2) ** P.get("us", 0.7) + 1e-6
    f = {
        "step": steps,
        "length": n[w],
        "alpha": alpha[w],
        "zeros": zeros[w],
        "noise": best[w],
        "unit": unit,
        "level": level[w],
    }

    def gap(x):
        return (x - level[w]) / unit

    f["last"] = gap(adj[-1][w])
    for k in (2, 3):
        f[f"lag_{k}"] = gap(adj[-k][w])
    for k in (0, 1, 3):
        f[f"smooth_{k}"] = gap(levels[k][w])
    for name, (end, slope) in lines.items():
        f[f"slope_{name}"] = slope[w] * steps / unit
        f[f"line_{name}"] = gap(end[w])
        f[f"ahead_{name}"] = (end[w] + slope[w] * steps - trend) / unit
    f["growth"] = lines["mid"][1][w]
    f["growth_long"] = lines["long"][1][w]
    dw = np.array([fading(width - 1, k) for k in (1, span / 2, 1e9)])
    move, absmove = average(diffs, dw), average(np.abs(diffs), dw) + TINY
    for k in range(3):
        f[f"drift_{k}"] = move[k][w] * steps / unit
    f["steady"] = (move[2] / absmove[2])[w]
    f["steady_recent"] = (move[1] / absmove[1])[w]
    f["volatility"] = (absmove[1] / absmove[2])[w]
    f["high"] = gap(np.nanmax(adj[-3 * span :], axis=0)[w])
    f["low"] = gap(np.nanmin(adj[-3 * span :], axis=0)[w])
    f["mean"] = gap(average(adj, flat)[w])
    last = np.sort(adj[-span:], axis=0)
    f["median"] = gap(np.take_along_axis(last, (np.minimum(n, span)[None] - 1) // 2, axis=0)[0][w])
    f["memory"] = (errors[-1] / errors[1])[w]
    f["wander"] = (mase / best)[w]
    f["autocorr"] = (
        average(diffs[1:] * diffs[:-1], flat[2:]) / (average(diffs**2, flat[1:]) + TINY**2)
    )[w]
    if season > 1:
        f["strength"] = s.strength[w]
        f["swing"] = swing * size / unit
        f["swing_share"] = swing
        f["swing_recent"] = (s.recent[phase, w] - swing) * size / unit
        f["swing_lasting"] = (s.lasting[phase, w] - swing) * size / unit
        f["swing_now"] = s.swings[-1][w]
        f["swing_near"] = (
            ((s.lasting[phase - 1, w] + s.lasting[(phase + 1) % season, w]) / 2 - swing)
            * size
            / unit
        )
        f["phase"] = phase
        means = [
            average(adj[width - (k + 1) * season : width - k * season], flat[:season])
            for k in range(3)
        ]
        rel = []
        for k in range(3):
            at = width - (k + 1) * season + phase
            rel.append(
                (adj[at, w] - means[k][w] - lines["mid"][1][w] * (phase - (season - 1) / 2))
                * (1 + swing)
                / unit
            )
            f[f"season_{k}"] = rel[-1]
        f["season_median"] = np.median(rel, axis=0)
        f["seasonal_naive"] = (values[width - season + phase, w] - baseline) / unit
        f["season_mean"] = gap(means[0][w])
        f["season_change"] = (
            np.where(n >= 2 * season, means[0] - means[1], np.nan)[w] * steps / season / unit
        )
    sc = scale[w]
    return Evidence(baseline * sc, unit * sc, mase[w] * sc, sc, zeros[w], f)

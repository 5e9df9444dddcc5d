"""Fit one model to a cohort's past and forecast every member."""

from collections.abc import Sequence

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Forecast, Recipe
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.models.panel.cohort import Cohort
from combocast.models.panel.features import describe
from combocast.models.panel.windows import P, Tape

GLOBAL_MODEL = "global_lightgbm"
OPTIONS: frozenset[str] = frozenset()
WIDTH = {"day": 392, "week": 208, "month": 120, "quarter": 48, "year": 30}
YEAR = {"day": 364, "week": 52, "month": 12, "quarter": 4, "year": 1}


def forecast_panel(
    combos: Sequence[Combo], origin: int, task: Task, recipe: Recipe
) -> list[Forecast | None]:
    import lightgbm

    results: list[Forecast | None] = [None] * len(combos)
    cohort = Cohort.known_at(combos, origin)
    if len(cohort.series) < 5:
        return results
    calendar = cohort.series[0].calendar
    kind = calendar.date_type
    tape = Tape(cohort.series, WIDTH[kind], origin + task.horizon)
    filled = tape.lay(_filled(one.values) for one in cohort.series)
    rows = P.get("rows", 100_000)
    past = tape.past(
        task.horizon,
        min(rows // P.get("per", 4), 4_000_000 // tape.width),
        rows,
        np.random.default_rng(task.seed),
    )
    if len(past.steps) < 300:
        return results

    def build(q):
        e = describe(tape.cut(filled, q), calendar.season, YEAR[kind], q.windows, q.steps)
        if P.get("cal", 1) and kind != "year":
            e.features["calendar"] = tape.periods(q) % calendar.season
        for name in P.get("drop", ()):
            e.features.pop(name, None)
        return e, np.array(list(e.features.values()), dtype=np.float32).T

    e, x = build(past)
    actual = tape.observed[past.targets]
    live = e.size > 0
    unit = np.where(live, e.unit, 1)
    y = np.clip((actual - e.baseline) / unit, -50, 50)
    sparse = e.zeros >= 0.3
    k = P.get("pct", 0.5)
    a = P.get("act", 0.0)
    size = np.where(
        sparse, e.size, (1 - a) * np.abs(e.baseline) + a * np.abs(actual) + 0.02 * e.size
    )
    weight = live * unit / np.where(live, (e.mase + 0.05 * unit) ** (1 - k) * size**k, 1)
    weight = np.minimum(weight, 8 * np.median(weight[live]))
    weight /= weight.mean()
    delta = np.where(sparse, 20, P.get("delta", 0.3))
    weight = weight * np.where(sparse, 10, 1)

    def objective(predicted, _):
        miss = predicted - y
        curvature = weight / np.sqrt(miss**2 + delta**2)
        return miss * curvature, curvature

    params = dict(
        objective=objective,
        learning_rate=P.get("lr", 0.1),
        num_leaves=P.get("leaves", 48),
        min_data_in_leaf=P.get("leaf", 100),
        feature_fraction=P.get("ff", 0.3),
        max_bin=63,
        lambda_l2=P.get("l2", 50),
        extra_trees=P.get("extra", False),
        num_threads=1,
        deterministic=True,
        force_col_wise=True,
        verbose=-1,
        seed=task.seed,
        bin_construct_sample_cnt=20000,
    )
    booster = lightgbm.train(params, lightgbm.Dataset(x, y), P.get("trees", 200))
    f, x = build(tape.future(task.horizon))
    values = (f.baseline + f.unit * booster.predict(x, num_threads=1)).reshape(-1, task.horizon)
    gains = booster.feature_importance("gain")
    names = list(f.features)
    summary = tuple(
        Fact("importance", names[at], float(gains[at] / max(gains.sum(), 1e-9)))
        for at in np.argsort(-gains)[:8]
    )
    for at, one, row in zip(cohort.positions, cohort.series, values, strict=True):
        results[at] = Forecast(
            np.maximum(row, 0) if one.observed.min() >= 0 else row, summary=summary
        )
    return results


def _filled(values: Floats) -> Floats:
    seen = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), seen, values[seen])

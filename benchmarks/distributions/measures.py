"""One set's figures. They are worked out from the public tables, apart from the product's code."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from benchmarks import scores
from benchmarks.contest import Contest
from benchmarks.distributions import peers
from benchmarks.distributions.projects import reissued

CELLS = 40
GRID = np.arange(1, CELLS) / CELLS
LEAD_TIME, SERVICE_LEVEL = 3, 0.95
_CRASHED = "failed|crashed|could (?:not )?be fitted|so it was forecast by"

Figures = dict[str, float]


@dataclass(frozen=True, eq=False)
class Answer:
    """What was issued for a contest, in its order. A series with no forecast counts as zero."""

    contest: Contest
    tables: dict[str, pd.DataFrame]

    @classmethod
    def to(cls, contest: Contest) -> Self:
        asked = {"lead_time": LEAD_TIME, "service_level": SERVICE_LEVEL}
        tables = reissued(contest, quantiles=GRID.tolist(), **asked)
        check_none_crashed(contest.name, tables["best_runs"])
        return cls(contest, tables)

    @property
    def combos(self) -> pd.Series:
        return self.contest.keys.merge(self.tables["best_runs"], how="left")["combo"]

    def per_series(self, table: str, column: str) -> np.ndarray:
        return self.tables[table].set_index("combo")[column].reindex(self.combos).to_numpy(float)

    def per_step(self, column: str) -> np.ndarray:
        wide = self.tables["forecasts"].pivot(index="combo", columns="horizon", values=column)
        return wide.reindex(self.combos).fillna(0).to_numpy()

    def quantiles(self, combos: pd.Series | None = None) -> np.ndarray:
        """By series, level of the grid and step."""
        rows = self.tables["forecast_quantiles"].sort_values(["combo", "quantile", "date"])
        values = rows["value"].to_numpy().reshape(-1, len(GRID), self.contest.horizon)
        places = pd.Index(rows["combo"].unique()).get_indexer(
            self.combos if combos is None else combos
        )
        return np.where(places[:, None, None] < 0, 0, values[places])


def check_none_crashed(name: str, best_runs: pd.DataFrame) -> None:
    """A job outlives a crash, so its figures would be a stand-in's and look no different."""
    crashed = best_runs[best_runs["reason"].fillna("").str.contains(_CRASHED)]
    if len(crashed):
        combo, reason = crashed[["combo", "reason"]].iloc[0]
        raise RuntimeError(f"{len(crashed)} of {name}'s series crashed, such as {combo}: {reason}")


def pinball(actual: np.ndarray, quantile: np.ndarray, level: np.ndarray | float) -> np.ndarray:
    return np.maximum(level * (actual - quantile), (level - 1) * (actual - quantile))


def coverages(actual: np.ndarray, quantiles: np.ndarray) -> Figures:
    """An actual that ties with several quantiles is spread over them, as a randomised PIT is."""
    first, last = (
        (side(quantiles, actual[:, None])).sum(axis=1) for side in (np.less, np.less_equal)
    )
    figures = {}
    for percent in (80, 95):
        outside = CELLS * (100 - percent) // 200
        inside = np.minimum(last + 1, CELLS - outside) - np.maximum(first, outside)
        shares = np.maximum(inside, 0) / (last + 1 - first)
        figures[f"holds_{percent}"] = float(shares[~np.isnan(actual)].mean())
    return figures


def measure(answers: list[Answer]) -> Figures:
    """Pooled over the windows."""
    actual = np.vstack([one.contest.test for one in answers])
    quantiles = np.vstack([one.quantiles() for one in answers])
    forecast, mean = (
        np.vstack([one.per_step(column) for one in answers])
        for column in ("forecast", "expected_value")
    )
    stock, stated, holdout = (
        np.concatenate([one.per_series(*column) for one in answers])
        for column in (
            ("lead_time_demand", "value"),
            ("best_runs", "expected_wmape"),
            ("best_runs", "holdout_wmape"),
        )
    )
    demand = actual[:, :LEAD_TIME].sum(axis=1)
    volumes = np.abs(mean).sum(axis=1)
    pooled = np.nansum(stated * volumes) / volumes.sum()  # as `runs` has it
    return {
        **coverages(actual, quantiles),
        "stock_holds": float((demand <= np.nan_to_num(stock))[~np.isnan(demand)].mean()),
        "bias": scores.bias(actual, forecast),
        "mean_bias": scores.bias(actual, mean),
        "expected_ratio": _over_realised(stated, actual, forecast),
        "pooled_ratio": float(pooled / scores.wmape(actual, forecast)),
        "holdout_ratio": _over_realised(holdout, actual, forecast),
    }


def _over_realised(stated: np.ndarray, actual: np.ndarray, forecast: np.ndarray) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        realised = scores.wmape(actual, forecast, axis=1)
    both = np.isfinite(stated + realised)
    return float(stated[both].mean() / realised[both].mean())


def against_reference(answer: Answer) -> Figures:
    """Mean pinball loss over the levels, with each series scaled as in MASE."""
    sample = peers.reference_sample(answer.contest)
    places = answer.contest.keys.index.get_indexer(sample.keys.index)
    ours = answer.quantiles()[places][:, [*map(_at, peers.LEVELS)]]
    lag = sample.season
    scales = np.array([np.abs(one[lag:] - one[:-lag]).mean() for one in sample.train])

    def loss(quantiles: np.ndarray) -> float:
        losses = pinball(sample.test[:, None], quantiles, np.array(peers.LEVELS)[:, None])
        return float(np.nanmean(losses.mean(axis=(1, 2)) / scales))

    theirs = peers.reference_quantiles(sample)
    theirs = np.where(np.isnan(theirs), ours, theirs)
    return {"sample": len(sample), "loss": loss(ours), "reference_loss": loss(theirs)}


def stock_rules(answer: Answer) -> dict[str, Figures]:
    contest, asked = answer.contest, (LEAD_TIME, SERVICE_LEVEL)
    demand = contest.test[:, :LEAD_TIME].sum(axis=1)
    stocks = {
        "combocast": np.nan_to_num(answer.per_series("lead_time_demand", "value")),
        "Croston, with a normal safety stock": peers.croston_stock(contest, *asked),
        "The history's own quantile": peers.empirical_stock(contest, *asked),
    }
    return {
        name: {
            "holds": float((demand <= stock)[~np.isnan(demand)].mean()),
            "loss": float(np.nanmean(pinball(demand, stock, SERVICE_LEVEL))),
            "stock": float(stock.mean()),
        }
        for name, stock in stocks.items()
    }


def by_level(answer: Answer) -> dict[str, Figures]:
    """The levels of totals that have 100 test points or more."""
    contest, names = answer.contest, list(answer.contest.keys)
    nodes = answer.tables["reconciled_forecasts"].query("horizon == 1 and not is_leaf")
    figures = {}
    for level, rows in nodes.groupby("level"):
        if len(rows) * contest.horizon >= 100:
            under = [
                ((contest.keys == row) | row.isna()).all(axis=1)
                for _, row in rows[names].iterrows()
            ]
            actual = np.array(under) @ contest.test
            figures[str(level)] = coverages(actual, answer.quantiles(rows["combo"]))
    return figures


def _at(level: float) -> int:
    return round(level * CELLS) - 1

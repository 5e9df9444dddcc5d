"""The page's tables, each made from one part's figures: a row per set, a column per figure."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from benchmarks.competitions import MASE_SETS, NAMES
from benchmarks.scores import geometric_mean

Rows = list[list[str]]  # the heading first


def mase(figures: pd.DataFrame) -> Rows:
    table = _family(figures.reindex(MASE_SETS), "mase")
    relative = table.div(table["Reference"], axis=0)
    table.loc["Relative to the reference, geometric mean"] = relative.apply(geometric_mean)
    return _rows("MASE", table, ".3f")


def competition_metrics(figures: pd.DataFrame) -> Rows:
    pooled = {}
    for title, source, metric in (("M3 sMAPE", "m3", "smape"), ("Tourism MAPE", "tourism", "mape")):
        sets = figures.reindex([name for name in NAMES if name.startswith(source)])
        weights = sets["points"] / sets["points"].sum()
        pooled[title] = _family(sets, metric).mul(weights, axis=0).sum(skipna=False)
    return _rows("All series", pd.DataFrame(pooled).T, ".2f")


def halves(figures: pd.DataFrame) -> Rows:
    figures = figures.reindex(MASE_SETS)
    table = _columns(figures, {"relative tuning": "Tuning half", "relative other": "Other half"})
    table["All"] = figures["mase combocast"] / figures["mase Reference"]
    table.loc["Geometric mean"] = table.apply(geometric_mean)
    return _rows("Relative MASE", table, ".3f")


def business(figures: pd.DataFrame) -> Rows:
    errors = _family(figures, "wmape").reindex(columns=["combocast", "plain", *_BUSINESS_PEERS])
    table = errors.rename(columns={"plain": "Without regressors"})
    best_peer = errors[_BUSINESS_PEERS].min(axis=1)
    table["Against the better peer"] = errors["combocast"] / best_peer - 1
    table["Bias"] = figures["bias"]
    return _rows("WMAPE", table, *[".2%"] * 4, "+.1%")


def panels(figures: pd.DataFrame) -> Rows:
    return _against_peers(figures, "wmape", "WMAPE", "better peer")


def panel_tails(figures: pd.DataFrame) -> Rows:
    return _against_peers(figures, "tails", "Quantile loss", "Chronos-2")


def panel_costs(figures: pd.DataFrame) -> Rows:
    table = _family(figures, "seconds")
    table["÷ Chronos-2"] = table["combocast"] / table["Chronos-2"]
    table.loc["Geometric mean"] = table[["÷ Chronos-2"]].apply(geometric_mean)
    return _rows("CPU seconds a window", table, *[".1f"] * 3, ".2f")


def _against_peers(figures: pd.DataFrame, family: str, corner: str, peer: str) -> Rows:
    table, untuned = _family(figures, family).dropna(axis=1), _family(figures, f"untuned {family}")
    ratios = pd.DataFrame(
        {
            title: errors["combocast"] / errors.drop(columns="combocast").min(axis=1)
            for title, errors in ((f"÷ {peer}", table), ("The same, last two windows", untuned))
        }
    )
    formats = ["#.3g"] * table.shape[1]
    table = table.join(ratios)
    table.loc["Geometric mean"] = ratios.apply(geometric_mean)
    return _rows(corner, table, *formats, ".2f")


def sparse(figures: pd.DataFrame) -> Rows:
    columns = {"RMSSE": _family(figures, "rmsse").iloc[0], "Bias": _family(figures, "bias").iloc[0]}
    return _rows("carparts", pd.DataFrame(columns), ".4f", "+.1%")


def global_alone(figures: pd.DataFrame) -> Rows:
    titles = {"relative combocast": "`global_lightgbm`", "relative mlforecast": "mlforecast"}
    errors = _columns(figures.reindex(MASE_SETS), titles)
    table = errors.join(_family(figures, "seconds").add_prefix("CPU seconds, "))
    table.loc["Geometric mean"] = errors.apply(geometric_mean)
    return _rows("Relative MASE", table, ".3f", ".3f", ".1f")


def foundation(figures: pd.DataFrame) -> Rows:
    errors, seconds = _family(figures, "mase"), _family(figures, "seconds")
    table = _columns(figures, {"series": "Series sampled"})
    table = table.join([errors.add_prefix("MASE "), seconds.add_prefix("CPU seconds ")])
    relative = errors.div(errors["without"], axis=0).add_prefix("MASE ")
    table.loc["Relative, geometric mean"] = relative.apply(geometric_mean)
    return _rows("Chronos-2", table, ".0f", *[".3f"] * 3, ".0f")


def llm(figures: pd.DataFrame) -> Rows:
    titles = {
        "series": "Series",
        "wmape rules": "WMAPE, rules",
        "wmape llm": "WMAPE, LLM",
        "committed": "Committed by the LLM",
        "tokens": "Tokens per series",
    }
    return _rows("Set", _columns(figures, titles), ".0f", ".2%", ".2%", ".0%", ",.0f")


_BUSINESS_PEERS = ["AutoETS", "Seasonal naive"]
TABLES: dict[str, tuple[str, Callable[[pd.DataFrame], Rows]]] = {
    "mase": ("accuracy", mase),
    "competition metrics": ("accuracy", competition_metrics),
    "halves": ("accuracy", halves),
    "business": ("business", business),
    "panels": ("panels", panels),
    "panel costs": ("panels", panel_costs),
    "panel tails": ("panels", panel_tails),
    "sparse": ("sparse", sparse),
    "global": ("global", global_alone),
    "foundation": ("foundation", foundation),
    "llm": ("llm", llm),
}


def _family(figures: pd.DataFrame, family: str) -> pd.DataFrame:
    """The figures named `family` and then a method, by method."""
    names = [name for name in figures if name.startswith(f"{family} ")]
    return _columns(figures, {name: name.removeprefix(f"{family} ") for name in names})


def _columns(figures: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    return figures[list(titles)].rename(columns=titles)


def _rows(corner: str, table: pd.DataFrame, *formats: str) -> Rows:
    """The last format serves the remaining columns. A figure that is missing stays blank."""
    formats += formats[-1:] * (table.shape[1] - len(formats))
    body = [[str(name), *_cells(row, formats)] for name, row in table.iterrows()]
    return [[corner, *table.columns], *body]


def _cells(row: Iterable[float], formats: Iterable[str]) -> list[str]:
    return [
        "" if np.isnan(one) else format(one, how) for one, how in zip(row, formats, strict=True)
    ]

"""What the rule planner tries for one series, and in what order."""

from collections.abc import Iterator
from typing import Any

from combocast.agent.search import Search
from combocast.agent.series_bench import SeriesBench
from combocast.core.candidate import Candidate, Recipe
from combocast.models.catalogue import CATALOGUE

_MOST_REGRESSORS = 4


def ideas_for(bench: SeriesBench, search: Search) -> Iterator[list[Candidate]]:
    yield _remedies(bench) + _drivers(bench)
    yield _build_on(search)
    if bench.task.effort == "thorough":
        yield _costly(bench, search)


def _with(models: str, **options: Any) -> list[Candidate]:
    return [Candidate(model, Recipe(**options)) for model in models.split()]


def _remedies(bench: SeriesBench) -> list[Candidate]:
    """One for each finding that the default blend ignores."""
    eda, ideas = bench.eda, []
    if eda.unusual_period:
        ideas += _with("ets mstl", seasonal_periods=(eda.unusual_period,))
    if bench.history.is_sparse:
        return ideas + _with("sba mean regression")
    if eda.outliers:
        ideas += _with("ets theta", clean_outliers=True)
    if eda.level_shift:
        ideas += _with("ets theta", level_shift=True)
    if eda.trend.spread_grows_with_level:
        ideas += _with("arima", box_cox="log")
    return ideas


def _drivers(bench: SeriesBench) -> list[Candidate]:
    findings = bench.eda.regressors
    promising = [name for name in findings if findings[name].promising]
    promising.sort(key=lambda name: -abs(findings[name].correlation))
    ideas = _with("regression", holidays=True) if bench.task.holiday_country else []
    if promising:
        ideas += _with("regression", regressors=promising[:1])
        ideas += _with("regression", regressors=promising[:_MOST_REGRESSORS])
    return ideas


def _build_on(search: Search) -> list[Candidate]:
    """Put together the options that helped, and give them to other models."""
    helped = _winning_options(search)
    return _where_taken("ets theta arima regression", helped) if helped else []


def _costly(bench: SeriesBench, search: Search) -> list[Candidate]:
    helped = _winning_options(search)
    learned = {**helped, "multistep": "stacked", "feature_selection": True}
    statistical = "mstl" if bench.history.is_sparse else "mstl auto_arima tbats"
    return _where_taken(statistical, helped) + _where_taken("lightgbm elastic_net", learned)


def _winning_options(search: Search) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for leader in reversed(search.leaders()):
        options |= leader.recipe.model_dump(exclude_defaults=True)
    return options


def _where_taken(models: str, options: dict[str, Any]) -> list[Candidate]:
    return [
        Candidate(
            model, Recipe(**{o: options[o] for o in options if o in CATALOGUE[model].options})
        )
        for model in models.split()
    ]

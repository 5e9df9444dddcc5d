"""What the rule planner tries for one series, and in what order."""

from collections.abc import Iterator
from typing import Any

from combocast.agent.search import Search
from combocast.agent.series_bench import SeriesBench
from combocast.core.candidate import Candidate, Recipe
from combocast.core.task import Task
from combocast.models.offer import allowed_models, models_of

_MOST_REGRESSORS = 4


def ideas_for(bench: SeriesBench, search: Search) -> Iterator[list[Candidate]]:
    yield _remedies(bench) + _drivers(bench)
    yield _requested(search) + _build_on(search)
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
    carrier = _carrier(bench.task)
    ideas = _with(carrier, holidays=True) if bench.task.holiday_country else []
    if promising:
        ideas += _with(carrier, regressors=promising[:1])
        ideas += _with(carrier, regressors=promising[:_MOST_REGRESSORS])
    return ideas


def _carrier(task: Task) -> str:
    """The model to test regressors with: `regression`, or else the best suited on offer."""
    models = [models_of(task)[name] for name in allowed_models(task)]
    able = [one for one in models if "regressors" in one.options]
    able.sort(key=lambda one: (one.name != "regression", not one.takes_features, one.cost_ms))
    return able[0].name if able else ""


def _requested(search: Search) -> list[Candidate]:
    """The user's extra models, with the options that have helped."""
    return _where_taken(search, " ".join(search.bench.task.extra_models), _winning_options(search))


def _build_on(search: Search) -> list[Candidate]:
    """Put together the options that helped, and give them to other models."""
    helped = _winning_options(search)
    task = search.bench.task
    models = " ".join(allowed_models(task)) if task.models_to_run else "ets theta arima regression"
    return _where_taken(search, models, helped) if helped else []


def _costly(bench: SeriesBench, search: Search) -> list[Candidate]:
    helped = _winning_options(search)
    learned = {**helped, "multistep": "stacked", "feature_selection": True}
    statistical = "mstl" if bench.history.is_sparse else "mstl auto_arima tbats"
    ideas = _where_taken(search, statistical, helped)
    return ideas + _where_taken(search, "lightgbm elastic_net", learned)


def _winning_options(search: Search) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for leader in reversed(search.leaders()):
        options |= leader.recipe.model_dump(exclude_defaults=True)
    return options


def _where_taken(search: Search, models: str, options: dict[str, Any]) -> list[Candidate]:
    known = models_of(search.bench.task)
    return [
        Candidate(model, Recipe(**{o: options[o] for o in options if o in known[model].options}))
        for model in models.split()
    ]

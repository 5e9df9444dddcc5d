"""What the rule planner tries for one series, and in what order."""

from collections.abc import Iterator
from typing import Any

from combocast.agent.experiment import SeriesExperiment
from combocast.agent.search import Search
from combocast.core import tuning
from combocast.core.candidate import Candidate, Recipe
from combocast.diagnostics import explore
from combocast.models.registry import allowed_models, known_models


def candidate_rounds(experiment: SeriesExperiment, search: Search) -> Iterator[list[Candidate]]:
    yield _remedies(experiment) + _drivers(experiment)
    yield _requested(search) + _build_on(search)
    if experiment.task.effort == "thorough":
        yield _costly(experiment, search)


def _with(models: str, **options: Any) -> list[Candidate]:
    return [Candidate(model, Recipe(**options)) for model in models.split()]


def _remedies(experiment: SeriesExperiment) -> list[Candidate]:
    """One for each finding. The network copes with most, so theirs are for a thorough search."""
    is_thorough, candidates = experiment.task.effort == "thorough", []
    if period := experiment.unusual_period:
        models = "ets mstl" if is_thorough else "theta regression"
        candidates += _with(models, seasonal_periods=(period,))
    if experiment.baseline.is_sparse:
        return candidates + _with("sba mean regression")
    if not is_thorough:
        return candidates
    eda = experiment.eda
    if eda.level_shift:
        candidates += _with("ets theta", level_shift=True)
    if eda.outliers:
        candidates += _with("ets theta", clean_outliers=True)
    if eda.trend.spread_grows_with_level:
        candidates += _with("airline", box_cox="log")
    return candidates


def _drivers(experiment: SeriesExperiment) -> list[Candidate]:
    """For the user's own models. A function has the effects taken out only if it asks."""
    task = experiment.task
    if not task.own_models:
        return []
    findings = explore(experiment.history, task).regressors
    promising = [name for name in findings if findings[name].promising]
    promising.sort(key=lambda name: -abs(findings[name].correlation))
    regressors, holidays = promising[: tuning.MOST_REGRESSORS_TRIED], bool(task.holiday_country)
    models = " ".join(model.name for model in task.own_models)
    return _with(models, regressors=regressors, holidays=holidays) if promising or holidays else []


def _requested(search: Search) -> list[Candidate]:
    """The user's extra models, with the options that have helped."""
    return _where_taken(
        search, " ".join(search.experiment.task.extra_models), _winning_options(search)
    )


def _build_on(search: Search) -> list[Candidate]:
    """Put together the options that helped, and give them to other models."""
    helped = _winning_options(search)
    task = search.experiment.task
    usual = "ets theta airline regression" if task.effort == "thorough" else "theta regression"
    models = " ".join(allowed_models(task)) if task.models_to_run else usual
    return _where_taken(search, models, helped) if helped else []


def _costly(experiment: SeriesExperiment, search: Search) -> list[Candidate]:
    helped = _winning_options(search)
    learned = {**helped, "multistep": "stacked", "feature_selection": True}
    statistical = "mstl" if experiment.baseline.is_sparse else "mstl auto_arima tbats"
    candidates = _where_taken(search, statistical, helped)
    return candidates + _where_taken(search, "lightgbm elastic_net", learned)


def _winning_options(search: Search) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for leader in reversed(search.leaders()):
        options |= leader.recipe.model_dump(exclude_defaults=True)
    return options


def _where_taken(search: Search, models: str, options: dict[str, Any]) -> list[Candidate]:
    known = known_models(search.experiment.task)
    return [
        Candidate(model, Recipe(**{o: options[o] for o in options if o in known[model].options}))
        for model in models.split()
    ]

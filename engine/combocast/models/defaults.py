"""The blend that every search starts from."""

from collections.abc import Collection
from dataclasses import replace

from combocast.core import tuning
from combocast.core.candidate import Candidate
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.models.registry import PANEL_MODELS, allowed_models

BENCHMARK = Candidate("snaive")
LAST_RESORT = Candidate("naive")


def default_blend(
    series: Series, task: Task, panels: Collection[Candidate]
) -> dict[Candidate, float]:
    """Prior weights. `panels` are the panel models that forecast this series."""
    trained = [one for one in panels if PANEL_MODELS[one.model].is_trained]
    pretrained = [one for one in panels if one not in trained]
    fitted = _fitted_blend(series, task, trained)
    part = tuning.FOUNDATION_SHARE * min(max(len(series.observed), 1) / tuning.AMPLE_CONTEXT, 1)
    share = (sum(fitted.values()) or 1) * part / (1 - part)
    return fitted | {one: share / len(pretrained) for one in pretrained}


def _fitted_blend(series: Series, task: Task, trained: list[Candidate]) -> dict[Candidate, float]:
    local = _local_priors(series, task, bool(trained))
    trees = tuning.HOURLY_GLOBAL_SHARE if series.frequency.has_clock else tuning.GLOBAL_SHARE
    share = (1 - trees) / sum(local.values()) if local else 0
    blend = {Candidate(model): weight * share for model, weight in local.items()}
    return blend | {one: trees / len(trained) for one in trained}


def _local_priors(series: Series, task: Task, has_trees: bool) -> dict[str, float]:
    """A user who lists models expects all of them to run."""
    allowed = allowed_models(replace(task, extra_models=()))
    usual = _usual_models(series, task, has_trees)
    kept = {model: weight for model, weight in usual.items() if model in allowed}
    return kept if kept and not task.models_to_run else dict.fromkeys(allowed, 1.0)


def _usual_models(series: Series, task: Task, has_trees: bool) -> dict[str, float]:
    if series.frequency.has_clock:
        return tuning.HOURLY_BLEND
    if series.is_sparse:
        return tuning.SPARSE_BLEND
    if task.effort == "fast" or series.frequency.name == "day":
        return tuning.FAST_BLEND
    # Beside the global model, a seasonal ETS and ARIMA would double the time and add nothing.
    is_enough = task.effort == "balanced" and has_trees and series.frequency.season > 1
    return tuning.FAST_BLEND if is_enough else tuning.USUAL_BLEND

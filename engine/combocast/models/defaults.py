"""The blend that every search starts from."""

from collections.abc import Collection
from dataclasses import replace

from combocast.core import tuning
from combocast.core.candidate import Candidate
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.models.registry import FOUNDATION_MODELS, GLOBAL_MODEL, NETWORK, allowed_models

BENCHMARK = Candidate("snaive")
LAST_RESORT = Candidate("naive")


def default_blend(
    series: Series, task: Task, panels: Collection[Candidate]
) -> dict[Candidate, float]:
    """Prior weights. `panels` are the panel models that forecast this series."""
    own = [one for one in panels if one.model not in FOUNDATION_MODELS]
    foundation = [one for one in panels if one not in own]
    fitted = _built_in_blend(series, task, own)
    part = tuning.FOUNDATION_SHARE * min(max(len(series.observed), 1) / tuning.AMPLE_CONTEXT, 1)
    share = (sum(fitted.values()) or 1) * part / (1 - part)
    return fitted | {one: share / len(foundation) for one in foundation}


def _built_in_blend(series: Series, task: Task, panels: list[Candidate]) -> dict[Candidate, float]:
    """The models of one series share what the panel models leave. Any that a user lists all run."""
    usual, allowed = tuning.BLENDS[_kind(series)], allowed_models(replace(task, extra_models=()))
    stand_ins = () if panels else tuning.WITHOUT_NETWORK[_kind(series)]
    local = [model for model in (*usual, *stand_ins) if model in allowed]
    if task.models_to_run or not (local or panels):
        local = allowed
    left = 1 - usual[NETWORK] - usual[GLOBAL_MODEL]
    blend = {Candidate(model): left / len(local) for model in local}
    blend |= {one: usual.get(one.model, usual[GLOBAL_MODEL]) for one in panels}
    return {candidate: weight / sum(blend.values()) for candidate, weight in blend.items()}


def _kind(series: Series) -> str:
    if series.frequency.has_clock:
        return "hourly"
    return (
        "sparse" if series.is_sparse else "usual" if series.frequency.months else "daily or weekly"
    )

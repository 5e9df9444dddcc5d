"""The blend that every search starts from."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate, Fit
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.models.registry import FOUNDATION_MODELS, NETWORK, allowed_models

DEFAULT_BLEND = "default_blend"
BENCHMARK = Candidate("snaive")
LAST_RESORT = Candidate("naive")
_THETA = Candidate("theta")


def default_blend(
    series: Series, task: Task, panels: Collection[Candidate]
) -> dict[Candidate, float]:
    """Prior weights. `panels` are the panel models that forecast this series."""
    own = [panel for panel in panels if panel.model not in FOUNDATION_MODELS]
    foundation = [panel for panel in panels if panel not in own]
    fitted = _built_in_blend(series, task, own)
    part = tuning.FOUNDATION_SHARE * min(max(len(series.observed), 1) / tuning.AMPLE_CONTEXT, 1)
    share = (sum(fitted.values()) or 1) * part / (1 - part)
    return fitted | {candidate: share / len(foundation) for candidate in foundation}


def _built_in_blend(series: Series, task: Task, panels: list[Candidate]) -> dict[Candidate, float]:
    """The models of one series share what the panel models leave. Any that a user lists all run."""
    trees, network, usual, stand_ins = tuning.BLENDS[_kind(series)]
    allowed = allowed_models(replace(task, extra_models=()))
    local = [model for model in (usual if panels else usual + stand_ins) if model in allowed]
    if task.models_to_run or not (local or panels):
        local = allowed
    blend = {Candidate(model): (1 - network - trees) / len(local) for model in local}
    blend |= {panel: network if panel.model == NETWORK else trees for panel in panels}
    return {candidate: weight / sum(blend.values()) for candidate, weight in blend.items()}


def _kind(series: Series) -> str:
    if series.frequency.has_clock:
        return "hourly"
    if series.is_sparse:
        return "sparse"
    return "usual" if series.frequency.months else "daily or weekly"


def tempered(fitted: Fit, network: Fit | None, task: Task) -> Floats:
    """Theta takes a step for a trend, so the default blend keeps it near the network's forecast."""
    if network is None or fitted.candidate.unguided != _THETA or task.models_to_run:
        return fitted.forecast
    leeway = tuning.THETA_LEEWAY * np.array(network.spread)
    return np.asarray(fitted.forecast.clip(network.forecast - leeway, network.forecast + leeway))

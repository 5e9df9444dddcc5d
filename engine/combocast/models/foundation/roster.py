"""The foundation models, under finnts's names."""

from dataclasses import dataclass
from typing import Literal

from combocast.core.candidate import Candidate, Recipe
from combocast.core.series import Series


@dataclass(frozen=True)
class FoundationModel:
    family: Literal["chronos", "timesfm", "timegpt"]
    repository: str = ""  # of its weights on Hugging Face
    takes_regressors: bool = False


FOUNDATION_MODELS = {
    "chronos2": FoundationModel("chronos", "amazon/chronos-2", takes_regressors=True),
    "chronos-bolt-base": FoundationModel("chronos", "amazon/chronos-bolt-base"),
    "chronos-bolt-tiny": FoundationModel("chronos", "amazon/chronos-bolt-tiny"),
    "timesfm": FoundationModel("timesfm", "google/timesfm-2.5-200m-pytorch"),
    "timegpt": FoundationModel("timegpt", takes_regressors=True),
}


def usual_candidate(model: str, series: Series) -> Candidate:
    """A model that takes regressors gets them all, and finds for itself which matter."""
    names = sorted(series.regressors) if FOUNDATION_MODELS[model].takes_regressors else []
    return Candidate(model, Recipe(regressors=tuple(names)))

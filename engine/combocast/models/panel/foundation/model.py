"""A foundation model as a panel model: where it runs, and how series are batched for it."""

import os
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from combocast.core.candidate import Candidate, Fact, Recipe
from combocast.core.errors import UserError
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.models.needs import Needs
from combocast.models.panel.foundation.context import Context, Source
from combocast.models.panel.foundation.endpoints import ChronosEndpoint, TimeGPT, TimesFMEndpoint
from combocast.models.panel.foundation.remote import Address
from combocast.models.panel.foundation.weights import Chronos2, ChronosBolt, TimesFM
from combocast.models.protocols import PanelForecaster, PanelModel, Prediction, parameters


@dataclass(frozen=True)
class FoundationModel(PanelModel):
    family: Literal["chronos", "timesfm", "timegpt"]
    repository: str = ""  # of its weights on Hugging Face

    def forecaster(self, task: Task) -> PanelForecaster:
        return partial(_forecast, self.source(task.foundation_weights))

    def usual_candidate(self, series: Series) -> Candidate:
        """A model that takes regressors gets them all, and finds for itself which matter."""
        names = sorted(series.regressors) if "regressors" in self.options else []
        return Candidate(self.name, Recipe(regressors=tuple(names)))

    def source(self, folder: str | None) -> Source:
        """Loads and sends nothing. The driver decides, and workers get any credentials with it."""
        name, family = self.name, self.family
        if family == "timegpt":
            Needs("timegpt", ("nixtla",), ("NIXTLA_API_KEY",)).require(name)
            return TimeGPT(Address.of("NIXTLA_BASE_URL", "NIXTLA_API_KEY", "https://api.nixtla.io"))
        url, token = f"{family.upper()}_API_URL", f"{family.upper()}_API_TOKEN"
        if os.environ.get(url) and not folder:
            Needs(variables=(token,)).require(name)
            address = Address.of(url, token)
            return (
                ChronosEndpoint(address, name) if family == "chronos" else TimesFMEndpoint(address)
            )
        location = self._weights_in(folder) if folder else self.repository
        Needs("foundation", (family, "torch")).require(name)
        if family == "timesfm":
            return TimesFM(location)
        return Chronos2(location) if name == "chronos2" else ChronosBolt(location)

    def _weights_in(self, folder: str) -> str:
        own = Path(folder, self.name)
        if not (own / "config.json").is_file():
            raise UserError(
                f"foundation_weights has no {self.name}: {own / 'config.json'} is missing. "
                f'Fetch it with: hf download {self.repository} --local-dir "{own}"'
            )
        return str(own)


def _forecast(
    source: Source, combos: Sequence[Combo], task: Task, recipe: Recipe
) -> list[Prediction | None]:
    """In few calls. None where the history is too short, or the forecast is not finite."""
    calls: dict[Hashable, dict[int, Context]] = defaultdict(dict)
    for position, combo in enumerate(combos):
        if len(combo.series.observed) >= source.fewest_points(combo.series.frequency):
            context = Context.about(combo.series, recipe.regressors, task.horizon)
            calls[combo.series.end, context.shape, source.batch_key(context)][position] = context
    summary = (
        *parameters(type(source).__name__),
        Fact("parameter", "source", text=source.description),
    )
    predictions: list[Prediction | None] = [None] * len(combos)
    for call in calls.values():
        answers = source.answer(list(call.values()))[:, -task.horizon :]
        for position, values in zip(call, answers, strict=True):
            if np.isfinite(values).all():
                predictions[position] = Prediction(values, summary=summary)
    return predictions

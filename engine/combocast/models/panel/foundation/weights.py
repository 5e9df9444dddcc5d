"""Chronos and TimesFM in this process. PyTorch is imported on first use, by the worker."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.errors import CombocastError
from combocast.core.frequency import Frequency
from combocast.core.series import Regressor
from combocast.models.panel.foundation.context import Context

_SERIES_PER_PASS = 64  # regressors count; Chronos-2's cost grows with the square of this


@dataclass(frozen=True)
class _Weights(ABC):
    location: str  # a folder, or a repository on Hugging Face
    patch: ClassVar[int] = 16  # periods to a token

    @property
    def description(self) -> str:
        return self.location

    def fewest_points(self, frequency: Frequency) -> int:
        return 3

    def batch_key(self, context: Context) -> Hashable:
        """With equal numbers of tokens, no time goes on padding."""
        return ceil(len(context.history.values) / self.patch)

    def answer(self, contexts: Sequence[Context]) -> Floats:
        """The median; for sparse demand, whose median is zero, the mean of the quantiles."""
        histories = [context.history for context in contexts]
        # Standardised here, since the models' single precision fails on very large amounts.
        means = np.array([[history.observed.mean()] for history in histories])
        spreads = np.array([[history.observed.std()] for history in histories])
        targets = [
            ((history.values - mean) / (spread or 1)).astype(np.float32)
            for history, (mean,), (spread,) in zip(histories, means, spreads, strict=True)
        ]
        quantiles = self.quantiles(_loaded(self), targets, contexts).astype(float)
        is_sparse = [[history.is_sparse] for history in histories]
        middles = np.where(is_sparse, quantiles.mean(axis=1), np.median(quantiles, axis=1))
        return np.asarray(means + spreads * middles)

    def load(self, location: str) -> Any:
        import torch
        from chronos import BaseChronosPipeline
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        device = "cuda" if torch.cuda.is_available() else "cpu"
        return BaseChronosPipeline.from_pretrained(location, device_map=device, dtype=torch.float32)

    @abstractmethod
    def quantiles(self, model: Any, targets: list[Any], contexts: Sequence[Context]) -> Floats:
        """By context, level and step."""


def fetched_if_mirrored(location: str) -> str:
    """The loaders would send the user's Hugging Face token to any mirror in HF_ENDPOINT."""
    from huggingface_hub import constants, snapshot_download

    if constants.ENDPOINT == "https://huggingface.co" or Path(location).is_dir():
        return location
    return str(snapshot_download(location, allow_patterns=["*.json", "*.safetensors"], token=False))


@cache
def _loaded(weights: _Weights) -> Any:
    import torch

    torch.set_num_threads(1)  # there is a worker for every core
    try:
        return weights.load(fetched_if_mirrored(weights.location))
    except Exception as error:  # the hub, transformers and safetensors each have their own
        cause = str(error).strip().partition("\n")[0]
        raise CombocastError(
            f"The weights in {weights.location} could not be loaded: {cause} "
            "Workers must reach huggingface.co, or a whole copy in foundation_weights."
        ) from None


class Chronos2(_Weights):
    def quantiles(self, model: Any, targets: list[Any], contexts: Sequence[Context]) -> Floats:
        inputs = [_with_covariates(*pair) for pair in zip(targets, contexts, strict=True)]
        forecasts = model.predict(inputs, contexts[0].steps, batch_size=_SERIES_PER_PASS)
        return np.concatenate([forecast.numpy() for forecast in forecasts])


def _with_covariates(target: Floats, context: Context) -> dict[str, Any]:
    regressors, length = context.history.regressors, len(target)
    columns = {name: _covariate(regressor) for name, regressor in regressors.items()}
    return {
        "target": target,
        "past_covariates": {name: column[:length] for name, column in columns.items()},
        "future_covariates": {
            name: column[length:] for name, column in columns.items() if regressors[name].known
        },
    }


def _covariate(regressor: Regressor) -> Any:
    """Chronos-2 takes text for categories."""
    return regressor.values.astype(str) if regressor.labels else regressor.values


class ChronosBolt(_Weights):
    def quantiles(self, model: Any, targets: list[Any], contexts: Sequence[Context]) -> Floats:
        import torch

        inputs = [torch.from_numpy(target) for target in targets]
        return np.asarray(model.predict(inputs, contexts[0].steps).numpy())


class TimesFM(_Weights):
    patch = 32

    def load(self, location: str) -> Any:
        from timesfm import TimesFM_2p5_200M_torch

        # It moves to a GPU by itself. Compiling would need a C++ compiler, and minutes.
        return TimesFM_2p5_200M_torch.from_pretrained(location, torch_compile=False)

    def quantiles(self, model: Any, targets: list[Any], contexts: Sequence[Context]) -> Floats:
        from timesfm import ForecastConfig

        steps = contexts[0].steps
        config = ForecastConfig(
            max_context=max(map(len, targets)), max_horizon=steps, per_core_batch_size=len(targets)
        )
        model.compile(config)
        _, mean_then_deciles = model.forecast(steps, list(targets))
        return np.asarray(mean_then_deciles[:, :, 1:].swapaxes(1, 2))

"""The network itself, in operations that numpy and torch both have."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

LEVELS = (0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975)
MEDIAN = LEVELS.index(0.5)
OUTPUTS = len(LEVELS) + 2  # besides a gate for each alternative

Array = Any  # numpy's or torch's, as `xp` is


def forward(
    xp: ModuleType, weights: Mapping[str, Array], inputs: Sequence[Array]
) -> tuple[Array, Array]:
    """By window and step, as distances from the plain forecast: the quantiles, and the mean.

    One stack of layers reads a window's summary. A smaller one, steered by it, reads each step.
    The quantiles have yet to be raised to the floor, so that training can still lift them.
    """
    summary, details, alternatives, floor = inputs

    def layer(name: str, values: Array) -> Array:
        # As one matrix, since numpy would multiply a stack of them one by one.
        rows = values.reshape(-1, values.shape[-1]) @ weights[f"{name}.weight"]
        return (rows + weights[f"{name}.bias"]).reshape(*values.shape[:-1], -1)

    def normalised(values: Array) -> Array:
        return values * ((values * values).mean(axis=-1, keepdims=True) + 1e-4) ** -0.5

    def stack(name: str, state: Array) -> Array:
        for depth in range(sum(key.startswith(name) and "out.bias" in key for key in weights)):
            seen = normalised(state)
            gate = layer(f"{name}{depth}.gate", seen).clip(min=0)
            state = state + layer(f"{name}{depth}.out", gate * layer(f"{name}{depth}.in", seen))
        return normalised(state)

    window = stack("window", layer("summary", summary))
    shift, gain = layer("shift", window)[:, None], layer("gain", window)[:, None]
    step = stack("step", layer("details", details) * (1 + gain) + shift)

    gates = layer("gates", step) + layer("usual_gates", window)[:, None]
    pull = (gates * alternatives).sum(axis=-1, keepdims=True)
    return _distribution(xp, pull, layer("answers", step), layer("skew", step)[..., 0], floor)


def _distribution(
    xp: ModuleType, pull: Array, answers: Array, skew: Array, floor: Array
) -> tuple[Array, Array]:
    """The divisors only slow each answer's learning. The hyperbolic tangents bound the spread."""
    width = xp.exp(8 * xp.tanh(answers[..., :1] / 8))
    median = pull / 4 + width * answers[..., 1:2] / 4
    gaps = xp.exp(6 * xp.tanh(answers[..., 2:] / 6 - 0.2)) * width
    ladder = gaps.cumsum(axis=-1)  # so that quantiles never cross
    quantiles = ladder - ladder[..., MEDIAN : MEDIAN + 1] + median

    # The mean is that of the quantiles, plus what lies in the tails beyond them.
    raised = xp.maximum(quantiles, floor[..., None])
    lowest, inner, highest = raised[..., 0], raised[..., 1:-1], raised[..., -1]
    tails = (highest - lowest + 1) * skew / 16
    return quantiles, inner.mean(axis=-1) * 0.9 + (lowest + highest) / 20 + tails

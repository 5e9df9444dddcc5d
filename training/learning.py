"""The network under torch: its first weights, its loss and a step of learning."""

from dataclasses import dataclass
from pathlib import Path

import torch

from combocast.models.panel.combonet.network import LEVELS, MEDIAN, OUTPUTS, forward
from training.examples import Examples

Weights = dict[str, torch.Tensor]
_FURTHEST = 4.0  # spreads: a miss beyond it pulls the mean no harder


@dataclass(frozen=True)
class Size:
    window: int = 256  # the width of the layers that read a window
    window_depth: int = 3
    step: int = 96  # and of those that read a step
    step_depth: int = 2


def first_weights(sample: Examples, size: Size) -> Weights:
    """Random within, and zero on the way out, so that it starts from the plain forecast."""
    alternatives = sample.alternatives.shape[-1]
    random = {
        "summary": (sample.summary.shape[-1], size.window),
        "details": (sample.details.shape[-1], size.step),
        "shift": (size.window, size.step),
    }
    zero = {
        "gain": (size.window, size.step),
        "usual_gates": (size.window, alternatives),
        "gates": (size.step, alternatives),
        "answers": (size.step, OUTPUTS),
        "skew": (size.step, 1),
    }
    for name, width, depths, inner in (
        ("window", size.window, size.window_depth, 3 * size.window // 2),
        ("step", size.step, size.step_depth, size.step),
    ):
        for depth in range(depths):
            random[f"{name}{depth}.gate"] = random[f"{name}{depth}.in"] = (width, inner)
            zero[f"{name}{depth}.out"] = (inner, width)
    weights = {}
    for name, shape in (random | zero).items():
        weights[f"{name}.weight"] = torch.randn(shape) * (name in random) / shape[0] ** 0.5
        weights[f"{name}.bias"] = torch.zeros(shape[1])
    return {name: values.requires_grad_() for name, values in weights.items()}


def loss(weights: Weights, batch: Examples) -> torch.Tensor:
    """Each miss counts against the forecast's own spread, so calm series matter as wild ones do."""
    *inputs, actual = batch
    with torch.autocast("cpu", torch.bfloat16):
        quantiles, mean = forward(torch, weights, inputs)
    known, actual = actual.isfinite(), actual.nan_to_num().clip(-1e3, 1e3)
    raised = quantiles.detach().maximum(batch.floor[..., None])
    spread = (raised[..., -2] - raised[..., 1]) / 2.5 + 0.15
    # A quantile below zero is raised to it, so it is right wherever the actual is zero.
    misses = (actual[..., None] - quantiles) / spread[..., None]
    misses = torch.where((actual <= batch.floor + 1e-3)[..., None], misses.clip(max=0), misses)
    levels = torch.tensor(LEVELS)
    pinball = torch.maximum(levels * misses, (levels - 1) * misses)
    tail = (raised[..., -1] - raised[..., 0]) / 4 + 0.5
    squared = torch.nn.functional.huber_loss(
        mean / tail, actual / tail, reduction="none", delta=_FURTHEST
    )
    each = pinball.mean(-1) + 0.3 * pinball[..., MEDIAN] + 0.05 * squared
    # Where the alternatives are many spreads apart, a few examples would swamp the gradient.
    leverage = batch.alternatives.square().mean(-1).sqrt() / spread
    return (each * known / (1 + leverage / 4)).mean()


class Learner:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._loss = torch.compile(loss, dynamic=False)
        outer = ("usual_gates", "gates", "answers", "skew")
        inner = [name for name in weights if name.endswith("weight") and not name.startswith(outer)]
        self._optimisers = [
            torch.optim.Muon(
                [weights[name] for name in inner], weight_decay=0.03, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(
                [weights[name] for name in weights if name not in inner], betas=(0.9, 0.99)
            ),
        ]

    def learn(self, batch: Examples, rate: float) -> float:
        """One step. It gives the loss."""
        found = self._loss(self.weights, batch)
        found.backward()
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0, error_if_nonfinite=True)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        return float(found.detach())

    def save(self, path: Path, rounds: int) -> None:
        states = [optimiser.state_dict() for optimiser in self._optimisers]
        torch.save((rounds, self.weights, states), draft := path.with_suffix(".draft"))
        draft.replace(path)

    def load(self, path: Path) -> int:
        """It gives the rounds that were done."""
        rounds, weights, states = torch.load(path)
        for name, values in weights.items():
            self.weights[name].data.copy_(values)
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)
        return int(rounds)

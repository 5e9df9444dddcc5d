"""Train combonet on one core: `python -m training`. Run it again to resume."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from combocast.models.panel.combonet.model import WEIGHTS
from training import learning
from training.examples import STEPS, Examples, lot
from training.simulator.draws import Paths

_BATCH = 2048
_LEARNING_RATE = 2e-3
_WARM_LOTS, _COOLING_SHARE = 5, 0.6
_LOTS_PER_ROUND = 50  # that share their random paths, and end with a checkpoint


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--rounds", type=int, default=28, help="of 409,600 series each")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--checkpoint", type=Path, default=Path(".training.pt"))
    parser.add_argument("--output", type=Path, default=Path(str(WEIGHTS)))
    given = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with threadpool_limits(1):
        weights = train(given.rounds, given.seed, given.checkpoint)
    halves = {name: values.detach().half().numpy() for name, values in weights.items()}
    np.savez_compressed(given.output, **halves)
    given.checkpoint.unlink()


def train(
    rounds: int, seed: int, checkpoint: Path, lots: int = _LOTS_PER_ROUND
) -> learning.Weights:
    """Each round has its own seed, so a run that was stopped ends as one that was not."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    learner = learning.Learner(learning.first_weights(lot(rng, Paths(rng)), learning.Size()))
    done = learner.load(checkpoint) if checkpoint.exists() else 0
    for number in range(done, rounds):
        rng = np.random.default_rng([seed, number + 1])
        paths, losses = Paths(rng), []
        for count in range(number * lots, (number + 1) * lots):
            warmth = min(
                (count + 1) / _WARM_LOTS, (1 - count / (rounds * lots)) / _COOLING_SHARE, 1
            )
            for batch in _batches(lot(rng, paths), rng):
                losses.append(learner.learn(batch, _LEARNING_RATE * warmth))
        learner.save(checkpoint, number + 1)
        print(f"Round {number + 1} of {rounds}: loss {median(losses):.4f}", flush=True)
    return learner.weights


def _batches(examples: Examples, rng: np.random.Generator) -> Iterator[Examples]:
    """Each series comes twice, with half of its steps, since simulating it is the dear part."""
    summary, details, *others = map(torch.from_numpy, examples)
    summary = summary.bfloat16().contiguous()
    halved = [one.reshape(-1, STEPS // 2, *one.shape[2:]) for one in (details.bfloat16(), *others)]
    for half in (0, 1):
        for rows in torch.from_numpy(rng.permutation(len(summary))).split(_BATCH):
            yield Examples(summary[rows], *(one.index_select(0, 2 * rows + half) for one in halved))


if __name__ == "__main__":
    main()

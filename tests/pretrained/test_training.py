import numpy as np
import pytest

from support.spark import require

pytestmark = pytest.mark.slow


@pytest.fixture
def trainer(monkeypatch):
    from importlib.util import find_spec

    require(find_spec("torch"), "needs PyTorch")
    import torch

    from training import __main__ as trainer

    monkeypatch.setattr(torch, "compile", lambda function, **_: function)  # it takes a minute
    return trainer


def test_a_run_that_was_stopped_ends_as_one_that_was_not(trainer, tmp_path, monkeypatch):
    whole = trainer.train(2, 0, tmp_path / "whole.pt", lots=1)

    def stop(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as stopped, pytest.raises(KeyboardInterrupt):
        stopped.setattr(trainer, "median", stop)  # once the first round is saved
        trainer.train(2, 0, tmp_path / "parts.pt", lots=1)
    resumed = trainer.train(2, 0, tmp_path / "parts.pt", lots=1)
    assert all(whole[name].equal(resumed[name]) for name in whole)
    assert whole["gates.weight"].any()


def test_numpy_and_torch_give_the_same_quantiles(trainer):
    import torch

    from combocast.models.panel.combonet.model import weights
    from combocast.models.panel.combonet.network import forward
    from training.examples import lot
    from training.simulator.draws import Paths

    rng = np.random.default_rng(0)
    inputs = [one[::64] for one in lot(rng, Paths(rng))[:-1]]
    tensors = {name: torch.tensor(values) for name, values in weights().items()}
    theirs = forward(torch, tensors, [torch.tensor(one) for one in inputs])
    for ours, other in zip(forward(np, weights(), inputs), theirs, strict=True):
        assert ours == pytest.approx(other.numpy(), rel=1e-3, abs=1e-2)

"""The same job without Chronos-2, with it, and with nothing else."""

import numpy as np
import psutil

from benchmarks import scores
from benchmarks.contest import Contest
from benchmarks.product import enter

SERIES = 100
_UNTRACKED = {"enabled": False}
_JOBS = {
    "without": {},
    "with": {"foundation_models": ["chronos2"]},
    # With one model there is nothing to weigh, so more folds would change only the time.
    "alone": {"models_to_run": ["chronos2"], "back_test_scenarios": 1},
}


def compare(contest: Contest) -> dict[str, float]:
    figures: dict[str, float] = {"series": len(contest)}
    for job, settings in _JOBS.items():
        before = _cpu_seconds()
        errors = scores.mase(contest, enter(contest, **settings, mlflow=_UNTRACKED).forecast)
        figures[f"mase {job}"] = errors[np.isfinite(errors)].mean()
        figures[f"seconds {job}"] = _cpu_seconds() - before
    return figures


def _cpu_seconds() -> float:
    """Of this process and its workers, the ended ones too."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in family)

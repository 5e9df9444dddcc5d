"""combonet alone beside Chronos-2, and the default job on projects that are too small for trees.

python -m benchmarks.network --data FOLDER
"""

import os
import time
from argparse import ArgumentParser
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import competitions, panels, scores, zero_shot
from benchmarks.contest import Contest
from benchmarks.product import enter_alone
from combocast.core.calendar import Calendar
from combocast.core.series import Series

# The reference's MASE on the series at odd positions, from the `accuracy` part.
REFERENCE = dict(zip(competitions.MASE_SETS, (0.837, 1.072, 2.769, 1.408, 1.601), strict=True))
_PROJECT, _SAMPLE = 4, 200  # series


def untuned(name: str) -> Contest:
    whole = competitions.load(name)
    return whole.only(np.flatnonzero(~whole.is_tuning_half))


def network(contest: Contest) -> tuple[np.ndarray, float]:
    """The medians, from the history as it is, and the CPU seconds on one thread."""
    from combocast.models.panel.combonet.model import Outlook, weights

    calendar = Calendar(contest.date_type)
    histories = [Series(calendar, 0, values) for values in contest.train]
    weights()
    with threadpool_limits(1):
        started = time.process_time()
        medians = Outlook.after(histories, contest.horizon).quantile(0.5).T
        return medians, time.process_time() - started


def chronos(contest: Contest) -> tuple[np.ndarray, float]:
    quantiles, seconds = zero_shot.timed_quantiles(contest)
    return quantiles[:, 1], seconds


def error_of(name: str, contests: list[Contest], forecasts: list[np.ndarray]) -> float:
    if name in REFERENCE:
        return float(scores.mase(contests[0], forecasts[0]).mean() / REFERENCE[name])
    return float(scores.wmape(np.vstack([one.test for one in contests]), np.vstack(forecasts)))


def alone(name: str, data: Path) -> list[float]:
    """The error and the seconds of the network, then of Chronos-2 if it is installed."""
    contests = (
        [untuned(name)] if name in REFERENCE else panels.load(name, data, panels.UNTUNED_WINDOWS)
    )
    contests = [replace(one, settings={"external_regressors": []}) for one in contests]
    figures = []
    for method in (network, chronos)[: 2 if find_spec("chronos") else 1]:
        forecasts, seconds = zip(*map(method, contests), strict=True)
        figures += [error_of(name, contests, list(forecasts)), sum(seconds)]
    return figures


def in_small_projects(name: str) -> list[float]:
    """MASE, over a seeded sample."""
    sample = untuned(name).sample(_SAMPLE)
    places = np.arange(len(sample) // _PROJECT * _PROJECT).reshape(-1, _PROJECT)
    projects = [sample.only(rows) for rows in places]
    return [np.mean([scores.mase(one, enter_alone(one).forecast) for one in projects])]


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.network", description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("COMBOCAST_DATA", "data"))
    parser.add_argument(
        "--parts", nargs="+", choices=["alone", "small"], default=["alone", "small"]
    )
    options = parser.parse_args()
    if "alone" in options.parts:
        print("Set, and the error and CPU seconds of combonet and of Chronos-2")
        for name in (*REFERENCE, *panels.NAMES):
            print(name, *(f"{one:.4g}" for one in alone(name, options.data)), flush=True)
    if "small" in options.parts:
        print("Set, and MASE with four series to a project")
        for name in REFERENCE:
            print(name, *(f"{one:.4g}" for one in in_small_projects(name)), flush=True)


if __name__ == "__main__":
    main()

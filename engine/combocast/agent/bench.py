"""What the tools work on: one series, or the panel that a global model learns from."""

from collections.abc import Mapping
from typing import Any, Protocol

from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate
from combocast.core.task import Task
from combocast.evaluation.blending import Evidence, Weights


class Bench(Protocol):
    """Shows nothing of the holdout. Methods raise ModelError for a candidate that will not do."""

    task: Task
    default: Weights

    @property
    def evidence(self) -> Evidence:
        """The backtests of every candidate that has been run."""

    def summary(self) -> dict[str, Any]: ...

    def forecasters(self) -> Mapping[str, dict[str, Any]]:
        """By name: `family`, `about`, `cost_ms` and the recipe `options` that it takes."""

    def canonical(self, candidate: Candidate) -> Candidate: ...

    def run(self, candidate: Candidate) -> Floats:
        """Backtest a candidate, and add it to the evidence."""

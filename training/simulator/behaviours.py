"""A behaviour is one thing that a series may do. Each series gets a random few."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from combocast.core.frequency import FREQUENCIES, DateType
from training.simulator.draws import Draws, Values

Change = Callable[..., Values]  # of (draws, the track so far, its numbers)
Numbers = dict[str, float | dict[DateType, float]]


def by(*numbers: float) -> dict[DateType, float]:
    """For hours, days, weeks, months, quarters and years."""
    return dict(zip(FREQUENCIES, numbers, strict=True))


@dataclass(frozen=True)
class Behaviour:
    change: Change
    numbers: Numbers  # its `chance`, any other `if_tidy` or `if_new`, and the arguments of `change`

    def numbers_for(self, draws: Draws) -> dict[str, Values]:
        """A column of each."""
        name, ones = draws.frequency.name, np.ones_like(draws.start)
        numbers = self.numbers.items()
        return {key: ones * (one[name] if isinstance(one, dict) else one) for key, one in numbers}


@dataclass
class Track:
    """A path for each series, such as its growth, which behaviours change in turn."""

    behaviours: list[Behaviour] = field(default_factory=list)

    def __call__(self, **numbers: float | dict[DateType, float]) -> Callable[[Change], Change]:
        """Adds the function that it decorates, after those that are already there."""

        def add(change: Change) -> Change:
            self.behaviours.append(Behaviour(change, numbers))
            return change

        return add

    def run(self, draws: Draws, values: Values | None = None) -> Values:
        if values is None:
            values = np.zeros((len(draws), len(draws.time)), np.float32)
        for behaviour in self.behaviours:
            numbers = behaviour.numbers_for(draws)
            chance = numbers.pop("chance")
            chance = np.where(draws.is_tidy, numbers.pop("if_tidy", chance), chance)
            chance = np.where(draws.is_new, numbers.pop("if_new", chance), chance)
            rows = np.flatnonzero(draws.chance(chance))
            if len(rows):
                own = {key: column[rows] for key, column in numbers.items()}
                values[rows] = behaviour.change(draws.only(rows), values[rows], **own)
        return values

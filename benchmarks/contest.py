"""A forecasting problem with held-out answers, in the forms that combocast and its peers take."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from combocast.core.frequency import FREQUENCIES, DateType

SEED = 2024


@dataclass(frozen=True, eq=False)
class Contest:
    name: str
    date_type: DateType
    keys: pd.DataFrame  # a row per series
    train: list[np.ndarray]  # NaN where unobserved, as in `test`
    test: np.ndarray  # by series and step
    table: pd.DataFrame  # what combocast is given: keys, Date, value and any regressors
    settings: dict[str, Any] = field(default_factory=dict)
    is_sample: bool = False

    def __len__(self) -> int:
        return len(self.train)

    @property
    def season(self) -> int:
        return FREQUENCIES[self.date_type].season

    @property
    def horizon(self) -> int:
        return self.test.shape[1]

    @property
    def is_tuning_half(self) -> np.ndarray:
        """The series that may be scored while the product is being tuned."""
        return self.keys.index.to_numpy() % 2 == 0

    def sample(self, size: int | None) -> Self:
        """A seeded sample. `keys.index` keeps each series' place in the whole."""
        if size is None or size >= len(self):
            return self
        return self.only(np.sort(np.random.default_rng(SEED).choice(len(self), size, False)))

    def only(self, places: np.ndarray) -> Self:
        keys = self.keys.iloc[places]
        train = [self.train[place] for place in places]
        test, table = self.test[places], self.table.merge(keys)
        return replace(self, keys=keys, train=train, test=test, table=table, is_sample=True)

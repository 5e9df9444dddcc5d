"""From series as stored to batches of problems: trimmed, filled and scaled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Form, Recipe
from combocast.core.rows import medians, records, stacks
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.models.batch import Batch
from combocast.models.patterns.gaps import carry_forward, interpolate
from combocast.models.protocols import seasonal_periods


def batches(
    histories: Sequence[Series],
    task: Task,
    steps: int,
    recipe: Recipe,
    form: Form | None = None,
    is_literal: bool = False,
) -> Iterator[Batch]:
    """Of those with an observed value. Unless `is_literal`, each begins at its launch."""
    for positions, values in stacks([history.values for history in histories]):
        if not values.size:
            continue
        units = medians(np.where(values == 0, np.nan, np.abs(values)))
        units[np.isnan(units)] = 1
        stacked = Batch(
            y=values / units,
            steps=steps,
            periods=seasonal_periods(histories[0].frequency, recipe.seasonal_periods),
            task=task,
            recipe=recipe,
            form=form,
            histories=[histories[position] for position in positions],
            positions=positions,
            units=units[:, 0],
        )
        for batch in _without_gaps(stacked):
            yield from [batch] if is_literal else _since_launch(batch)


def _without_gaps(stacked: Batch) -> Iterator[Batch]:
    """From the first observed value to the last. A silence at the end adds to the steps."""
    seen = ~np.isnan(stacked.y)
    if seen.all():
        yield stacked
        return
    leads = np.where(seen.any(axis=1), seen.argmax(axis=1), stacked.length)
    ends = records(leads, seen[:, ::-1].argmax(axis=1))
    for (lead, silence), batch in stacked.split(ends).items():
        if lead < batch.length:
            batch = replace(batch, y=batch.y[:, lead : batch.length - silence], skipped=lead)
            filled = np.array([_filled(values, batch) for values in batch.y])
            yield replace(batch, y=filled, steps=batch.steps + silence)


def _filled(values: Floats, batch: Batch) -> Floats:
    if batch.recipe.missing == "zero":
        return np.nan_to_num(values)
    if batch.recipe.missing == "carry":
        return carry_forward(values)
    return interpolate(values, batch.repeated_season)


def _since_launch(batch: Batch) -> list[Batch]:
    """Without the zeros that came before steady demand began."""
    if batch.y[:, 0].all():
        return [batch]
    before = (batch.y != 0).argmax(axis=1)
    since = batch.length - before
    share_of_zeros = ((batch.y == 0).sum(axis=1) - before + 1) / (since + 2)
    is_steady = (since >= tuning.SHORTEST_AFTER_LAUNCH) & (share_of_zeros < tuning.SPARSE_SHARE)
    lengths = np.where(is_steady & (share_of_zeros**before < 1e-3), since, batch.length)
    return [alike.last(length) for length, alike in batch.split(lengths.tolist()).items()]

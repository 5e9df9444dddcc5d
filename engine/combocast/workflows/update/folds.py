"""Which folds an update keeps. Each forecast that was issued is a new fold, and costs no fit."""

from collections.abc import Iterable

from combocast.core.outcome import Folds
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.evaluation.folds import origin_grid, useful_origins


def roll_origins(stored: Iterable[int], issued_at: int, end: int, task: Task) -> list[int]:
    """The panel's origins, oldest first: as many whole windows as a search has, and those since."""
    last_whole = end - task.horizon
    origins = _spaced(sorted({*stored} - {issued_at}), task)
    if issued_at < end:
        origins.append(issued_at)
    if issued_at < last_whole:  # or the newest periods would be in no fold
        origins.append(last_whole)
    wanted = sum(origin <= last_whole for origin in origin_grid(end, task))
    whole = [origin for origin in origins if origin <= last_whole]
    return whole[-wanted:] + origins[len(whole) :]


def folds_among(series: Series, origins: list[int], unseen_from: int, task: Task) -> Folds:
    """The holdout is the newest whole window that starts no earlier than `unseen_from`.

    Until there is a whole one, it is the longest.
    """
    useful = useful_origins(series, origins, task)
    unseen = [origin for origin in useful if origin >= unseen_from]
    if not unseen:
        return Folds(useful)
    holdout = max((one for one in unseen if one + task.horizon <= series.end), default=unseen[0])
    earlier = [origin for origin in useful if origin < holdout]
    search = useful_origins(series.until(holdout), earlier, task)
    return Folds(search, holdout, tuple(origin for origin in useful if origin > holdout))


def _spaced(origins: list[int], task: Task) -> list[int]:
    """Folds that nearly coincide would crowd out the older ones, and say little more."""
    half = max(task.horizon // 2, 1)
    gap = min(task.back_test_spacing or half, half)
    kept: list[int] = []
    for origin in origins:
        if not kept or origin - kept[-1] >= gap:
            kept.append(origin)
    return kept

"""While a job reads its input, the other cores load the libraries that it will need."""

import gc
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from combocast.models.panel.trees.library import lightgbm
from combocast.runtime.worker import start_pool
from combocast.settings import Settings
from combocast.tracking import Tracker

_LARGE_BYTES = 2 * 2**20  # of input: about 1,000 monthly series


def give_head_start(settings: Settings, tracker: Tracker | None, *, fits: bool) -> None:
    """A job that fits many series waits first for its workers, and any other for MLflow."""
    if settings.engine != "local":
        return
    file = Path(settings.input_data or "")
    with suppress(OSError):  # reading it will tell why
        if fits and file.is_file() and file.stat().st_size >= _LARGE_BYTES:
            start_pool(settings.num_cores, _load_stages)
        elif tracker:
            tracker.warm_up(settings)


def _load_stages() -> None:
    import_module("combocast.pipeline.fitting.refit")
    lightgbm()
    gc.freeze()  # the pool runs a full collection after its tasks

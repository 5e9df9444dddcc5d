"""A small job spends longer on loading libraries than on fitting, so it loads each one once."""

from pathlib import Path
from typing import TYPE_CHECKING

from combocast.runtime import isolation
from combocast.settings import Settings

if TYPE_CHECKING:
    from combocast.inputs import Profile

# About as much fitting as a pool of workers takes to start.
_MOST_COMBOS = 20
_MOST_POINTS = 5_000
_MOST_BYTES = 10 * _MOST_POINTS

_FOR_THE_USUAL_MODELS = (
    "combocast.workflows.stages.series",
    "scipy.signal",
    "statsforecast.models",
)


def is_small(settings: Settings, profile: "Profile") -> bool:
    """Whether one local worker is as quick as several."""
    is_short = profile.combos <= _MOST_COMBOS and profile.points <= _MOST_POINTS
    return is_short and _is_quick(settings)


def looks_small(settings: Settings) -> bool:
    """A guess, before the input is read."""
    file = Path(settings.input_data or "")
    try:
        return _is_quick(settings) and file.is_file() and file.stat().st_size <= _MOST_BYTES
    except OSError:  # reading it will tell why
        return False


def _is_quick(settings: Settings) -> bool:
    """An LLM and named models may take long, however few the series."""
    task = settings.task
    has_more = settings.llm or task.models_to_run or task.extra_models or task.foundation_models
    is_usual = not has_more and task.effort != "thorough"
    return is_usual and settings.engine == "local" and not settings.num_cores


def load_models_ahead(settings: Settings) -> None:
    """In the process that will fit them, while the earlier stages run."""
    if settings.max_combo_seconds:
        isolation.start_ahead(_FOR_THE_USUAL_MODELS)

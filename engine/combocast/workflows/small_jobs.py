"""A small job spends longer on loading libraries than on fitting, so it loads each one once."""

from typing import TYPE_CHECKING

from combocast.settings import Settings

if TYPE_CHECKING:
    from combocast.inputs import Profile

# About as much fitting as a pool of workers takes to start.
_MOST_COMBOS = 20
_MOST_POINTS = 5_000


def is_small(settings: Settings, profile: "Profile") -> bool:
    """Whether one local worker is as quick as several."""
    is_short = profile.combos <= _MOST_COMBOS and profile.points <= _MOST_POINTS
    return is_short and _is_quick(settings)


def _is_quick(settings: Settings) -> bool:
    """An LLM and named models may take long, however few the series."""
    task = settings.task
    has_more = settings.llm or task.models_to_run or task.extra_models or task.foundation_models
    is_usual = not has_more and task.effort != "thorough"
    return is_usual and settings.engine == "local" and not settings.num_cores

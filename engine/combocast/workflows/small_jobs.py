"""A small job spends longer on loading libraries than on fitting, so it loads each one once."""

from combocast.inputs import Profile
from combocast.runtime import isolation
from combocast.settings import Settings

# About as much fitting as a pool of workers takes to start.
_MOST_COMBOS = 20
_MOST_POINTS = 5_000

_FOR_THE_USUAL_MODELS = (
    "combocast.workflows.stages.series",
    "scipy.signal",
    "statsforecast.models",
)


def is_small(settings: Settings, profile: Profile) -> bool:
    """Whether one local worker is as quick as several. An LLM and named models may take long."""
    task = settings.task
    has_more = settings.llm or task.models_to_run or task.extra_models or task.foundation_models
    is_quick = not has_more and task.effort != "thorough"
    is_short = profile.combos <= _MOST_COMBOS and profile.points <= _MOST_POINTS
    return settings.engine == "local" and not settings.num_cores and is_quick and is_short


def load_models_ahead(settings: Settings) -> None:
    """In the process that will fit them, while the earlier stages run."""
    if settings.max_combo_seconds:
        isolation.start_ahead(_FOR_THE_USUAL_MODELS)

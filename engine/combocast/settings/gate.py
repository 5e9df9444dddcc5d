"""Settings for the checks that a version must pass before it is published."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from combocast.settings.group import Group, Mark

GateAction = Literal["hold", "warn", "off"]

# A fraction. None, written `off` or null, turns its check off.
Limit = Annotated[
    Annotated[float, Field(ge=0, allow_inf_nan=False)] | None,
    BeforeValidator(lambda limit: None if limit == "off" or limit is False else limit),
    Mark.FRACTION,
]


class Gate(Group):
    action: GateAction = "hold"
    max_lost_volume: Limit = 0.1
    max_new_volume: Limit = 0.2
    max_double_count: Limit = 0.01
    max_missing_volume: Limit = 0.1
    max_lost_history: Limit = 0.5
    max_restatement: Limit = 0.2
    max_surprise: Limit = 0.2
    max_forecast_change: Limit = 0.3


def _from_action(gate: Any) -> Any:
    return {"action": gate} if isinstance(gate, str) else gate


class GateSettings(Group):
    gate: Annotated[Gate, BeforeValidator(_from_action), Mark.OPERATIONAL] = Gate()

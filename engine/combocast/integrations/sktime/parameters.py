"""A forecaster's parameters, checked, and the task and the LLM that they describe."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from combocast.core.errors import UserError
from combocast.core.task import Metric, Task
from combocast.integrations.options import SEARCH_SETTINGS, settings_for, task_for
from combocast.llm.settings import Llm

_BACKENDS: dict[str, dict[str, str]] = {
    "openai": {"model": "gpt-5.4-mini", "provider": "openai"},
    "azure": {"provider": "azure"},
    "anthropic": {
        "model": "claude-sonnet-5-6",
        "base_url": "https://api.anthropic.com/v1/",
    },
    "gemini": {
        "model": "gemini-flash-latest",
        "base_url": "https://generativelanguage.googleapis.com/v1beta/openai/",
    },
}


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    prompt: str = Field(max_length=3800)  # leaves room in the description for a note
    backend: Literal["openai", "azure", "anthropic", "gemini", "rules", "mock"]
    llm: Llm | str | None
    transport: Literal["in-process", "mcp"]
    holdout: int | None = Field(ge=0)
    metric: Metric | None
    max_steps: int = Field(ge=1, le=100)
    settings: dict[str, Any] | None

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            faults = "\n".join(f"  {fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
            raise UserError(f"The forecaster's parameters are not valid:\n{faults}") from None

    def task(self, horizon: int, note: str) -> Task:
        settings = settings_for(
            self.settings or {},
            SEARCH_SETTINGS,
            forecast_horizon=horizon,
            description=f"{self.prompt} {note}".strip(),
            max_steps=self.max_steps,
            llm=self.llm if isinstance(self.llm, Llm) else None,
        )
        return task_for(settings, self.metric, self.holdout)

    def llm_settings(self) -> Llm | None:
        """The backend fills in what `llm` leaves out. None means the rules."""
        if self.backend not in _BACKENDS:
            if self.llm:
                raise UserError(f"llm is set, so set backend too: {', '.join(_BACKENDS)}.")
            return None
        given = dict(self.llm) if isinstance(self.llm, Llm) else {"model": self.llm or None}
        fields = _BACKENDS[self.backend] | {
            name: value for name, value in given.items() if value is not None
        }
        if "model" not in fields:
            raise UserError(
                'Azure has no default model. Name your deployment: llm="my-deployment".'
            )
        return Llm.model_validate(fields)

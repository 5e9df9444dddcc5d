"""The template from which every chat is made."""

from pydantic import BaseModel, ConfigDict, Field


class Llm(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    model: str
    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    max_concurrency: int = Field(8, ge=1)

    def identity(self) -> dict[str, object]:
        """What may change the replies: no credentials, addresses or limits."""
        return {"model": self.model}

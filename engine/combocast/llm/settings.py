"""The `llm` setting: which model to ask, where, and within what limits."""

import os
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_serializer, field_validator

from combocast.core.redaction import Secrets, bare_url, is_web_address

KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "azure": "AZURE_OPENAI_API_KEY"}


class Llm(BaseModel):
    """Any endpoint that speaks OpenAI's Chat Completions. No dump of it holds a key."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    model: str = Field(min_length=1)
    base_url: str | None = Field(None, repr=False)
    provider: Literal["openai", "azure"] | None = None
    api_key_env: str | None = Field(None, repr=False)
    api_key: SecretStr | None = Field(None, exclude=True)
    api_version: str | None = None
    entra_scope: str = "https://cognitiveservices.azure.com/.default"
    max_concurrency: int = Field(8, ge=1, le=1024)
    timeout: float = Field(120, gt=0, allow_inf_nan=False)
    max_retries: int = Field(3, ge=0, le=20)
    max_output_tokens: int | None = Field(None, ge=1)
    send_values: bool = True

    def identity(self) -> dict[str, Any]:
        """What affects results. Where the model is served, and with which key, does not."""
        return self.model_dump(
            include={"model", "max_output_tokens", "send_values"}, exclude_defaults=True
        )

    @field_validator("base_url")
    @classmethod
    def _is_a_web_address(cls, url: str | None) -> str | None:
        if url is not None and not is_web_address(url):
            raise ValueError("must be a web address, such as http://127.0.0.1:8000/v1")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        if name is not None and not (
            name in os.environ or (name.isidentifier() and name.isupper())
        ):
            raise ValueError("must name an environment variable, such as OPENAI_API_KEY, not a key")
        return name

    @field_serializer("base_url")
    def _without_credentials(self, url: str | None) -> str | None:
        variables = [self.api_key_env or "", *KEY_VARIABLES.values()]
        keys = [os.environ.get(variable, "") for variable in variables]
        keys.append(self.api_key.get_secret_value() if self.api_key else "")
        return url and Secrets.of(*keys).hide(bare_url(url))

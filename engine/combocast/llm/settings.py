"""The `llm` setting: which model to ask, where, and within what limits."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    SecretStr,
    field_serializer,
    field_validator,
    model_validator,
)

from combocast.core.redaction import Secrets, bare_url, is_web_address
from combocast.llm.hosts import DOMAINS_BY_KEY

# Parameters that would replace the chat, or change how its reply arrives.
_OURS = (
    *("model", "messages", "input", "instructions", "tools", "functions"),
    *("stream", "background", "previous_response_id", "conversation"),
)
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_NAMES_A_KEY = re.compile(r"(?<!cache_)key$|token$|secret|password|authorization|credential", re.I)


class Llm(BaseModel):
    """Any endpoint that speaks one of OpenAI's two APIs. No dump of it holds a key."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    model: str = Field(min_length=1)
    base_url: str | None = Field(None, repr=False)
    provider: Literal["openai", "azure"] | None = None
    api_key_env: str | None = Field(None, repr=False)
    api_key: SecretStr | None = Field(None, exclude=True)
    api_key_secret: str | None = None
    api_version: str | None = None
    entra_scope: str = "https://cognitiveservices.azure.com/.default"
    max_concurrency: int = Field(8, ge=1, le=1024)
    timeout: float = Field(120, gt=0, allow_inf_nan=False)
    max_retries: int = Field(3, ge=0, le=20)
    max_output_tokens: int | None = Field(None, ge=1)
    send_values: bool = True
    api: Literal["chat", "responses"] = "chat"
    parameters: dict[str, JsonValue] = Field({}, repr=False)
    chats_on: Literal["workers", "driver"] = "workers"

    def __hash__(self) -> int:
        return hash((self.model, self.base_url))  # `parameters` has no hash

    def identity(self) -> dict[str, Any]:
        """What affects results. Where the model is served, and with which key, does not."""
        decisive = {"model", "max_output_tokens", "send_values", "api"}
        decisive |= {"parameters"} if self.parameters else set()
        return self.model_dump(include=decisive, exclude_defaults=True)

    @property
    def keys_in_parameters(self) -> list[str]:
        """Some gateways take a key in the request's body."""
        return list(_keys_in(self.parameters))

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

    @field_validator("api_key_secret")
    @classmethod
    def _names_a_secret(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[\w.@-]+/[\w.@-]+", name):
            raise ValueError("must name a Databricks secret as SCOPE/KEY, not hold a key")
        return name

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if self.api_key_secret and (self.api_key or self.api_key_env):
            raise ValueError("api_key_secret takes the place of api_key and api_key_env; set one")
        return self

    @field_validator("parameters")
    @classmethod
    def _leave_the_chat_alone(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if ours := [name for name in parameters if name in _OURS]:
            raise ValueError(f"cannot hold {ours[0]}, since combocast runs the chat; take it out")
        json.dumps(parameters, allow_nan=False)
        return parameters

    @model_validator(mode="after")
    def _has_one_reply_limit(self) -> Self:
        limits = [name for name in _REPLY_LIMITS if name in self.parameters]
        if limits and self.max_output_tokens:
            raise ValueError(f"set max_output_tokens or parameters.{limits[0]}, not both")
        return self

    @field_serializer("base_url")
    def _without_credentials(self, url: str | None) -> str | None:
        return url and self._secrets().hide(bare_url(url))

    @field_serializer("parameters")
    def _without_keys(self, parameters: dict[str, JsonValue]) -> JsonValue:
        return _masked(parameters, self._secrets())

    def _secrets(self) -> Secrets:
        variables = [self.api_key_env or "", *DOMAINS_BY_KEY]
        keys = [os.environ.get(variable, "") for variable in variables]
        keys.append(self.api_key.get_secret_value() if self.api_key else "")
        return Secrets.of(*keys)


def _keys_in(value: JsonValue, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _keys_in(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _keys_in(item, name)
    elif isinstance(value, str) and _NAMES_A_KEY.search(name):
        yield value


def _masked(value: JsonValue, secrets: Secrets, name: str = "") -> JsonValue:
    if isinstance(value, dict):
        return {inner: _masked(item, secrets, inner) for inner, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, secrets, name) for item in value]
    if isinstance(value, str):
        return "***" if _NAMES_A_KEY.search(name) else secrets.hide(value)
    return value

"""Where an endpoint is and what opens it, from the settings and the environment."""

import os
import time
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from combocast.core.errors import UserError
from combocast.core.redaction import Secrets, bare_url, is_web_address, keys_in
from combocast.llm.settings import KEY_VARIABLES, Llm

if TYPE_CHECKING:
    from azure.identity import DefaultAzureCredential

_OPENAI = "https://api.openai.com/v1"
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_TOKEN_MARGIN_SECONDS = 120


@dataclass(frozen=True)
class Access:
    url: str = field(repr=False)
    key: str = field(repr=False)
    key_source: str  # for messages, such as "the key in OPENAI_API_KEY"
    secrets: Secrets
    query: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    key_header: str | None = None  # besides Authorization
    is_openai_model: bool = False
    entra_scope: str | None = None
    expires: float = float("inf")

    @property
    def shown_url(self) -> str:
        return self.secrets.hide(bare_url(self.url))

    def current_key(self) -> str:
        """The driver's token serves workers until it lapses; then each signs in for itself."""
        if self.entra_scope and time.time() > self.expires - _TOKEN_MARGIN_SECONDS:
            return _entra_token(self.entra_scope)[0]
        return self.key


def resolve(llm: Llm) -> Access:
    return _azure(llm) if _is_azure(llm) else _compatible(llm)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _is_azure(llm: Llm) -> bool:
    if llm.provider:
        return llm.provider == "azure"
    if llm.base_url:
        return (urlsplit(llm.base_url).hostname or "").endswith(_AZURE_HOSTS)
    return bool(_variable("AZURE_OPENAI_ENDPOINT"))


def _compatible(llm: Llm) -> Access:
    url = _address(llm.base_url or _variable("OPENAI_BASE_URL") or _OPENAI, "OPENAI_BASE_URL")
    key, source = _key(llm, "openai")
    is_openai = urlsplit(url).hostname == urlsplit(_OPENAI).hostname
    if is_openai and not key:
        raise UserError(f"OpenAI needs a key, and got {source}. Set it, or set llm.base_url.")
    return Access(
        url=_root(url),
        key=key or "none",  # local servers need no key, but the SDK needs one
        key_source=source,
        secrets=Secrets.of(key, *keys_in(url), *llm.keys_in_parameters),
        query=tuple(parse_qsl(urlsplit(url).query)),
        is_openai_model=is_openai,
    )


def _azure(llm: Llm) -> Access:
    url = _address(llm.base_url or _variable("AZURE_OPENAI_ENDPOINT"), "AZURE_OPENAI_ENDPOINT")
    query = dict(parse_qsl(urlsplit(url).query))
    resource, _, route = f"{_root(url)}/".partition("/openai/")
    if not route.startswith("v1") and (version := _api_version(llm, query)):
        route = f"deployments/{llm.model}" if llm.api == "chat" else ""
        query["api-version"] = version
    else:
        route = "v1"
    key, source = _key(llm, "azure")
    key_header = "api-key" if key else None
    scope, expires = None, float("inf")
    if not key and llm.api_key_env:
        raise UserError(f"Azure OpenAI got {source}. Set it, or remove llm.api_key_env for Entra.")
    if not key and (key := _variable("AZURE_OPENAI_AD_TOKEN")):
        source = "the token in AZURE_OPENAI_AD_TOKEN"
    if not key:
        scope, source = llm.entra_scope, "the Entra ID token"
        key, expires = _entra_token(scope)
    return Access(
        url=f"{resource.rstrip('/')}/openai/{route}",
        key=key,
        key_source=source,
        secrets=Secrets.of(key, *keys_in(url), *llm.keys_in_parameters),
        query=tuple(query.items()),
        key_header=key_header,
        is_openai_model=True,
        entra_scope=scope,
        expires=expires,
    )


def _api_version(llm: Llm, query: dict[str, str]) -> str:
    return llm.api_version or query.get("api-version") or _variable("AZURE_OPENAI_API_VERSION")


def _address(url: str, variable: str) -> str:
    if not is_web_address(url):
        raise UserError(f"The LLM has no valid web address. Set llm.base_url or {variable}.")
    return url


def _root(url: str) -> str:
    """Portals show the address of a request; the SDK wants the part before the route."""
    address = url.partition("?")[0].rstrip("/")
    return address.removesuffix("/chat/completions").removesuffix("/responses")


def _key(llm: Llm, provider: str) -> tuple[str, str]:
    variable = llm.api_key_env or KEY_VARIABLES[provider]
    key = llm.api_key.get_secret_value().strip() if llm.api_key else _variable(variable)
    source = f"the key in {'llm.api_key' if llm.api_key else variable}"
    if not (key.isascii() and key.isprintable()):
        raise UserError(
            f"There is a line break or an unusual character in {source}. Copy it again."
        )
    return key, source if key else f"no key ({variable} is not set)"


def _entra_token(scope: str) -> tuple[str, float]:
    remedy = "Set AZURE_OPENAI_API_KEY, or"
    try:
        from azure.core.exceptions import AzureError

        credential = _credential()
    except ImportError:
        raise UserError(f"{remedy} install combocast[azure] to sign in with Entra ID.") from None
    try:
        token = credential.get_token(scope)
    except AzureError:
        raise UserError(f"Entra ID gave no token. {remedy} sign in with `az login`.") from None
    return token.token, token.expires_on


@cache
def _credential() -> "DefaultAzureCredential":
    from azure.identity import DefaultAzureCredential

    return DefaultAzureCredential()

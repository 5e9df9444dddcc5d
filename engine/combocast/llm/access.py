"""Where an endpoint is and what opens it, from the settings and the environment."""

import os
import time
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from combocast.core.errors import UserError
from combocast.core.redaction import Secrets, bare_url, is_web_address, keys_in
from combocast.llm.hosts import AZURE_KEY, DOMAINS_BY_KEY, OPENAI_KEY, own_key_variable
from combocast.llm.settings import Llm

if TYPE_CHECKING:
    from azure.identity import DefaultAzureCredential

_OPENAI = "https://api.openai.com/v1"
_TOKEN_MARGIN_SECONDS = 120
_LONGEST_CAUSE = 300


@dataclass(frozen=True)
class Access:
    url: str = field(repr=False)
    key: str = field(repr=False)
    key_source: str  # for messages, such as "the key in OPENAI_API_KEY"
    secrets: Secrets
    query: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    key_header: str | None = None  # besides Authorization
    is_openai_model: bool = False
    is_openai_account: bool = False  # so the other OPENAI_ variables apply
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
        return own_key_variable(llm.base_url) == AZURE_KEY
    return bool(_variable("AZURE_OPENAI_ENDPOINT"))


def _compatible(llm: Llm) -> Access:
    url = _address(llm.base_url or _variable("OPENAI_BASE_URL") or _OPENAI, "OPENAI_BASE_URL")
    own = own_key_variable(url)
    _require_its_address(llm, own, OPENAI_KEY)
    key, source = _key(llm, own)
    if own and not key:
        raise UserError(f"The LLM at {urlsplit(url).hostname} needs a key, and got {source}.")
    return Access(
        url=_root(url),
        key=key or "none",  # local servers need no key, but the SDK needs one
        key_source=source,
        secrets=Secrets.of(key, *keys_in(url), *llm.keys_in_parameters),
        query=tuple(parse_qsl(urlsplit(url).query)),
        is_openai_model=own == OPENAI_KEY,
        is_openai_account=OPENAI_KEY in (own, llm.api_key_env),
    )


def _azure(llm: Llm) -> Access:
    """The host is Azure's, or else the user has said that it stands for Azure."""
    url = _address(llm.base_url or _variable("AZURE_OPENAI_ENDPOINT"), "AZURE_OPENAI_ENDPOINT")
    query = dict(parse_qsl(urlsplit(url).query))
    resource, _, route = f"{_root(url)}/".partition("/openai/")
    if not route.startswith("v1") and (version := _api_version(llm, query)):
        route = f"deployments/{llm.model}" if llm.api == "chat" else ""
        query["api-version"] = version
    else:
        route = "v1"
    _require_its_address(llm, AZURE_KEY)
    key, source = _key(llm, AZURE_KEY)
    key_header = "api-key" if key else None
    scope, expires = None, float("inf")
    if not key and (llm.api_key_env or llm.api_key_secret):
        raise UserError(f"Azure OpenAI got {source}. Set it, or name no key to use Entra ID.")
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
    if own_key_variable(url) and urlsplit(url).scheme != "https":
        raise UserError(f"{bare_url(url)} would get its key unencrypted. Start it with https://.")
    return url


def _require_its_address(llm: Llm, *fitting: str | None) -> None:
    """A default address must not get the key of another provider."""
    if not (llm.base_url or llm.api_key) and llm.api_key_env in DOMAINS_BY_KEY.keys() - fitting:
        raise UserError(
            f"llm.api_key_env is {llm.api_key_env}, but the default address is not that "
            "provider's. Set llm.base_url."
        )


def _root(url: str) -> str:
    """Portals show the address of a request; the SDK wants the part before the route."""
    address = url.partition("?")[0].rstrip("/")
    return address.removesuffix("/chat/completions").removesuffix("/responses")


def _key(llm: Llm, own_variable: str | None) -> tuple[str, str]:
    """The key that the settings name, or else the provider's own. Also words for its source."""
    if llm.api_key:
        key, place = llm.api_key.get_secret_value(), "llm.api_key"
    elif llm.api_key_secret:
        key, place = _databricks_secret(llm.api_key_secret), f"the secret {llm.api_key_secret}"
    elif variable := llm.api_key_env or own_variable:
        key, place = _variable(variable), variable
    else:
        return "", "a request with no key"
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"There is a line break or an unusual character in {place}. Copy it again.")
    return key, f"the key in {place}" if key else f"no key ({place} is not set)"


def _databricks_secret(name: str) -> str:
    from databricks.sdk import WorkspaceClient  # importing it takes a second

    try:
        return WorkspaceClient().dbutils.secrets.get(*name.split("/"))
    except Exception as error:  # a cluster's dbutils raises Java's errors
        cause = " ".join(str(error).split())[:_LONGEST_CAUSE]
        raise UserError(f"Databricks did not give the secret {name}: {cause}") from None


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

"""One set of environment variables signs in to Azure storage, for delta-rs and for files."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self
from urllib.parse import urlsplit

from combocast.core.errors import UserError
from combocast.core.redaction import bare_url

_SCHEMES = ("abfs://", "abfss://", "az://")
_PUBLIC_CLOUD = "core.windows.net"
_AZURES_HOSTS = (
    f".{_PUBLIC_CLOUD}",
    ".core.usgovcloudapi.net",
    ".core.chinacloudapi.cn",
    ".storage.azure.net",
    ".fabric.microsoft.com",
)
_SCOPE = "https://storage.azure.com/.default"
_INSTALL = 'Azure storage needs an extra: pip install "combocast[azure]"'


def is_azure(location: str) -> bool:
    return location.startswith(_SCHEMES)


@dataclass(frozen=True)
class Account:
    """With neither a key nor a SAS, it signs in as the Synapse or Fabric job, or Azure identity."""

    name: str
    endpoint: str
    key: str = field(repr=False)
    sas: str = field(repr=False)

    @classmethod
    def of(cls, url: str) -> Self:
        parts, given = urlsplit(url), _connection()
        if parts.query:
            raise UserError(
                f"Take the query off {bare_url(url)}, and put a SAS in AZURE_STORAGE_SAS_TOKEN."
            )
        host = (parts.hostname or "").replace(".dfs.", ".blob.") if parts.username else ""
        connected = given.get("accountname") or _account_at(given.get("blobendpoint", ""))
        name = host.partition(".")[0] or connected or _variable("ACCOUNT_NAME")
        if not name:
            raise UserError(
                f"{url} names no storage account. Write it as "
                "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or set "
                "AZURE_STORAGE_ACCOUNT_NAME or AZURE_STORAGE_CONNECTION_STRING."
            )
        if connected not in ("", name):
            raise UserError(
                f"{url} is in the account {name}, but AZURE_STORAGE_CONNECTION_STRING is for "
                f"{connected}. Change one, or unset the variable to use your Azure identity."
            )
        suffix = given.get("endpointsuffix", _PUBLIC_CLOUD)
        endpoint = given.get("blobendpoint") or _variable("ENDPOINT")
        if host and not endpoint and not host.endswith((*_AZURES_HOSTS, f".{suffix}")):
            raise UserError(
                f"{parts.hostname} is not one of Azure's hosts, so it is sent no credentials. "
                "Check the URL, or name the address in AZURE_STORAGE_ENDPOINT."
            )
        endpoint = endpoint or f"https://{host or f'{name}.blob.{suffix}'}"
        key = given.get("accountkey") or _variable("ACCOUNT_KEY")
        sas = given.get("sharedaccesssignature") or _variable("SAS_TOKEN")
        return cls(name, endpoint.rstrip("/"), key, sas.removeprefix("?"))

    def delta_options(self) -> dict[str, str]:
        if self.key:
            credential = {"azure_storage_account_key": self.key}
        elif self.sas:
            credential = {"azure_storage_sas_token": self.sas}
        else:
            credential = {"azure_storage_token": _platform_token() or _tokens()()}
        return {
            "azure_storage_account_name": self.name,
            "azure_storage_endpoint": self.endpoint,
            "allow_http": str(self.endpoint.startswith("http://")).lower(),
            **credential,
        }

    def file_system(self) -> Any:
        """adlfs itself: the handler that Fabric registers with fsspec takes other arguments."""
        try:
            from adlfs import AzureBlobFileSystem
        except ImportError:
            raise UserError(_INSTALL) from None
        token = "" if self.key or self.sas else _platform_token()
        # Any other credentials it finds in the same variables as we do.
        store = AzureBlobFileSystem(
            self.name,
            credential=_TokenCredential(token) if token else None,
            anon=False,
            skip_instance_cache=True,
        )
        store.account_host = self.endpoint.partition("://")[2]  # no argument in adlfs 2024.2
        store.do_connect()
        return store


@dataclass(frozen=True)
class _TokenCredential:
    """A token in the form that Azure's clients take. It serves for one file."""

    token: str = field(repr=False)

    async def get_token(self, *scopes: str, **options: object) -> object:
        from azure.core.credentials import AccessToken

        return AccessToken(self.token, int(time.time()) + 3600)

    async def close(self) -> None:
        """adlfs calls it."""


def _variable(name: str) -> str:
    return os.environ.get(f"AZURE_STORAGE_{name}", "").strip()


def _connection() -> dict[str, str]:
    pairs = (part.partition("=") for part in _variable("CONNECTION_STRING").split(";"))
    return {name.strip().lower(): value for name, _, value in pairs}


def _account_at(endpoint: str) -> str:
    """An emulator has the account in its path, and Azure in its host."""
    parts = urlsplit(endpoint)
    return parts.path.strip("/") or (parts.hostname or "").partition(".")[0]


def _platform_token() -> str:
    """Synapse and Fabric hand out tokens themselves, and azure-identity finds no identity there."""
    if os.environ.get("AZURE_CLIENT_ID") or _variable("CLIENT_ID"):  # the user chose one
        return ""
    try:
        import notebookutils
    except ImportError:
        return ""
    if hasattr(notebookutils, "credentials"):
        return str(notebookutils.credentials.getToken("storage"))
    from notebookutils import mssparkutils  # as Synapse spells both

    return str(mssparkutils.credentials.getToken("Storage"))


@cache
def _tokens() -> Callable[[], str]:
    try:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider
    except ImportError:
        raise UserError(_INSTALL) from None
    return get_bearer_token_provider(DefaultAzureCredential(), _SCOPE)

"""Web addresses, and keeping their keys out of text that is shown, logged or stored."""

import json
import logging
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from typing import Self
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

# Local servers take stand-ins such as `x` or `ollama`, and hiding those would garble prose.
_SHORTEST_KEY = 8
_REQUEST_LOGGERS = ("httpx", "httpx2", "httpcore.http11", "httpcore2.http11", "openai._base_client")


@dataclass(frozen=True)
class Secrets:
    spellings: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, *keys: str) -> Self:
        found = {
            spelling
            for key in map(str.strip, keys)
            if len(key) >= _SHORTEST_KEY
            for spelling in _spellings(key)
        }
        return cls(tuple(sorted(found, key=lambda spelling: (-len(spelling), spelling))))

    def hide(self, text: str) -> str:
        for spelling in self.spellings:
            text = text.replace(spelling, "***")
        return text

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if (hidden := self.hide(message)) != message:
            record.msg, record.args = hidden, ()
        if record.exc_info and self.hide(str(record.exc_info[1])) != str(record.exc_info[1]):
            record.exc_info = None  # older SDKs log a failed request's traceback
        return True


def _spellings(key: str) -> set[str]:
    in_json = json.dumps(key)[1:-1]
    return {key, in_json, in_json.replace("/", r"\/"), quote(key), quote_plus(key)}


@cache
def hide_in_logs(secrets: Secrets) -> None:
    """The HTTP libraries log each request's URL."""
    for name in _REQUEST_LOGGERS:
        logging.getLogger(name).addFilter(secrets)


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def bare_url(url: str) -> str:
    """Without the user, password and query, any of which may be a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def keys_in(url: str) -> list[str]:
    parts = urlsplit(url)
    in_query = [value for name, value in parse_qsl(parts.query) if name != "api-version"]
    login = [unquote(parts.username or ""), unquote(parts.password or "")]
    as_header = b64encode(":".join(login).encode()).decode()
    return [*login, as_header, *in_query]

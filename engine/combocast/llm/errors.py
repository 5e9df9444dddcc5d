"""How a request to an LLM fails."""

from combocast.core.errors import CombocastError


class ProviderError(CombocastError):
    """An outage, a time-out, a refused request or an unreadable reply. Its text holds no key."""

    def __init__(self, message: str, remedy: str | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy  # None where waiting may be enough

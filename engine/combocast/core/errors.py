"""Errors whose message is meant for the user: the cause, then the remedy."""


class CombocastError(Exception):
    """The job cannot go on. The command line prints the message and exits with 1."""


class UserError(CombocastError, ValueError):
    """Bad settings or input. The command line prints the message and exits with 2."""


class ModelError(Exception):
    """A candidate cannot be fitted. The message is worded for the planner."""


class DeferredError(Exception):
    """A combo needs a pass of its own, for a chat or for a model that may be slow."""


class HeldError(CombocastError):
    """A version was stored but not published. The command line exits with 3."""

    def __init__(self, message: str, agent_version: int | None = None) -> None:
        super().__init__(message)
        self.agent_version = agent_version

"""How many more chats the token budget will pay for."""

from combocast.agent.planners import usual_tokens
from combocast.pipeline.job import Job


class TokenBudget:
    def __init__(self, job: Job, tokens: int) -> None:
        """`tokens` is what the combos' chats may use, those of an earlier attempt included."""
        self._job, self._tokens = job, tokens
        self._spent: int | None = None  # before the last wave
        self._stretch = 1

    def is_spent(self) -> bool:
        return self._account()[1] <= 0

    def next_wave(self) -> int:
        """As many combos as it can pay for, if each has an average chat.

        After a wave that cost nothing, as when the LLM is down, the next is twice as long. Else a
        small remainder would take the whole panel a combo at a time.
        """
        spent, chats_left = self._account()
        self._stretch = 2 * self._stretch if spent == self._spent else 1
        self._spent = spent
        return chats_left * self._stretch

    def _account(self) -> tuple[int, int]:
        """The tokens spent, and the chats that the rest will buy."""
        query = "SELECT coalesce(sum(tokens), 0) AS spent, count(*) AS chats FROM {_outcomes}"
        spent, chats = map(int, self._job.query(f"{query} WHERE tokens > 0").iloc[0])
        left = self._tokens - spent
        if chats:
            return spent, left * chats // spent
        return 0, max(left // usual_tokens(self._job.settings.task), 1) if left > 0 else 0

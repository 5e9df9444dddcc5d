"""The findings that are published about each series, and which of them an update renews."""

from collections.abc import Sequence

from combocast.core.candidate import Fact
from combocast.core.describing import FAILED
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.diagnostics import explore_all
from combocast.effects.suggestions import LIKELY_EVENTS

Facts = tuple[Fact, ...]

_COUNTS = ("profile", "missing", "intermittency", FAILED)
_RENEWED = (*_COUNTS, LIKELY_EVENTS)


def facts_of(histories: Sequence[Series], stored: Sequence[Facts], task: Task) -> list[Facts]:
    """Counts are always new. Structure is looked for only where none is stored."""
    standing = [bool(facts) and all(fact.section != FAILED for fact in facts) for facts in stored]
    pairs = list(zip(histories, standing, strict=True))
    whole = iter(explore_all([series for series, stands in pairs if not stands], task))
    counts = iter(explore_all([series for series, stands in pairs if stands], task, True))
    return [
        _renewed(facts, next(counts).facts()) if stands else next(whole).facts()
        for facts, stands in zip(stored, standing, strict=True)
    ]


def _renewed(stored: Facts, counts: Facts) -> Facts:
    return (
        *(fact for fact in counts if fact.section in _COUNTS),
        *(fact for fact in stored if fact.section not in _RENEWED and fact.name != "periods_ago"),
    )

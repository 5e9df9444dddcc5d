"""The scorecard's lines in the summary of a replay or an update."""

from collections.abc import Sequence

from combocast.scorecard.card import scorecards
from combocast.scorecard.findings import findings
from combocast.scorecard.records import Record
from combocast.summaries.summary import under_one_label

_WAITING = "None is scored yet. `replay` scores past origins, and `update` those that we issue."


def scorecard_texts(record: Record | None, read: Sequence[str] = ()) -> dict[str, str]:
    """`read` says what became of each file of other forecasts."""
    texts: dict[str, list[str]] = {}
    for card in scorecards(record):
        texts |= findings(card)
    texts["Others"] = [*read, *[_WAITING] * bool(read and not texts)]
    return {label: under_one_label(sentences) for label, sentences in texts.items()}

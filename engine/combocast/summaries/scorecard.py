"""The scorecard's lines in the summary of a replay or an update."""

from collections.abc import Sequence

from combocast.scorecard.card import scorecards
from combocast.scorecard.findings import findings
from combocast.scorecard.records import Record


def scorecard_texts(record: Record | None, read: Sequence[str] = ()) -> dict[str, str]:
    """`read` says what became of each file of other forecasts."""
    texts = {"Others": list(read)}
    for card in scorecards(record):
        texts |= findings(card)
    return {label: "\n".join(sentences) for label, sentences in texts.items()}

"""The scorecard's lines in the summary of a replay or an update."""

from collections.abc import Sequence

from combocast.scorecard.card import scorecards
from combocast.scorecard.findings import findings
from combocast.scorecard.records import Record
from combocast.summaries.summary import labelled


def scorecard_lines(record: Record | None, read: Sequence[str] = ()) -> list[str]:
    """`read` says what became of each file of other forecasts."""
    texts = {"Others": list(read)}
    for card in scorecards(record):
        texts |= findings(card)
    return labelled({label: "\n".join(sentences) for label, sentences in texts.items()})

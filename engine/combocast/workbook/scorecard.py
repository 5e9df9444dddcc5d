"""The sheet that says who forecast better, in the latest replay and as issued."""

from collections.abc import Iterator, Sequence
from itertools import count

from combocast.scorecard.card import PER_COMBO, Cut, Scorecard
from combocast.scorecard.findings import METHOD, findings, name_of, verdict
from combocast.workbook.page import FIRST_ROW, HEADING, INK, PROSE, Book, Page, Style

_SHARE: Style = {"num_format": "0.0%"}
_SIGNED: Style = {"num_format": "+0.0%;-0.0%;0.0%"}
_COLUMNS: dict[str, tuple[int, Style]] = {
    "Against": (18, {}),
    "By": (16, {}),
    "Of": (26, {}),
    "Measure": (17, {}),
    "Forecasts": (10, {"num_format": "#,##0"}),
    "Ours": (9, _SHARE),
    "Theirs": (9, _SHARE),
    "Ours less theirs": (10, _SIGNED),
    "From": (9, _SIGNED),
    "To": (9, _SIGNED),
    "Better": (13, {"indent": 1}),
}
_LINE = sum(width for width, _ in list(_COLUMNS.values())[1:])


def write_scorecards(book: Book, cards: Sequence[Scorecard]) -> None:
    if not cards:
        return
    page = Page(book, "Scorecard", "Who forecast better", f"{book.subject}.")
    rows = count(FIRST_ROW)
    page.set_widths([width for width, _ in _COLUMNS.values()])

    def say(label: str, text: str) -> None:
        page.put(row := next(rows), 0, label, {"bold": True, "valign": "top"})
        page.sheet.merge_range(row, 1, row, len(_COLUMNS) - 1, "", book.format(PROSE))
        page.put(row, 1, text, PROSE)
        page.set_lines(row, 1 + len(text) // _LINE)

    for card in cards:
        page.put(next(rows), 0, card.title, {"bold": True, "font_size": 12, "font_color": INK})
        for label, sentences in findings(card).items():
            say(label, " ".join(sentences))
        page.set_lines(row := next(rows), 2)
        for at, (heading, (_, style)) in enumerate(_COLUMNS.items()):
            placed = {"align": "right"} if "num_format" in style else style
            page.put(row, at, heading, HEADING | placed)
        for cells, row in zip(_lines(card), rows, strict=False):
            for at, (cell, (_, style)) in enumerate(zip(cells, _COLUMNS.values(), strict=True)):
                page.put(row, at, cell, style)
        next(rows)
    say("How to read it", METHOD)


def _lines(card: Scorecard) -> Iterator[list[object]]:
    for comparison in card.comparisons:
        overall = [Cut("", PER_COMBO, [comparison.overall])] if comparison.overall else []
        for cut in [*overall, *comparison.cuts]:
            by = cut.name + f" (but {cut.left_off:,} smaller)" * bool(cut.left_off)
            for score in cut.scores:
                gap = score.difference
                ends = (gap.low, gap.high) if gap.is_bounded else (None, None)
                place = [name_of(comparison.source), by, score.label or "Overall", cut.measure]
                errors = [score.ours, score.theirs, gap.value, *ends]
                yield [*place, score.points, *errors, verdict(gap)]

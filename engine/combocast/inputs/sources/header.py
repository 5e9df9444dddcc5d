"""What stands between the history's headings and its first values: more headings, then notes."""

import re
from collections.abc import Iterable, Sequence

from combocast.inputs import amount_text
from combocast.inputs.columns import Line, folded, is_unnamed, required_headings
from combocast.inputs.date_parts import is_dated
from combocast.inputs.date_text import period_in
from combocast.inputs.totals import is_named_as_total
from combocast.inputs.wording import counted, quoted, some
from combocast.settings import Settings

_NO_UNIT = {"", "-", "–", "—"}
_THOUSANDS = re.compile(r"[^\d.,]*000\D*")  # as in $000


def below_header(
    names: Line, lines: Iterable[Line], settings: Settings
) -> tuple[list[Line], list[Line]]:
    """Of the `lines` after the `names`: the rest of the header, and the rows of notes."""
    wanted, headings = {*map(folded, required_headings(settings))}, list(map(folded, names))
    stub = [at for at, name in enumerate(headings) if name in wanted]
    dates = [at for at in stub if headings[at] == folded(settings.date_variable)]
    values = [at for at, name in enumerate(headings) if name not in wanted]
    if is_long := settings.input_layout == "long":
        values = [at for at in stub if headings[at] == folded(settings.target_variable)]
    more, notes, has_words = list[Line](), list[Line](), False
    for line in lines if stub else ():
        date = line[dates[0]].strip() if dates else ""
        if is_dated(date, settings):
            break
        cells = [line[at] for at in values if line[at].strip() or not is_unnamed(names[at])]
        has_no_stub = all(folded(line[at]) in ("", headings[at]) for at in stub)
        if has_no_stub or _is_a_label(date):  # then a dash is no zero, but the lack of a unit
            cells = [cell for cell in cells if cell.strip() not in _NO_UNIT]
        is_wordy = 2 * sum(_is_a_word(cell, settings) for cell in cells) > len(cells)
        is_heading = is_wordy or (not more and _tells_apart(line, names, values))
        if not (is_long or notes) and has_no_stub and is_heading:
            more.append(line)
        elif is_wordy or _is_a_label(date) or not "".join(line).strip():
            notes.append(line)
            has_words |= is_wordy
        else:
            break
    else:
        return more, []
    return more, notes * has_words  # or else they are values with a wrong date


def about_notes(notes: Sequence[Line]) -> tuple[str, ...]:
    firsts = [quoted(cell) for line in notes for cell in [*filter(str.strip, line)][:1]]
    said = f"Notes in {counted(len(firsts), 'row')} below the header are left out: "
    return (f"{said}{some(firsts, shown=12)}.",) * bool(notes)


def _is_a_label(text: str) -> bool:
    return bool(re.fullmatch(r"\D+", text)) and not is_named_as_total((text,))


def _is_a_word(cell: str, settings: Settings) -> bool:
    """A formula that failed, or a sign for no value, is none."""
    text = cell.strip()
    if amount_text.is_blank(text) or text in settings.missing_values or text[0] in "#=":
        return False
    is_amount = amount_text.marks_that_fit(text) and not _THOUSANDS.fullmatch(text)
    return bool(re.search(r"[\w%$£€]", text)) and not is_amount


def _tells_apart(line: Line, names: Line, values: Sequence[int]) -> bool:
    """As the numbers of months do, under a year that is merged or repeated."""
    filled = [at for at in values if line[at].strip()]
    own = {names[at] for at in filled if not is_unnamed(names[at])}
    may_be_headings = (is_unnamed(names[at]) or period_in(line[at]) for at in filled)
    return 2 * len(own) <= len(filled) <= 2 * sum(map(bool, may_be_headings)) > 0

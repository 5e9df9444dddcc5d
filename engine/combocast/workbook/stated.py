"""The sheets that are lists: findings, events, and overrides in a form that reads back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime

from combocast.core.series import Keys
from combocast.hierarchy.levels import level_of
from combocast.hierarchy.overrides import Override
from combocast.inputs.columns import folded
from combocast.inputs.combos import combo_name
from combocast.pipeline.job import Job
from combocast.pipeline.totals.solving import findings_of
from combocast.report.statements import overrides_by_statement
from combocast.report.version import as_rows
from combocast.report.wording import typed
from combocast.settings import Settings
from combocast.statements import overrides
from combocast.tables.hierarchy import OVERRIDES
from combocast.workbook.page import FIRST_ROW, HEADING, PROSE, Book, Page, Style

_TEXT: Style = {"num_format": "@", "valign": "top"}
_DATE: Style = {"num_format": "yyyy-mm-dd", "align": "left", "valign": "top"}
_NUMBER: Style = {"num_format": "#,##0.00", "valign": "top"}
_REASON = PROSE | {"align": "left", "indent": 1, "num_format": "@"}
_REASON_WIDTH = 50
_RULED = {"bottom": 1, "bottom_color": "#D9D9D9"}
_SPARE_ROWS = 10

Columns = Mapping[str, tuple[float, Style]]  # each one's width and style, by its heading


def write_findings(book: Book, job: Job) -> None:
    if job.run.findings:
        page = Page(book, "Checks", "This version's data failed a check", f"{book.subject}.")
        _write_list(page, {"Found": (120, PROSE)}, [[x] for x in job.run.findings.splitlines()])


def write_adjustments(book: Book, job: Job) -> None:
    rows = [*_events(job), *_overrides(job)]
    note = book.subject + "." if rows else "This version has none."
    page = Page(book, "Events", "Events and overrides, with their reasons", note)
    columns = {
        "Series": (34, PROSE),
        "What": (22, PROSE),
        "From": (17, _DATE),
        "To": (17, _DATE),
        "Size": (24, PROSE),
        "Added to the forecast": (18, _NUMBER | {"num_format": '+#,##0.00;-#,##0.00;"–"'}),
        "Why": (_REASON_WIDTH, _REASON),
    }
    if rows:
        _write_list(page, columns, rows)
        page.sheet.autofilter(FIRST_ROW, 0, FIRST_ROW + len(rows), len(columns) - 1)


def write_overrides(book: Book, job: Job) -> None:
    """Keys and percentages are text cells, or 007 would become 7, and 150% would become 1.5."""
    settings, layout = job.settings, job.layout
    note = (
        "Add a row with a value, a percent or an amount. A blank key is summed over. Save this "
        "file, name it in the overrides setting, and run reconcile."
    )
    page = Page(book, "Overrides", "Overrides", note)
    node, start, end, value, percent, amount, reason = _override_headings(settings)
    labels = {
        at: label.name
        for at, label in enumerate(layout.labels)
        if label in layout.keys or not overrides.OVERRIDES.has(label.name, settings)
    }
    # An attribute that has one of this sheet's own headings is given by the total's name.
    nodes = [node] * (len(labels) < len(layout.labels))

    def who(keys: Keys) -> list[str | None]:
        if labels.keys() >= {*level_of(keys)}:
            return [layout.widened(keys)[at] for at in labels] + [None] * len(nodes)
        return [*[None] * len(labels), combo_name(keys)]

    columns = {
        **dict.fromkeys([*labels.values(), *nodes], (24, _TEXT)),
        **dict.fromkeys([start, end], (17, _DATE)),
        value: (18, _NUMBER),
        percent: (10, _TEXT | {"align": "right"}),
        amount: (18, _NUMBER),
        reason: (_REASON_WIDTH, _REASON),
    }
    verdicts = findings.verdicts if (findings := findings_of(job)) else ()
    as_written = {(x.override.row, x.override.keys): x.override for x in verdicts}
    rows = [
        [
            *who(layout.named_by(one.keys)),
            *_dates(one),
            one.value,
            _percent(one, settings),
            one.amount,
            one.reason,
        ]
        for one in as_written.values()
    ]
    _write_list(page, columns, [*rows, *[[None] * len(columns)] * _SPARE_ROWS])


def _override_headings(settings: Settings) -> Iterator[str]:
    """Each has a second name, for when a key has taken its first."""
    keys = set(map(folded, settings.combo_variables))
    for usual, other in {
        "node": "combo",
        "date": "start_date",
        "end_date": "end",
        "value": settings.target_variable,
        "percent": "%",
        "amount": "adjustment",
        "reason": "why",
    }.items():
        yield other if folded(usual) in keys else usual


def _write_list(page: Page, columns: Columns, rows: Iterable[Sequence[object]]) -> None:
    widths, styles = zip(*columns.values(), strict=True)
    page.set_widths(widths, styles)
    for at, (heading, style) in enumerate(zip(columns, styles, strict=True)):
        is_number = "#" in style.get("num_format", "") or style.get("align") == "right"
        placed = {"align": "right" if is_number else "left", "indent": style.get("indent", 0)}
        page.put(FIRST_ROW, at, heading, HEADING | placed)
    page.set_lines(FIRST_ROW, 2)
    page.keep_in_view(FIRST_ROW + 1)
    for row, cells in enumerate(rows, FIRST_ROW + 1):
        lines = [1]
        for at, (cell, width, style) in enumerate(zip(cells, widths, styles, strict=True)):
            page.put(row, at, None if cell == "" else cell, style | _RULED)
            if isinstance(cell, str) and style.get("text_wrap"):
                lines.append(sum(1 + int(len(one) / width) for one in cell.splitlines()))
        page.set_lines(row, max(lines))


def _events(job: Job) -> Iterator[list[object]]:
    events = job.query(
        """
        SELECT * FROM {events} LEFT JOIN (
            SELECT component AS name, sum(amount) AS _added FROM {forecast_components}
            GROUP BY component
        ) AS effects USING (name) ORDER BY start_date, combo, name
        """
    )
    # Events that share a name share a component, so its sum belongs to none of them.
    # Nor has it any where it reaches several measures, or one that does not add up.
    is_shared = events["name"].duplicated(keep=False) | bool(job.layout.measures)
    events["_added"] = events["_added"].mask(is_shared)
    for one in as_rows(events):
        sign = "" if one["kind"] in ("moved", "renamed", "launch") else "+"
        size = [
            None if one["percent"] is None else f"{one['percent']:{sign}g}%",
            None if one["amount"] is None else f"{one['amount']:{sign},.10g}",
            one["moved_to"] and f"to {one['moved_to']}",
            one["from_combo"] and f"from {one['from_combo']}",
        ]
        kind = one["kind"].replace("_", " ") + ", from the notes" * bool(one["proposal"])
        start, end, sized = one["start_date"], one["end_date"], " ".join(filter(None, size))
        dates = start, None if end == start else end
        yield [one["combo"], kind, *dates, sized, one["_added"], one["reason"]]


def _overrides(job: Job) -> Iterator[list[object]]:
    for one in overrides_by_statement(job, job.read(OVERRIDES)):
        dates = one["first_date"], one["last_date"] if one["periods"] > 1 else None
        what = f"override, {one['status'].replace('_', ' ')}"
        when = _ends(one["period"]) if one["period"] else dates
        yield [one["combo"], what, *when, typed(one), one["added"], one["reason"]]


def _dates(override: Override) -> list[object]:
    return _ends(text) if (text := override.written or override.period) else [override.date, None]


def _ends(text: str) -> list[object]:
    start, _, end = text.partition(" to ")
    return [_as_date(start), _as_date(end)]


def _as_date(text: str) -> date | str:
    with suppress(ValueError):
        return (datetime if ":" in text else date).fromisoformat(text)
    return text


def _percent(override: Override, settings: Settings) -> str | None:
    if override.percent is None:
        return None
    text = f"{override.percent:.10f}".rstrip("0").rstrip(".") + "%"
    return text.replace(".", ",") if settings.decimal_mark == "comma" else text

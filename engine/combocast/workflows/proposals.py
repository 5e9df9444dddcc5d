"""Hand the LLM's proposals to a person: as rows to read, or straight into the events file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import pandas as pd

from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.core.notes import Proposal, standing
from combocast.inputs.editing import Edit, edited_text, edited_workbook
from combocast.inputs.fiscal_table import with_fiscal_table
from combocast.inputs.small_table import SmallTable
from combocast.inputs.wording import muted, quoted
from combocast.pipeline.earlier import history_of
from combocast.pipeline.job import Job
from combocast.pipeline.notes.job_notes import JobNotes
from combocast.project.export import inert, write_table
from combocast.project.readings import readings_of
from combocast.project.runs import Run, current_run
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings
from combocast.statements.events import proposed
from combocast.statements.events_file import EventsFile, gist, roles_in
from combocast.statements.statement import Statement
from combocast.storage.files import file_exists, open_file, saving
from combocast.storage.locations import expanded, is_url, shown
from combocast.workflows.intake import Frames, take_in

_TEXT = (".csv", ".tsv", ".tab", ".txt")
_BY_HAND = (
    "add the rows of `combocast export SETTINGS FILE --proposed-events` (in Python, "
    "get_proposed_events) yourself, and remove those that proposed_events amends or withdraws"
)


def open_proposals(runtime: Runtime, settings: Settings, events: object, run: Run) -> SmallTable:
    """A version's, as rows that can follow those of `events`. The newest come last."""
    stored = Job(runtime, run, with_fiscal_table(runtime, settings))
    query = "SELECT * FROM {proposed_events} WHERE status IN ('proposed', 'applied')"
    rows = stored.query(f"{query} AND objection IS NULL")
    starts = periods_of(rows["start_date"].tolist(), stored.layout.frequency).tolist()
    wanted = set(zip(rows["proposal"], starts, strict=True))
    proposals = [x for x in standing(readings_of(stored)) if (x.id, x.first) in wanted]
    with muted():
        file = EventsFile.read(None if _is_yet_to_be_made(events) else events, history_of(stored))
        return replace(file.table, cells=file.rows_for(proposals))


def accept(settings: Settings, ids: Sequence[str] | None, frames: Frames) -> str:
    """Those of the current version, as far as they fit today's input and events."""
    if frames.events is not None or settings.events is None:
        cause = "is not set" if frames.events is None else "is a frame"
        raise UserError(
            f"`events` {cause}. Name a CSV file there, such as events.csv, which is made if it "
            f"does not exist. Or {_BY_HAND}."
        )
    location = expanded(settings.events)
    location = location if is_url(location) else str(Path(location).resolve())
    if _ending(location) not in (*_TEXT, ".xlsx"):
        raise _unsafe(location, "it is neither a plain CSV file nor an .xlsx workbook")
    with open_runtime(settings) as runtime, muted():
        settings = with_fiscal_table(runtime, settings)
        version = Job(runtime, current_run(runtime), settings)
        if _is_yet_to_be_made(location):
            blank = EventsFile.read(None, history_of(version)).table
            with saving(location) as draft:
                write_table(location, draft, blank)
        before = _content(location)
        job_notes = take_in(runtime, settings, "update", frames).job_notes
        job_notes = job_notes.with_readings(readings_of(version))
        placer = job_notes.checker.placer
        file = EventsFile.read(location, placer.names.history)
        kept = {row.proposal for row in file.statements}
        new = [x for x in _chosen(job_notes.admitted, ids, job_notes) if x.id not in kept]
        off = dict.fromkeys(x.id for x in _chosen(job_notes.withdrawals, ids, job_notes))
        removed = [row for name in off for row in job_notes.checker.by_handle[name]]
        doubted = {x.id: x.objection for x in job_notes.admitted if x.objection and ids is None}
        passed = [f"Passed over {name}: {objection}" for name, objection in doubted.items()]
        if not (new or removed):
            nothing = f"There is nothing to accept, so {shown(location)} is as it was."
            return "\n".join([*passed, nothing])
        made = proposed(new, file.history)
        amended, spare = _amended(new, job_notes)
        removed += spare
        after = [*(x for x in file.statements if x not in (*removed, *amended.values())), *made]
        placer.place(after)  # one may need another that was not chosen
        try:
            edit = _edit(file, file.rows_for(new), amended, removed)
            _save(location, before, _edited(before, file, edit), file, after)
        except UserError as error:
            raise _unsafe(location, str(error).rstrip(".")) from None
        except OSError as error:
            raise UserError(
                f"Cannot write {shown(location)}: {error.strerror}. Close it if it is open."
            ) from None
    lines = [
        *(
            f"Amended row {amended[at].row}: {_told(amended[at])}, to {_told(row)}"
            if at in amended
            else f"Added: {_told(row)}"
            for at, row in enumerate(made)
        ),
        *(
            f"Removed row {x.row}: {', '.join(file.table.cells.loc[x.row].dropna())}"
            for x in removed
        ),
    ]
    taken = {*off, *(proposal.id for proposal in new)}
    lines += [f"Passed over {x}: it is stated or withdrawn." for x in ids or () if x not in taken]
    return "\n".join([*lines, *passed, f"Wrote {shown(location)}. `combocast update` applies it."])


def _chosen(
    open_: Sequence[Proposal], ids: Sequence[str] | None, job_notes: JobNotes
) -> list[Proposal]:
    statuses = {proposal.id: status for proposal, status in job_notes.statuses().items()}
    done = {name for reading in job_notes.readings for name in reading.withdrawn}
    for name in ids or ():
        if name in job_notes.refusals:
            raise UserError(f"The proposal {name} is refused: {job_notes.refusals[name]}")
        if name not in statuses and name not in done:
            raise UserError(
                f"No proposal has the id {quoted(name)}. The table proposed_events has them."
            )
    return [x for x in open_ if (not x.objection if ids is None else x.id in ids)]


def _amended(
    new: Sequence[Proposal], job_notes: JobNotes
) -> tuple[dict[int, Statement], list[Statement]]:
    """The row that each correction takes over, by its place in `new`, and those left over."""
    amended: dict[int, Statement] = {}
    corrected = [job_notes.checker.corrected_by(proposal) for proposal in new]
    for at, rows in enumerate(corrected):
        if free := [row for row in rows if row not in amended.values()]:
            amended[at] = free[0]
    spare = (row for rows in corrected for row in rows if row not in amended.values())
    return amended, list(dict.fromkeys(spare))


def _edit(
    file: EventsFile, rows: pd.DataFrame, amended: dict[int, Statement], removed: list[Statement]
) -> Edit:
    """An amended row keeps its id, its reason and whatever else the person wrote beside it."""
    own, headings = file.table.cells, list(rows.columns)
    place = {
        role: headings.index(name)
        for role, name in roles_in(replace(file.table, cells=rows)).items()
    }
    if amended and "id" not in place:
        place["id"] = len(headings)
        headings.append("statement")
    rows = rows.apply(inert) if file.table.delimiter else rows

    def cells(at: int) -> dict[int, object]:
        texts = dict(enumerate(rows.iloc[at]))
        found = {role: texts.get(position) for role, position in place.items()}
        if old := amended.get(at):
            found |= {"id": old.id}
            found = {
                x: found[x] for x in found if x not in ("name", "reason") or not getattr(old, x)
            }
        is_typed = not file.table.delimiter
        return {
            place[role]: _typed(role, text) if is_typed else text for role, text in found.items()
        }

    return Edit(
        list(own.columns),
        headings[len(own.columns) :],
        {old.row: cells(at) for at, old in amended.items()},
        {old.row for old in removed},
        [cells(at) for at in range(len(rows)) if at not in amended],
        max(own.index, default=0),
    )


def _typed(role: str, text: str | None) -> object:
    """For a workbook."""
    with suppress(ValueError, TypeError):
        if role in ("start", "end", "to", "known_on"):
            return (datetime if ":" in str(text) else date).fromisoformat(str(text))
        if role == "amount":
            return float(str(text).replace(",", "."))
    return text


def _edited(before: bytes, file: EventsFile, edit: Edit) -> bytes:
    if not file.table.delimiter:
        return edited_workbook(before, edit)
    encoding = file.table.settings.encoding
    # A letter that it lacks can only spoil the new rows, and those are read back.
    return edited_text(before.decode(encoding), file.table.delimiter, edit).encode(
        encoding, "replace"
    )


def _save(
    location: str, before: bytes, content: bytes, file: EventsFile, meant: list[Statement]
) -> None:
    mode = None if is_url(location) else Path(location).stat().st_mode
    with saving(location) as draft:
        draft.write_bytes(content)
        (trial := draft.with_suffix(_ending(location))).write_bytes(content)
        found = EventsFile.read(trial, file.history)
        if gist(found.statements) != gist(meant):
            raise UserError("it would not read back as it was meant. Check `encoding`")
        if _content(location) != before:
            raise UserError("it was saved meanwhile. Try again")
    if mode:
        with suppress(OSError):  # mounted storage has no modes
            Path(location).chmod(mode)


def _unsafe(location: str, cause: str) -> UserError:
    return UserError(
        f"{shown(location)} was left alone, since {cause}. Keep the events in a CSV file, "
        f"or else {_BY_HAND}."
    )


def _told(row: Statement) -> str:
    sizes = [f"{row.percent:g}%"] if row.percent is not None else []
    sizes += [f"{row.amount:,.10g}"] if row.amount is not None else []
    dates = " to ".join(when.label for when in (row.start, row.end) if when)
    return " ".join([row.kind, *sizes, "on", row.combo, dates, quoted(row.reason)])


def _is_yet_to_be_made(events: object) -> bool:
    is_file = isinstance(events, str) and _ending(events) in (*_TEXT, ".xlsx")
    return is_file and not file_exists(expanded(str(events)))


def _ending(location: str) -> str:
    return Path(shown(location)).suffix.lower()


def _content(location: str) -> bytes:
    with open_file(location) as stream:
        return stream.read()

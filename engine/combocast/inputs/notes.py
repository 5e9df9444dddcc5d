"""Read what people wrote: a table of free text, or a folder of text and Markdown files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from os import PathLike, fspath
from pathlib import PurePosixPath

from combocast.core.errors import UserError
from combocast.core.notes import Note
from combocast.inputs.fingerprint import joined
from combocast.inputs.sheet import Sheet
from combocast.inputs.small_table import MAX_ROWS, read_small_table
from combocast.inputs.wording import some, some_quoted, warn
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.storage.files import files_under, open_text
from combocast.storage.locations import DELIMITED, PARQUET, WORKBOOKS, is_catalog_name, shown

MAX_CHARACTERS = 20_000

_MARKDOWN = (".md", ".markdown")
_DATED = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-_.]|(?=\d{4}))(\d\d)(?:[-_.]?(\d\d))?(?!\d)")
_TOO_LONG = f"more than {MAX_CHARACTERS:,} characters"


def read_notes(runtime: Runtime, settings: Settings, frame: object = None) -> list[Note]:
    """Those in `frame`, or else where the `notes` setting says. Oldest first, and each once."""
    if (source := settings.notes if frame is None else frame) is None:
        return []
    files = _text_files(fspath(source)) if isinstance(source, str | PathLike) else None
    notes = _from_table(source, settings, runtime) if files is None else _read(files, settings)
    distinct = {note.id: note for note in reversed(notes)}
    return sorted(distinct.values(), key=lambda note: (note.written or date.max, note.id))


def notes_fingerprint(notes: Sequence[Note]) -> str:
    return joined(" ".join(note.id for note in notes))


def _text_files(location: str) -> dict[str, str] | None:
    """Their locations by name, or None where `location` is a table."""
    name = shown(location).lower()
    if name.endswith(_MARKDOWN):
        return {PurePosixPath(shown(location)).name: location}
    if name.endswith(DELIMITED + WORKBOOKS + PARQUET) or is_catalog_name(location):
        return None
    try:
        found = files_under(location)
    except OSError as error:
        raise UserError(
            f"Cannot read {shown(location)}: {error.strerror}. Check `notes`."
        ) from None
    if found is None or any(file.lower().endswith(PARQUET) for file in found):
        return None
    visible = [file for file in found if not re.search(r"(^|/)(\.|~\$)", file)]
    texts = [file for file in visible if file.lower().endswith((*_MARKDOWN, ".txt"))]
    if others := sorted({*visible} - {*texts}):
        warn(f"In `notes`, only .txt and .md files are read, and not {some(others)}.")
    if len(texts) > MAX_ROWS:
        raise UserError(f"`notes` has more than {MAX_ROWS:,} files. Remove some.")
    return {file: found[file] for file in texts}


def _read(files: dict[str, str], settings: Settings) -> list[Note]:
    notes, no_keys = [], (None,) * len(settings.combo_variables)
    for name, location in sorted(files.items()):
        try:
            with open_text(location, settings.encoding) as stream:
                text = stream.read(MAX_CHARACTERS + 1)
        except OSError as error:
            raise UserError(f"Cannot read the note {name}: {error.strerror}.") from None
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            raise UserError(
                f"The note {name} is not {settings.encoding} text. Save it so, or set `encoding`."
            )
        if len(text) > MAX_CHARACTERS:
            raise UserError(f"The note {name} has {_TOO_LONG}. Split it into several files.")
        if text.strip():
            notes.append(Note(text.strip(), _date_in(name), no_keys, file=name))
    return notes


def _date_in(name: str) -> date | None:
    """A file's own dates change whenever it is copied."""
    for year, month, day in reversed(_DATED.findall(name)):
        with suppress(ValueError):
            return date(int(year), int(month), int(day or 1))
    return None


def _from_table(source: object, settings: Settings, runtime: Runtime) -> list[Note]:
    sought = [*settings.combo_variables, "date", "text"]
    by_day = settings.model_copy(update={"date_type": "day"})  # notes keep to no periods
    sheet = Sheet(read_small_table(source, "notes", sought, by_day, runtime), "notes")
    keys = [sheet.claim(key) for key in settings.combo_variables]
    text = sheet.claim("text", "note", "notes", "comment")
    day = sheet.claim("date", settings.date_variable)
    if not text:
        raise UserError(
            f"The notes need a column named text. They have {sheet.columns}. "
            "If this file is itself a note, give `notes` the folder that holds it."
        )
    sheet.refuse_misspelt_keys(keys)
    if sheet.unused:
        warn(
            f"The notes' {some_quoted(sheet.unused)} is not read. "
            f"Their columns are {', '.join(sought)}."
        )
    if sheet.table.cells.empty:
        return []
    texts, (dates,) = sheet.texts(text).str.strip(), sheet.whens(sheet.texts(day))
    sheet.refuse(texts.str.len() > MAX_CHARACTERS, f"have {_TOO_LONG}; split them")
    sheet.refuse(sheet.is_filled(day) & dates.isna(), "have no readable date; try 2025-01-31", day)
    nodes = sheet.nodes(keys, None)
    return [
        Note(words, when and date.fromordinal(when.first.toordinal()), _trimmed(node), row)
        for (row, words), when, node in zip(texts.items(), dates, nodes, strict=True)
        if words
    ]


def _trimmed(keys: Sequence[str | None]) -> tuple[str | None, ...]:
    return tuple(label and label.strip() for label in keys)

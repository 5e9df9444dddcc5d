"""The tables about notes and reviews, and what the LLM makes of them."""

from combocast.tables.events import EVENT_COLUMNS
from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, WHOLE, Table
from combocast.tables.work import OUTCOMES, SERIES

NOTES = Table(
    "notes",
    "The notes that a version was given. source is a row or a file. combo has (all) for a key that "
    "was left blank. routed_to names the series that the LLM sent it to, and remark is what the "
    "LLM made of it. One that is not is_read is left for the next job.",
    {
        "note": TEXT,
        "source": TEXT,
        "combo": TEXT,
        "written_on": TEXT,
        "text": TEXT,
        "is_read": FLAG,
        "routed_to": TEXT,
        "remark": TEXT,
    },
)
PROPOSED_EVENTS = Table(
    "proposed_events",
    "Every event that the LLM has proposed up to this version, with the quote that it rests on. "
    "status is 'proposed' (waiting for a person), 'applied', 'stated' (the user's own events have "
    "it), 'withdrawn' (by a later note) or 'refused', for the cause in objection. One that is "
    "'proposed' with an objection may repeat an override, and is accepted only by its id. "
    "action is 'add', "
    "or else 'amend' or 'withdraw' for the user's own event whose id is under statement.",
    {
        "proposal": TEXT,
        "status": TEXT,
        "combo": TEXT,
        "kind": TEXT,
        **EVENT_COLUMNS,
        "quote": TEXT,
        "note": TEXT,
        "objection": TEXT,
        "action": TEXT,
        "statement": TEXT,
    },
)
REVIEWS = Table(
    "reviews",
    "What the LLM made of a combo's forecast or, with no combo, of a batch of notes. notes counts "
    "those that it read. proposed is what it would add over the horizon, and null if it kept the "
    "forecast. weight is the share of that which is in this version, as the component 'review'. "
    "Rows with an earlier origin are the record that set the weight: error_kept and error_revised "
    "are the errors since, without the revision and with all of it. One that is_blind was made "
    "only for that record.",
    {
        "combo": TEXT,
        "origin": DATE,
        "is_blind": FLAG,
        "notes": WHOLE,
        "remark": TEXT,
        "confidence": TEXT,
        **dict.fromkeys(["proposed", "weight", "error_kept", "error_revised"], NUMBER),
    },
)
LLM_FORECASTS = Table(
    "llm_forecasts",
    "Each combo's own forecast with and without the LLM's events and revisions, before "
    "reconciliation and overrides. tokens is the row's share of what the version spent on notes "
    "and reviews.",
    {
        "combo": TEXT,
        "date": DATE,
        "horizon": WHOLE,
        "with_llm": NUMBER,
        "without_llm": NUMBER,
        "tokens": NUMBER,
    },
)

READINGS = Table(
    "_readings",
    "A Reading per chat. One that is carried on from an earlier version has no chat. One that "
    "waits for its version has a subject instead.",
    {
        "combo": TEXT,
        "chat": TEXT,
        "is_kept": FLAG,
        "reading": TEXT,
        "tokens": WHOLE,
        "transcript": TEXT,
        "subject": TEXT,
    },
)
REVISED_SERIES = Table("_revised_series", "Those that other events change.", SERIES.columns)
REVISED = Table("_revised", "Their outcomes.", OUTCOMES.columns)
REVISIONS = (REVISED_SERIES, REVISED)

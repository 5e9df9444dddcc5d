"""The `_readings` table: what the LLM has made of notes. Each version carries all of it on."""

from collections.abc import Sequence

import pyarrow as pa

from combocast.agent.notes.sitting import Minutes
from combocast.core.codec import decode, encode
from combocast.core.notes import Reading
from combocast.core.outcome import Decision
from combocast.project.runs import SUBJECT, Run, all_runs
from combocast.project.version import Version
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.tables.notes import READINGS


def readings_of(version: Version, where: str = "true") -> list[Reading]:
    if not version.runtime.exists(READINGS.name):
        return []
    query = f"SELECT reading FROM {{_readings}} WHERE is_kept AND {where} ORDER BY reading"
    return [decode(Reading, text) for text in version.query(query)["reading"]]


def recalled(runtime: Runtime, settings: Settings, follows: Run | None) -> list[Reading]:
    """A later version's reviews saw data that was held or corrected, but its reader saw none."""
    if not runtime.exists(READINGS.name):
        return []
    subject, since = settings.decisive(with_defaults=True), follows.agent_version if follows else 0
    readings = (
        reading
        for run in all_runs(runtime)
        if run.agent_version >= since and run.status in ("running", "held", "complete")
        if all(run.read_settings()[name] == subject[name] for name in SUBJECT)
        for reading in readings_of(
            Version(runtime, run), "true" if run.agent_version == since else "combo IS NULL"
        )
    )
    return list(dict.fromkeys(readings))


def reading_rows(held: dict[str, list[Minutes]], carried: Sequence[Reading] = ()) -> pa.Table:
    """`held` has the minutes by the name of their chat."""
    named = [(chat, one) for chat in held for one in held[chat]]
    named += [("", Minutes(reading, ())) for reading in carried]
    rows = [
        {
            "combo": one.reading.combo,
            "chat": chat or None,
            "is_kept": one.reading.is_worth_keeping,
            "reading": encode(one.reading),
            "tokens": one.tokens,
            "transcript": encode(Decision(transcript=one.transcript)) if chat else None,
        }
        for chat, one in named
    ]
    return pa.Table.from_pylist(rows, READINGS.schema())

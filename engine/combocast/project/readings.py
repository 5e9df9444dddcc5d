"""The `_readings` table: what the LLM has made of notes. Each version carries all of it on."""

from collections.abc import Sequence

import pyarrow as pa

from combocast.agent.notes.chat import ChatResult
from combocast.core.codec import decode, encode
from combocast.core.notes import Reading
from combocast.core.outcome import Decision
from combocast.project.runs import SUBJECT, Run, all_runs
from combocast.project.version import Version
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.tables.notes import READINGS

_NO_VERSION_YET = -1


def readings_of(version: Version, where: str = "true") -> list[Reading]:
    if not version.runtime.exists(READINGS.name):
        return []
    query = f"SELECT reading FROM {{_readings}} WHERE is_kept AND {where} ORDER BY reading"
    return [decode(Reading, text) for text in version.query(query)["reading"]]


def recalled(runtime: Runtime, settings: Settings, follows: Run | None) -> list[Reading]:
    """A later version's reviews saw data that was held or corrected, but its reader saw none."""
    if not runtime.exists(READINGS.name):
        return []
    since = follows.agent_version if follows else 0
    readings = (
        reading
        for run in all_runs(runtime)
        if run.agent_version >= since and run.status in ("running", "held", "complete")
        if run.has_subject_of(settings)
        for reading in readings_of(
            Version(runtime, run), "true" if run.agent_version == since else "combo IS NULL"
        )
    )
    return list(dict.fromkeys(readings))


def set_aside(runtime: Runtime, settings: Settings, result: ChatResult) -> None:
    """The reader works before a version begins, and the job may yet stop."""
    rows = reading_rows({"notes": [result]}).to_pylist()
    stamp = {"agent_version": _NO_VERSION_YET, "subject": _subject(settings)}
    stamped = pa.Table.from_pylist([row | stamp for row in rows], READINGS.schema())
    runtime.append(runtime.frame(stamped), READINGS.name)


def those_set_aside(runtime: Runtime, settings: Settings) -> list[ChatResult]:
    if not runtime.exists(READINGS.name):
        return []
    rows = runtime.collect(runtime.read(READINGS.name, _NO_VERSION_YET)).sort_values("reading")
    return [
        ChatResult(decode(Reading, row.reading), decode(Decision, row.transcript).transcript)
        for row in rows[rows["subject"] == _subject(settings)].itertuples()
    ]


def clear_set_aside(runtime: Runtime) -> None:
    runtime.write(runtime.frame(READINGS.schema().empty_table()), READINGS.name, _NO_VERSION_YET)


def _subject(settings: Settings) -> str:
    return repr([getattr(settings, name) for name in SUBJECT])


def reading_rows(held: dict[str, list[ChatResult]], carried: Sequence[Reading] = ()) -> pa.Table:
    """`held` has the results by the name of their chat."""
    named = [(chat, result) for chat in held for result in held[chat]]
    named += [("", ChatResult(reading, ())) for reading in carried]
    rows = [
        {
            "combo": result.reading.combo,
            "chat": chat or None,
            "is_kept": result.reading.is_worth_keeping,
            "reading": encode(result.reading),
            "tokens": result.tokens,
            "transcript": encode(Decision(transcript=result.transcript)) if chat else None,
        }
        for chat, result in named
    ]
    return pa.Table.from_pylist(rows, READINGS.schema())

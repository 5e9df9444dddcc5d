"""What the LLM is told of the project and its tables: what really exists, in bounded text."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import pyarrow as pa

from combocast.analyst.cells import cell, is_number
from combocast.analyst.database import Database, identifier, sealed_database
from combocast.analyst.dialogue import prompt
from combocast.analyst.sources import HISTORIES, SCORECARD, ProjectTables, Source
from combocast.analyst.worker import StepError, run_limited
from combocast.inputs.measures import describe_measures
from combocast.inputs.wording import counted
from combocast.settings.analyst import Ask
from combocast.tables.layout import Column, Layout
from combocast.tables.results import NODE_RUNS

_LEADING_COLUMNS, _PROFILED_COLUMNS, _NAMED_COLUMNS = 8, 30, 100
_ALL_VALUES, _SAMPLES, _SAMPLE_WIDTH = 8, 3, 80
_FACTS_PER_SECTION = 12
_RANGED = ("BOOLEAN", "INTEGER", "DOUBLE", "DATE", "TIMESTAMP")
_FACT_COLUMNS = {"combo", "section", "name", "value", "text"}


def describe_subject(project: ProjectTables, description: str) -> str:
    """Enough to word an answer."""
    layout, stored = project.run.read_layout(), project.run.read_settings()
    keys = ", ".join(key.name for key in layout.keys)
    text = (
        f"# The project\nIt forecasts {stored['target_variable']} by {layout.date_type}. "
        f"A combo is one series, named by its {keys}. History ends on {layout.hist_end_date}, "
        f"and the forecast covers the next {counted(stored['forecast_horizon'], layout.date_type)}."
    )
    return f"{text}\nThe user describes it so: {description}" if description else text


def brief(project: ProjectTables, description: str) -> str:
    """Enough to write code."""
    layout, stored = project.run.read_layout(), project.run.read_settings()
    return prompt(
        "briefing",
        subject=describe_subject(project, description),
        target=stored["target_variable"],
        keys=_columns(layout.keys),
        attributes=prompt("attributes", names=_columns(layout.attributes)) + "\n"
        if layout.attributes
        else "",
        regressors=_columns(layout.regressors) or "none",
        absent_rows="is zero" if stored["absent_rows"] == "zero" else "is unknown, not zero",
        hierarchy=f"{prompt('hierarchy')}\n" if _has_hierarchy(project) else "",
        fiscal=_fiscal(layout),
        measures=_measures(layout),
        version=project.version,
        versions=", ".join(map(str, project.versions[-12:])) or "none; there is only a replay",
        histories=", ".join(HISTORIES),
        replay=f"{prompt('replay')}\n" if SCORECARD in project.sources else "",
    )


def _fiscal(layout: Layout) -> str:
    fiscal = layout.fiscal
    if fiscal.has_months and not fiscal.is_named_for_start:
        return f"The fiscal year starts in month {fiscal.first_month}."
    now = int(fiscal.place(layout.hist_end_date).year)
    firsts = (
        f"FY{year}: {', '.join(str(fiscal.days_of(year, quarter)[0]) for quarter in (1, 2, 3, 4))}"
        for year in (now - 1, now, now + 1)
    )
    return f"Fiscal quarters start on these days. {'; '.join(firsts)}."


def _measures(layout: Layout) -> str:
    if not layout.measures:
        return ""
    key = layout.measures.key
    apart = "" if key is None else f" Never sum over {identifier(layout.stored_keys[key])}."
    return (
        f"- Measures: {'; '.join(describe_measures(layout.measures))}.{apart} A balance does not "
        "add up over time, nor a rate at all: read their totals from forecast_totals.\n"
    )


def _has_hierarchy(project: ProjectTables) -> bool:
    totals = project.sources.get(NODE_RUNS.name)
    return bool(totals and totals.rows.count_rows())


def _columns(columns: tuple[Column, ...]) -> str:
    return ", ".join(
        identifier(one.stored) + ("" if one.stored == one.name else f" (the user's {one.name})")
        for one in columns
    )


@dataclass
class Catalogue:
    """Values and columns that the question names are listed first."""

    question: str
    limits: Ask
    briefing: str = ""  # about the project, before any table
    _described: dict[str, str] = field(default_factory=dict)

    def describe(self, sources: Iterable[Source]) -> str:
        return "\n\n".join(map(self._describe, sources))

    def _describe(self, source: Source) -> str:
        if source.name not in self._described:
            try:
                details = run_limited(self.limits, _profile, source, self.question, self.limits)
            except StepError:  # too large to profile, yet a narrow query may succeed
                details = [_names(list(source.rows.schema))]
            self._described[source.name] = "\n".join([f"## {source.name}", source.about, *details])
        return self._described[source.name]


def _profile(source: Source, question: str, limits: Ask) -> list[str]:
    columns = list(source.rows.schema)
    chosen = _worth_profiling(columns, question)
    holds_facts = set(source.columns) >= _FACT_COLUMNS
    with sealed_database([Source("t", "", source.rows)], limits.memory_mb) as database:
        [(rows, *ranges)] = _fetch(database, f"SELECT count(*), {_ranges(chosen)} FROM t")
        if not rows:
            return ["Rows: 0.", _names(columns)]
        lines = [f"Rows: {rows}."]
        for column, (filled, least, most) in zip(chosen, ranges, strict=True):
            name, kind = identifier(column.name), _kind(column.type)
            if not filled:
                values = "no values"
            elif holds_facts and column.name in _FACT_COLUMNS - {"combo"}:
                values = "see the facts"
            elif kind in _RANGED:
                values = cell(least) if least == most else f"{cell(least)} to {cell(most)}"
            else:
                values = _samples(database, name, question)
            nulls = f"; {rows - filled} NULL" if filled < rows else ""
            lines.append(f"- {name} {kind}: {values}{nulls}")
        if rest := [column for column in columns if column not in chosen]:
            lines.append(_names(rest))
        return lines + _facts(database) if holds_facts else lines


def _worth_profiling(columns: list[pa.Field], question: str) -> list[pa.Field]:
    if len(columns) <= _PROFILED_COLUMNS:
        return columns
    named = [one for one in columns[_LEADING_COLUMNS:] if one.name.lower() in question.lower()]
    return [*columns[:_LEADING_COLUMNS], *named][:_PROFILED_COLUMNS]


def _ranges(columns: list[pa.Field]) -> str:
    """SQL for each column's count, least and greatest value."""
    as_number = "row(count({0}), min({0}), max({0}))"
    as_text = "row(count({0}), min({0})::VARCHAR, max({0})::VARCHAR)"
    return ", ".join(
        (as_number if is_number(column.type) else as_text).format(identifier(column.name))
        for column in columns
    )


def _samples(database: Database, name: str, question: str) -> str:
    query = f"""
        SELECT v, count(*) OVER () FROM (SELECT {name}::VARCHAR AS v FROM t) WHERE v IS NOT NULL
        GROUP BY v ORDER BY length(v) * contains(lower(?), lower(v))::INT DESC, count(*) DESC, v
        LIMIT {_ALL_VALUES}"""
    found = _fetch(database, query, question)
    distinct = found[0][1]
    values = ["'" + cell(value, _SAMPLE_WIDTH).replace("'", "''") + "'" for value, _ in found]
    if len(found[0][0]) > _SAMPLE_WIDTH:  # prose or JSON, of which one sample is enough
        values = values[:1]
    elif distinct > _ALL_VALUES:
        named = sum(value.lower() in question.lower() for value, _ in found)
        values = values[: max(named, _SAMPLES)]
    listed = ", ".join(values)
    return listed if len(values) == distinct else f"{distinct} distinct, such as {listed}"


def _facts(database: Database) -> list[str]:
    query = """
        SELECT section, name, min(value), max(value), min(text), count(DISTINCT text)
        FROM t GROUP BY section, name ORDER BY section, count(DISTINCT combo) DESC, name"""
    lines = ["Facts, as section: name (range of value, or a sample of text). A combo may lack one."]
    for section, rows in groupby(_fetch(database, query), key=lambda row: row[0]):
        facts = [_fact(*row[1:]) for row in rows]
        more = len(facts) - _FACTS_PER_SECTION
        listed = "; ".join(facts[:_FACTS_PER_SECTION]) + (f"; {more} more" if more > 0 else "")
        lines.append(f"- {cell(section)}: {listed}")
    return lines[:40]


def _fact(name: str, least: float | None, most: float | None, text: str | None, texts: int) -> str:
    parts = [] if least is None else [f"{least:.3g}" + (f" to {most:.3g}" if most != least else "")]
    if text is not None:
        kind = "text" if texts == 1 else f"{texts} texts, such as"
        parts.append(f"{kind} '{cell(text, _SAMPLE_WIDTH)}'")
    return f"{cell(name, _SAMPLE_WIDTH)} ({', '.join(parts)})"


def _names(columns: list[pa.Field]) -> str:
    named = [f"{identifier(one.name)} {_kind(one.type)}" for one in columns[:_NAMED_COLUMNS]]
    more = len(columns) - len(named)
    return f"Columns not profiled: {', '.join(named)}" + (f", and {more} more" if more else "")


def _kind(kind: pa.DataType) -> str:
    names = {
        "BOOLEAN": pa.types.is_boolean,
        "INTEGER": pa.types.is_integer,
        "DOUBLE": is_number,
        "DATE": pa.types.is_date,
        "TIMESTAMP": pa.types.is_timestamp,
    }
    plain = "TEXT" if str(kind) in ("string", "large_string", "string_view") else str(kind)
    return next((name for name, test in names.items() if test(kind)), plain)


def _fetch(database: Database, query: str, *parameters: str) -> list[tuple[Any, ...]]:
    return database.execute(query, parameters).fetchall()

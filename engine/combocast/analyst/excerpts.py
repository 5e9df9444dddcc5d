"""The bounded part of a step's result that the LLM is shown."""

import pyarrow as pa

from combocast.analyst.cells import cell, rows_of
from combocast.analyst.record import Result

SHOWN_ROWS = 40
_SHOWN_COLUMNS = 30
_MOST_CHARACTERS = 8000
CELL_WIDTH = 400


def shown_part(rows: pa.Table) -> pa.Table:
    part = rows.select(rows.column_names[:_SHOWN_COLUMNS]).slice(0, SHOWN_ROWS)
    while len(part) > 1 and len(_as_text(part)) > _MOST_CHARACTERS:
        part = part.slice(0, len(part) * 3 // 4)
    return part


def excerpt(result: Result) -> str:
    work = result.work
    lines = [f"## Result of {work.step.name}", f"Goal: {work.step.goal}"]
    if work.failure:
        return "\n".join([*lines, "This step failed, so it has no result."])
    if result.rows is not None:
        part = shown_part(result.rows)
        lines += [_size(result.rows, part), _as_text(part)]
    if work.text:
        lines.append(work.text if result.rows is None else f"It printed:\n{work.text}")
    if result.charts:
        lines.append("Its chart is shown to the reader, below the answer.")
    return "\n".join(lines)


def _size(rows: pa.Table, part: pa.Table) -> str:
    size = f"Rows: {len(rows)}."
    if part.shape != rows.shape:
        size += f" You see only the first {len(part)}, and {part.num_columns} columns."
    return size


def _as_text(rows: pa.Table) -> str:
    lines = [rows.column_names, *rows_of(rows)]
    return "\n".join(" | ".join(cell(value, CELL_WIDTH) for value in line) for line in lines)

"""What a user gets back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa

from combocast.analyst.archive import PAGE, Archive
from combocast.analyst.cells import as_frame, cell
from combocast.analyst.printing import print_table
from combocast.analyst.record import Record, Results


@dataclass(frozen=True, eq=False)
class Answer:
    """`code` and `tables` are keyed by step. Printing it gives the answer and its warnings."""

    answer: str
    warnings: tuple[str, ...]
    untraced: tuple[str, ...]
    number: int
    agent_version: int
    tokens: int
    page: Path
    plan: list[dict[str, Any]] = field(repr=False)
    code: dict[str, str] = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    charts: list[Path] = field(repr=False)

    def __str__(self) -> str:
        return "\n\n".join([self.answer, *(f"Warning: {one}" for one in self.warnings)])


def publish(archive: Archive, record: Record, results: Results) -> Answer:
    number = archive.save(record, results)
    folder = archive.folder(number)
    return Answer(
        answer=record.answer,
        warnings=tuple(record.warnings),
        untraced=record.untraced,
        number=number,
        agent_version=record.agent_version,
        tokens=record.input_tokens + record.output_tokens,
        page=folder / PAGE,
        plan=[{**w.step.model_dump(mode="json"), "failure": w.failure} for w in record.work],
        code={work.step.name: work.program.code for work in record.work if work.program},
        tables={name: as_frame(one.rows) for name, one in results.items() if one.rows is not None},
        charts=[folder / file for result in results.values() for file in result.charts],
    )


def print_answer(answer: Answer, out: TextIO, with_tables: bool = False) -> None:
    for line in str(answer).splitlines():
        print(cell(line, len(line)), file=out)  # the LLM's text must not steer the terminal
    for name, frame in answer.tables.items() if with_tables else ():
        print(f"\n{name}", file=out)
        print_table(pa.Table.from_pandas(frame, preserve_index=False).to_reader(), out)
    summary = f"Question {answer.number}, version {answer.agent_version}, {answer.tokens:,} tokens"
    print(f"\n{summary}. Charts, tables and code: {answer.page}", file=out)

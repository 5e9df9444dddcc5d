"""An answer in its three forms: the stored record, the Python object and the HTML page."""

from base64 import b64encode
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TextIO

import pandas as pd
import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined

from combocast.analyst.cells import as_frame, cell, is_number, rows_of
from combocast.analyst.dialogue import Message
from combocast.analyst.sql import print_table
from combocast.analyst.steps import StepResult

PAGE, BRIEF = "answer.html", "brief.html"
_SHOWN_ROWS = 200


@dataclass(frozen=True)
class Record:
    """All that went into an answer. It is stored as JSON, so new fields need defaults."""

    question: str
    agent_version: int
    asked_at: datetime
    answer: str
    work: tuple[StepResult, ...] = ()
    untraced: tuple[str, ...] = ()
    audience: str = ""
    context: tuple[str, ...] = ()
    rerun_of: int | None = None
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    transcript: tuple[Message, ...] = ()

    @property
    def warnings(self) -> list[str]:
        """Ours, so that they do not depend on the LLM's candour."""
        found = list(dict.fromkeys(text for result in self.work for text in result.warnings))
        if self.untraced:
            figures = "; ".join(self.untraced)
            found.append(
                f"These figures are in no step's result, so do not rely on them: {figures}"
            )
        if failed := [result.step.name for result in self.work if result.failure]:
            found.append(f"These steps gave no result: {', '.join(failed)}")
        return found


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
    brief: Path  # the page without the workings
    plan: list[dict[str, Any]] = field(repr=False)
    code: dict[str, str] = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    charts: list[Path] = field(repr=False)

    def __str__(self) -> str:
        return "\n\n".join([self.answer, *(f"Warning: {warning}" for warning in self.warnings)])

    @classmethod
    def of(cls, record: Record, number: int, folder: Path) -> Self:
        steps = record.work
        return cls(
            answer=record.answer,
            warnings=tuple(record.warnings),
            untraced=record.untraced,
            number=number,
            agent_version=record.agent_version,
            tokens=record.input_tokens + record.output_tokens,
            page=folder / PAGE,
            brief=folder / BRIEF,
            plan=[{**one.step.model_dump(mode="json"), "failure": one.failure} for one in steps],
            code={result.step.name: result.program.code for result in steps if result.program},
            tables={one.step.name: as_frame(one.rows) for one in steps if one.rows is not None},
            charts=[folder / file for result in steps for file in result.charts],
        )


def print_answer(answer: Answer, out: TextIO, with_tables: bool = False) -> None:
    for line in str(answer).splitlines():
        print(cell(line, len(line)), file=out)  # the LLM's text must not steer the terminal
    for name, frame in answer.tables.items() if with_tables else ():
        print(f"\n{name}", file=out)
        print_table(pa.Table.from_pandas(frame, preserve_index=False).to_reader(), out)
    summary = f"Question {answer.number}, version {answer.agent_version}, {answer.tokens:,} tokens"
    print(f"\n{summary}. Charts, tables and code: {answer.page}", file=out)
    print(f"To pass on, without the workings: {answer.brief}", file=out)


def render_page(number: int, record: Record, with_workings: bool) -> str:
    """One self-contained page. With the workings, the answer can be audited from it."""
    pages = Environment(
        loader=PackageLoader("combocast.analyst", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(cell=cell, rows_of=rows_of, is_number=is_number, inline=_inline)
    return pages.get_template("page.html").render(
        number=number, record=record, workings=with_workings, shown_rows=_SHOWN_ROWS
    )


def _inline(image: bytes, file: str) -> str:
    kind = "svg+xml" if file.endswith(".svg") else "png"
    return f"data:image/{kind};base64,{b64encode(image).decode()}"

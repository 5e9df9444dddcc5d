"""The steps of an answer: what the LLM hands in, and what comes of it.

The forms' descriptions are shown to the LLM. StepResults are stored, so new fields need defaults.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, model_validator

from combocast.analyst.cells import cell, rows_of

MOST_STEPS = 8
SHOWN_ROWS = 40
_SHOWN_COLUMNS = 30
_MOST_CHARACTERS = 8000
CELL_WIDTH = 400


class Form(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, given: Any) -> Any:
        is_object = isinstance(given, dict)
        return {name: one for name, one in given.items() if one is not None} if is_object else given


class Step(Form):
    name: str = Field(
        pattern=r"^[a-z][a-z0-9_]{0,49}$",
        description="In snake_case. It becomes the name of the step's result table",
    )
    kind: Literal["CODE", "TEXT"] = "CODE"
    goal: str = Field(max_length=2000, description="What to produce, exactly, and any chart")
    language: Literal["sql", "python", "explain", "compare", "scenario"] = "sql"
    tables: tuple[str, ...] = Field((), description="Every listed table that the step reads")
    columns: tuple[str, ...] = Field((), description="Their columns that it needs, as table.column")
    depends_on: tuple[str, ...] = Field((), description="Earlier steps whose results it reads")

    @property
    def is_function(self) -> bool:
        """Whether it calls one of ours, so that its code is the arguments."""
        return self.language not in ("sql", "python")


class Plan(Form):
    tool: ClassVar = "submit_plan"
    steps: tuple[Step, ...] = Field((), max_length=MOST_STEPS)
    cannot_answer: str = Field(
        "", max_length=1000, description="Only with no steps: what the data lacks"
    )


class Chart(Form):
    kind: Literal["line", "bar", "histogram", "scatter", "graph"]
    title: str = Field(max_length=200)
    x: str = Field(
        description="Column for the x axis. bar: the labels; histogram: the values; "
        "graph: the node at one end of each edge"
    )
    y: tuple[str, ...] = Field(
        (),
        max_length=8,
        description="Columns of numbers. histogram: none; graph: the node at the other end",
    )
    group: str | None = Field(
        None, description="line, scatter, graph: the column that splits rows by colour"
    )
    band: tuple[str, ...] = Field((), description="line: a lower and an upper column to shade")
    mark: str | None = Field(
        None, description="line: a boolean column; where true, the first y gets a marker"
    )


class Program(Form):
    tool: ClassVar = "submit_code"
    code: str = Field(min_length=1, max_length=20_000, description="With no Markdown fence")
    chart: Chart | None = Field(None, description="Only if wanted; drawn from the result")


@dataclass(frozen=True)
class Attempt:
    program: Program
    error: str = ""


@dataclass(frozen=True)
class StepResult:
    """How one step went. Its table and charts are saved in files of their own."""

    step: Step
    attempts: tuple[Attempt, ...] = ()
    text: str = ""  # a TEXT step's note, or what a script or a function printed
    failure: str = ""
    warnings: tuple[str, ...] = ()
    rows: Annotated[Any, Field(exclude=True)] = None  # an Arrow table
    charts: Annotated[dict[str, bytes], Field(exclude=True)] = field(default_factory=dict)

    @property
    def program(self) -> Program | None:
        """The code that worked."""
        return self.attempts[-1].program if self.attempts and not self.failure else None


StepResults = dict[str, StepResult]  # by step, in the plan's order


def shown_part(rows: pa.Table) -> pa.Table:
    part = rows.select(rows.column_names[:_SHOWN_COLUMNS]).slice(0, SHOWN_ROWS)
    while len(part) > 1 and len(_as_text(part)) > _MOST_CHARACTERS:
        part = part.slice(0, len(part) * 3 // 4)
    return part


def excerpt(result: StepResult) -> str:
    """The bounded part of a result that the LLM is shown."""
    lines = [f"## Result of {result.step.name}", f"Goal: {result.step.goal}"]
    if result.failure:
        return "\n".join([*lines, "This step failed, so it has no result."])
    if result.rows is not None:
        part = shown_part(result.rows)
        lines += [_size(result.rows, part), _as_text(part)]
    if result.text:
        lines.append(result.text if result.rows is None else f"It printed:\n{result.text}")
    lines += [f"Warning: {warning}" for warning in result.warnings]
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

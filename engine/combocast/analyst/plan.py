"""What the LLM hands in. The descriptions are shown to it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

MOST_STEPS = 8


class _Form(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, given: Any) -> Any:
        is_object = isinstance(given, dict)
        return {name: one for name, one in given.items() if one is not None} if is_object else given


class Step(_Form):
    name: str = Field(
        pattern=r"^[a-z][a-z0-9_]{0,49}$",
        description="In snake_case. It becomes the name of the step's result table",
    )
    kind: Literal["CODE", "TEXT"] = "CODE"
    goal: str = Field(max_length=2000, description="What to produce, exactly, and any chart")
    language: Literal["sql", "python"] = "sql"
    tables: tuple[str, ...] = Field((), description="Every listed table that the step reads")
    columns: tuple[str, ...] = Field((), description="Their columns that it needs, as table.column")
    depends_on: tuple[str, ...] = Field((), description="Earlier steps whose results it reads")


class Plan(_Form):
    steps: tuple[Step, ...] = Field((), max_length=MOST_STEPS)
    cannot_answer: str = Field(
        "", max_length=1000, description="Only with no steps: what the data lacks"
    )


class Chart(_Form):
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


class Program(_Form):
    code: str = Field(min_length=1, max_length=20_000, description="With no Markdown fence")
    chart: Chart | None = Field(None, description="Only if wanted; drawn from the result")

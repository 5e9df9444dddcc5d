"""The coder writes a step's code, the executor runs it, and its errors go back for repair."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.dataset

from combocast.analyst.catalogue import Catalogue
from combocast.analyst.dialogue import Chats, UnusableReplyError, prompt, request_form
from combocast.analyst.sandbox import run_script
from combocast.analyst.sources import Source, Sources
from combocast.analyst.steps import (
    SHOWN_ROWS,
    Attempt,
    Chart,
    Program,
    Step,
    StepResult,
    StepResults,
    excerpt,
)
from combocast.analyst.worker import StepError, query_rows, run_limited
from combocast.inputs.wording import muted
from combocast.settings.analyst import Ask

_LONGEST_ERROR = 3000

Call = Callable[[str, str], tuple[pa.Table, str]]  # from a function and its arguments: rows, text


@dataclass
class Executor:
    sources: Sources
    limits: Ask
    call: Call  # given, so that the worker that draws need not import the jobs
    results: StepResults = field(default_factory=dict)

    def obstacle(self, step: Step) -> str:
        """Why the step cannot start, if it cannot."""
        if failed := [name for name in step.depends_on if self.results[name].failure]:
            return f"Not run, because {failed[0]} failed."
        if absent := [name for name in step.tables if name not in self.sources]:
            return f"Not run, because there is no table {absent[0]}."
        return ""

    def inputs(self, step: Step) -> list[Source]:
        earlier = [
            Source(name, f"An earlier step's result. Its goal: {result.step.goal}", result.rows)
            for name, result in self.results.items()
            if name in step.depends_on and result.rows is not None
        ]
        return [*(self.sources[name] for name in dict.fromkeys(step.tables)), *earlier]

    def run(self, step: Step, program: Program, earlier: tuple[Attempt, ...] = ()) -> StepResult:
        inputs, limits = self.inputs(step), self.limits
        printed, pictures, warnings = "", list[bytes](), list[str]()
        try:
            if step.is_function:
                with muted() as warnings:
                    rows, printed = self.call(step.language, program.code)
            elif step.language == "python":
                rows, printed, pictures = run_script(program.code, inputs, limits)
            else:
                rows = run_limited(limits, query_rows, program.code, inputs, limits)
            charts = {f"{step.name}-{n}.png": picture for n, picture in enumerate(pictures, 1)}
            if program.chart and len(rows):
                charts[f"{step.name}.svg"] = run_limited(limits, _draw, program.chart, rows)
        except StepError as error:
            failure = str(error)[:_LONGEST_ERROR]
            return StepResult(step, (*earlier, Attempt(program, failure)), failure=failure)
        attempts = (*earlier, Attempt(program))
        return StepResult(
            step, attempts, printed, warnings=tuple(warnings), rows=rows, charts=charts
        )


def _draw(chart: Chart, rows: pa.Table) -> bytes:
    from combocast.analyst.charts import draw  # only the worker pays for importing matplotlib

    return draw(chart, rows)


def write_and_run(chats: Chats, catalogue: Catalogue, executor: Executor, step: Step) -> StepResult:
    result = StepResult(step)

    def try_out(program: Program) -> str:
        nonlocal result
        result = executor.run(step, program, result.attempts)
        return result.failure and f"The code failed:\n{result.failure}"

    rows = {"max_rows": executor.limits.max_rows, "shown_rows": SHOWN_ROWS}
    role = "caller" if step.is_function else "coder"
    system = prompt(role, language=prompt(step.language), **rows)
    request = _request(catalogue, executor, step)
    try:
        request_form(chats, f"coder of {step.name}", system, request, Program, try_out)
    except UnusableReplyError as error:
        return StepResult(step, result.attempts, failure=result.failure or str(error))
    return result


def _request(catalogue: Catalogue, executor: Executor, step: Step) -> str:
    parts = [catalogue.briefing]
    if inputs := executor.inputs(step):
        parts += ["# The only tables that you can read", catalogue.describe(inputs)]
    if step.depends_on:
        parts.append("# What the earlier steps found")
        parts += [excerpt(executor.results[name]) for name in step.depends_on]
    parts.append(f"# The user's question, for background\n{catalogue.question}")
    parts.append(f"# Your step: {step.name}\n{step.goal}")
    if step.columns:
        parts.append(f"Columns that the plan names: {', '.join(step.columns)}")
    return "\n\n".join(parts)

"""The coder: writes one step's code, and repairs it from the executor's errors."""

from combocast.analyst.catalogue import Catalogue
from combocast.analyst.dialogue import Interview, Ledger, UnusableReplyError, prompt
from combocast.analyst.excerpts import SHOWN_ROWS, excerpt
from combocast.analyst.executor import Executor
from combocast.analyst.plan import Program, Step
from combocast.analyst.record import Result, Work


def write_and_run(
    ledger: Ledger, briefing: str, catalogue: Catalogue, executor: Executor, step: Step
) -> Result:
    result = Result(Work(step))

    def try_out(program: Program) -> str:
        nonlocal result
        result = executor.run(step, program, result.work.attempts)
        return result.work.failure and f"The code failed:\n{result.work.failure}"

    limits = executor.limits
    system = prompt(
        "coder", language=prompt(step.language), max_rows=limits.max_rows, shown_rows=SHOWN_ROWS
    )
    name = f"coder of {step.name}"
    interview = Interview(ledger, name, system, "submit_code", Program, limits.max_repairs)
    try:
        interview.until_accepted(_request(briefing, catalogue, executor, step), try_out)
    except UnusableReplyError as error:
        return Result(Work(step, result.work.attempts, failure=result.work.failure or str(error)))
    return result


def _request(briefing: str, catalogue: Catalogue, executor: Executor, step: Step) -> str:
    parts = [briefing, "# The only tables that you can read"]
    parts.append(catalogue.describe(executor.inputs(step)))
    if step.depends_on:
        parts.append("# What the earlier steps found")
        parts += [excerpt(executor.results[name]) for name in step.depends_on]
    parts.append(f"# The user's question, for background\n{catalogue.question}")
    parts.append(f"# Your step: {step.name}\n{step.goal}")
    if step.columns:
        parts.append(f"Columns that the plan names: {', '.join(step.columns)}")
    return "\n\n".join(parts)

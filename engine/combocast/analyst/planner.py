"""The planner: turns a question into steps that name only what exists."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

from combocast.analyst.catalogue import Catalogue
from combocast.analyst.database import identifier
from combocast.analyst.dialogue import Chats, UnusableReplyError, prompt, request_form
from combocast.analyst.sources import ALL_VERSIONS, Sources
from combocast.analyst.steps import MOST_STEPS, Plan, Step
from combocast.core.errors import CombocastError
from combocast.settings.analyst import Ask


def plan_request(catalogue: Catalogue, sources: Sources) -> str:
    listed = (source for name, source in sources.items() if not name.startswith(f"{ALL_VERSIONS}."))
    tables = catalogue.describe(listed)
    return f"{catalogue.briefing}\n\n# Tables\n\n{tables}\n\n# Question\n{catalogue.question}"


def make_plan(chats: Chats, request: str, sources: Sources, limits: Ask) -> Plan:
    languages = prompt("with_python" if limits.allow_python else "without_python")
    system = prompt("planner", most_steps=MOST_STEPS, languages=languages)

    def objection(plan: Plan) -> str:
        return "\n".join(_faults_of(plan, sources, limits.allow_python))

    try:
        return request_form(chats, "planner", system, request, Plan, objection)
    except UnusableReplyError as error:
        raise CombocastError(
            f"The LLM gave no valid plan. Its last fault:\n{error}\n"
            "Reword the question, try a stronger model, or use `combocast sql`."
        ) from None


def _faults_of(plan: Plan, sources: Sources, allow_python: bool) -> Iterator[str]:
    if not plan.cannot_answer and not plan.steps:
        yield "Give steps, or else say in cannot_answer what the data lacks."
    earlier: list[str] = []
    for step in plan.steps:
        faults = [*_order_faults(step, earlier, sources), *_data_faults(step, sources)]
        if step.kind == "CODE" and step.language == "python" and not allow_python:
            faults.append("Python is not allowed here; use sql.")
        yield from (f"Step {step.name}: {fault}" for fault in faults)
        earlier.append(step.name)


def _order_faults(step: Step, earlier: list[str], sources: Sources) -> Iterator[str]:
    if step.name in (*earlier, *sources) or identifier(step.name) != step.name:
        yield "a table, another step or SQL itself has that name; choose another."
    for name in step.depends_on:
        if name not in earlier:
            yield f"depends_on names {name}, which is not an earlier step."
    if step.kind == "TEXT" and (step.tables or not step.depends_on):
        yield "a TEXT step reads no tables, only the earlier steps in depends_on."
    elif not (step.tables or step.depends_on or step.is_function):
        yield "it reads nothing; fill in tables or depends_on."


def _data_faults(step: Step, sources: Sources) -> Iterator[str]:
    for name in step.tables:
        if name not in sources:
            yield f"there is no table {name}.{_hint(name, sources)} Steps go in depends_on."
    for column in step.columns:
        if fault := _column_fault(column.replace('"', ""), step, sources):
            yield fault


def _column_fault(column: str, step: Step, sources: Sources) -> str:
    if column.partition(".")[0] in step.depends_on:
        return ""  # that result does not exist yet
    tables = [sources[name] for name in step.tables if name in sources]
    known = [f"{table.name}.{name}" for table in tables for name in table.columns]
    if any(f".{name}".lower().endswith(f".{column}".lower()) for name in known):
        return ""
    return f"its tables have no column {column}.{_hint(column, known)}"


def _hint(name: str, known: Collection[str]) -> str:
    nearest = get_close_matches(name, known, 3, 0.5)
    return f" The nearest: {', '.join(nearest)}." if nearest else ""

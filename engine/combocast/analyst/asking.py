"""From a question to a saved answer: list what exists, plan, code, run, report."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from combocast.analyst.answer import Answer, publish
from combocast.analyst.archive import Archive
from combocast.analyst.briefing import briefing, subject
from combocast.analyst.catalogue import Catalogue
from combocast.analyst.coder import write_and_run
from combocast.analyst.context import open_context
from combocast.analyst.dialogue import Ledger
from combocast.analyst.evidence import Evidence
from combocast.analyst.executor import Executor
from combocast.analyst.planner import make_plan, plan_request
from combocast.analyst.record import Record, Result, Work
from combocast.analyst.reporter import Reporter
from combocast.analyst.sandbox import require_sandbox
from combocast.analyst.sources import open_project
from combocast.core.errors import UserError
from combocast.llm.chat import Endpoint, connect
from combocast.settings import Settings

_LONGEST_QUESTION = 4000

Progress = Callable[[str], None]


def ask(
    settings: Settings,
    question: str,
    audience: str = "",
    context: Sequence[str | Path] = (),
    progress: Progress = lambda stage: None,
) -> Answer:
    ledger = Ledger(_endpoint(settings, question, audience))
    project, archive = open_project(settings), Archive.of(settings)
    archive.prepare()
    places = [Path(place).expanduser().resolve() for place in context]
    with TemporaryDirectory(prefix="combocast-") as scratch:
        sources = project.sources | archive.recent_outputs()
        sources |= open_context(places, sources, Path(scratch))
        ledger.endpoint.check()
        executor = Executor(sources, settings.ask)
        about, repairs = settings.description, settings.ask.max_repairs
        reporter = Reporter(ledger, subject(project, about), question, audience, repairs)
        text, untraced = _investigate(briefing(project, about), executor, reporter, progress)
    record = Record(
        question=question,
        agent_version=project.version,
        asked_at=datetime.now(UTC),
        answer=text,
        work=tuple(result.work for result in executor.results.values()),
        untraced=tuple(untraced),
        audience=audience,
        context=tuple(map(str, places)),
        model=ledger.endpoint.llm.model,
        input_tokens=ledger.input_tokens,
        output_tokens=ledger.output_tokens,
        transcript=tuple(ledger.transcript),
    )
    return publish(archive, record, executor.results)


def _endpoint(settings: Settings, question: str, audience: str) -> Endpoint:
    if settings.llm is None:
        raise UserError(
            "Questions in plain English need an LLM. Add one to the settings, such as\n"
            "  llm: {model: my-model, base_url: http://127.0.0.1:8000/v1}\n"
            "or pass llm=combocast.Llm(...) to set_agent_info. Without one, `combocast sql` "
            "queries the same tables and `combocast report` writes a summary."
        )
    if not question.strip() or len(question) + len(audience) > _LONGEST_QUESTION:
        raise UserError(
            f"Give a question of up to {_LONGEST_QUESTION} characters; longer text can go in a "
            "context file."
        )
    if settings.ask.allow_python:
        require_sandbox()
    return connect(settings.llm)


def _investigate(
    briefing: str, executor: Executor, reporter: Reporter, progress: Progress
) -> tuple[str, list[str]]:
    ledger, results = reporter.ledger, executor.results
    catalogue = Catalogue(reporter.question, executor.limits)
    progress("Planning")
    request = plan_request(briefing, catalogue, executor.sources)
    plan = make_plan(ledger, request, executor.sources, executor.limits)
    if not plan.steps:
        text = f"The data cannot answer this. {plan.cannot_answer}"
        return text, Evidence.of([], request).untraced(text)
    for number, step in enumerate(plan.steps, 1):
        progress(f"Step {number} of {len(plan.steps)}: {step.name}")
        if obstacle := executor.obstacle(step):
            results[step.name] = Result(Work(step, failure=obstacle))
        elif step.kind == "TEXT":
            results[step.name] = reporter.note(step, results)
        else:
            results[step.name] = write_and_run(ledger, briefing, catalogue, executor, step)
    progress("Writing the answer")
    return reporter.answer(results)

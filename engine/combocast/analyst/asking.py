"""From a question to a saved answer: list what exists, plan, code, run, report. Or run it again."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from combocast.analyst.answer import Answer, Record
from combocast.analyst.archive import Archive, output_name
from combocast.analyst.catalogue import Catalogue, brief, describe_subject
from combocast.analyst.coder import Executor, write_and_run
from combocast.analyst.context import open_context
from combocast.analyst.dialogue import Chats, tool_for
from combocast.analyst.functions import call_function
from combocast.analyst.planner import make_plan, plan_request
from combocast.analyst.reporter import Evidence, Reporter
from combocast.analyst.sandbox import require_sandbox
from combocast.analyst.sources import ProjectTables, Source, Sources, open_project
from combocast.analyst.steps import Plan, Program, StepResult, StepResults
from combocast.core.errors import UserError
from combocast.llm.chat import Endpoint, connect
from combocast.settings import Settings
from combocast.storage.locations import local_path

_LONGEST_QUESTION = 4000

Progress = Callable[[str], None]


def ask(
    settings: Settings,
    question: str,
    audience: str = "",
    context: Sequence[str | Path] = (),
    progress: Progress = lambda stage: None,
) -> Answer:
    chats = Chats(_endpoint(settings, question, audience), settings.ask.max_repairs)
    project, archive = open_project(settings), Archive.of(settings)
    archive.prepare()
    places = [local_path(place).resolve() for place in context]
    with _executor(settings, project, archive.recent_outputs(), places) as executor:
        chats.endpoint.check([tool_for(Plan), tool_for(Program)])
        catalogue = Catalogue(question, settings.ask, brief(project, settings.description))
        subject = describe_subject(project, settings.description)
        reporter = Reporter(chats, subject, question, audience)
        text, untraced = _investigate(catalogue, executor, reporter, progress)
    record = Record(
        question=question,
        agent_version=project.version,
        asked_at=datetime.now(UTC),
        answer=text,
        work=tuple(executor.results.values()),
        untraced=tuple(untraced),
        audience=audience,
        context=tuple(map(str, places)),
        model=chats.endpoint.llm.model,
        input_tokens=chats.input_tokens,
        output_tokens=chats.output_tokens,
        transcript=tuple(chats.transcript),
    )
    return archive.save(record)


@contextmanager
def _executor(
    settings: Settings, project: ProjectTables, outputs: Sources, context: Sequence[Path]
) -> Iterator[Executor]:
    sources = project.sources | outputs
    with TemporaryDirectory(prefix="combocast-") as scratch:
        sources |= open_context(context, sources, Path(scratch))
        yield Executor(sources, settings.ask, partial(call_function, settings, project.version))


def _endpoint(settings: Settings, question: str, audience: str) -> Endpoint:
    if settings.llm is None:
        raise UserError(
            "Questions in plain English need an LLM. Add one to the settings, such as\n"
            "  llm: {model: my-model, base_url: http://127.0.0.1:8000/v1}\n"
            "or pass llm=combocast.Llm(...) to set_agent_info. Without one, `combocast sql` "
            "queries the same tables and `combocast report` writes a summary."
        )
    if not settings.llm.send_values:
        raise UserError(
            "llm.send_values is false, and to answer a question the LLM must read your figures. "
            "Allow that for one question with `--set llm.send_values=true`, or use "
            "`combocast sql` or `combocast report`, which call no LLM."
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
    catalogue: Catalogue, executor: Executor, reporter: Reporter, progress: Progress
) -> tuple[str, list[str]]:
    chats, results = reporter.chats, executor.results
    progress("Planning")
    request = plan_request(catalogue, executor.sources)
    plan = make_plan(chats, request, executor.sources, executor.limits)
    if not plan.steps:
        text = f"The data cannot answer this. {plan.cannot_answer}"
        return text, Evidence.of([], request).with_figures_of(catalogue.question).untraced(text)
    for number, step in enumerate(plan.steps, 1):
        progress(f"Step {number} of {len(plan.steps)}: {step.name}")
        if obstacle := executor.obstacle(step):
            results[step.name] = StepResult(step, failure=obstacle)
        elif step.kind == "TEXT":
            results[step.name] = reporter.note(step, results)
        else:
            results[step.name] = write_and_run(chats, catalogue, executor, step)
    progress("Writing the answer")
    return reporter.answer(results)


def rerun(settings: Settings, number: int) -> Answer:
    """Run a saved question's code on the current version, with no LLM."""
    project, archive = open_project(settings), Archive.of(settings)
    saved = archive.load(number)
    if not any(result.program for result in saved.work):
        raise UserError(f"Question {number} has no code that worked. Ask it again instead.")

    @cache
    def results_of(number: int) -> StepResults:
        """The questions whose outputs it reads run again too, so that no stale figure gets in."""
        record = archive.load(number)
        code = [result for result in record.work if result.step.kind == "CODE"]
        if any(result.step.language == "python" for result in code):
            _require_python(settings, number)
        read = " ".join(table for result in code for table in result.step.tables)
        named = {int(digits) for digits in re.findall(r"\bq(\d+)_", read)}
        outputs = {
            output_name(earlier, step): Source(output_name(earlier, step), "", result.rows)
            for earlier in archive.numbers()
            if earlier in named and earlier < number
            for step, result in results_of(earlier).items()
            if result.rows is not None
        }
        with _executor(settings, project, outputs, list(map(Path, record.context))) as executor:
            for result in code:
                executor.results[result.step.name] = _run_again(executor, result)
        return executor.results

    record = Record(
        question=saved.question,
        agent_version=project.version,
        asked_at=datetime.now(UTC),
        answer=f"The code of question {number}, run on version {project.version}. "
        "Its wording is not repeated, since the figures may have changed.",
        work=tuple(results_of(number).values()),
        context=saved.context,
        rerun_of=number,
    )
    return archive.save(record)


def _require_python(settings: Settings, number: int) -> None:
    if not settings.ask.allow_python:
        raise UserError(f"Question {number} has Python steps. Allow them: ask.allow_python.")
    require_sandbox()


def _run_again(executor: Executor, saved: StepResult) -> StepResult:
    tables_only = tuple(name for name in saved.step.depends_on if name in executor.results)
    step = saved.step.model_copy(update={"depends_on": tables_only})
    if saved.program is None:
        return StepResult(step, failure="Not run, because it failed when it was first asked.")
    if obstacle := executor.obstacle(step):
        return StepResult(step, failure=obstacle)
    return executor.run(step, saved.program)

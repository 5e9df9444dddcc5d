"""From a question to a saved answer: list what exists, plan, code, run, report. Or run it again."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from combocast.analyst.answer import Answer, Record
from combocast.analyst.archive import Archive, output_name
from combocast.analyst.catalogue import Catalogue, brief, describe_subject
from combocast.analyst.coder import Call, Executor, write_and_run
from combocast.analyst.context import open_context
from combocast.analyst.dialogue import Chats, tool_for
from combocast.analyst.functions import call_function
from combocast.analyst.planner import make_plan, plan_request
from combocast.analyst.reporter import Evidence, Reporter
from combocast.analyst.sandbox import require_sandbox
from combocast.analyst.sources import Source, Sources, open_project
from combocast.analyst.steps import Plan, Program, StepResult, StepResults
from combocast.core.errors import UserError
from combocast.llm.chat import Endpoint, connect
from combocast.settings import Settings
from combocast.settings.analyst import Ask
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
    with TemporaryDirectory(prefix="combocast-") as scratch:
        sources = project.sources | archive.recent_outputs()
        sources |= open_context(places, sources, Path(scratch))
        chats.endpoint.check([tool_for(Plan), tool_for(Program)])
        executor = Executor(
            sources, settings.ask, partial(call_function, settings, project.version)
        )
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
    if not any(one.program for one in saved.work):
        raise UserError(f"Question {number} has no code that worked. Ask it again instead.")
    call = partial(call_function, settings, project.version)
    results = _Replay(archive, project.sources, settings.ask, call).results_of(number)
    record = Record(
        question=saved.question,
        agent_version=project.version,
        asked_at=datetime.now(UTC),
        answer=f"The code of question {number}, run on version {project.version}. "
        "Its wording is not repeated, since the figures may have changed.",
        work=tuple(results.values()),
        context=saved.context,
        rerun_of=number,
    )
    return archive.save(record)


@dataclass
class _Replay:
    """Earlier questions whose outputs are read run again too, so that no stale figure gets in."""

    archive: Archive
    tables: Sources
    limits: Ask
    call: Call
    _done: dict[int, StepResults] = field(default_factory=dict)

    def results_of(self, number: int) -> StepResults:
        if number not in self._done:
            self._done[number] = self._run(number, self.archive.load(number))
        return self._done[number]

    def _run(self, number: int, saved: Record) -> StepResults:
        code = [one for one in saved.work if one.step.kind == "CODE"]
        if any(one.step.language == "python" for one in code):
            self._require_python(number)
        sources = self.tables | self._earlier_outputs(number, code)
        with TemporaryDirectory(prefix="combocast-") as scratch:
            sources |= open_context(list(map(Path, saved.context)), sources, Path(scratch))
            executor = Executor(sources, self.limits, self.call)
            for one in code:
                executor.results[one.step.name] = _run_again(executor, one)
        return executor.results

    def _earlier_outputs(self, number: int, code: list[StepResult]) -> Sources:
        read = " ".join(table for one in code for table in one.step.tables)
        named = {int(digits) for digits in re.findall(r"\bq(\d+)_", read)}
        return {
            output_name(earlier, step): Source(output_name(earlier, step), "", result.rows)
            for earlier in self.archive.numbers()
            if earlier in named and earlier < number
            for step, result in self.results_of(earlier).items()
            if result.rows is not None
        }

    def _require_python(self, number: int) -> None:
        if not self.limits.allow_python:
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

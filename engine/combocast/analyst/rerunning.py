"""Runs a saved question's code on the newest version, with no LLM."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from combocast.analyst.answer import Answer, publish
from combocast.analyst.archive import Archive, output_name
from combocast.analyst.context import open_context
from combocast.analyst.executor import Executor
from combocast.analyst.record import Record, Result, Results, Work
from combocast.analyst.sandbox import require_sandbox
from combocast.analyst.sources import Source, Sources, open_project
from combocast.core.errors import UserError
from combocast.settings import Settings
from combocast.settings.analyst import Ask


def rerun(settings: Settings, number: int) -> Answer:
    project, archive = open_project(settings), Archive.of(settings)
    saved = archive.load(number)
    if not any(work.program for work in saved.work):
        raise UserError(f"Question {number} has no code that worked. Ask it again instead.")
    results = _Replay(archive, project.sources, settings.ask).results_of(number)
    record = Record(
        question=saved.question,
        agent_version=project.version,
        asked_at=datetime.now(UTC),
        answer=f"The code of question {number}, run on version {project.version}. "
        "Its wording is not repeated, since the figures may have changed.",
        work=tuple(result.work for result in results.values()),
        context=saved.context,
        rerun_of=number,
    )
    return publish(archive, record, results)


@dataclass
class _Replay:
    """Earlier questions whose outputs are read run again too, so that no stale figure gets in."""

    archive: Archive
    tables: Sources
    limits: Ask
    _done: dict[int, Results] = field(default_factory=dict)

    def results_of(self, number: int) -> Results:
        if number not in self._done:
            self._done[number] = self._run(number, self.archive.load(number))
        return self._done[number]

    def _run(self, number: int, saved: Record) -> Results:
        code = [work for work in saved.work if work.step.kind == "CODE"]
        if any(work.step.language == "python" for work in code):
            self._require_python(number)
        sources = self.tables | self._earlier_outputs(number, code)
        with TemporaryDirectory(prefix="combocast-") as scratch:
            sources |= open_context(list(map(Path, saved.context)), sources, Path(scratch))
            executor = Executor(sources, self.limits)
            for work in code:
                executor.results[work.step.name] = _run_again(executor, work)
        return executor.results

    def _earlier_outputs(self, number: int, code: list[Work]) -> Sources:
        read = " ".join(table for work in code for table in work.step.tables)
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


def _run_again(executor: Executor, work: Work) -> Result:
    tables_only = tuple(name for name in work.step.depends_on if name in executor.results)
    step = work.step.model_copy(update={"depends_on": tables_only})
    if work.program is None:
        return Result(Work(step, failure="Not run, because it failed when it was first asked."))
    if obstacle := executor.obstacle(step):
        return Result(Work(step, failure=obstacle))
    return executor.run(step, work.program)

"""The executor: runs one step's code on the tables that the step declared."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.dataset

from combocast.analyst.limits import StepError
from combocast.analyst.plan import Chart, Program, Step
from combocast.analyst.record import Attempt, Result, Results, Work
from combocast.analyst.sandbox import outputs, run_python
from combocast.analyst.sources import Source, Sources
from combocast.analyst.worker import copy_rows, query_rows, run_limited
from combocast.settings.analyst import Ask

_LONGEST_ERROR = 3000
_MOST_PICTURES = 6


@dataclass
class Executor:
    sources: Sources
    limits: Ask
    results: Results = field(default_factory=dict)

    def obstacle(self, step: Step) -> str:
        """Why the step cannot start, if it cannot."""
        if failed := [name for name in step.depends_on if self.results[name].work.failure]:
            return f"Not run, because {failed[0]} failed."
        if absent := [name for name in step.tables if name not in self.sources]:
            return f"Not run, because there is no table {absent[0]}."
        return ""

    def inputs(self, step: Step) -> list[Source]:
        earlier = [
            Source(
                name, f"An earlier step's result. Its goal: {result.work.step.goal}", result.rows
            )
            for name, result in self.results.items()
            if name in step.depends_on and result.rows is not None
        ]
        return [*(self.sources[name] for name in dict.fromkeys(step.tables)), *earlier]

    def run(self, step: Step, program: Program, earlier: tuple[Attempt, ...] = ()) -> Result:
        try:
            rows, printed, charts = self._execute(step, program)
        except StepError as error:
            failure = str(error)[:_LONGEST_ERROR]
            return Result(Work(step, (*earlier, Attempt(program, failure)), failure=failure))
        return Result(Work(step, (*earlier, Attempt(program)), printed), rows, charts)

    def _execute(self, step: Step, program: Program) -> tuple[pa.Table, str, dict[str, bytes]]:
        inputs, limits = self.inputs(step), self.limits
        if step.language == "python":
            rows, printed, pictures = _run_script(program.code, inputs, limits)
        else:
            rows = run_limited(limits, query_rows, program.code, inputs, limits)
            printed, pictures = "", []
        charts = {f"{step.name}-{n}.png": picture for n, picture in enumerate(pictures, 1)}
        if program.chart and len(rows):
            charts[f"{step.name}.svg"] = run_limited(limits, _draw, program.chart, rows)
        return rows, printed, charts


def _run_script(
    code: str, inputs: Sequence[Source], limits: Ask
) -> tuple[pa.Table, str, list[bytes]]:
    with TemporaryDirectory(prefix="combocast-step-") as scratch:
        folder = Path(scratch)
        (folder / "data").mkdir()
        for source in inputs:
            run_limited(limits, copy_rows, source, folder / "data" / f"{source.name}.parquet")
        printed = run_python(code, folder, limits)
        if not (written := outputs(folder, "result.parquet")):
            raise StepError("The script did not write output/result.parquet.")
        rows = run_limited(limits, _read_result, written[0], limits)
        pictures = [file.read_bytes() for file in outputs(folder, "*.png")[:_MOST_PICTURES]]
    return rows, printed, pictures


def _read_result(file: Path, limits: Ask) -> pa.Table:
    try:
        written = Source("result", "", pyarrow.dataset.dataset(file))
    except (pa.ArrowException, OSError):
        raise StepError("output/result.parquet is not a Parquet file.") from None
    return query_rows("FROM result", [written], limits)


def _draw(chart: Chart, rows: pa.Table) -> bytes:
    from combocast.analyst.charts import draw  # only the worker pays for importing matplotlib

    return draw(chart, rows)

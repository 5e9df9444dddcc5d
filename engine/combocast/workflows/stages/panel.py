"""Run the panel models on the workers, at each origin that some combo needs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import pandas as pd
import pyarrow as pa

from combocast.agent.combo import Case, without_fitting
from combocast.agent.panel import USUAL, choose_global_recipe, fits_needed, may_gain_from_search
from combocast.agent.replay import Checkpoint, PausedError
from combocast.core import tuning
from combocast.core.candidate import Candidate, Fit
from combocast.core.codec import decode, encode
from combocast.core.outcome import Outcome, PanelChoice
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.evaluation.backtest import PanelFitter, Start
from combocast.llm.chat import Endpoint
from combocast.models.protocols import BuiltInModel, PanelForecaster, PanelModel
from combocast.models.registry import GLOBAL_MODEL, panel_models
from combocast.runtime import Frame
from combocast.tables.table import Table
from combocast.tables.work import PANEL, PANEL_CHOICE, SERIES
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, map_batches
from combocast.workflows.stages.relay import relay

# The data alone makes up the batches, so the number of workers changes no forecast.
_COHORT = 2000  # combos that a global model learns from together
_COHORT_VALUES = 2_000_000  # so fewer if they are long, to stay within about 500 MB
_LEAST_COHORT = 20  # but enough to learn from
_PRETRAINED_BATCH = 64
_SAMPLE = 300  # combos on which recipes are compared
_ALL = "(all)"  # the name of that search, in a relay


def panel_stage(job: Job, endpoint: Endpoint | None = None) -> None:
    """For a search. Uses the version's stored recipe if it has one, and otherwise chooses one."""
    if not (models := panel_models(job.settings.task)) or _has_fits_for_search(job):
        return
    _announce(job, models)
    if _lacks_choice(job, models):
        _choose_recipe(job, endpoint)
    store_fits(job, job.read(SERIES), for_search=True)


def update_panel_stage(job: Job, previous: Job, carried: Frame) -> None:
    """Only the fits that are lacking from the `outcome` that is `carried` for each `combo`."""
    if not (models := panel_models(job.settings.task)) or job.count(PANEL):
        return
    _announce(job, models)
    if _lacks_choice(job, models):
        _store_choice(job, _carried_recipe(job, previous))
    query = "SELECT combo, digest, series, outcome FROM {_series} JOIN {carried} USING (combo)"
    store_fits(job, job.sql(query, carried=carried), for_search=False)


def panel_choice(job: Job) -> PanelChoice | None:
    if not job.runtime.exists(PANEL_CHOICE.name):
        return None
    stored = job.runtime.collect(job.read(PANEL_CHOICE))["choice"]
    return decode(PanelChoice, stored.iloc[0]) if len(stored) else None


def _has_fits_for_search(job: Job) -> bool:
    return bool(job.count(PANEL, of="CASE WHEN for_search THEN 1 END"))


def _announce(job: Job, models: list[PanelModel]) -> None:
    job.progress.stage(f"Running {', '.join(model.name for model in models)}")


def store_fits(job: Job, cases: Frame, for_search: bool, into: Table = PANEL) -> None:
    """Outside a search, a case with no `outcome` is only there to be learned from."""
    task, choice = job.task, panel_choice(job)
    chosen = choice.candidate if choice else USUAL
    is_panel = job.count(SERIES) >= tuning.FEWEST_PANEL_SERIES
    fits: dict[str, Frame] = {}
    for team in _teams(panel_models(task)):
        worker = _Worker(
            {model: model.forecaster(task) for model in team}, chosen, task, for_search
        )
        is_trained = is_panel and any(model.is_trained for model in team)
        rows, batches = _cohorts(job, cases) if is_trained else _batches(job, cases)
        fits[f"fits{len(fits)}"] = map_batches(job.runtime, rows, worker, PANEL.schema(), batches)
    query = " UNION ALL ".join(f"SELECT * FROM {{{name}}}" for name in fits)
    job.write(into, job.sql(query, **fits))


def _teams(models: list[PanelModel]) -> list[list[PanelModel]]:
    """Models that run together share the work of taking effects out. Large weights run alone."""
    built_in: list[PanelModel] = [model for model in models if isinstance(model, BuiltInModel)]
    teams = [built_in, *([model] for model in models if model not in built_in)]
    return [team for team in teams if team]


def _cohort_size(job: Job) -> int:
    return min(max(_COHORT_VALUES // job.layout.values_per_combo, _LEAST_COHORT), _COHORT)


def _cohorts(job: Job, cases: Frame) -> tuple[Frame, int]:
    """Each is trained on twice, side by side: for all of its folds, and for the forecast."""
    cohorts = ceil(job.count(SERIES) / _cohort_size(job))
    rows = job.sql(
        f"""
        SELECT cases.*, is_final, CAST(is_final * {cohorts} + digest % {cohorts} AS INT) AS batch
        FROM {{cases}} AS cases CROSS JOIN {{parts}}
        """,
        cases=cases,
        parts=pa.table({"is_final": [0, 1]}),
    )
    return rows, 2 * cohorts


def _batches(job: Job, cases: Frame) -> tuple[Frame, int]:
    """Loading weights is slow, so a batch of combos takes all of their origins."""
    batches = ceil(job.count(SERIES) / _PRETRAINED_BATCH)
    place = "row_number() OVER (ORDER BY digest, combo) - 1"
    query = f"SELECT *, CAST(({place}) % {batches} AS INT) AS batch FROM {{cases}}"
    return job.sql(query, cases=cases), batches


@dataclass(frozen=True)
class _Worker:
    forecasters: dict[PanelModel, PanelForecaster]
    chosen: Candidate  # the global model's, whose recipe may have been searched for
    task: Task
    for_search: bool

    def __call__(self, rows: pd.DataFrame) -> Iterator[Block]:
        cases, fitter = _live_cases(rows, self.task), PanelFitter(self.task)
        # A cohort's batch is for its folds or for its forecast. Any other batch is for both.
        parts = {*rows["is_final"].astype(bool)} if "is_final" in rows else {False, True}
        for model, forecaster in self.forecasters.items():
            for candidate, needed in self._needs(model, cases, parts).items():
                origins = sorted({origin for _, origin in needed})
                everyone = [(case.combo, origin) for origin in origins for case in cases]
                fits = fitter.fit(forecaster, candidate, everyone if model.is_trained else needed)
                yield from (self._row(*start, fits[start]) for start in needed if start in fits)

    def _needs(
        self, model: PanelModel, cases: list[Case], parts: set[bool]
    ) -> dict[Candidate, list[Start]]:
        needs = defaultdict(list)
        for case in (one for one in cases if self.for_search or one.previous):
            series = case.combo.series
            usual = self.chosen if model.name == GLOBAL_MODEL else model.usual_candidate(series)
            for origin, candidate in fits_needed(case, usual, self.task):
                if (origin == series.end) in parts:
                    needs[candidate].append((case.combo, origin))
        return needs

    def _row(self, combo: Combo, origin: int, fit: Fit) -> Block:
        kept = fit if origin == combo.series.end else replace(fit, summary=())
        return {
            "combo": combo.name,
            "model": fit.candidate.model,
            "origin": origin,
            "for_search": self.for_search,
            "fit": encode(kept, with_defaults=False),
        }


def _live_cases(rows: pd.DataFrame, task: Task) -> list[Case]:
    """Those that need a model, in an order that follows from their values."""
    outcomes = rows.get("outcome", [None] * len(rows))
    cases = [
        Case(decode(Combo, series), previous=decode(Outcome, outcome) if outcome else None)
        for series, outcome in zip(rows["series"], outcomes, strict=True)
    ]
    live = [case for case in cases if not without_fitting(case.combo, task)]
    return sorted(live, key=lambda case: _values_of(case.combo.series))


def _values_of(series: Series) -> bytes:
    return series.values.tobytes() + (b"" if series.like is None else series.like.tobytes())


def _lacks_choice(job: Job, models: list[PanelModel]) -> bool:
    return any(model.name == GLOBAL_MODEL for model in models) and not job.count(PANEL_CHOICE)


def _choose_recipe(job: Job, endpoint: Endpoint | None) -> None:
    if job.settings.token_budget == 0:  # any other budget pays for this chat first
        endpoint = None
    if not may_gain_from_search(job.settings.task, endpoint):
        _store_choice(job, USUAL)
        return
    size = min(_SAMPLE, _cohort_size(job))
    sample = job.sql(
        f"SELECT series, 0 AS batch FROM {{_series}} ORDER BY digest, combo LIMIT {size}",
    )

    def run_round(checkpoints: pa.Table, schema: pa.Schema) -> Frame:
        checkpoint = decode(Checkpoint, checkpoints["checkpoint"][0].as_py())
        return map_batches(
            job.runtime, sample, partial(_search, job.task, None, checkpoint), schema, 1
        )

    if endpoint and endpoint.is_on_driver:
        choice = relay(job.runtime, endpoint, [_ALL], run_round, PANEL_CHOICE)
    else:
        search = partial(_search, job.task, endpoint, None)
        choice = map_batches(job.runtime, sample, search, PANEL_CHOICE.schema(), 1)
    job.write(PANEL_CHOICE, choice)


def _search(
    task: Task, endpoint: Endpoint | None, checkpoint: Checkpoint | None, rows: pd.DataFrame
) -> Iterator[Block]:
    combos = [case.combo for case in _live_cases(rows, task)]
    try:
        yield {"choice": encode(choose_global_recipe(combos, task, endpoint, checkpoint))}
    except PausedError as paused:
        yield {"combo": _ALL, "checkpoint": encode(paused.checkpoint)}


def _carried_recipe(job: Job, previous: Job) -> Candidate:
    """The stored one, unless it needs what the settings no longer give."""
    stored = choice.candidate if (choice := panel_choice(previous)) else USUAL
    lacks_regressor = set(stored.recipe.regressors) - set(job.settings.external_regressors)
    lacks_holidays = stored.recipe.holidays and not job.settings.holiday_country
    return USUAL if lacks_regressor or lacks_holidays else stored


def _store_choice(job: Job, candidate: Candidate) -> None:
    job.write(PANEL_CHOICE, pa.table({"choice": [encode(PanelChoice(candidate))]}))

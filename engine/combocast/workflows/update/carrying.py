"""Carry over from the previous version what an update need not work out again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from combocast.agent.combo import without_fitting
from combocast.core.calendar import periods_of
from combocast.core.codec import decode, encode
from combocast.core.outcome import Backtest, Folds, Outcome, Trial
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.models.defaults import BENCHMARK, LAST_RESORT
from combocast.models.panel import GLOBAL_MODEL
from combocast.tables.accuracy import CARRIED
from combocast.tables.results import BACKTESTS
from combocast.tables.work import OUTCOMES, SERIES
from combocast.workflows.batches import Block, light_batches, map_batches
from combocast.workflows.job import Job
from combocast.workflows.update.folds import folds_among, roll_origins
from combocast.workflows.update.restating import restated_from


def panel_origins(job: Job, previous: Job) -> list[int]:
    query = "SELECT DISTINCT origin FROM {backtests} WHERE is_best"
    dates = job.runtime.collect(job.runtime.sql(query, backtests=previous.read(BACKTESTS)))
    stored = periods_of(list(dates["origin"]), job.layout.date_type).tolist()
    return roll_origins(stored, previous.layout.end, job.layout.end, job.settings.task)


def carry_over(job: Job, previous: Job, origins: list[int]) -> None:
    if job.count(CARRIED):
        return
    job.progress.stage(f"Comparing with version {previous.version}")
    pairs = job.runtime.sql(
        """
        SELECT now.combo, now.series, earlier.series AS old_series, outcome
        FROM {now} AS now
        LEFT JOIN {earlier} AS earlier ON now.combo = earlier.combo
        LEFT JOIN {outcomes} AS outcomes ON now.combo = outcomes.combo
        """,
        now=job.read(SERIES),
        earlier=previous.read(SERIES),
        outcomes=previous.read(OUTCOMES),
    )
    carrier = _Carrier(job.settings.task, origins)
    batches = light_batches(job.runtime, job.run.combos)
    job.write(CARRIED, map_batches(job.runtime, pairs, carrier, CARRIED.schema(), batches))


@dataclass(frozen=True)
class _Carrier:
    task: Task
    origins: list[int]  # shared by the panel, as reconciliation needs

    def __call__(self, rows: pd.DataFrame) -> Iterator[Block]:
        for row in rows.itertuples():
            combo = decode(Combo, row.series)
            old = None if pd.isna(row.old_series) else decode(Combo, row.old_series).series
            if old is None or not len(old.observed):
                block = self._start(combo)
            else:
                block = self._continue(combo, old, decode(Outcome, row.outcome))
            if without_fitting(combo, self.task):
                action = "discontinued" if combo.discontinued else "skipped"
                block = {**block, "action": action, "lacks_from": None}
            yield {"combo": combo.name, **block}

    def _start(self, combo: Combo) -> Block:
        folds = folds_among(combo.series, self.origins, combo.series.start, self.task)
        return _block("new", Outcome("ok", folds=folds))

    def _continue(self, combo: Combo, old: Series, stored: Outcome) -> Block:
        series = combo.series
        used = {name for one in stored.members for name in one.candidate.recipe.regressors}
        restated = restated_from(old, series, used)
        folds = self._folds(series, stored, old.end)
        standing = [one for one in folds.origins if restated is None or one < restated]
        carried = replace(_fits_at(standing, stored, old.end, self.task.horizon), folds=folds)
        if _is_a_choice(stored):
            decision = replace(stored.decision, transcript=())  # its tokens were counted then
            members = tuple(replace(member, summary=()) for member in stored.members)
            # The facts last as long as the holdout, so they are about a horizon old at most.
            is_alike = restated is None and old.regressors.keys() == series.regressors.keys()
            eda = stored.eda if is_alike and folds.holdout == stored.folds.holdout else ()
            carried = replace(carried, members=members, decision=decision, eda=eda)
        block = _block("refitted" if carried.members else "defaults", carried)
        date = None if restated is None else series.calendar.dates(restated).item()
        return {**block, "restated_from": date}

    def _folds(self, series: Series, stored: Outcome, issued_at: int) -> Folds:
        if not _is_a_choice(stored):
            return folds_among(series, self.origins, series.start, self.task)
        own = [one for one in self.origins if one in stored.backtest or one >= issued_at]
        unseen_from = issued_at if stored.folds.holdout is None else stored.folds.holdout
        return folds_among(series, own, unseen_from, self.task)


def _is_a_choice(stored: Outcome) -> bool:
    """Otherwise the series gets the default models, more of which fit as it grows."""
    candidates = [member.candidate for member in stored.members]
    gave_up = stored.status == "fallback" and candidates == [LAST_RESORT]
    return bool(candidates and stored.folds.search) and not gave_up


def _fits_at(origins: list[int], stored: Outcome, issued_at: int, horizon: int) -> Outcome:
    """The members' and the blend's forecasts from these origins, the issued one among them."""

    def kept(backtest: Backtest) -> Backtest:
        wanted = (origin for origin in origins if len(backtest.get(origin, ())) >= horizon)
        return {origin: backtest[origin][:horizon] for origin in wanted}

    if stored.forecast is None or not stored.members:
        return Outcome("ok")
    tried = {trial.candidate: trial for trial in stored.trials}
    trials = {BENCHMARK: tried.get(BENCHMARK, Trial(BENCHMARK, {}))}
    for member in stored.members:
        trial = tried.get(member.candidate, Trial(member.candidate, {}))
        trials[member.candidate] = replace(
            trial, backtest={**trial.backtest, issued_at: member.forecast}
        )
    return Outcome(
        "ok",
        backtest=kept({**stored.backtest, issued_at: stored.forecast}),
        trials=tuple(replace(trial, backtest=kept(trial.backtest)) for trial in trials.values()),
    )


def _block(action: str, carried: Outcome) -> Block:
    lacking = set(carried.folds.origins)
    for trial in carried.trials:
        if trial.candidate.model == GLOBAL_MODEL:
            lacking -= trial.backtest.keys()
    models = {member.candidate.model for member in carried.members}
    lacks_from = min(lacking) if lacking and (not models or GLOBAL_MODEL in models) else None
    return {"action": action, "lacks_from": lacks_from, "outcome": encode(carried)}

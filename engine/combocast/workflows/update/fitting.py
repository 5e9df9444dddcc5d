"""Refit the stored choices, the global model first; or search again, starting from them."""

import pandas as pd
import pyarrow as pa

from combocast.agent.refit import Refit
from combocast.core.candidate import Candidate
from combocast.core.codec import encode
from combocast.core.outcome import PanelChoice
from combocast.models.panel import GLOBAL_MODEL
from combocast.tables.accuracy import CARRIED, REFITS
from combocast.tables.work import FOUNDATION, OUTCOMES, PANEL, PANEL_CHOICE
from combocast.workflows.foundation_stage import foundation_stage
from combocast.workflows.job import Job
from combocast.workflows.panel_stage import fit_cohorts, panel_choice
from combocast.workflows.search_stage import checked_endpoint, search_stage
from combocast.workflows.series_stage import series_stage
from combocast.workflows.update.checks import mark_searched


def refit_stage(job: Job, previous: Job, origins: list[int]) -> None:
    if job.settings.uses_global_model and not job.count(PANEL):
        job.progress.stage("Fitting the global model")
        choice = PanelChoice(_global_candidate(previous))
        job.write(PANEL_CHOICE, job.runtime.frame(pa.table({"choice": [encode(choice)]})))
        fit_cohorts(job, choice.candidate, [job.layout.end, *_lacking(job, origins)])
    if not job.count(FOUNDATION):
        foundation_stage(job, job.read(CARRIED))
    series_stage(job, Refit(job.settings.task), previous=job.read(CARRIED), into=REFITS)


def keep_refits(job: Job) -> None:
    job.write(OUTCOMES, job.read(REFITS))


def search_again(job: Job) -> None:
    """Every series, so that the panel still shares its folds."""
    endpoint = checked_endpoint(job.runtime, job.settings)
    if not job.count(OUTCOMES):
        if choice := panel_choice(job):
            job.progress.stage("Fitting the global model for a new search")
            fit_cohorts(job, choice.candidate)
        foundation_stage(job)
    search_stage(job, endpoint, job.read(REFITS))
    mark_searched(job)


def _global_candidate(previous: Job) -> Candidate:
    """The stored one, unless it needs what the settings no longer give."""
    settings, usual = previous.settings, Candidate(GLOBAL_MODEL)
    stored = choice.candidate if (choice := panel_choice(previous)) else usual
    lacks_regressor = set(stored.recipe.regressors) - set(settings.external_regressors)
    lacks_holidays = stored.recipe.holidays and not settings.holiday_country
    return usual if lacks_regressor or lacks_holidays else stored


def _lacking(job: Job, origins: list[int]) -> list[int]:
    """The past origins at which some series has no standing forecast from the global model."""
    query = "SELECT min(lacks_from) AS origin FROM {carried}"
    first = job.runtime.collect(job.runtime.sql(query, carried=job.read(CARRIED)))["origin"].iloc[0]
    return [] if pd.isna(first) else [origin for origin in origins if origin >= first]

"""When an update has nothing to do, and when it must stop and leave the work to a search."""

import logging
from dataclasses import replace

from combocast.core.errors import UserError
from combocast.inputs import Input
from combocast.inputs.wording import some
from combocast.project.runs import complete_runs
from combocast.project.versions import Request
from combocast.runtime import Frame
from combocast.settings.update import UpdateSettings
from combocast.tables.results import INPUT_DATA
from combocast.workflows.job import Job
from combocast.workflows.update.checks import Checks, first_failure

_WHEN_TO_SEARCH = (*UpdateSettings.model_fields, "max_iter", "weighted_mape_goal")


def is_up_to_date(previous: Job, request: Request) -> bool:
    """Straight after a search, it makes no odds when or how far an update would search again."""
    fitted = [run for run in complete_runs(previous.runtime) if run.kind != "reconcile"][-1]
    ignored = _WHEN_TO_SEARCH if fitted.kind == "iterate" else ()
    before = previous.run.read_settings()
    settings = request.settings.model_copy(
        update={name: before[name] for name in ignored if name in before}
    )
    same = replace(request, kind=previous.run.kind, settings=settings)
    return same.fingerprint == previous.run.fingerprint


def refuse_other_series(previous: Job) -> None:
    layout, settings = previous.layout, previous.settings
    compared = {
        "combo_variables": ([key.name for key in layout.keys], list(settings.combo_variables)),
        "date_type": (layout.date_type, settings.date_type),
    }
    for name, (before, now) in compared.items():
        if before != now:
            cause = f"{name} was {before} and is {now}, so the stored choices are for other series."
            raise _stop(previous, cause, f"Change {name} back")


def refuse_older_history(previous: Job, data: Input) -> None:
    if data.layout.end < previous.layout.end:
        cause = (
            f"The history ends on {data.layout.hist_end_date}, but the stored choices have seen "
            f"it up to {previous.layout.hist_end_date}."
        )
        raise _stop(previous, cause, "Check input_data and hist_end_date")


def warn_of_lost_history(previous: Job, data: Input) -> None:
    before, now = (_count(previous, "*", one) for one in (previous.read(INPUT_DATA), data.frame))
    if now < before / 2:
        logging.getLogger("combocast").warning(
            "The input has %s values, where version %s had %s. An update fits on these alone, so "
            "give it the whole history.",
            f"{now:,}",
            previous.version,
            f"{before:,}",
        )


def limit_new_series(previous: Job, data: Input) -> None:
    new = previous.runtime.sql(
        """
        SELECT combo, count(*) OVER () AS combos FROM (
            SELECT combo FROM {now} WHERE target IS NOT NULL
            EXCEPT SELECT combo FROM {earlier} WHERE target IS NOT NULL
        ) AS fresh ORDER BY combo LIMIT 3
        """,
        now=data.frame,
        earlier=previous.read(INPUT_DATA),
    )
    first = previous.runtime.collect(new)
    if len(first) and (excess := _excess(previous, count := int(first["combos"].iloc[0]))):
        cause = f"{count:,} series are new ({some(first['combo'], count)}), {excess}"
        raise _stop(previous, cause, "If keys were renamed, change them back")


def limit_failures(job: Job, previous: Job, checks: Checks) -> None:
    count = checks.actions["failed"]
    if count and (excess := _excess(previous, count)):
        cause = (
            f"{count:,} series could not be refitted, {excess} For example, {first_failure(job)}"
        )
        raise _stop(previous, cause, "Check that the input holds the whole history")


def _excess(previous: Job, count: int) -> str | None:
    settings = previous.settings
    existing = _count(previous, "DISTINCT combo", previous.read(INPUT_DATA))
    if count <= settings.max_default_series or count / existing <= settings.max_default_share:
        return None
    return (
        f"more than {settings.max_default_series:,} (max_default_series) and than "
        f"{settings.max_default_share:.0%} (max_default_share) of the {existing:,} existing ones."
    )


def _count(job: Job, what: str, rows: Frame) -> int:
    query = f"SELECT count({what}) AS n FROM {{given}} WHERE target IS NOT NULL"
    return int(job.runtime.collect(job.runtime.sql(query, given=rows))["n"].iloc[0])


def _stop(previous: Job, cause: str, remedy: str) -> UserError:
    return UserError(
        f"{cause} Version {previous.version} is still current. {remedy}, or search afresh with "
        "`combocast iterate` (in Python, iterate_forecast with overwrite=True in set_agent_info)."
    )

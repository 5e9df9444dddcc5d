"""Read and validate the input, fit nothing, and say what a job would do and cost."""

import pandas as pd

from combocast.agent.combo import without_fitting
from combocast.agent.notes.reader import in_batches
from combocast.agent.planners import usual_tokens
from combocast.effects.explaining import explain
from combocast.effects.suggestions import likely_events
from combocast.inputs import Input, combos_from_rows
from combocast.inputs.combos import keys_named
from combocast.inputs.fiscal_table import with_fiscal_table
from combocast.inputs.placed_events import discontinued, share_a_leaf
from combocast.inputs.wording import counted
from combocast.pipeline.notes.agenda import usual_review_tokens
from combocast.pipeline.notes.job_notes import TOKENS_PER_CHAT
from combocast.pipeline.totals.hierarchy import describe_hierarchy, find_structure
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings
from combocast.statements.budget import describe_budget
from combocast.statements.event_placer import describe_events
from combocast.statements.other_forecasts import read_other_forecasts
from combocast.storage.delta import require_hard_links
from combocast.summaries.likely_renames import likely_successions
from combocast.summaries.suggestions import advice_on_renames, advice_on_stretches
from combocast.workflows.estimate import seconds_for
from combocast.workflows.intake import Frames, Intake, take_in

_SERIES_LOOKED_AT = 100
_UNITS = {"hours": 3600, "minutes": 60, "seconds": 1}


def check(settings: Settings) -> list[tuple[str, str]]:
    """Findings, each a label and its text."""
    if settings.engine == "local":
        require_hard_links(settings.project_root)
    with open_runtime(settings) as runtime:
        settings = with_fiscal_table(runtime, settings)
        intake = take_in(runtime, settings, "iterate", Frames())
        data = intake.input
        structure = find_structure(runtime, settings, data.layout, data.frame)
        counts = structure.nodes_by_level(data.frame)
        hierarchy = describe_hierarchy(structure, settings, counts)
        workers, hints = runtime.workers, _suggestions(runtime, settings, intake)
        hints["Budget"] = describe_budget(intake.plan.budget)
        hints["Notes"] = _notes(intake)
        hints["Others"] = " ".join(x.describe() for x in read_other_forecasts(intake.events.names))
    series = sum(counts.values()) - intake.skipped
    if intake.plan.overrides:
        hierarchy += f"; {counted(len(intake.plan.overrides), 'override')}"
    return [
        *intake.input.profile.describe(),
        ("Hierarchy", hierarchy),
        *(("Event", text) for text in describe_events(intake.events, intake.input.layout)),
        *((label, text) for label, text in hints.items() if text),
        ("To be skipped", f"{intake.skipped:,} series with no recent value"),
        ("Time", _time(settings, data, series, workers)),
        ("Tokens", _tokens(settings, series, data.profile.combos - intake.skipped)),
    ]


def _suggestions(runtime: Runtime, settings: Settings, intake: Intake) -> dict[str, str]:
    """A job looks for stretches in every series. That is too slow here, so in the largest."""
    layout, rows = intake.input.layout, intake.input.frame
    query = f"""
        SELECT * FROM {{given}} WHERE combo IN (
            SELECT combo FROM {{given}} GROUP BY combo
            ORDER BY sum(abs(target)) DESC, combo LIMIT {_SERIES_LOOKED_AT}
        )
    """
    largest = runtime.collect(runtime.sql(query, given=rows))
    combos = combos_from_rows(largest, layout, settings, intake.events.placed)
    stretches = [
        {**dict(zip(layout.stored_keys, combo.keys, strict=True)), **vars(fact)}
        for combo in combos
        if len(combo.series.observed) and not without_fitting(combo, settings.task)
        for fact in likely_events(explain(combo.series, settings.task))
    ]
    stated = [*intake.events.placed, *discontinued(settings, layout)]
    explained = [one.keys for one in stated if one.event.kind == "launch" or one.event.last is None]
    renames = [
        one
        for one in likely_successions(runtime, layout, rows)
        if not any(share_a_leaf(keys_named(x), y) for y in explained for x in (one.old, one.new))
    ]
    return {
        "Likely renames": advice_on_renames(renames, layout) if renames else "",
        "Likely events": advice_on_stretches(pd.DataFrame(stretches), layout, len(stretches)),
    }


def _notes(intake: Intake) -> str:
    job_notes = intake.job_notes
    if not job_notes.settings.llm_events:
        return ""
    chats = len(list(in_batches(job_notes.for_reader))) + len(job_notes.for_reviews)
    return (
        f"{len(job_notes.notes):,}, of which {len(job_notes.unread):,} are new. They take roughly "
        f"{chats * TOKENS_PER_CHAT:,} tokens, and {TOKENS_PER_CHAT:,} for each further review"
    )


def _time(settings: Settings, data: Input, series: int, workers: int) -> str:
    seconds = seconds_for(settings, data.layout, series, data.profile.span, workers)
    unit, length = next(unit for unit in _UNITS.items() if seconds >= 3 * unit[1])
    untimed = {"the LLM's": settings.llm, "the foundation models'": settings.foundation_models}
    more = " and ".join(name for name, is_used in untimed.items() if is_used)
    span = f"roughly {seconds / length:,.0f} {unit} on {counted(workers, 'core')}"
    return f"{span}, plus {more}" if more else span


def _tokens(settings: Settings, series: int, leaves: int) -> str:
    """Without those of notes."""
    reviews, blind = usual_review_tokens(settings, leaves)
    is_searched = settings.llm is not None and settings.effort != "fast"
    searches = (series + 1) * usual_tokens(settings.task) * is_searched
    if not (tokens := searches + reviews + blind):
        return "none for the search" if settings.llm_events else "none: no LLM will be called"
    parts = {"searches": searches, "reviews": reviews, "blind reviews": blind}
    text = f"roughly {tokens:,} ({', '.join(f'{parts[x]:,} for {x}' for x in parts if parts[x])})"
    if (budget := settings.token_budget) is not None and budget < tokens:
        text = f"about {budget:,}, the token_budget; every combo would need {text}"
    return text + f"; then roughly {reviews:,} an update" * bool(reviews)

"""What an update tells its user: what changed, what got worse and what came as a surprise."""

import logging
from collections.abc import Mapping

from scipy.special import bdtrc

from combocast.inputs.wording import amount, counted, quoted
from combocast.pipeline.earlier import as_renamed, renames_by_version
from combocast.pipeline.job import Job
from combocast.pipeline.track_record.degradation import UpdateCounts
from combocast.pipeline.track_record.scoring import issued_accuracy
from combocast.project.runs import Run, earlier_runs, last_close
from combocast.project.version import Version
from combocast.report.record import statement_scores
from combocast.scorecard.card import PER_COMBO
from combocast.summaries.ranking import first_rows
from combocast.summaries.summary import labelled
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.intervals import INTERVALS
from combocast.tables.notes import LLM_FORECASTS
from combocast.tables.results import FORECASTS

_NAMED = 10
_RANKED = 3
_GROUPS = {
    "New": "action = 'new'",
    "Ended": "has_ended",
    "Vanished": "action = 'vanished'",
    "Failed": "action = 'failed'",
    "Restated": "restated_from IS NOT NULL",
}
# Intervals are never exact, so a shock must be unlikely even for ones that hold only 90%.
_TOLERATED_MISSES = 0.1
_CHANCE = 0.01

_log = logging.getLogger("combocast")


def update_lines(job: Job, previous: Version) -> list[str]:
    """The summary's lines. Those that call for action are logged as warnings too."""
    checks, is_comparable = UpdateCounts.of(job), job.run.has_same_subject(previous.run)
    texts = {
        "Updated": f"{counted(checks.actions['refitted'], 'stored choice')} refitted, from "
        f"version {previous.version} to history that ends on {job.layout.hist_end_date}",
        **{label: _named(job, where) for label, where in _GROUPS.items()},
        "No drivers": _unknown_regressors(job),
        "Degraded": _degradation(job, checks),
    }
    if is_comparable:
        close = _last_close(job, previous)
        texts["Outside 95%"] = _surprises(close)
        texts["As issued"] = _track_record(issued_accuracy(job))
        texts["Intervals"] = _widening(job.run.widening, previous.run)
        texts |= _statements_scored(job)
        texts["LLM scored"] = _llm_scored(job)
        texts["Moved most"] = _movers(job, close)
    else:
        texts["Not scored"] = "earlier forecasts were of another target_variable"
    return labelled(texts)


def _last_close(job: Job, previous: Version) -> Version:
    """As `compare` chooses it, so that a second update in a month still says what moved."""
    run = last_close(job.runtime, job.run) or previous.run
    return as_renamed(job.runtime, run, job.settings, renames_by_version(job)[job.version])


def _widening(factor: float, previous: Run) -> str:
    """The factor is carried over, so it does not say how often the issued intervals held."""

    def width(times: float) -> str:
        return f"{abs(times - 1):.0%} {'wider' if times > 1 else 'narrower'}"

    if abs(factor - 1) < 0.005:
        return ""
    text, was = f"{width(factor)} than the backtests suggest", previous.widening
    if abs(was - 1) >= 0.005:
        text += f", and {width(was)} in version {previous.agent_version}"
    return f"{text}; each update adjusts them a little, by its new actuals alone"


def _unknown_regressors(job: Job) -> str:
    if not job.layout.regressors:
        return ""
    query = "SELECT DISTINCT combo, unknown_regressors FROM {_plans} WHERE unknown_regressors <> ''"
    lacking, count = first_rows(job, query, "combo", _RANKED)
    if not count:
        return ""
    text = f"{counted(count, 'combo')} relied on future values that the input no longer has: "
    text += "; ".join(f"{row.combo} on {row.unknown_regressors}" for row in lacking.itertuples())
    _log.warning(
        "%s. Their accuracy was measured again without them. Add rows for the whole horizon, with "
        "the regressors filled in and the target blank.",
        text,
    )
    return text


def _named(job: Job, where: str) -> str:
    query = f"SELECT combo FROM {{update_checks}} WHERE {where}"
    first, count = first_rows(job, query, "combo", _NAMED)
    more = count - len(first)
    return "; ".join(first["combo"]) + (f" and {more:,} more (see update_checks)" if more else "")


def _degradation(job: Job, checks: UpdateCounts) -> str:
    if not checks.compared:
        return ""
    text = (
        f"{checks.degraded:,} of {counted(checks.compared, 'combo')} "
        f"({checks.degraded / checks.compared:.0%}) have a backtest over "
        f"{job.settings.degradation_threshold:.0%} worse than in recent versions"
    )
    if not checks.is_degraded:
        return text
    if job.settings.allow_iterate_forecast:
        return f"{text}, so the agent searched again"
    _log.warning(
        "Accuracy has degraded: %s. Run `combocast iterate`, or set allow_iterate_forecast.", text
    )
    return f"{text}; a new search is advised"


def _surprises(previous: Version) -> str:
    misses = f"SELECT * FROM {{forecast_accuracy}} WHERE NOT {INTERVALS[-1].within}"
    worst, outside = first_rows(previous, misses, "abs(error) DESC, combo, `date`", _RANKED)
    if not outside:
        return ""
    arrived = previous.count(FORECAST_ACCURACY)
    examples = "; ".join(
        f"{row.combo} was {amount(row.actual)} on {row.date}, forecast {amount(row.forecast)}"
        for row in worst.itertuples()
    )
    count = f"{outside:,} of {counted(arrived, 'new actual')}"
    if bdtrc(outside - 1, arrived, _TOLERATED_MISSES) >= _CHANCE:  # the binomial tail
        return f"{count}: {examples}"
    _log.warning(
        "%s fell outside the issued 95%% interval, too many for chance. Look for a shock or a "
        "fault in the data; forecast_accuracy lists them.",
        count,
    )
    return f"{count}, too many for chance: {examples}"


def _track_record(issued: Mapping[str, float]) -> str:
    wordings = {
        "issued_wmape": PER_COMBO + " {:.1%}",
        "issued_bias": "bias {:+.1%}",
        "issued_value_added": "value added over seasonal naive {:+.0%}",
        "issued_coverage_80": "the 80% interval held {:.0%}",
    }
    parts = [wording.format(issued[name]) for name, wording in wordings.items() if name in issued]
    if issued.get("issued_model_wmape") != issued.get("issued_wmape"):
        parts[0] += f" ({issued['issued_model_wmape']:.1%} without overrides)"
    points = counted(int(issued["issued_points"]), "forecast")
    return f"{', '.join(parts)} ({points} scored)" if parts else ""


def _statements_scored(job: Job) -> dict[str, str]:
    rows = statement_scores(job, earlier_runs(job.runtime, job.run), _NAMED)
    texts: dict[str, list[str]] = {"Hurt": [], "Helped": []}
    for row in rows:
        label, verb = ("Helped", "cut") if row["gain"] > 0 else ("Hurt", "raised")
        why = f" {quoted(row['reason'])}" if row["reason"] else ""
        texts[label] += [
            f"{row['kind']}{why} on {row['node']} (id {row['statement']}) {verb} the error"
            f"{' of ' + row['measure'] if row['measure'] else ''} by {amount(abs(row['gain']))}"
        ] * bool(row["gain"])
    return {label: "; ".join(parts) for label, parts in texts.items()}


def _llm_scored(job: Job) -> str:
    """A superseded version may have paid for the events that a later one applied."""
    if not job.runtime.exists(LLM_FORECASTS.name):
        return ""
    query = """
        SELECT sum(CASE WHEN NOT is_superseded THEN llm_value_added END),
            sum(CASE WHEN NOT is_superseded THEN abs(forecast_without_llm - actual) END),
            sum(llm_tokens)
        FROM {scores}
    """
    sums = job.query(query, scores=job.read_all(FORECAST_ACCURACY)).astype(float).fillna(0)
    gain, error, tokens = sums.iloc[0]
    if not (gain and error):
        return ""
    verb = "cut" if gain > 0 else "raised"
    change = f"{verb} the error by {abs(gain) / error:.1%}"
    return f"its events and revisions {change}, for {tokens:,.0f} tokens"


def _movers(job: Job, previous: Version) -> str:
    """By the total over the dates that both versions forecast, which only a flow has."""
    if job.layout.measures.lead.kind != "flow":
        return ""
    largest = job.leading.query(
        f"""
        SELECT * FROM (
            SELECT now.combo, sum(earlier.forecast) AS was,
                sum(now.forecast - earlier.forecast) AS move
            FROM {{forecasts}} AS now JOIN {{earlier}} AS earlier
            ON now.combo = earlier.combo AND now.`date` = earlier.`date` GROUP BY now.combo
        ) AS totals
        WHERE abs(move) > 1e-9 * abs(was) ORDER BY abs(move) DESC, combo LIMIT {_RANKED}
        """,
        earlier=previous.read(FORECASTS),
    )
    movers = "; ".join(
        f"{row.combo} {amount(row.move, '+')}"
        + (f" ({row.move / abs(row.was):+.1%})" if row.was else "")
        for row in largest.itertuples()
    )
    return movers and f"{movers}, since version {previous.version}"

"""The tables that the update job adds."""

from combocast.tables.intervals import INTERVALS
from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, WHOLE, Table
from combocast.tables.work import OUTCOMES

FORECAST_ACCURACY = Table(
    "forecast_accuracy",
    "Forecasts as they were issued, beside the actuals that came later: a row per version, combo "
    "and horizon. agent_version is the version that issued the forecast, so the newest has no "
    "rows. error is forecast - actual (bias is sum(error) / sum(abs(actual))), and model_error "
    "the same before overrides. value_added is seasonal naive's absolute error less the "
    "forecast's. When pooling versions, leave out is_superseded: a later version was issued from "
    "the same origin. event_amount is what the stated events added to the forecast, and "
    "event_value_added how much smaller they made its error: above zero, they helped. "
    "forecast_without_llm is model_forecast without the LLM's events and revisions, "
    "llm_value_added how much smaller those made the error, and llm_tokens the row's share of "
    "their cost. review_amount is what its revisions alone added. A key with the name of one of "
    "these columns has key_ in front.",
    {
        "combo": TEXT,
        "origin": DATE,
        "date": DATE,
        "horizon": WHOLE,
        "actual": NUMBER,
        "forecast": NUMBER,
        "model_forecast": NUMBER,
        "naive_forecast": NUMBER,
        "error": NUMBER,
        "model_error": NUMBER,
        "naive_error": NUMBER,
        "value_added": NUMBER,
        **{interval.within: FLAG for interval in INTERVALS},
        "is_superseded": FLAG,
        "events": TEXT,
        "event_amount": NUMBER,
        "event_value_added": NUMBER,
        "forecast_without_llm": NUMBER,
        "llm_value_added": NUMBER,
        "llm_tokens": NUMBER,
        "review_amount": NUMBER,
    },
    keyed=True,
)
OTHER_ACCURACY = Table(
    "other_accuracy",
    "The forecasts in the setting other_forecasts, where actuals have come: a row per source (its "
    "name), combo or total, origin and horizon. agent_version is the version that we issued from "
    "that origin. To compare on the same points, join forecast_accuracy on agent_version, combo "
    "and horizon. Beside each total that they state is ours, with the source 'combocast'. "
    "Filter on level before summing. A key called source is key_source here.",
    {
        "combo": TEXT,
        "level": TEXT,
        "is_leaf": FLAG,
        "source": TEXT,
        "origin": DATE,
        "date": DATE,
        "horizon": WHOLE,
        "actual": NUMBER,
        "forecast": NUMBER,
        "error": NUMBER,
    },
    keyed=True,
)
STATEMENT_ACCURACY = Table(
    "statement_accuracy",
    "Each event and override, scored where actuals have come: a row per statement (its id), "
    "version that issued the forecast, combo and date. node is what it was stated for. added is "
    "what it added to the forecast, and value_added how much smaller that made the error: below "
    "zero, it hurt. When pooling versions, leave out is_superseded. measure is null unless the "
    "project has several, which must not be summed.",
    {
        "statement": TEXT,
        "kind": TEXT,
        "node": TEXT,
        "reason": TEXT,
        "measure": TEXT,
        "combo": TEXT,
        "date": DATE,
        "horizon": WHOLE,
        "added": NUMBER,
        "value_added": NUMBER,
        "is_superseded": FLAG,
    },
)
# Filed under the versions that issued them.
SCORES = (FORECAST_ACCURACY, STATEMENT_ACCURACY, OTHER_ACCURACY)
UPDATE_CHECKS = Table(
    "update_checks",
    "What an update found, a row per combo of it or of the version before. action is 'refitted', "
    "'new', 'defaults' (too short for a choice of its own), 'failed', 'discontinued', 'skipped' "
    "or 'vanished'. restated_from is the first date whose history changed. has_ended marks a combo "
    "whose rows have just stopped. is_degraded compares backtest_wmape with baseline_wmape, its "
    "mean over earlier versions; both are fractions. plan is 'reuse', 'refit', 'default', 'search' "
    "or 'none', and reason says why.",
    {
        "combo": TEXT,
        "action": TEXT,
        "restated_from": DATE,
        "has_ended": FLAG,
        "backtest_wmape": NUMBER,
        "baseline_wmape": NUMBER,
        "is_degraded": FLAG,
        "searched_again": FLAG,
        "plan": TEXT,
        "reason": TEXT,
    },
)

PLANS = Table(
    "_plans",
    "What an update did with each combo. A job that was resumed may have stored it twice.",
    {
        "combo": TEXT,
        "action": TEXT,
        "restated_from": DATE,
        "plan": TEXT,
        "reason": TEXT,
        "unknown_regressors": TEXT,
    },
)
REPLACED = Table("_replaced", "An update's refits, if it then searches again.", OUTCOMES.columns)

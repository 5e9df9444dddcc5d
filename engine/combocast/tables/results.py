"""The tables that every job writes for its users."""

from combocast.tables.intervals import BOUNDS
from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, TIME, WHOLE, Table

FORMAT_VERSION = 2

_TOKENS = {"input_tokens": WHOLE, "output_tokens": WHOLE, "tokens": WHOLE}
_ACCURACY = {
    "weighted_mape": NUMBER,
    "naive_wmape": NUMBER,
    "holdout_wmape": NUMBER,
    "holdout_naive_wmape": NUMBER,
}
_FACT = {"section": TEXT, "name": TEXT, "value": NUMBER, "text": TEXT}

RUNS = Table(
    "runs",
    "One row per version. The current one is the newest whose status is 'complete'. A 'held' one "
    "was never published, for the reasons in findings, and a 'withdrawn' one was taken back.",
    {
        "run_id": TEXT,
        "kind": TEXT,
        "status": TEXT,
        "format_version": WHOLE,
        "based_on": WHOLE,
        "settings": TEXT,
        "layout": TEXT,
        "input_fingerprint": TEXT,
        "fingerprint": TEXT,
        "hist_end_date": DATE,
        "started_at": TIME,
        "finished_at": TIME,
        "combos": WHOLE,
        **_ACCURACY,
        **_TOKENS,
        "mlflow_run_id": TEXT,
        "follows": WHOLE,
        "gate": TEXT,
        "findings": TEXT,
        "expected_wmape": NUMBER,
        "widening": NUMBER,
        "events_fingerprint": TEXT,
        "plan_fingerprint": TEXT,
    },
)
INPUT_DATA = Table(
    "input_data",
    "The validated input: one row per combo and date, with any regressors after the target.",
    {"combo": TEXT, "date": DATE, "target": NUMBER},
    keyed=True,
)
FORECASTS = Table(
    "forecasts",
    "The forecast per combo and future date, with 80% and 95% intervals. "
    "model_forecast is the value before a planner's overrides. expected_value is the mean of what "
    "may happen, and so the figure to add up; forecast is usually the median.",
    {
        "combo": TEXT,
        "date": DATE,
        "horizon": WHOLE,
        "forecast": NUMBER,
        **BOUNDS,
        "model_forecast": NUMBER,
        "expected_value": NUMBER,
    },
    keyed=True,
)
CURRENT_FORECAST = Table(
    "current_forecast",
    "The newest complete version's rows of forecasts.",
    FORECASTS.columns,
    keyed=True,
)
FORECAST_COMPONENTS = Table(
    "forecast_components",
    "Why each forecast is what it is: for a combo and date, the amounts add up to it. component is "
    "'baseline', the name of a holiday, regressor or other effect, 'skew' (with "
    "point_forecast), 'reconciliation' or 'overrides'.",
    {"combo": TEXT, "date": DATE, "component": TEXT, "amount": NUMBER},
)
FORECAST_QUANTILES = Table(
    "forecast_quantiles",
    "With the quantiles setting: a row per combo or total, future date and quantile. The actual "
    "has the chance `quantile` of being at most value. Never add quantiles up.",
    {"combo": TEXT, "date": DATE, "quantile": NUMBER, "value": NUMBER, "is_leaf": FLAG},
)
LEAD_TIME_DEMAND = Table(
    "lead_time_demand",
    "With the lead_time setting: each combo's demand over its next lead_time periods. value is "
    "enough with the chance service_level, and safety_stock is value less mean.",
    {"combo": TEXT}
    | dict.fromkeys(("lead_time", "service_level", "mean", "value", "safety_stock"), NUMBER),
)
BEST_RUNS = Table(
    "best_runs",
    "One row per combo: what was chosen, why, and how accurate it was. Errors are fractions. "
    "weighted_mape is the score that the search saw; holdout_wmape is from unseen periods; "
    "the naive columns give seasonal naive's error on the same periods. "
    "expected_wmape is the error to expect of the forecast itself. "
    "best_model is the blend's heaviest member, and members is JSON.",
    {
        "combo": TEXT,
        "status": TEXT,
        "reason": TEXT,
        "planner": TEXT,
        "committed": FLAG,
        "best_model": TEXT,
        "members": TEXT,
        **_ACCURACY,
        "regressors_kept": TEXT,
        "regressors_dropped": TEXT,
        "rationale": TEXT,
        **_TOKENS,
        "seconds": NUMBER,
        "expected_wmape": NUMBER,
    },
    keyed=True,
)
BACKTESTS = Table(
    "backtests",
    "Out-of-sample forecasts beside actuals, per combo, candidate, origin and date. is_best "
    "marks what is issued: candidate 'blend', or 'issued' where reconciling or a formula changes "
    "that. is_holdout marks the periods unseen by the search.",
    {
        "combo": TEXT,
        "candidate": TEXT,
        "origin": DATE,
        "date": DATE,
        "horizon": WHOLE,
        "actual": NUMBER,
        "forecast": NUMBER,
        "is_best": FLAG,
        "is_holdout": FLAG,
    },
)
EDA = Table("eda", "Facts about each combo's history.", {"combo": TEXT, **_FACT})
MODEL_SUMMARIES = Table(
    "model_summaries",
    "Each blend member's weight, recipe, fitted parameters and feature importances.",
    {"combo": TEXT, "candidate": TEXT, "model": TEXT, "weight": NUMBER, **_FACT},
)
TRANSCRIPTS = Table(
    "transcripts",
    "Each step of each chat, tool results included. chat is null for a search, and otherwise "
    "'review', 'blind review' or, with no combo, the reading of a batch of notes, as in 'notes 1'.",
    {
        "combo": TEXT,
        "step": WHOLE,
        "role": TEXT,
        "tool": TEXT,
        "content": TEXT,
        "input_tokens": WHOLE,
        "output_tokens": WHOLE,
        "chat": TEXT,
    },
)
NODE_RUNS = Table(
    "node_runs",
    "As best_runs, for the totals of a hierarchy. A key is null where it is summed over.",
    BEST_RUNS.columns,
    keyed=True,
)
DAILY_FORECAST = Table(
    "daily_forecast",
    "With weekly_to_daily: each week of forecasts split evenly over its 7 days.",
    {"combo": TEXT, "date": DATE, "date_day": DATE, **FORECASTS.columns},
    keyed=True,
)

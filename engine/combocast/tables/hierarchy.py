"""The tables of reconciliation, overrides and fiscal totals."""

from combocast.tables.intervals import BOUNDS
from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, WHOLE, Table

_NODE = {"combo": TEXT, "level": TEXT, "is_leaf": FLAG}
_LEFT_OUT = {"leaves_left_out": WHOLE, "left_out": TEXT}
AGAINST_BUDGET = {"budget_amount": NUMBER, "budget_variance": NUMBER, "budget_chance": NUMBER}

RECONCILED_FORECASTS = Table(
    "reconciled_forecasts",
    "Forecasts that add up, per node of the hierarchy and future date. Keys are null where summed "
    "over, so filter on level before summing. base_forecast is the node's own; model_forecast is "
    "reconciled; forecast also has the planner's overrides. left_out names combos under the node "
    "that have no forecast.",
    {
        **_NODE,
        "date": DATE,
        "horizon": WHOLE,
        "base_forecast": NUMBER,
        "model_forecast": NUMBER,
        "forecast": NUMBER,
        **BOUNDS,
        **_LEFT_OUT,
        "expected_value": NUMBER,
    },
    keyed=True,
)
RECONCILIATION_ACCURACY = Table(
    "reconciliation_accuracy",
    "Backtest errors per level and method, as fractions, before reconciliation (base_) and after. "
    "is_chosen marks the method in use. relative_error is below 1 where reconciling helped.",
    {
        "level": TEXT,
        "method": TEXT,
        "is_chosen": FLAG,
        "nodes": WHOLE,
        "base_wmape": NUMBER,
        "weighted_mape": NUMBER,
        "base_holdout_wmape": NUMBER,
        "holdout_wmape": NUMBER,
        "relative_error": NUMBER,
    },
)
FORECAST_TOTALS = Table(
    "forecast_totals",
    "Actuals to date plus forecast (for a balance, the last; for a rate, the mean), "
    "per combo or node and fiscal period ('quarter', 'year' and, for finer data, 'month'; "
    "filter on period and level before summing). Where the horizon stops inside the period, "
    "is_complete is false and last_year is cut to match. change is a fraction of last_year. "
    "budget_variance is total less budget_amount, and budget_chance the chance of reaching it. "
    "expected_value is the mean of the total.",
    {
        **_NODE,
        "period": TEXT,
        "fiscal_year": WHOLE,
        "fiscal_quarter": WHOLE,
        "last_date": DATE,
        "is_complete": FLAG,
        "actual": NUMBER,
        "forecast": NUMBER,
        "total": NUMBER,
        **BOUNDS,
        "last_year": NUMBER,
        "change": NUMBER,
        "missing_actuals": WHOLE,
        **_LEFT_OUT,
        "expected_value": NUMBER,
        **AGAINST_BUDGET,
        "fiscal_month": WHOLE,
    },
    keyed=True,
)
OVERRIDES = Table(
    "overrides",
    "A planner's adjustments, by period. override is the statement's id, and change is what it "
    "added. model_forecast and forecast are its node's, before and after all of them. status is "
    "'applied', 'expired', 'beyond_horizon', 'no_forecast', 'conflict', 'overruled' or 'repeated'. "
    "adjustment is an amount to add. With a period, such as 'FY2026', it or the value is for that "
    "whole period, and a value covers the dates up to last_date.",
    {
        "combo": TEXT,
        "date": DATE,
        "value": NUMBER,
        "percent": NUMBER,
        "reason": TEXT,
        "status": TEXT,
        "model_forecast": NUMBER,
        "forecast": NUMBER,
        "adjustment": NUMBER,
        "period": TEXT,
        "override": TEXT,
        "change": NUMBER,
        "last_date": DATE,
    },
    keyed=True,
)

RECONCILED = Table(
    "_reconciled",
    "A ReconciledOutcome per node with a forecast, and Findings for each task that had any.",
    {"combo": TEXT, "status": TEXT, "outcome": TEXT, "findings": TEXT},
)

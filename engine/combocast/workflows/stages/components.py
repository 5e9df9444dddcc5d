"""Write each published figure as a baseline and the amounts that are added to it."""

from collections.abc import Iterator
from functools import partial

from combocast.tables.results import FORECAST_COMPONENTS
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.issuing import Issuer
from combocast.workflows.stages.rows import ComboResult, derive

_OURS = BASELINE, SKEW, RECONCILIATION, OVERRIDES = (
    "baseline",
    "skew",
    "reconciliation",
    "overrides",
)


def write_components(job: Job, issuer: Issuer) -> None:
    """`forecasts` must be final, and `reconciled_forecasts` written if there is to be one."""
    own = derive(job, partial(_rows, issuer), FORECAST_COMPONENTS.schema(job.layout), "is_leaf")
    changes = {
        RECONCILIATION: "model_forecast - coalesce(base_forecast, 0)",
        OVERRIDES: "forecast - model_forecast",
    }
    later = [
        f"SELECT combo, `date`, '{name}', {amount} FROM {{reconciled_forecasts}} "
        f"WHERE is_leaf AND {amount} <> 0"
        for name, amount in changes.items()
    ]
    later.append(
        f"SELECT combo, `date`, '{BASELINE}', 0 * horizon FROM {{reconciled_forecasts}} "
        "WHERE is_leaf AND base_forecast IS NULL"
    )
    query = " UNION ALL ".join(["SELECT combo, `date`, component, amount FROM {own}", *later])
    job.write(FORECAST_COMPONENTS, job.sql(query, own=own))


def component_name(effect: str) -> str:
    return f"{effect} (driver)" if effect in _OURS else effect


def _rows(issuer: Issuer, result: ComboResult) -> Iterator[Block]:
    forecast, effects = result.outcome.forecast, result.outcome.components
    if forecast is None:
        return
    dates = result.combo.series.dates_ahead(len(forecast))
    yield {"date": dates, "component": BASELINE, "amount": forecast - sum(effects.values())}
    if issuer.point != "auto":
        skew = issuer.forecast(result).point - forecast
        yield {"date": dates[skew != 0], "component": SKEW, "amount": skew[skew != 0]}
    for name, amounts in effects.items():
        component = component_name(name)
        yield {"date": dates[amounts != 0], "component": component, "amount": amounts[amounts != 0]}

"""All that is known of older stored forms: what their tables would hold in today's format.

Every step leaves its own result as it is, and touches only versions that `runs` marks as old.
`runs` is stored last, so a migration that was cut short is simply made again.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core import tuning
from combocast.core.arrays import Ints
from combocast.core.calendar import first_and_last, periods_of
from combocast.core.codec import decode, encode
from combocast.core.fiscal import FiscalCalendar
from combocast.core.series import Keys
from combocast.runtime.protocol import Frame, Runtime
from combocast.settings import Settings
from combocast.tables import results
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.catalogue import TABLES
from combocast.tables.comparing import BRIDGE
from combocast.tables.events import EVENTS, STATEMENTS
from combocast.tables.hierarchy import FORECAST_TOTALS, OVERRIDES, RECONCILED, RECONCILED_FORECASTS
from combocast.tables.intervals import BOUNDS
from combocast.tables.layout import Layout, stored_columns
from combocast.tables.notes import PROPOSED_EVENTS
from combocast.tables.results import FORECAST_COMPONENTS, FORMAT_VERSION, RUNS
from combocast.tables.table import Table

# Scratch tables of format 1, which nothing reads now.
RETIRED = ("_carried", "_panel", "_panel_fits", "_refits", "_revised_fits", "_scenario_overrides")
# Format 1 let a key have these names, which tables with keys now give to columns of their own.
_TAKEN_SINCE = {
    *("scenario", "expected_value", "expected_wmape", "fiscal_month"),
    *("budget_amount", "budget_variance", "budget_chance"),
}
_LAST_YEAR = 2199
_MODEL_LISTS = ("models_to_run", "models_not_to_run", "extra_models")
_ID = """substr(md5(concat_ws('|', combo, nullif(reason, ''), period, CAST(CAST(
    floor(100 * coalesce(`value`, `percent`, adjustment)) AS DECIMAL(38)) AS STRING))), 1, 8)"""
_STATUSES = ("conflict", "no_forecast", "applied", "beyond_horizon", "expired")
# Format 1 had only what all the overrides on a figure added. Each gets what it would have added by
# itself, and a part of the rest, which goes to any whose own amount is not known.
_WITH_CHANGES = """
    SELECT *, CASE WHEN status = 'applied' THEN coalesce(_own, 0)
        + (forecast - model_forecast - coalesce(sum(_own) OVER figure, 0)) * CASE
            WHEN count(_own) OVER figure = count(*) OVER figure THEN 1e0 / count(*) OVER figure
            WHEN _own IS NULL THEN 1e0 / (count(*) OVER figure - count(_own) OVER figure) ELSE 0 END
    END AS _change FROM (
        SELECT *, coalesce(`percent` * model_forecast / 100, if(period IS NULL, adjustment, NULL))
        AS _own FROM {given}
    ) AS alone WINDOW figure AS (PARTITION BY agent_version, combo, `date`, status, model_forecast)
"""


class Migration:
    """Of the project as it is now. If it has no old version, there is nothing to do."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        stored = runtime.read(RUNS.name) if runtime.exists(RUNS.name) else None
        runs = pd.DataFrame() if stored is None else runtime.collect(stored)
        self._runs = runs.reindex(columns=RUNS.schema().names).sort_values("agent_version")
        self._old = self._runs[self._runs["format_version"] < FORMAT_VERSION]
        # These have no components, and keep what rounding left of a zero.
        is_before_gate = self._old["gate"].isna() & (self._old["status"] != "running")
        self._before_gate = self._old[is_before_gate]

    @property
    def is_due(self) -> bool:
        return not self._old.empty

    def exists(self, name: str) -> bool:
        return bool(self._lacking(name)) or self._runtime.exists(name)

    def read(self, name: str, version: int | None = None) -> Frame:
        if name == RUNS.name:
            return self._of_version(self._runtime.frame(self._new_runs()), version)
        if self._lacking(name):
            made = self._statements() if name == STATEMENTS.name else self._components()
            return self._of_version(made, version)
        rows = self._runtime.read(name, version)
        return self._upgraded(TABLES[name], rows) if name in TABLES else rows

    def store(self) -> None:
        """Only under the claim. A commit holds one version, so that it fits where a job's did."""
        runtime = self._runtime
        tables = [table for table in TABLES.values() if runtime.exists(table.name)]
        for table in tables:
            runtime.delta_version(table.name)  # it may have been read before the claim
        for table in tables:
            if table is not RUNS:
                self._store(table)
        for name in (STATEMENTS.name, FORECAST_COMPONENTS.name):
            for version in self._lacking(name):
                runtime.write(self.read(name, version), name, version)
        runtime.write(self.read(RUNS.name), RUNS.name)

    def _store(self, table: Table) -> None:
        runtime, stored = self._runtime, self._runtime.read(table.name)
        schema, upgraded = runtime.schema(stored), self._upgraded(table, stored)
        if self._renamed_keys(table, schema) or self._lacking_keys(table, schema):
            runtime.write(upgraded, table.name)
            return
        if set(table.columns) - set(schema.names):
            runtime.append(runtime.frame(runtime.schema(upgraded).empty_table()), table.name)
        if edits := self._edits(table):
            differs = " OR ".join(f"({edits[name]}) IS DISTINCT FROM `{name}`" for name in edits)
            query = f"SELECT DISTINCT agent_version FROM {{given}} WHERE {differs}"
            rows = self._with_workings(table, self._reshaped(table, stored))
            for version in sorted(runtime.collect(runtime.sql(query, given=rows))["agent_version"]):
                runtime.write(self.read(table.name, version), table.name, version)

    def _upgraded(self, table: Table, rows: Frame) -> Frame:
        rows, edits = self._reshaped(table, rows), self._edits(table)
        names = self._runtime.schema(rows).names
        columns = ", ".join(f"{edits.get(name, f'`{name}`')} AS `{name}`" for name in names)
        query = f"SELECT {columns} FROM {{given}}"
        return self._runtime.sql(query, given=self._with_workings(table, rows))

    def _reshaped(self, table: Table, rows: Frame) -> Frame:
        """With the keys' new names, and nulls for the columns that it lacks."""
        runtime, schema = self._runtime, self._runtime.schema(rows)
        names = {name: name for name in schema.names} | self._renamed_keys(table, schema)
        columns = ", ".join(f"`{old}` AS `{new}`" for old, new in names.items())
        rows = runtime.sql(f"SELECT {columns} FROM {{given}}", given=rows)
        if keys := self._lacking_keys(table, schema):
            named = ", ".join(f"max(`{key}`) AS `{table.label(key)}`" for key in keys)
            query = f"""
                SELECT * FROM {{given}} LEFT JOIN (
                    SELECT combo, {named} FROM {{issued}} GROUP BY combo
                ) AS named USING (combo)
            """
            rows = runtime.sql(query, given=rows, issued=self.read(results.FORECASTS.name))
        kinds = table.schema(self._layouts[-1])
        added = {
            name: pa.nulls(1, kinds.field(name).type)
            for name in table.columns
            if name not in names.values()
        }
        if not added:
            return rows
        blanks = runtime.frame(pa.table(added))
        return runtime.sql("SELECT * FROM {given} CROSS JOIN {blanks}", given=rows, blanks=blanks)

    def _edits(self, table: Table) -> dict[str, str]:
        """The SQL for each column whose old values change."""
        edits = _airline_edits(table)
        if self._has_dust(table):
            for name in ("forecast", "model_forecast", *BOUNDS):
                edits[name] = f"if(abs({name}) <= {tuning.DUST} * _peak, 0, {name})"
        if table is BRIDGE:
            edits |= {name: f"coalesce({name}, 0)" for name in ("no_actual", "review")}
        if table is OVERRIDES:
            edits["override"] = f"coalesce(override, {_ID})"
            is_long = "period IS NOT NULL AND `value` IS NOT NULL"
            edits["last_date"] = f"if({is_long}, last_date, `date`)"
            edits["change"] = "coalesce(`change`, _change)"
        if table is EVENTS:
            ours = "substr(md5(concat_ws('|', name, combo, CAST(start_date AS STRING))), 1, 8)"
            edits["statement"] = f"coalesce(statement, proposal, {ours})"
        if table is PROPOSED_EVENTS:
            edits["action"] = "coalesce(action, 'add')"
        if table is FORECAST_TOTALS:
            edits |= self._blanked_totals
        is_old = _among(self._old["agent_version"])
        return {name: f"if({is_old}, {value}, `{name}`)" for name, value in edits.items()}

    @cached_property
    def _blanked_totals(self) -> dict[str, str]:
        """Format 1 gave a part of last year as the whole, and 0 for a node with no forecast."""
        query = "SELECT agent_version, min(`date`) AS _first FROM {history} GROUP BY agent_version"
        history = self._runtime.read(results.INPUT_DATA.name)
        starts = self._runtime.collect(self._runtime.sql(query, history=history))
        partial, closed = ["''"], ["''"]
        for run in self._old.merge(starts, on="agent_version").to_dict("records"):
            layout, horizon = _layout_of(run), json.loads(run["settings"])["forecast_horizon"]
            first = int(periods_of(run["_first"], layout.frequency))
            for span, periods, before in _old_spans(layout, horizon):
                name = f"'{run['agent_version']} {span}'"
                partial += [name] if ((before < first) | (before > layout.end)).any() else []
                closed += [name] if periods[-1] <= layout.end else []
        named = "agent_version || ' ' || fiscal_year || ' ' || coalesce(fiscal_quarter, 0)"
        is_partial = f"{named} IN ({', '.join(partial)})"
        is_open = f"{named} NOT IN ({', '.join(closed)})"
        is_unknown = f"{is_open} OR actual = 0 AND missing_actuals > 0"
        has_no_total = f"leaves_left_out IS NULL AND ({is_unknown})"
        blanked = {
            "actual": f"{has_no_total} AND actual = 0",
            "total": has_no_total,
            "budget_variance": has_no_total,
            "last_year": is_partial,
            "change": f"{is_partial} OR {has_no_total}",
        }
        return {name: f"if({when}, NULL, `{name}`)" for name, when in blanked.items()}

    def _has_dust(self, table: Table) -> bool:
        is_issued = table in (results.FORECASTS, results.CURRENT_FORECAST)
        return is_issued and not self._before_gate.empty

    def _with_workings(self, table: Table, rows: Frame) -> Frame:
        """With the columns that its edits need."""
        if table is OVERRIDES:
            return self._runtime.sql(_WITH_CHANGES, given=rows)
        if not self._has_dust(table):
            return rows
        query = f"""
            SELECT * FROM {{given}} LEFT JOIN (
                SELECT agent_version, combo, max(abs(target)) AS _peak FROM {{history}}
                WHERE {_among(self._before_gate["agent_version"])} GROUP BY agent_version, combo
            ) AS peaks USING (agent_version, combo)
        """
        history = self._runtime.read(results.INPUT_DATA.name)
        return self._runtime.sql(query, given=rows, history=history)

    def _lacking(self, name: str) -> list[int]:
        """The versions whose rows of that table are made from others."""
        if name == STATEMENTS.name:
            return sorted({row["agent_version"] for row in self._overrides})
        return self._without_components if name == FORECAST_COMPONENTS.name else []

    @cached_property
    def _overrides(self) -> list[dict[str, Any]]:
        """As they were written. Only the findings have the part of a range beyond the horizon."""
        runtime = self._runtime
        if not (runtime.exists(OVERRIDES.name) and runtime.exists(RECONCILED.name)):
            return []
        query = "SELECT agent_version, findings FROM {given} WHERE findings IS NOT NULL"
        stored = runtime.collect(runtime.sql(query, given=runtime.read(RECONCILED.name)))
        layouts = dict(zip(self._old["agent_version"], self._layouts, strict=True))
        nodes = runtime.collect(runtime.read(OVERRIDES.name)).replace({float("nan"): None})
        nodes = nodes.rename(columns={new: old for old, new in self._new_names.items()})
        names = {
            tuple(node[key] for key in layouts[node["agent_version"]].stored_keys): node["combo"]
            for node in nodes[nodes["agent_version"].isin(layouts)].to_dict("records")
        }
        rows: dict[tuple[int, int], dict[str, Any]] = {}
        for version, findings in stored[stored["agent_version"].isin(layouts)].to_numpy():
            for verdict in json.loads(findings)["verdicts"]:
                row = _as_written(verdict, layouts[version], names) | {"agent_version": version}
                rival = rows.get(place := (version, row["row_number"]), row)
                rows[place] = min(row, rival, key=lambda x: _STATUSES.index(x["status"]))
        return list(rows.values())

    def _statements(self) -> Frame:
        runtime, schema = self._runtime, STATEMENTS.schema()
        workings = [pa.field("period", pa.string()), pa.field("adjustment", pa.float64())]
        rows = pa.Table.from_pylist(self._overrides, pa.schema([*schema, *workings]))
        frames, columns = {"given": runtime.frame(rows)}, [f"`{name}`" for name in schema.names]
        made = (f"{_ID} AS statement" if name == "`statement`" else name for name in columns)
        query = f"SELECT {', '.join(made)} FROM {{given}}"
        if runtime.exists(STATEMENTS.name):
            frames["stored"], lacks = runtime.read(STATEMENTS.name), self._lacking(STATEMENTS.name)
            query += (
                f" UNION ALL SELECT {', '.join(columns)} FROM {{stored}} WHERE NOT {_among(lacks)}"
            )
        return runtime.sql(query, **frames)

    @property
    def _without_components(self) -> list[int]:
        is_whole = self._before_gate["status"].isin(["complete", "withdrawn"])
        return list(self._before_gate.loc[is_whole, "agent_version"])

    def _components(self) -> Frame:
        """The baseline of a version that stored none also holds its holidays and drivers."""
        runtime, lacks = self._runtime, _among(self._without_components)
        frames = {"issued": self.read(results.FORECASTS.name)}
        own = "SELECT agent_version, combo, `date`, model_forecast AS _own FROM {issued}"
        if runtime.exists(RECONCILED_FORECASTS.name):
            frames["nodes"] = runtime.read(RECONCILED_FORECASTS.name)
            own = """
                SELECT agent_version, combo, `date`, base_forecast AS _own FROM {nodes}
                WHERE is_leaf AND base_forecast <> model_forecast
            """
        amounts = {
            "baseline": "coalesce(_own, model_forecast)",
            "reconciliation": "nullif(model_forecast - _own, 0)",
            "overrides": "nullif(forecast - model_forecast, 0)",
        }
        parts = [
            f"""
            SELECT agent_version, combo, `date`, '{name}' AS component, {amount} AS amount
            FROM {{issued}} LEFT JOIN ({own}) AS own USING (agent_version, combo, `date`)
            WHERE {lacks} AND {amount} IS NOT NULL
            """
            for name, amount in amounts.items()
        ]
        if runtime.exists(FORECAST_COMPONENTS.name):
            frames["stored"] = runtime.read(FORECAST_COMPONENTS.name)
            columns = "agent_version, combo, `date`, component, amount"
            parts.append(f"SELECT {columns} FROM {{stored}} WHERE NOT {lacks}")
        return runtime.sql(" UNION ALL ".join(parts), **frames)

    @cached_property
    def _layouts(self) -> list[Layout]:
        return [_layout_of(run) for run in self._old.to_dict("records")]

    @cached_property
    def _new_names(self) -> dict[str, str]:
        """By stored name. A regressor of text counts, since it may come back as a key."""
        columns = list(dict.fromkeys(x for layout in self._layouts for x in layout.columns))
        taken = [
            column
            for column in columns
            if column.kind == "text" and column.stored.lower() in _TAKEN_SINCE
        ]
        named = stored_columns(taken, (column for column in columns if column not in taken))
        return {old.stored: new.stored for old, new in zip(taken, named, strict=True)}

    def _renamed_keys(self, table: Table, stored: pa.Schema) -> dict[str, str]:
        return {
            old: new
            for old, new in self._new_names.items()
            if table.keyed and old in stored.names and new not in stored.names
            if table.columns.get(old) != stored.field(old).type
        }

    def _lacking_keys(self, table: Table, stored: pa.Schema) -> list[str]:
        """Format 1 scored forecasts by their combos' names alone."""
        if table is not FORECAST_ACCURACY:
            return []
        keys = (layout.stored_as(self._new_names).stored_keys for layout in self._layouts)
        issued = self._runtime.schema(self.read(results.FORECASTS.name)).names
        known = sorted({*chain(*keys)}.intersection(issued))
        return [key for key in known if table.label(key) not in stored.names]

    def _new_runs(self) -> pa.Table:
        runs = self._runs.astype(object).where(self._runs.notna(), None).to_dict("records")
        before = None
        for run in runs:
            if run["format_version"] < FORMAT_VERSION:
                run.update(
                    format_version=FORMAT_VERSION,
                    layout=encode(_layout_of(run).stored_as(self._new_names)),
                    settings=_new_settings(run["settings"]),
                    follows=run["follows"] or before,
                    widening=run["widening"] or 1.0,
                )
            before = before if run["status"] == "running" else run["agent_version"]
        return pa.Table.from_pandas(pd.DataFrame(runs), RUNS.schema(), preserve_index=False)

    def _of_version(self, rows: Frame, version: int | None) -> Frame:
        if version is None:
            return rows
        return self._runtime.sql(f"SELECT * FROM {{given}} WHERE {_among([version])}", given=rows)


def _as_written(verdict: dict[str, Any], layout: Layout, names: dict[Keys, str]) -> dict[str, Any]:
    """Format 1 took any date for the whole of its period, so each becomes its period's own."""
    override = verdict["override"]

    def dated(text: str, side: int) -> str:
        moment = (datetime if ":" in text else date).fromisoformat(text)
        if moment.year > _LAST_YEAR:
            return "never"
        return str(layout.calendar.dates(first_and_last(moment, layout.frequency)[side]).item())

    start, _, end = (override.get("written") or override["date"]).partition(" to ")
    if not start.startswith("FY"):
        start, end = dated(start, 0), end and dated(end, 1)
    return {
        **{name: override.get(name) for name in ("value", "percent", "amount", "period")},
        "adjustment": override.get("amount"),
        "kind": "override",
        "row_number": override["row"],
        "combo": names[tuple(override["keys"])],
        "start_period": start,
        "end_period": end or None,
        "reason": override["reason"] or None,
        "status": verdict["status"],
    }


def _new_settings(text: str) -> str:
    """A version from before a setting was made with its default."""
    blank = Settings.model_construct(date_type="day")  # type: ignore[call-arg]
    settings = blank.decisive(with_defaults=True) | json.loads(text)
    for name in filter(settings.get, _MODEL_LISTS):
        settings[name] = ["airline" if model == "arima" else model for model in settings[name]]
    return json.dumps(settings, ensure_ascii=False)


def _layout_of(run: dict[Any, Any]) -> Layout:
    stored = json.loads(run["layout"])
    layout = decode(Layout, json.dumps({"values_per_combo": stored.get("bulk", 1), **stored}))
    if "fiscal" in stored:
        return layout
    return replace(layout, fiscal=FiscalCalendar(json.loads(run["settings"])["fiscal_year_start"]))


def _old_spans(layout: Layout, horizon: int) -> Iterator[tuple[str, Ints, Ints]]:
    """Each one's name, periods and last year's. Format 1 put a whole week where its date was."""
    margin, last = int(layout.frequency.per_year) + 2, layout.end + horizon
    periods = np.arange(layout.end - 2 * margin, last + margin)
    years, quarters, _ = layout.fiscal.place(layout.calendar.dates(periods))
    for year, quarter in product(set(years[(periods > layout.end) & (periods <= last)]), range(5)):
        within = quarters == quarter if quarter else True
        whole, before = (periods[within & (years == year - back)] for back in (0, 1))
        if len(reached := whole[whole <= last]):
            is_cut = len(reached) < len(whole)
            yield f"{year} {quarter}", reached, before[: len(reached)] if is_cut else before


def _airline_edits(table: Table) -> dict[str, str]:
    """Format 1 called the airline model `arima`. What was said of it in prose stays as said."""
    edits = {}
    for name in table.columns.keys() & {"model", "best_model", "candidate"}:
        is_named = f"{name} = 'arima' OR {name} LIKE 'arima(%'"
        edits[name] = f"if({is_named}, 'airline' || substr({name}, 6), {name})"
    if table is results.MODEL_SUMMARIES:
        edits["name"] = "if(model = 'ensemble' AND name = 'arima', 'airline', name)"
    # In JSON, a quotation mark inside somebody's text has a backslash, so only these can match.
    in_json = {
        "members": ['"model": "arima"', '"candidate": "arima"', '"candidate": "arima('],
        "outcome": ['"model":"arima","recipe"', '"section":"coefficient","name":"arima"'],
    }
    for name in table.columns.keys() & in_json:
        edits[name] = name
        for text in in_json[name]:
            edits[name] = f"replace({edits[name]}, '{text}', '{text.replace('arima', 'airline')}')"
    return edits


def _among(versions: Iterable[int]) -> str:
    return f"agent_version IN ({', '.join(map(str, versions))})"

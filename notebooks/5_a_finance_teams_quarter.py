# Databricks notebook source
# MAGIC %md
# MAGIC # A finance team's quarter
# MAGIC Three monthly closes: a budget, a version for the board, an event, two scenarios, the bridge
# MAGIC and the workbook. The ledger is the City of Philadelphia's revenue, from its Office of the
# MAGIC Controller (PhiladelphiaController/phl-budget-data). The budget, the event, the override and
# MAGIC the scenarios are made up.
# MAGIC
# MAGIC Set `COMBOCAST_DATA` to the folder that holds `phl_city_revenue.csv`, whose columns are
# MAGIC Category, Account, Kind, Date and Amount.

# COMMAND ----------

import os
from pathlib import Path
from tempfile import mkdtemp

import duckdb
import pandas as pd
from deltalake import DeltaTable

import combocast

keys = ["Category", "Account", "Kind"]
file = Path(os.environ["COMBOCAST_DATA"], "phl_city_revenue.csv")
ledger = pd.read_csv(file, parse_dates=["Date"])
folder = mkdtemp()


def table(name):
    return duckdb.from_arrow(DeltaTable(f"{folder}/city/{name}").scan()).df()


# COMMAND ----------

# MAGIC %md
# MAGIC ## The budget
# MAGIC Each month of the year to June 2020 is the same month a year before, plus 3%.

# COMMAND ----------

last_year = ledger[ledger["Date"].between("2018-07-01", "2019-06-30")]
budget = last_year[keys].assign(
    Date=last_year["Date"] + pd.DateOffset(years=1), Budget=1.03 * last_year["Amount"].fillna(0)
)
project = combocast.set_project_info(
    "city",
    folder,
    keys,
    "Amount",
    "month",
    fiscal_year_start=7,
    forecast_horizon=9,
    hierarchy=["Category > Account"],
    negative_forecast=True,
    effort="fast",
    budget=budget,
)


def close(month, events=None):
    known = ledger[ledger["Date"] <= month]
    return combocast.set_agent_info(project, input_data=known, events=events)


# COMMAND ----------

# MAGIC %md
# MAGIC ## September: the search, and a version for the board

# COMMAND ----------

agent = close("2019-09-01")
print(combocast.iterate_forecast(agent))
combocast.label_forecast(agent, "Board, September")

year = table("forecast_totals").query("period == 'year' and level in ('Total', 'Category')")
print(year[["combo", "total", "budget_amount", "budget_variance", "budget_chance"]])

# COMMAND ----------

# MAGIC %md
# MAGIC ## October: parking rates will rise
# MAGIC The bridge runs from the last close, and sets the event apart from October's actuals.

# COMMAND ----------

rise = {"event": "level_change", "start": "2020-01", "percent": 10, "reason": "Parking rates rise"}
events = pd.DataFrame([{"Account": "parking", **rise}])
agent = close("2019-10-01", events)
print(combocast.update_forecast(agent))
print(combocast.compare_forecast(agent))

# COMMAND ----------

# MAGIC %md
# MAGIC ## November: an override, and two scenarios

# COMMAND ----------

agent = close("2019-11-01", events)
print(combocast.update_forecast(agent))

sale = {"Account": "asset_sales", "date": "2020-03", "value": 5e6, "reason": "A depot is sold"}
print(combocast.reconcile_forecast(agent, overrides=pd.DataFrame([sale])))

downturn = {"Category": "tax", "event": "level_change", "start": "2020-02", "percent": -5}
grant = {"Account": "us_government", "date": "FY2020 Q4", "adjustment": 20e6, "reason": "A grant"}
scenarios = {
    "Downturn": {"events": pd.DataFrame([downturn])},
    "Federal grant": {"overrides": pd.DataFrame([grant])},
}
print(combocast.run_scenarios(agent, scenarios))

# COMMAND ----------

# MAGIC %md
# MAGIC ## Why it changed
# MAGIC From the last close, the board's version and the budget, and then to each scenario.

# COMMAND ----------

print(combocast.compare_forecast(agent))
print(combocast.compare_forecast(agent, against="Board, September"))
print(combocast.compare_forecast(agent, budget=True))
for name in scenarios:
    print(combocast.compare_forecast(agent, scenario=name))

# COMMAND ----------

# MAGIC %md
# MAGIC ## The workbook
# MAGIC Planners can fill in its Overrides sheet, and the file then serves as `overrides`.

# COMMAND ----------

workbook = Path(folder, "plan.xlsx")
combocast.write_workbook(agent, workbook)
print(workbook)

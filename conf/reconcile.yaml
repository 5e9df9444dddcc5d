# combocast reconcile conf/reconcile.yaml, or spark-submit jobs/reconcile.py conf/reconcile.yaml
# Run `combocast iterate` with this file first: every total needs a forecast of its own.
project_name: revenue_by_level
path: out
input_data: revenue.csv
combo_variables: [Region, Product]
target_variable: Amount
date_variable: Date
date_type: month
forecast_horizon: 6

external_regressors: [Price]
fiscal_year_start: 7

allow_hierarchical_forecast: true
hierarchy: [Region, Product] # crossed; `Region > Product` would nest them. Omit it to detect.
regressor_aggregation: {Price: mean}

# `reconcile` applies a change to these two without a refit.
reconciliation_method: auto
# overrides: overrides.csv # columns: Region, Product, date, value, percent, reason

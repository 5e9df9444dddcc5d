# combocast update conf/update.yaml, or spark-submit jobs/update.py conf/update.yaml
# These describe the same project as iterate.yaml, and one file can serve both jobs.
project_name: revenue
path: out
input_data: revenue.csv # the whole history, with the newest period added
combo_variables: [Region, Product]
target_variable: Amount
date_variable: Date
date_type: month
forecast_horizon: 6

external_regressors: [Price]
fiscal_year_start: 7
effort: balanced

# Search again when over 40% of the series have a backtest that is over 20% worse than its mean
# in the last 3 versions. With false, the update only warns.
allow_iterate_forecast: true
max_degraded_share: 0.4
degradation_threshold: 0.2
degradation_versions: 3
max_iter: 3

# Stop when the new series, or the failed ones, are more than both of these.
max_default_series: 10
max_default_share: 0.2

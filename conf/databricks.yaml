# The settings of the three jobs in databricks.yml, which sets `path` and `mlflow` for each target.
project_name: revenue
path: main.forecasts
engine: spark
input_data: main.finance.revenue
combo_variables: [Region, Product]
target_variable: Amount
date_type: month
forecast_horizon: 6

allow_hierarchical_forecast: true
allow_iterate_forecast: true
# overrides: main.finance.overrides
keep_versions: 24

# The driver reads the key from this secret, written as SCOPE/KEY.
# llm: {model: your-model, api_key_secret: combocast/llm-key, max_concurrency: 32}
# token_budget: 20000000

# combocast iterate conf/iterate.yaml, or spark-submit jobs/iterate.py conf/iterate.yaml
# Relative paths start from this file's folder. docs/usage.md leads to every setting.
project_name: revenue
path: out
input_data: revenue.csv
combo_variables: [Region, Product]
target_variable: Amount
date_variable: Date
date_type: month
forecast_horizon: 6

external_regressors: [Price]
fiscal_year_start: 7
effort: balanced

# Without these two, rules plan each search.
# description: Net revenue. Prices rose in March 2024.
# llm: {model: your-model, api_key_env: OPENAI_API_KEY, max_concurrency: 8}

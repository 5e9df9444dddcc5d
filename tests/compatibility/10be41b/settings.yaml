project_name: sales
path: out
input_data: history.csv
combo_variables: [Region, Measure]
target_variable: Amount
date_type: month
forecast_horizon: 3
measure_variable: Measure
measures:
  Revenue: Price * Volume
  Price: {weight: Volume}
hierarchy: [Region]
events: events.csv
budget: budget.csv
overrides: overrides.csv
scenarios:
  strike: {overrides: strike.csv}
fiscal_year_start: 4
back_test_scenarios: 2
num_cores: 1
mlflow: {enabled: false}

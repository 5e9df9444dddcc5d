project_name: sales
path: out
input_data: history.csv
combo_variables: [Region, Product]
target_variable: Amount
date_type: month
forecast_horizon: 3
external_regressors: [Promotion]
hierarchy: [Region > Product]
back_test_scenarios: 2
num_cores: 1
mlflow: {enabled: false}

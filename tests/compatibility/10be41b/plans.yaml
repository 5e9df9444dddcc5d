project_name: plans
path: out
input_data: plans.csv
combo_variables: [Scenario]
target_variable: Amount
date_type: month
forecast_horizon: 3
models_to_run: [arima, ensemble]
weighted_mape_goal: 0
back_test_scenarios: 2
num_cores: 1
mlflow: {enabled: false}

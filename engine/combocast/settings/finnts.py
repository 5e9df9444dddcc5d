"""finnts's arguments that have no counterpart of the same name, and what to use in their place."""

_AGENTS_CHOICE = "the agent chooses this per combo, and `description` can steer it"
_BLENDED = "every forecast is a blend, whose weights come from the backtests"
_DELTA = "results are Delta tables, and `combocast export` writes .csv, .xlsx or .parquet"

REPLACED = {
    "driver_llm": "use llm",
    "reason_llm": "use llm",
    "parallel_processing": "use engine: local or spark",
    "inner_parallel": "combos already run in parallel; use num_cores",
    "storage_object": "give a folder or a storage URL as path",
    "data_output": _DELTA,
    "object_output": _DELTA,
    "forecast_approach": "use allow_hierarchical_forecast",
    "run_ensemble_models": "use extra_models: [ensemble]",
    "average_models": _BLENDED,
    "max_model_average": _BLENDED,
    "num_hyperparameters": "use effort",
    "pca": "the agent can select features per combo",
    "global_model_recipes": "the agent chooses the global model's recipe",
    **dict.fromkeys(
        [
            "box_cox",
            "clean_missing_values",
            "clean_outliers",
            "feature_selection",
            "fourier_periods",
            "lag_periods",
            "multistep_horizon",
            "recipes_to_run",
            "rolling_window_periods",
            "seasonal_period",
            "stationary",
        ],
        _AGENTS_CHOICE,
    ),
}

"""The judge: folds, metrics, backtests, blend weights and intervals."""

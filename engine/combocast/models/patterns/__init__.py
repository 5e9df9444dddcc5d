"""Estimators of structure in a history, shared by recipes and diagnostics."""

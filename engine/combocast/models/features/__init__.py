"""Inputs other than the target: calendar, holidays and external regressors."""

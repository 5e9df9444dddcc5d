"""Batch forecasting with an agent per series."""

"""The global model: one LightGBM fitted across the series of a cohort."""

from combocast.models.panel.model import GLOBAL_MODEL, OPTIONS, forecast_panel

__all__ = ["GLOBAL_MODEL", "OPTIONS", "forecast_panel"]

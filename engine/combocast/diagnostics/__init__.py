"""Exploratory analysis of each series, for the planners and the `eda` table."""

from combocast.diagnostics.exploration import explore, explore_all, unusual_periods
from combocast.diagnostics.findings import Eda, RegressorFinding

__all__ = ["Eda", "RegressorFinding", "explore", "explore_all", "unusual_periods"]

"""Exploratory analysis of one series, for the planners and the `eda` table."""

from combocast.diagnostics.exploration import explore
from combocast.diagnostics.findings import Eda, RegressorFinding

__all__ = ["Eda", "RegressorFinding", "explore"]

"""Pretrained models, which forecast many series at once and fit nothing."""

from combocast.models.foundation.batching import Order, fill_orders
from combocast.models.foundation.roster import FOUNDATION_MODELS, usual_candidate
from combocast.models.foundation.sources import Sources, find_sources

__all__ = [
    "FOUNDATION_MODELS",
    "Order",
    "Sources",
    "fill_orders",
    "find_sources",
    "usual_candidate",
]

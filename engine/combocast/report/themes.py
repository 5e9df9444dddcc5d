"""Models' features, gathered under words that a planner knows."""

import re

from combocast.tables.layout import Layout

# The first that matches the start of a feature's name.
_THEMES = {
    "Holidays": r"(before_|after_)?holiday",
    "The calendar": r"fiscal_|month_of_|day_of_month|weekday|(sin|cos)_\d+_month",
    "Seasonal pattern": r"(sin|cos)_\d|season|\w*swing|\w+_a_year_ago",
    "Trend": r"trend|(short|medium|long)_|change_over_season|(recent_)?steadiness",
    "How much it varies": r"uncertainty|noise|smoothing|recent_volatility|mean_reversion"
    r"|naive_error|autocorrelation",
    "Its earlier values": r"lag_?\d|(rolling_)?mean|recent_|\w*level",
    "Periods of zero": r"zero_share|periods_since_nonzero",
    "Length of its history": r"history_length",
    "How far ahead it looks": r"step",
    "Combos with the same keys": r"key column",
}


def theme_of(feature: str, layout: Layout) -> str:
    """A regressor is its own theme, with all its lags and categories."""
    for regressor in sorted(layout.regressors, key=lambda one: -len(one.name)):
        spellings = f"{re.escape(regressor.name)}|{regressor.stored}"
        if re.fullmatch(rf"({spellings})(=.*)?(_lag\d+)?( effect)?", feature, re.DOTALL):
            return regressor.name
    return next((theme for theme, start in _THEMES.items() if re.match(start, feature)), feature)

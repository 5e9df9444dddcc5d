"""What the engine would have issued at past origins, and what others did issue."""

from combocast.tables.intervals import BOUNDS
from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, WHOLE, Table

OURS = "combocast"
NAIVE = "seasonal_naive"

REPLAY_FORECASTS = Table(
    "replay_forecasts",
    "The latest replay: a row per source, combo or node, past origin and date. source is "
    "'combocast', 'seasonal_naive' or a name in other_forecasts. Filter on level before summing, "
    "and compare sources only on the points that they share. actual is null where none has come. "
    "event_amount, review_amount and override_amount are what each added to combocast's forecast.",
    {
        "combo": TEXT,
        "level": TEXT,
        "is_leaf": FLAG,
        "source": TEXT,
        "origin": DATE,
        "date": DATE,
        "horizon": WHOLE,
        "forecast": NUMBER,
        "actual": NUMBER,
        **BOUNDS,
        "event_amount": NUMBER,
        "review_amount": NUMBER,
        "override_amount": NUMBER,
    },
    keyed=True,
)

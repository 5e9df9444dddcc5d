"""What the engine would have issued at past origins, and what others did issue."""

from combocast.tables.intervals import BOUNDS
from combocast.tables.results import RUNS
from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, WHOLE, Table

OURS = "combocast"
NAIVE = "seasonal_naive"
NO_VERSION = 0  # the agent_version of a replay's rows
AMOUNTS = dict.fromkeys(["event_amount", "review_amount", "override_amount"], NUMBER)

REPLAY_FORECASTS = Table(
    "replay_forecasts",
    "The latest replay: a row per source, combo or node, past origin and date. source is "
    "'combocast', 'seasonal_naive' or a name in other_forecasts. Filter on level before summing, "
    "and compare sources only on the points that they share. actual is null where none has come. "
    "event_amount, review_amount and override_amount are what each added to combocast's forecast. "
    "A key called source is key_source here.",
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
        **AMOUNTS,
    },
    keyed=True,
)
REPLAY = Table("_replay", "The latest replay, once it is whole, as a run.", RUNS.columns)
REPLAYED = Table(
    "_replayed",
    "The origins that are replayed so far. _request is the fingerprint of their data and settings.",
    {
        name: kind
        for name, kind in REPLAY_FORECASTS.columns.items()
        if name not in ("source", "actual", *AMOUNTS)
    }
    | {f"_{name}": kind for name, kind in AMOUNTS.items()}
    | {"_naive": NUMBER, "_request": TEXT},
    keyed=True,
)

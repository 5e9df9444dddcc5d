"""Private tables that carry records between stages, as JSON. Later jobs start from them."""

import pyarrow as pa

from combocast.tables.table import FLAG, NUMBER, TEXT, TIME, WHOLE, Table

SERIES = Table(
    "_series",
    "A Combo per row. The digest is of its values, and so orders combos without their keys. "
    "stake is the most that a better forecast could gain.",
    {"combo": TEXT, "is_leaf": FLAG, "digest": WHOLE, "series": TEXT, "stake": NUMBER},
)
POOLED = Table(
    "_pooled_effects",
    "The sums over all series from which each term's prior follows, as whole numbers. "
    "A row with no term holds a Season that young series may borrow.",
    {"origin": WHOLE, "term": TEXT, "season": TEXT}
    | dict.fromkeys(("weight", "size", "square", "noise", "overlap"), WHOLE),
)
PANEL_CHOICE = Table(
    "_panel_choice", "A version's PanelChoice, if it had one to make.", {"choice": TEXT}
)
WAITING = Table(
    "_waiting",
    "The combos that their cohorts left for a pass of their own, with the panel models' fits. "
    "models_run counts the foundation models among those.",
    {"combo": TEXT, "digest": WHOLE, "stake": NUMBER, "models_run": WHOLE, "record": TEXT},
)
OUTCOMES = Table(
    "_outcomes",
    "An Outcome per combo.",
    {"combo": TEXT, "status": TEXT, "tokens": WHOLE, "outcome": TEXT},
)
CALIBRATION = Table(
    "_calibration",
    "The votes of all the combos' own backtests, from which their distributions follow.",
    {"measure": TEXT, "place": WHOLE, "votes": WHOLE},
)
STAGED = Table(
    "_staged",
    "On Spark, the packed rows of several tables between their one pass and their commits. "
    "agent_version is a random ticket.",
    {"part": TEXT, "piece": pa.binary()},
)
CLAIMS = Table(
    "_claims",
    "The job at work on the project. agent_version is a random ticket, so two never clash.",
    {"kind": TEXT, "host": TEXT, "process": WHOLE, "process_started": NUMBER, "lapses_at": TIME},
)

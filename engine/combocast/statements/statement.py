"""One thing that somebody stated: who, when, what, why, and since when it was known."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from combocast.core.errors import UserError
from combocast.core.event import Kind as EventKind
from combocast.core.series import Keys
from combocast.inputs.combos import combo_name
from combocast.inputs.sheet import When, listed

Kind = EventKind | Literal["override", "budget", "lead_time", "regressor"]
# A row whose parts fare differently has the first of their statuses.
Status = Literal[
    "conflict",
    "no_forecast",
    "applied",
    "beyond_horizon",
    "overruled",
    "repeated",
    "expired",
    "no_series",
    "not_yet_known",
    "withdrawn",
]
Statuses = list[tuple[int, Status]]  # each with its row

NO_ROW = -1  # of an event that the LLM has applied
VERSIONS_ROW = -2  # beside a scenario's rows, for any that the version has


@dataclass(frozen=True)
class Statement:
    kind: Kind
    who: Keys | str  # key values, where None is any, or a name
    start: When | None = None
    end: When | None = None
    value: float | None = None
    percent: float | None = None
    amount: float | None = None
    reason: str = ""
    known_on: When | None = None
    name: str = ""  # an event's, or the regressor that is changed
    label: str = ""  # what a categorical regressor is set to
    to: When | None = None  # where a move lands
    source: str = ""  # the series that a launch is like, or that a rename continues
    service_level: float | None = None
    id: str = ""
    row: int = NO_ROW
    quote: str = field(default="", repr=False)  # of the note that the LLM made it from
    proposal: str = field(default="", repr=False)

    @property
    def combo(self) -> str:
        return self.who if isinstance(self.who, str) else combo_name(self.who)

    @property
    def has_figure(self) -> bool:
        return self.value is not None or self.amount is not None

    @property
    def content(self) -> tuple[object, ...]:
        """All that it says, wherever it stands."""
        dates = (when and when.label for when in (self.start, self.end, self.to, self.known_on))
        figures = self.value, self.percent, self.amount, self.label, self.service_level
        return self.id, self.kind, self.combo, *dates, *figures, self.source, self.name, self.reason


def fingerprint_of(statements: Iterable[Statement]) -> str:
    """Whatever their format or order. Empty for none."""
    lines = sorted(repr(statement.content) for statement in statements)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest() if lines else ""


def row_name(row: int) -> str:
    return "the version's own" if row == VERSIONS_ROW else f"row {row}"


def refuse(fault: str, wrong: Iterable[Statement | tuple[Statement, str]]) -> None:
    """Raise if there are any, naming their rows. `fault` begins with the plural of their kind."""
    pairs = (pair if isinstance(pair, tuple) else (pair, "") for pair in wrong)
    lines = dict.fromkeys(f"{row_name(x.row)}: {why}".rstrip(": ") for x, why in pairs)
    if lines:
        raise UserError(listed(f"These {fault}", lines, len(lines)))

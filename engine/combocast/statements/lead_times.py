"""Each series' lead time, from rows for one series or for each value of some of the keys."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from combocast.core.series import Keys
from combocast.hierarchy.levels import level_of
from combocast.inputs import combo_name
from combocast.inputs.wording import quoted, some, warn
from combocast.settings import Settings
from combocast.statements.names import Names
from combocast.statements.reading import COMMON, Form
from combocast.statements.statement import Statement, Statuses, refuse
from combocast.tables.table import NUMBER, TEXT

LEAD_TIMES = Form(
    setting="lead_time",
    noun="lead times",
    kind="lead_time",
    headings={"value": "lead_time", "service_level": "service_level", **COMMON},
    needs=("value", "who"),
    advice="lead_time, and combo or some keys",
)

_BY_COMBO = pa.schema({"combo": TEXT, "lead_time": NUMBER, "service_level": NUMBER})


def lead_times_of(statements: Sequence[Statement], names: Names) -> tuple[pa.Table, Statuses]:
    """The row that settles most labels wins, and one for its own name beats one for an old name."""
    _refuse_impossible(statements, settings := names.settings)
    targets = names.targets(statement.who for statement in statements)
    offers = defaultdict[Keys, list[tuple[tuple[int, bool], Statement]]](list)
    measures = settings.read_measures()
    for statement in statements:
        for target in targets.get(statement.who, ()):
            rank = len(names.layout.implied(level_of(target.keys))), not target.former
            for leaf in target.leaves:
                if measures.of(leaf).kind == "flow":  # nothing else adds up over time
                    offers[leaf].append((rank, statement))
    offered = {statement.row for ranked in offers.values() for _, statement in ranked}
    rows, used = [], set[int]()
    for leaf, ranked in offers.items():
        top = max(rank for rank, _ in ranked)
        best = [statement for rank, statement in ranked if rank == top]
        figures = {(x.value, x.service_level or settings.service_level) for x in best}
        if len(figures) > 1:
            fault = "lead times disagree; remove one, or add a row with all of the series' keys"
            refuse(fault, ((statement, quoted(combo_name(leaf))) for statement in best))
        rows.append(dict(zip(_BY_COMBO.names, (combo_name(leaf), *figures.pop()), strict=True)))
        used.update(statement.row for statement in best)
    statuses: Statuses = [
        (x.row, "applied" if x.row in used else "overruled" if x.row in offered else "no_series")
        for x in statements
    ]
    if idle := [row for row, status in statuses if status != "applied"]:
        warn(
            f"These rows of the lead times serve no combo: {some(idle)}. Check their keys. "
            "A balance or a rate has no lead time."
        )
    return pa.Table.from_pylist(rows, _BY_COMBO), statuses


def _refuse_impossible(statements: Sequence[Statement], settings: Settings) -> None:
    periods, horizon = f"{settings.date_type}s", settings.forecast_horizon
    refuse(
        f"lead times need a number of {periods}, 0 or more",
        (statement for statement in statements if statement.value is None or statement.value < 0),
    )
    refuse(
        f"lead times are longer than forecast_horizon; give them in {periods}, or raise it",
        (statement for statement in statements if (statement.value or 0) > horizon),
    )
    refuse(
        "lead times need a service_level above 0 and below 1, such as 0.95 or 95%",
        (x for x in statements if x.service_level is not None and not 0 < x.service_level < 1),
    )

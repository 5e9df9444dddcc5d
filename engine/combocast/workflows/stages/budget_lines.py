"""Match each figure of the budget to a node, on a worker, which can hold every leaf's keys."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import fsum

import pandas as pd
import pyarrow as pa

from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.hierarchy.levels import Level, level_name, level_of
from combocast.inputs import combo_name
from combocast.inputs.budget import Figure, budget_fingerprint, read_budget
from combocast.inputs.node_lookup import Directory
from combocast.inputs.sheet import When, listed
from combocast.inputs.wording import counted, quoted, some, warn
from combocast.planning.fiscal import fiscal_spans
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.tables.budget import BUDGET
from combocast.tables.layout import Layout
from combocast.tables.table import TEXT
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, map_dealt
from combocast.workflows.stages.hierarchy import Structure


@dataclass(frozen=True)
class BudgetLines:
    rows: pa.Table  # those of the `budget` table
    fingerprint: str

    def store(self, job: Job) -> None:
        if len(self.rows):
            job.write(BUDGET, self.rows)

    def describe(self) -> str:
        if (rows := self.rows.to_pandas()).empty:
            return ""
        return (
            f"{counted(len(rows), 'figure')} from {rows['date'].min()} to "
            f"{rows['last_date'].max()}, by {some(sorted(rows['level'].unique()))}"
        )

    def differ_from(self, stored: Job) -> bool:
        if stored.count(BUDGET) != len(self.rows):
            return True
        columns = column_list(self.rows.column_names)
        query = f"SELECT {columns} FROM {{given}} EXCEPT SELECT {columns} FROM {{budget}} LIMIT 1"
        return bool(len(self.rows)) and not stored.query(query, given=self.rows).empty


def checked_budget(
    structure: Structure, settings: Settings, history: Frame, frame: object = None
) -> BudgetLines:
    """Raise for a node that does not exist, and for a figure that is given twice."""
    runtime, layout = structure.runtime, structure.layout
    schema = BUDGET.schema(layout).remove(0)
    if not (figures := read_budget(runtime, settings, frame)):
        return BudgetLines(schema.empty_table(), "")
    query = f"SELECT DISTINCT {structure.keys}, CAST(0 AS INT) AS batch FROM {{given}}"
    match = partial(_match, figures, structure.levels, layout, settings)
    leaves, with_faults = runtime.sql(query, given=history), schema.append(pa.field("_fault", TEXT))
    rows = runtime.collect(map_dealt(runtime, leaves, match, with_faults, 1))
    if len(faults := rows.pop("_fault").dropna()):
        raise UserError(faults.iloc[0])
    if not structure.has_totals and len(totals := rows["combo"][~rows["is_leaf"].astype(bool)]):
        warn(
            f"The budget of {some(totals.unique())} is compared with nothing, since this project "
            f"has no totals. Set `hierarchy`, as in [{settings.combo_variables[0]}]."
        )
    table = pa.Table.from_pandas(rows, schema, preserve_index=False)
    return BudgetLines(table, budget_fingerprint(figures))


def _match(
    figures: Sequence[Figure],
    levels: Sequence[Level],
    layout: Layout,
    settings: Settings,
    leaves: pd.DataFrame,
) -> Iterator[Block]:
    directory = Directory(sorted(map(tuple, leaves[layout.stored_keys].to_numpy(object))), levels)
    periods_in = cache(partial(_periods_in, layout))
    this_year = min(
        one.periods[0]
        for one in fiscal_spans(
            layout.calendar, layout.end, settings.forecast_horizon, layout.fiscal
        )
    )
    placed = defaultdict[tuple[Keys, int, int], list[Figure]](list)
    unknown: dict[Keys | str, int] = {}
    for figure, keys in zip(figures, directory.find([one.node for one in figures]), strict=True):
        first, last = periods_in(figure.when)
        if keys is not None:
            placed[keys, first, last].append(figure)
        elif last >= this_year:  # an old budget may outlive its combo
            unknown.setdefault(figure.node, figure.row)
    repeated = {at: alike for at, alike in placed.items() if _is_repeated(alike, settings)}
    if unknown:
        heading = (
            "These budget lines name no single combo or total; give each one's keys in full, "
            "and a renamed series its new name"
        )
        lines = (f"row {row}: {directory.hint(node)}" for node, row in unknown.items())
        yield {"_fault": listed(heading, lines, len(unknown))}
    elif repeated:
        heading = "These budget lines repeat a period; remove one, or set `repeated_rows: sum`"
        lines = (_describe(keys, alike) for (keys, *_), alike in repeated.items())
        yield {"_fault": listed(heading, lines, len(repeated))}
    else:
        date_of = cache(lambda period: layout.calendar.dates(period).item())
        for (keys, first, last), alike in placed.items():
            yield {
                **dict(zip(layout.stored_keys, keys, strict=True)),
                "combo": combo_name(keys),
                "level": level_name(level_of(keys), settings.combo_variables),
                "is_leaf": None not in keys,
                "date": date_of(first),
                "last_date": date_of(last),
                "period": alike[0].when.fiscal,
                "value": fsum(one.value for one in alike),
            }


def _periods_in(layout: Layout, when: When) -> tuple[int, int]:
    """The first and last. A period counts wholly where its date is, as in `forecast_totals`."""
    first, last = when.periods(layout.frequency)
    if first == last:
        return first, last
    start, end = layout.calendar.dates([first, last]).astype("datetime64[D]").tolist()
    return first + (start < when.first), last - (end > when.last)


def _is_repeated(alike: list[Figure], settings: Settings) -> bool:
    return len(alike) > 1 and settings.repeated_rows != "sum"


def _describe(keys: Keys, alike: list[Figure]) -> str:
    when = alike[0].when
    rows = some([one.row for one in alike])
    return f"row {rows}: {quoted(combo_name(keys))} on {when.fiscal or when.first}"

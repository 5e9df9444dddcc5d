"""Hand the stored outcomes to the workers, which make rows of them: by combo, or many at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, compress
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Flags, Floats, Ints
from combocast.core.calendar import Calendar
from combocast.core.candidate import Fact
from combocast.core.codec import decode
from combocast.core.outcome import Member, Outcome, ReconciledOutcome, Trial
from combocast.core.series import Combo, Series
from combocast.evaluation.grids import Histories, by_step
from combocast.inputs.sql import named
from combocast.pipeline.batches import Block, map_combos, stacked, unstamped
from combocast.pipeline.job import Job
from combocast.runtime import Frame
from combocast.runtime.pieces import PIECE_ROWS, packed
from combocast.tables.layout import Layout
from combocast.tables.table import TEXT, Table
from combocast.tables.work import OUTCOMES, STAGED

BLEND = "blend"
ISSUED = "issued"  # where reconciling or a formula takes the place of the blend


@dataclass(frozen=True, eq=False)
class BlendOnly(Outcome):
    """An outcome that is read without its models and facts, which are most of it."""

    members: tuple[Member, ...] = field(default=(), init=False)
    trials: tuple[Trial, ...] = field(default=(), init=False)
    eda: tuple[Fact, ...] = field(default=(), init=False)


@dataclass(frozen=True)
class ComboResult:
    """A combo beside its outcome: the source of every public table."""

    combo: Combo
    unreviewed: Outcome
    horizon: int
    given: Block
    reconciled: ReconciledOutcome | None  # what reconciling or an override made of the outcome

    @cached_property
    def outcome(self) -> Outcome:
        return self.unreviewed.reviewed

    @property
    def issued(self) -> Outcome:
        return self.reconciled or self.outcome


@dataclass(frozen=True)
class Results:
    """Of combos with one calendar. Their arrays have the combo as the first axis."""

    each: Sequence[ComboResult]
    layout: Layout
    horizon: int

    def __getitem__(self, where: Flags) -> Self:
        return replace(self, each=list(compress(self.each, where)))

    @property
    def outcomes(self) -> list[Outcome]:
        return [result.outcome for result in self.each]

    @property
    def series(self) -> list[Series]:
        return [result.combo.series for result in self.each]

    @property
    def calendar(self) -> Calendar:
        return self.each[0].combo.series.calendar

    @cached_property
    def histories(self) -> Histories:
        return Histories.of(self.series)

    @cached_property
    def is_leaf(self) -> Flags:
        return np.array([result.combo.is_leaf for result in self.each])

    @cached_property
    def is_reconciled(self) -> Flags:
        return np.array([result.reconciled is not None for result in self.each])

    @cached_property
    def has_forecast(self) -> Flags:
        return np.array([result.issued.forecast is not None for result in self.each])

    @cached_property
    def kinds(self) -> np.ndarray:
        """Of their measures."""
        return np.array([self.layout.measures.of(result.combo.keys).kind for result in self.each])

    def reconciled(self, figure: str, otherwise: Floats) -> Floats:
        """One of the figures of a `ReconciledOutcome`, for the combos that have one."""
        figures = by_step(
            (getattr(one.reconciled, figure, None) for one in self.each), self.horizon
        )
        return np.where(self.is_reconciled[:, None], figures, otherwise)

    def given(self, name: str) -> np.ndarray:
        """A column of numbers that came with the results."""
        return np.array([result.given.get(name) for result in self.each], dtype=float)

    def rows(self, where: Flags, columns: Mapping[str, Any], of: Ints | None = None) -> Block:
        """A row for each true cell, with `combo` and the keys. All the arrays are broadcast.

        Along the first axis lie the combos, or else the combos at the positions `of`.
        """
        where = np.broadcast_arrays(where, *columns.values())[0]
        owners = np.arange(len(self.each)) if of is None else of
        owners = owners.repeat(where.sum(axis=tuple(range(1, where.ndim))))
        named = {name: labels.take(owners) for name, labels in self._identities.items()}
        return named | {name: _picked(np.asarray(cells), where) for name, cells in columns.items()}

    @cached_property
    def _identities(self) -> dict[str, pa.Array]:
        labels = zip(
            *((result.combo.name, *result.combo.stored_labels) for result in self.each), strict=True
        )
        columns = (pa.array(column, TEXT) for column in labels)
        return dict(zip(["combo", *self.layout.stored_labels], columns, strict=True))


def _picked(cells: np.ndarray, where: Flags) -> np.ndarray | pa.Array:
    """Text becomes Arrow before it is repeated."""
    if cells.dtype != object:
        return np.broadcast_to(cells, where.shape)[where]
    places = np.arange(cells.size).reshape(cells.shape)
    return pa.array(cells.ravel(), from_pandas=True).take(_picked(places, where))


RowsOf = Callable[[Results], Iterable[Block]]
# Blocks are drawn only for the tables that are wanted, so a generator costs nothing otherwise.
TablesOf = Callable[[Results], Iterable[tuple[Table, Iterable[Block]]]]


def derive(
    job: Job,
    rows_of: Callable[[ComboResult], Iterable[Block]],
    schema: pa.Schema,
    where: str = "true",
    outcomes: Table = OUTCOMES,
) -> Frame:
    """Each block gains `combo` and the keys. `where` may test `is_leaf` and `status`."""
    one_by_one = partial(_one_by_one, rows_of)
    return derive_together(job, one_by_one, schema, where, outcomes, kind=Outcome)


def derive_together(
    job: Job,
    rows_of: RowsOf,
    schema: pa.Schema,
    where: str = "true",
    outcomes: Table = OUTCOMES,
    given: Sequence[Frame] = (),
    kind: type[Outcome] = BlendOnly,
    among: Frame | None = None,
) -> Frame:
    """`given` have a row for some combos, whose other columns go with the results.

    One that is called `reconciled` has the combo's row of `_reconciled`. With `among`, only the
    combos that it has are wanted.
    """
    stored = job.read(outcomes)
    query = f"SELECT combo, series FROM {{_series}} JOIN {{stored}} USING (combo) WHERE {where}"
    frames = [job.sql(x, stored=stored) for x in (query, "SELECT combo, outcome FROM {stored}")]
    rows = _one_under_another(job, [*frames, *given])
    if among is not None:
        rows = job.sql("SELECT * FROM {given} JOIN {among} USING (combo)", given=rows, among=among)
    work = partial(_rows, rows_of, kind, job.layout, job.settings.forecast_horizon)
    combos = job.run.combos if among is None else count_of(job, among)
    return map_combos(job.runtime, rows, work, schema, combos, job.layout)


def _one_under_another(job: Job, frames: Sequence[Frame]) -> Frame:
    """The workers pair each combo's rows. A join would shuffle and sort the outcomes once more."""
    names = [job.runtime.schema(frame).names for frame in frames]
    columns = dict.fromkeys(chain(*names))
    selects = (named({x: f"`{x}`" if x in own else "NULL" for x in columns}) for own in names)
    query = " UNION ALL ".join(f"SELECT {x} FROM {{part{at}}}" for at, x in enumerate(selects))
    return job.sql(query, **{f"part{at}": frame for at, frame in enumerate(frames)})


def derive_tables(
    job: Job,
    tables_of: TablesOf,
    tables: Iterable[Table],
    given: Sequence[Frame],
    among: Frame | None,
) -> dict[str, Frame]:
    """Several tables in one pass. Each frame can be used often."""
    schemas = {table.name: unstamped(table.schema(job.layout)) for table in tables}
    pack = partial(_pieces, tables_of, schemas)
    pieces = derive_together(job, pack, STAGED.schema(), given=given, kind=Outcome, among=among)
    return job.runtime.unpacked(pieces, schemas)


def count_of(job: Job, rows: Frame) -> int:
    return int(job.query("SELECT count(*) FROM {given}", given=rows).iat[0, 0])


def _rows(
    rows_of: RowsOf, kind: type[Outcome], layout: Layout, horizon: int, rows: pd.DataFrame
) -> Iterator[Block]:
    """Histories of very unlike lengths are kept apart, or their array would be mostly blank."""
    alike: dict[tuple[Calendar, int], list[ComboResult]] = defaultdict(list)
    rows = rows.groupby("combo", as_index=False).first().dropna(subset=["series", "outcome"])
    for cells in zip(*(rows[name].tolist() for name in rows), strict=True):
        given = dict(zip(rows.columns, cells, strict=True))
        combo, outcome = decode(Combo, given["series"]), decode(kind, given["outcome"])
        text = given.get("reconciled")
        reconciled = decode(ReconciledOutcome, text) if isinstance(text, str) else None
        likeness = combo.series.calendar, len(combo.series.values).bit_length() // 3
        alike[likeness].append(ComboResult(combo, outcome, horizon, given, reconciled))
    for each in alike.values():
        yield from rows_of(Results(each, layout, horizon))


def _one_by_one(
    rows_of: Callable[[ComboResult], Iterable[Block]], results: Results
) -> Iterator[Block]:
    for result in results.each:
        keys = dict(zip(results.layout.stored_labels, result.combo.stored_labels, strict=True))
        yield from ({"combo": result.combo.name, **keys, **block} for block in rows_of(result))


def _pieces(
    tables_of: TablesOf, schemas: Mapping[str, pa.Schema], results: Results
) -> Iterator[Block]:
    for table, blocks in tables_of(results):
        if table.name in schemas:
            for batch in stacked(blocks, schemas[table.name]).to_batches(PIECE_ROWS):
                yield {"part": table.name, "piece": packed(batch)}

"""Reconcile a hierarchy that one worker cannot hold.

Each part is reconciled by itself, and then the totals that span the parts are added up. An
override may span them too, so where there are any, the parts first send the figures of the leaves
concerned to one worker, which meets them all together.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Floats
from combocast.core.codec import decode, encode
from combocast.core.series import Keys
from combocast.core.task import Task
from combocast.hierarchy.cut import Cut, cut_of
from combocast.hierarchy.levels import level_of, summing_matrix
from combocast.hierarchy.methods import Method
from combocast.hierarchy.overrides import Leaves, Override, apply_overrides
from combocast.hierarchy.panel import Node, Panel
from combocast.hierarchy.parts import joined, part_of, reconcile_part
from combocast.hierarchy.reconciliation import Findings, ReconciledNode, as_leaves, reconcile
from combocast.inputs import combo_name
from combocast.pipeline.batches import Block, map_batches
from combocast.pipeline.job import Job
from combocast.pipeline.totals.hierarchy import Structure
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.runtime.isolation import stop_idle
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.layout import Layout
from combocast.tables.results import INPUT_DATA
from combocast.tables.table import TEXT

_MOST_VALUES = 10_000_000  # for which a worker needs under 600 MB
_FIGURES = pa.schema({"batch": pa.int32(), "figures": TEXT, "findings": TEXT})
_OF_PARTS = pa.schema(
    {"batch": pa.int32(), "node": TEXT, "part": pa.int32(), "piece": TEXT, **RECONCILED.columns}
)


def is_large(nodes: int, layout: Layout) -> bool:
    """Whether a worker that holds them needs the memory of the process that fitted its models."""
    return nodes * layout.values_per_combo > _MOST_VALUES / 4


def find_cut(job: Job, structure: Structure, leaves: int) -> Cut | None:
    """Rates and formulas do not add up over parts, so a panel with measures stays whole."""
    layout, most = job.layout, _MOST_VALUES // job.layout.values_per_combo
    has_measures = layout.measures.key is not None or layout.measures.has_rates
    if has_measures or leaves * len(structure.levels) <= most:
        return None
    return cut_of(structure.extents(job.read(INPUT_DATA)), most)


class InParts:
    """`nodes` has `combo`, the keys and a `node`. Each use of it makes them again."""

    def __init__(
        self, job: Job, cut: Cut, method: Method | None, overrides: Sequence[Override], nodes: Frame
    ) -> None:
        self._job, self._cut = job, cut
        self._worker = _Worker(cut, job.layout.end, job.settings.task, method, overrides)
        self._nodes = self._dealt(nodes)

    def solved(self) -> Frame:
        """Rows for `_reconciled`."""
        job, cut, worker = self._job, self._cut, self._worker
        blank = "CAST(NULL AS STRING)"
        rows = job.sql(
            f"""
            SELECT batch, node, {blank} AS figures, {blank} AS findings FROM {{nodes}}
            UNION ALL SELECT batch, NULL, figures, findings FROM {{overridden}}
            """,
            nodes=self._nodes,
            overridden=self.overridden() if worker.overrides else _FIGURES.empty_table(),
        )
        parts = map_batches(job.runtime, rows, worker.reconcile, _OF_PARTS, cut.parts)
        return map_batches(
            job.runtime, parts, worker.join, RECONCILED.schema(), cut.parts + cut.joins
        )

    def overridden(self) -> Frame:
        """For each part, the `figures` that overrides move. Their verdicts are in `findings`."""
        runtime, worker = self._job.runtime, self._worker
        modelled = map_batches(runtime, self._nodes, worker.model, _FIGURES, self._cut.parts)
        return map_batches(runtime, modelled, worker.override, _FIGURES, 1)

    def _dealt(self, nodes: Frame) -> Frame:
        """In an order that follows from the values. A spanning total travels with any part."""
        cut, stored = self._cut, self._job.layout.stored_labels
        keys = column_list(stored[at] for at in cut.level)
        return self._job.sql(
            f"""
            SELECT node, CAST(coalesce(_part, abs(hash(combo) % {cut.parts})) AS INT) AS batch
            FROM {{nodes}} LEFT JOIN (
                SELECT {keys}, floor(
                    (sum(count(*)) OVER (ORDER BY sum(digest), {keys}) - 1) / {cut.leaves}
                ) AS _part
                FROM (SELECT DISTINCT combo, {keys} FROM {{input_data}}) AS leaves
                JOIN {{_series}} USING (combo) GROUP BY {keys}
            ) AS parts USING ({keys})
            """,
            nodes=nodes,
        )


@dataclass(frozen=True, eq=False)
class _Figures:
    """Of the leaves in one part that are under some override."""

    part: int
    keys: list[Keys]
    forecasts: Floats
    shut: Floats
    sides: Floats


@dataclass(frozen=True)
class _Worker:
    cut: Cut
    end: int
    task: Task
    method: Method | None
    overrides: Sequence[Override]

    def model(self, rows: pd.DataFrame) -> Iterator[Block]:
        part, _ = self._part(rows)
        combos = [node.combo for node in part.nodes[part.totals :]]
        nodes = list({override.keys for override in self.overrides})
        under = np.flatnonzero(summing_matrix(nodes, [combo.keys for combo in combos]).sum(axis=0))
        model = reconcile(part, self.method).model_forecast if len(under) else part.base(self.end)
        leaves, keys = as_leaves(part, model[part.totals :]), [combos[at].keys for at in under]
        arrays = leaves.forecasts[under], leaves.shut[under], leaves.sides[under]
        figures = _Figures(_number_of(rows), keys, *arrays)
        yield {"batch": 0, "figures": encode(figures)}

    def override(self, rows: pd.DataFrame) -> Iterator[Block]:
        stop_idle()
        parts = sorted((decode(_Figures, text) for text in rows["figures"]), key=lambda x: x.part)
        leaves = Leaves(
            [keys for part in parts for keys in part.keys],
            np.vstack([part.forecasts.reshape(-1, self.task.horizon) for part in parts]),
            np.vstack([part.shut.reshape(-1, self.task.horizon) for part in parts]),
            np.concatenate([part.sides for part in parts]),
        )
        adjusted, verdicts = apply_overrides(self.overrides, leaves)
        findings = Findings("bottom_up", verdicts=tuple(verdicts), parts=0)
        yield {"batch": 0, "findings": encode(findings)}
        for part, stop in zip(parts, accumulate(len(one.keys) for one in parts), strict=True):
            moved = replace(part, forecasts=adjusted[stop - len(part.keys) : stop])
            yield {"batch": part.part, "figures": encode(moved)}

    def reconcile(self, rows: pd.DataFrame) -> Iterator[Block]:
        (part, spanning), number = self._part(rows), _number_of(rows)
        moved: dict[Keys, Floats] = {}
        for figures in (decode(_Figures, text) for text in rows["figures"].dropna()):
            moved |= zip(figures.keys, figures.forecasts, strict=True)
        findings, nodes = reconcile_part(part, self.cut.spanning, self.method, moved)
        whole: list[ReconciledNode] = []
        for node in nodes:
            if level_of(keys := node.combo.keys) in self.cut.spanning:
                yield {"batch": self._join_of(keys), "part": number, "piece": encode(node)}
            else:
                whole.append(node)
        yield from ({"batch": number, **block} for block in stored_rows(findings, whole))
        yield {"batch": number, "findings": rows["findings"].dropna().tolist()}
        for total in spanning:
            yield {"batch": self._join_of(total.combo.keys), "node": encode(total)}

    def join(self, rows: pd.DataFrame) -> Iterator[Block]:
        """The parts' own rows only pass through, since a worker's result may be used but once."""
        if _number_of(rows) < self.cut.parts:
            yield {name: rows[name].to_numpy(object, na_value=None) for name in RECONCILED.columns}
            return
        totals = [decode(Node, text) for text in rows["node"].dropna()]
        pieces = [
            decode(ReconciledNode, text) for text in rows.sort_values("part")["piece"].dropna()
        ]
        for finished in joined(totals, pieces, self.end, self.task):
            yield from stored_rows(*finished)

    def _part(self, rows: pd.DataFrame) -> tuple[Panel, list[Node]]:
        """With the spanning totals that came along."""
        stop_idle()
        nodes: dict[bool, list[Node]] = {False: [], True: []}
        for text in rows["node"].dropna():
            node = decode(Node, text)
            nodes[level_of(node.combo.keys) in self.cut.spanning].append(node)
        return part_of(nodes[False], self.cut.spanning, self.end, self.task), nodes[True]

    def _join_of(self, keys: Keys) -> int:
        return self.cut.parts + crc32(combo_name(keys).encode()) % self.cut.joins


def _number_of(rows: pd.DataFrame) -> int:
    return int(rows["batch"].iloc[0])


def stored_rows(findings: Findings, nodes: Iterable[ReconciledNode]) -> Iterator[Block]:
    """Those of `_reconciled`."""
    yield {"findings": encode(findings)}
    for node in nodes:
        if node.outcome:
            yield {"combo": node.combo.name, "status": "ok", "outcome": encode(node.outcome)}

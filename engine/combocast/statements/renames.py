"""Let one series continue another, in the input and in what earlier versions stored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace

import pyarrow as pa

from combocast.core.event import ALWAYS
from combocast.runtime import Frame, Runtime

WHOLE = 0.9999  # of shares that were rounded by whoever typed them
_FLOWS = pa.schema(
    {
        "_old": pa.string(),
        "_new": pa.string(),
        "_share": pa.float64(),
        "_since": pa.int64(),
        "_until": pa.int64(),
    }
)


@dataclass(frozen=True)
class Rename:
    old: str
    new: str
    start: int
    share: float
    is_merged: bool = False  # whether `new` has a history from elsewhere too


@dataclass(frozen=True)
class Flow:
    """A share of the rows of `old` belongs to `new`, from `since` to just before `until`."""

    old: str
    new: str
    share: float
    since: int
    until: int


def flows_of(renames: Sequence[Rename]) -> pa.Table:
    """Chains are followed to their end. Every name that takes part is among the old ones."""
    router = _Router(renames)
    names = sorted({name for one in renames for name in (one.old, one.new)})
    flows = [flow for name in names for flow in router.route(Flow(name, name, 1, ALWAYS, -ALWAYS))]
    rows = [dict(zip(_FLOWS.names, astuple(flow), strict=True)) for flow in flows]
    return pa.Table.from_pylist(rows, _FLOWS)


class _Router:
    def __init__(self, renames: Sequence[Rename]) -> None:
        self._leaving: dict[str, dict[int, list[Rename]]] = defaultdict(lambda: defaultdict(list))
        self._arriving: dict[str, list[int]] = defaultdict(list)
        for one in sorted(renames, key=astuple):
            self._leaving[one.old][one.start].append(one)
            self._arriving[one.new].append(one.start)

    def route(self, flow: Flow, after: int = ALWAYS) -> Iterator[Flow]:
        if flow.since >= flow.until or flow.share <= 0:
            return
        if not (starts := [start for start in self._leaving[flow.new] if start > after]):
            yield flow
            return
        start = min(starts)
        renames = self._leaving[flow.new][start]
        total = sum(one.share for one in renames)
        is_whole, end = total >= WHOLE, start
        if is_whole:  # late rows under the old name follow too, until that name is used again
            end = min((one for one in self._arriving[flow.new] if one >= start), default=-ALWAYS)
        shares = [(one.new, one.share / (total if is_whole else 1)) for one in renames]
        for new, share in (*shares, (flow.new, 0 if is_whole else 1 - total)):
            moved = Flow(flow.old, new, flow.share * share, flow.since, min(flow.until, end))
            yield from self.route(moved, start)
        yield from self.route(replace(flow, since=max(flow.since, end)), start)


def follow(
    runtime: Runtime,
    rows: Frame,
    flows: pa.Table,
    by: Sequence[str],
    summed: Sequence[str],
    others: Mapping[str, str] = {},
) -> Frame:
    """`rows` has `combo` and `_period`, and comes back with a row per combo and `by`.

    `others` says how to aggregate any more columns, which may use those of `flows`.
    """
    made = {name: f"sum(`{name}` * _share)" for name in summed} | dict(others)
    kept = ", ".join(f"`{name}`" for name in by)
    return runtime.sql(
        f"""
        SELECT combo, {kept}, {", ".join(f"`{name}`" for name in made)} FROM {{given}}
        WHERE combo NOT IN (SELECT _old FROM {{flows}})
        UNION ALL
        SELECT _new, {kept}, {", ".join(made.values())} FROM {{given}} JOIN {{flows}}
        ON combo = _old AND _period >= _since AND _period < _until GROUP BY _new, {kept}
        """,
        given=rows,
        flows=runtime.frame(flows),
    )

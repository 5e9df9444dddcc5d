"""The rows of `scenario_assumptions`."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from combocast.statements.scenarios import Future
from combocast.tables.scenarios import SCENARIO_ASSUMPTIONS


def assumption_rows(futures: Iterable[Future]) -> pa.Table:
    rows = [
        {"scenario": future.name, "position": position, **row}
        for future in futures
        for position, row in enumerate(_assumed(future), 1)
    ]
    return pa.Table.from_pylist(rows, SCENARIO_ASSUMPTIONS.schema())


def _assumed(future: Future) -> Iterator[dict[str, object]]:
    for stated in future.statements:
        whens = {"start_period": stated.start, "end_period": stated.end, "moved_to": stated.to}
        yield {
            **{name: getattr(stated, name) for name in ("value", "percent", "amount")},
            **{name: when and when.label for name, when in whens.items()},
            **{x: getattr(stated, x) or None for x in ("kind", "combo", "name", "label", "reason")},
        }
    for override in future.withdrawn:
        yield {"kind": "withdraw", "name": override}

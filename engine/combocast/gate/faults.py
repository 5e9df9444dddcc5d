"""What a check finds, and which series are at fault."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from combocast.inputs.wording import quoted, some
from combocast.project.version import Version
from combocast.runtime import Frame
from combocast.summaries.ranking import first_rows
from combocast.tables.attention import FAILED_A_CHECK

NAMED = 3
USUAL_MISSES = 3  # a miss is a surprise only beyond this many times the mean backtest error
_RATIOS = (0.25, 1000.0)  # beyond which all falls are alike, and all jumps


@dataclass(frozen=True)
class Finding:
    text: str  # for whoever runs the job
    reason: str  # in plain words, for each of the series
    series: Frame  # `combo` and `amount`


def at_fault(version: Version, findings: Sequence[Finding]) -> Frame | None:
    """`combo`, `reason` and `amount`, with a row for each series."""
    if not findings:
        return None
    frames = {f"found{at}": finding.series for at, finding in enumerate(findings)}
    rows = " UNION ALL ".join(
        f"SELECT {at} AS nth, combo, amount FROM {{{name}}}" for at, name in enumerate(frames)
    )
    reasons = [f"{FAILED_A_CHECK}: {finding.reason}" for finding in findings]
    lines = ", ".join(f"max(CASE WHEN nth = {at} THEN line END)" for at in range(len(findings)))
    return version.sql(
        f"""
        SELECT combo, concat_ws(chr(10), {lines}) AS reason, max(amount) AS amount
        FROM ({rows}) AS faults JOIN {{reasons}} USING (nth) GROUP BY combo
        """,
        reasons=pa.table({"nth": range(len(reasons)), "line": reasons}),
        **frames,
    )


def largest(version: Version, series: Frame, where: str = "true") -> str:
    """Their names, for a message."""
    query = f"SELECT combo, amount FROM {{series}} WHERE {where}"
    found, count = first_rows(version, query, "amount DESC, combo", NAMED, series=series)
    return some([*map(quoted, found["combo"])], count, NAMED)


def culprits(version: Version, suspects: str, **frames: Frame) -> Frame:
    """Of a query's `combo`, `amount` and `stands_out`: those that stand out.

    If they explain less than half of the whole amount, the fault is spread over all that add to it.
    """
    return version.sql(
        f"""
        SELECT combo, amount, stands_out FROM (
            SELECT *, sum(amount) OVER () AS whole,
                sum(CASE WHEN stands_out THEN amount ELSE 0 END) OVER () AS explained
            FROM ({suspects}) AS suspects
        ) AS weighed WHERE stands_out OR (amount > 0 AND explained < whole / 2)
        """,
        **frames,
    )


def moved_the_total(version: Version, rows: Frame) -> Frame:
    """Of each `combo`'s `found`, `expected` and `usual` error.

    Some series miss by a lot every time. So one stands out only if it also went half as far, on a
    log scale, as the one that moved the total most.
    """
    ratio = f"coalesce(1 + miss / nullif(abs(expected), 0), if(miss > 0, {_RATIOS[1]}, 0))"
    suspects = f"""
        SELECT combo, amount,
            amount > greatest(bar * abs(expected), greatest(bar, {USUAL_MISSES}) * usual)
                AS stands_out
        FROM (
            SELECT *, abs(sqrt(first_value(least(greatest({ratio}, {_RATIOS[0]}), {_RATIOS[1]}))
                OVER (ORDER BY amount DESC, combo)) - 1) AS bar
            FROM (
                SELECT *, found - expected AS miss,
                    (found - expected) * sign(sum(found - expected) OVER ()) AS amount
                FROM {{given}}
            ) AS misses
        ) AS barred
    """
    return culprits(version, suspects, given=rows)

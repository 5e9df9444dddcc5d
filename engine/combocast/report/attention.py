"""The table `attention`, as the page shows it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from combocast.inputs.combos import keys_named
from combocast.report.nodes import MOST_COMBOS
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame
from combocast.tables.attention import FAILED_A_CHECK


@dataclass(frozen=True)
class Flagged:
    concerns: list[list[str]]  # each is a title and a text
    amount: float | None


@dataclass(frozen=True)
class Attention:
    flagged: dict[str, Flagged]  # by combo: one measure after another, and each by rank
    count: int  # listed or not

    @cached_property
    def faults(self) -> dict[str, list[str]]:
        """The combos that failed each check, by what it found."""
        combos = defaultdict(list)
        for combo, flagged in self.flagged.items():
            for title, text in flagged.concerns:
                if title == FAILED_A_CHECK:
                    combos[text].append(combo)
        return dict(combos)


def attention_in(version: ReportedVersion, table: Frame) -> Attention:
    query = f"""
        SELECT combo, reason, amount, count(*) OVER () AS _peers FROM {{given}}
        ORDER BY `rank`, combo LIMIT {MOST_COMBOS}
    """
    rows, measures = version.rows(query, given=table), version.layout.measures
    if measures.key is not None:
        names = {row["combo"]: measures.of(keys_named(row["combo"])).name for row in rows}
        rows.sort(key=lambda row: (names[row["combo"]] != measures.lead.name, names[row["combo"]]))
    flagged = {
        row["combo"]: Flagged([x.split(": ", 1) for x in row["reason"].split("\n")], row["amount"])
        for row in rows
    }
    return Attention(flagged, rows[0]["_peers"] if rows else 0)

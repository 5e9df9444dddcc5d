"""One node's bridge by fiscal year, and what lies behind it, for a terminal."""

from collections.abc import Iterator

import pandas as pd

from combocast.comparing.account import Account, Figures, aligned, as_text
from combocast.comparing.bridge import Bridge
from combocast.comparing.nodes import members_of, name_of, rows_of
from combocast.comparing.outlook import Outlook
from combocast.comparing.variance import FromBudget, Variance
from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.project.labels import all_labels
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame
from combocast.summaries.summary import labelled
from combocast.tables.comparing import BRIDGE, PARTS, PRICE_PARTS

_NAMED = 3
WHY_ACROSS = "The outlook adds up medians, which leave out rare large amounts"
PART_NAMES = {
    "restated": "restated history",
    "actuals": "actuals against forecast",
    "no_actual": "forecast with no actual",
    "new_series": "series that came",
    "lost_series": "series that went",
}


class BridgeText:
    def __init__(self, bridge: Bridge, rows: Frame, node: Keys) -> None:
        self._bridge, self._job, self._rows, self._node = bridge, bridge.after.job, rows, node
        self._timeline = ReportedVersion(self._job.runtime, self._job.run).timeline
        own = rows_of(self._job, rows, node)[BRIDGE.schema().names]
        self._own = own.sort_values(["fiscal_year", "fiscal_quarter"], ignore_index=True)
        if own.empty:
            name = name_of(node, self._job.layout)
            lacks = "budget, or no forecast," if isinstance(bridge, FromBudget) else "figures"
            raise UserError(f"{name} has no {lacks} in the periods that are compared.")
        self._period = "year" if "year" in set(own["period"]) else "quarter"  # as a budget may be
        self._years = self._own[self._own["period"] == self._period]
        self._figures = Figures.like([*self._years["total_before"], *self._years["total_after"]])

    def account(self) -> Account:
        before, after = map(self._name, (self._bridge.before, self._bridge.after))
        before = self._bridge.name if isinstance(self._bridge, Variance) else before
        target = self._job.settings.target_variable
        remarks = {
            **self._named_effects(),
            "Moved most": self._movers(),
            "Left out": self._left_out(),
            "In baseline": self._unsplit(),
            "Chance": self._chance(),
        }
        heading = f"{target} of {name_of(self._node, self._job.layout)}, from {before} to {after}:"
        lines = [heading, "", *aligned(list(self._table(before, after))), "", *labelled(remarks)]
        return Account(self._job.version, as_text(lines), self._own)

    def _name(self, side: Outlook) -> str:
        if side.scenario:
            return f"scenario {side.scenario}"
        labels = all_labels(side.job.runtime)
        named = "; ".join(one.label for one in labels if one.agent_version == side.job.version)
        return f"version {side.job.version}" + (f" ({named})" if named else "")

    def _table(self, before: str, after: str) -> Iterator[list[str]]:
        years, figures, names = self._years, self._figures, PART_NAMES
        if isinstance(self._bridge, Variance):
            against = self._bridge.comparison.replace("_", " ")
            names = {part: f"{part} against {against}" for part in ("actuals", "baseline")}
        yield ["", *(self._year(row) for _, row in years.iterrows())]
        yield [before, *map(figures.plain, years["total_before"])]
        for part in PARTS:
            if any(cells := [*map(figures.signed, years[part].astype(float))]):
                yield [f"  {names.get(part, part)}", *cells]
        yield [after, *map(figures.plain, years["total_after"])]
        changes = years["total_after"] - years["total_before"]
        yield ["change", *(figures.signed(change) or "none" for change in changes)]
        for part in PRICE_PARTS:
            if any(cells := [*map(figures.signed, years[part].astype(float))]):
                yield [f"  from {part}", *cells]

    def _year(self, row: pd.Series) -> str:
        timeline = self._timeline
        reach = timeline.label(timeline.step_of(str(row["last_date"])))
        name = self._fiscal_name(row["fiscal_year"], row["fiscal_quarter"])
        return name if row["is_complete"] else f"{name}, to {reach}"

    def _fiscal_name(self, year: int, quarter: float) -> str:
        return self._timeline.fiscal_label(year, None if pd.isna(quarter) else int(quarter))

    def _named_effects(self) -> dict[str, str]:
        """Summed over the years shown, which only a flow's can be."""
        if self._job.layout.measures.of(self._node).kind != "flow":
            return {}
        last = periods_of(self._years["last_date"].max(), self._job.layout.frequency)
        largest = self._job.query(
            f"""
            SELECT * FROM (
                SELECT *, row_number() OVER (
                    PARTITION BY part ORDER BY abs(amount) DESC, component
                ) AS nth FROM (
                    SELECT part, component, sum(amount) AS amount
                    FROM {{changes}} JOIN {{members}} USING (combo)
                    WHERE part <> component AND _period <= {last} GROUP BY part, component
                ) AS summed
            ) AS ranked WHERE nth <= {_NAMED} ORDER BY part, nth
            """,
            changes=self._bridge.changed_effects(),
            members=self._members(),
        )
        return {
            str(part).capitalize(): self._listed(rows["component"], rows["amount"])
            for part, rows in largest.groupby("part")
        }

    def _movers(self) -> str:
        if None not in self._node:
            return ""
        largest = self._job.query(
            f"""
            SELECT combo, fiscal_year, fiscal_quarter, total_after - total_before AS amount
            FROM {{given}} JOIN {{members}} USING (combo) WHERE period = '{self._period}'
            ORDER BY abs(total_after - total_before) DESC, combo, last_date LIMIT {_NAMED}
            """,
            given=self._rows,
            members=self._members(),
        )
        return "; ".join(
            f"{row.combo} {amount} in {self._fiscal_name(row.fiscal_year, row.fiscal_quarter)}"
            for row in largest.itertuples()
            if (amount := self._figures.signed(row.amount))
        )

    def _members(self) -> Frame:
        members = members_of(self._job, self._bridge.leaves, self._node)
        return self._job.sql("SELECT combo FROM {members}", members=members)

    def _listed(self, names: pd.Series, amounts: pd.Series) -> str:
        pairs = zip(names, map(self._figures.signed, amounts), strict=True)
        return "; ".join(f"{name} {amount}" for name, amount in pairs if amount)

    def _left_out(self) -> str:
        bridge, end = self._bridge, self._job.layout.end
        longer = max(bridge.before, bridge.after, key=lambda side: side.last)
        if longer.last == bridge.last:
            return ""
        periods = self._timeline.span(bridge.last + 1 - end, longer.last - end)
        return f"{periods}, which only version {longer.job.version} reaches"

    def _unsplit(self) -> str:
        if isinstance(self._bridge, Variance) and self._years["actuals"].isna().any():
            return f"the actuals, since they cannot be set against {self._bridge.name} to date"
        return ""

    def _chance(self) -> str:
        """With the mean, which it goes by, and which may lie across the budget from the outlook."""
        if not isinstance(self._bridge, FromBudget):
            return ""
        rows = rows_of(self._job, self._bridge.totals, self._node)
        rows = rows[(rows["fiscal_quarter"] == 0) & rows["budget_chance"].notna()]
        said = "; ".join(
            f"{row.budget_chance:.0%} of reaching it in {self._fiscal_name(row.fiscal_year, 0)}, "
            f"where {self._figures.plain(row.expected_value)} is expected on average"
            for row in rows.sort_values("fiscal_year").itertuples()
        )
        is_across = (
            (rows["budget_chance"] - 0.5) * (rows["total"] - rows["budget_amount"]) < 0
        ).any()
        return said + f". {WHY_ACROSS}" * bool(is_across)

"""Read a table of lead times: a row for each combo, or for each value of some of the keys."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.inputs.combos import combo_name
from combocast.inputs.node_lookup import loose_label
from combocast.inputs.sheet import Sheet
from combocast.inputs.small_table import read_small_table
from combocast.inputs.wording import quoted, some, warn
from combocast.runtime import Runtime
from combocast.settings import Settings


@dataclass(frozen=True)
class LeadTime:
    node: Keys | str  # key values, where None is any, or a combo's name
    periods: float
    service_level: float
    row: int


@dataclass(frozen=True)
class LeadTimes:
    entries: Sequence[LeadTime]

    @property
    def fingerprint(self) -> str:
        lines = sorted(repr((one.node, one.periods, one.service_level)) for one in self.entries)
        return hashlib.sha256("\n".join(["lead times", *lines]).encode()).hexdigest()

    def matching(self, keys: Keys) -> list[LeadTime]:
        """The rows that fit a combo most closely. Case and outer spaces count only if they must."""
        ways: list[list[Keys | str]] = [[combo_name(keys)]]
        for patterns in self._patterns:
            ways.append(
                [
                    tuple(key if kept else None for key, kept in zip(keys, one, strict=True))
                    for one in patterns
                ]
            )
        for nodes in ways:
            loose = [one for node in nodes for one in self._by_node.get(_loosely(node), ())]
            if loose:
                return [one for one in loose if one.node in nodes] or loose
        return []

    @cached_property
    def _by_node(self) -> dict[Keys | str, list[LeadTime]]:
        found: dict[Keys | str, list[LeadTime]] = {}
        for one in self.entries:
            found.setdefault(_loosely(one.node), []).append(one)
        return found

    @cached_property
    def _patterns(self) -> list[list[tuple[bool, ...]]]:
        """Which keys the rows give, in groups from the most keys to the fewest."""
        nodes = (one.node for one in self.entries if isinstance(one.node, tuple))
        given = {tuple(key is not None for key in node) for node in nodes}
        counts = sorted({*map(sum, given)}, reverse=True)
        return [[one for one in given if sum(one) == count] for count in counts]


def _loosely(node: Keys | str) -> Keys | str:
    if isinstance(node, str):
        return loose_label(node)
    return tuple(key and loose_label(key) for key in node)


def read_lead_times(runtime: Runtime, settings: Settings) -> LeadTimes:
    sought = [*settings.combo_variables, "combo", "lead_time", "service_level"]
    table = read_small_table(settings.lead_time, "lead_time", sought, settings, runtime)
    sheet = Sheet(table, "lead times")
    keys, name = [sheet.claim(key) for key in settings.combo_variables], sheet.claim("combo")
    lead_time, level = sheet.claim("lead_time"), sheet.claim("service_level")
    if not (lead_time and (name or any(keys))):
        found = some([*map(quoted, table.cells)], shown=12)
        raise UserError(
            "The lead times need the column lead_time, and either combo or some of "
            f"{list(settings.combo_variables)}. They have {found}."
        )
    sheet.refuse_misspelt_keys(keys)
    if sheet.unused:
        unused = some([*map(quoted, sheet.unused)], shown=12)
        warn(f"These columns of the lead times are not used: {unused}.")
    periods, levels = sheet.amounts(lead_time, "lead_time"), sheet.numbers(level)
    sheet.refuse(~(periods >= 0), f"need a number of {settings.date_type}s, 0 or more", lead_time)
    sheet.refuse(
        periods > settings.forecast_horizon,
        f"are longer than forecast_horizon; give them in {settings.date_type}s, or raise it",
        lead_time,
    )
    fault = "need a service_level above 0 and below 1, such as 0.95 or 95%"
    sheet.refuse((levels <= 0) | (levels >= 1), fault, level)
    levels = levels.round(12).fillna(settings.service_level)
    rows = table.cells.index.tolist()
    return LeadTimes([*map(LeadTime, sheet.nodes(keys, name), periods, levels, rows)])

"""Check the input against the settings' measures, and give each formula its history."""

from collections.abc import Collection
from difflib import get_close_matches

from combocast.core.errors import UserError
from combocast.inputs.combos import combo_name_sql
from combocast.inputs.rows import Rows
from combocast.inputs.wording import counted, quoted, some, warn
from combocast.planning.measures import Measure, Measures
from combocast.planning.totals import Totaller
from combocast.runtime import Frame

_ROUNDING = 0.01  # by which a figure in the input may differ from its formula
_MOST_APART = 0.1  # usually further apart, the formula is not that of the books
_VALUES, _BY = ["_target"], ["_day", "_period"]


def with_formula_rows(rows: Rows) -> Rows:
    """Where the input has a figure of its own, that one stays: it is what the books say."""
    measures = rows.settings.read_measures()
    if measures.key is None:
        return rows
    _refuse_unknown(measures, _names(rows, measures))
    if not measures.formulas:
        return rows
    totaller, keys = _totaller(rows), rows.identity[1:]
    is_zero = rows.settings.absent_rows == "zero"
    worked = totaller.worked_out(rows.frame, _VALUES, _BY, absent_is_zero=is_zero)
    _check_agreement(rows, worked)
    worked = totaller.worked_out(rows.frame, _VALUES, _BY, keep=True, absent_is_zero=is_zero)
    rows = rows.holding(totaller.merged(rows.frame, worked, _VALUES, _BY))
    rows = rows.changing({"_combo": combo_name_sql(keys)})
    if lacking := {measure.name for measure in measures.formulas} - _names(rows, measures):
        raise UserError(
            f"The formula of {some(sorted(lacking))} can never be worked out: its measures must "
            "have rows on the same dates, with the same values in the other keys."
        )
    return rows


def refuse_sums_of_non_flows(rows: Rows) -> None:
    """The parts of one day's balance add up. Its days do not, and nor do rates."""
    if not rows.settings.measures:
        return
    period = "OVER (PARTITION BY _combo, _period)"
    kinds = rows.holding(_totaller(rows).with_kinds(rows.frame)).changing(
        {
            "_is_wrong": f"""CASE _kind WHEN 'rate' THEN count(*) {period} > 1
                WHEN 'balance' THEN min(_day) {period} < max(_day) {period} END"""
        }
    )
    kinds.where("_is_wrong").refuse(
        f"A balance or a rate has several rows for one {rows.settings.date_type}",
        "They cannot be added up. Give one row for each: the closing balance, or the mean rate.",
        "_target",
    )


def describe_measures(measures: Measures) -> list[str]:
    return [
        f"{measure.name}: a {measure.kind}"
        + f", weighted by {measure.weight}" * bool(measure.weight)
        + f", from {measure.formula}" * bool(measure.formula)
        for measure in measures.listed
    ]


def names_in(measure: Measure) -> list[str]:
    operands = measure.parsed.operands if measure.formula else ()
    return [*filter(None, (measure.name, measure.weight, *operands))]


def _totaller(rows: Rows) -> Totaller:
    return Totaller(rows.runtime, rows.settings.read_measures(), rows.identity[1:])


def _names(rows: Rows, measures: Measures) -> set[str]:
    key = rows.identity[1:][measures.key or 0]
    return set(rows.ask(f"SELECT DISTINCT {key} FROM {{rows}}")[key])


def _refuse_unknown(measures: Measures, found: Collection[str]) -> None:
    known = {*found, *(measure.name for measure in measures.formulas)}
    for name in (name for measure in measures.listed for name in names_in(measure)):
        if name not in known:
            near = get_close_matches(name, [*known, "balance", "flow", "rate"], 1)
            raise UserError(
                f"`measures` names {quoted(name)}, and the input has {some(sorted(found))}."
                + (f" Did you mean {near[0]}?" if near else "")
            )


def _check_agreement(rows: Rows, worked: Frame) -> None:
    gap, size = "abs(given._target - worked._target)", "abs(given._target)"
    query = f"""
        SELECT _combo, count(CASE WHEN {gap} > {_ROUNDING} * {size} THEN 1 END) AS periods,
            avg(CASE WHEN {gap} > {_MOST_APART} * {size} THEN 1 ELSE 0 END) > 0.5 AS is_far
        FROM {{given}} AS given JOIN {{worked}} AS worked
        USING ({", ".join([*rows.identity[1:], *_BY])})
        WHERE {gap} IS NOT NULL GROUP BY _combo HAVING periods > 0 ORDER BY _combo
    """
    apart = rows.runtime.collect(rows.runtime.sql(query, given=rows.frame, worked=worked))
    if len(far := apart["_combo"][apart["is_far"]]):
        raise UserError(
            f"The history of {some(far)} is over {_MOST_APART:.0%} away from its formula in most "
            "periods, and the forecast would follow the formula. Correct it in `measures`, minding "
            "the units, or take it out."
        )
    if len(apart):
        warn(
            f"The history of {some(apart['_combo'])} is over {_ROUNDING:.0%} away from its formula "
            f"in {counted(int(apart['periods'].sum()), 'row')}. Those actuals stay, but the "
            "forecast follows the formula, so check it and its units."
        )

"""Work out the settings that describe a table, wherever it leaves only one reading."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from combocast.core.errors import UserError
from combocast.inputs.columns import folded
from combocast.inputs.inference.date_type import date_type_of
from combocast.inputs.inference.roles import CONVENTIONS, WIDE_KEYS, Roles
from combocast.inputs.inference.survey import Survey
from combocast.inputs.one_series import NO_KEYS
from combocast.inputs.sources import Sought, open_source
from combocast.inputs.wording import muted, some_quoted
from combocast.inputs.year_column import with_a_date
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings, validate_settings
from combocast.settings.data import DataSettings
from combocast.settings.platform import PlatformSettings

__all__ = ["Inferred", "infer"]

# A source is opened under whole settings, so these stand in for those that are not known yet.
_STAND_INS = {
    "combo_variables": NO_KEYS,
    "target_variable": "(target)",
    "date_variable": "(date)",
    "date_type": "day",
}
_IF_WIDE = {"combo_variables": WIDE_KEYS, "date_variable": "Date"}  # which a blank corner takes
_FEWEST_PERIODS = 4  # in the header, since a long table's row may have a few dates
_BESIDE_THE_TARGET = (
    "external_regressors",
    "categorical_regressors",
    "constrained_variable",
    "lead_time",
)
# The other settings may name keys, and so cannot be checked yet.
_FOR_READING = {*DataSettings.model_fields, *PlatformSettings.model_fields} - {
    "discontinued",
    "exclude_periods",
}


@dataclass(frozen=True)
class Inferred:
    settings: dict[str, Any]
    remarks: Sequence[str]  # on how the source was read, and on the columns that are left out


def infer(source: object, given: Mapping[str, Any]) -> Inferred:
    """Those of the layout, the keys, the date, the target and `date_type` that `given` lacks."""
    try:
        return _as_laid_out(source, given)
    except UserError:
        if "input_layout" in given or not (layout := _layout_across(source, given)):
            raise
    inferred = _as_laid_out(source, {**given, **layout})
    return Inferred(layout | inferred.settings, inferred.remarks)


def _layout_across(source: object, given: Mapping[str, Any]) -> dict[str, str]:
    """Periods in the headings show one. Series there look like any other columns."""
    across = {name: given[name] for name in given if name not in _BESIDE_THE_TARGET}
    with _surveyed(source, across | {"input_layout": "column_per_period"}) as survey:
        if len(survey.periods) > 1 and survey.other_parts():
            return {"input_layout": "row_per_year"}
        is_wide = len(survey.periods) >= _FEWEST_PERIODS
        return {"input_layout": "column_per_period"} if is_wide else {}


def _as_laid_out(source: object, given: Mapping[str, Any]) -> Inferred:
    with _surveyed(source, given) as survey:
        settings, roles = survey.settings, Roles(survey, [x for x in _STAND_INS if x not in given])
        found, remarks = roles.found(), list(survey.raw.assumed)
        if "date_type" not in given:
            dates = survey.dates(roles.date, roles.keys) if roles.date else [[]]
            if settings.input_layout in ("column_per_period", "row_per_year"):
                dates = [[*survey.periods.values(), *dates[-1]]]
            named = settings.model_copy(update={"date_variable": roles.date or "the header"})
            found["date_type"], order = date_type_of(dates, named)
            remarks += order
    if roles.free and settings.input_layout == "long":
        names = some_quoted(roles.free, shown=50)
        remarks.append(f"Not used: {names}. Name any drivers in `external_regressors`.")
    return Inferred(found, remarks)


@contextmanager
def _surveyed(source: object, given: Mapping[str, Any]) -> Iterator[Survey]:
    later = Settings.model_fields.keys() - _FOR_READING
    stand_ins = _STAND_INS | (_IF_WIDE if given.get("input_layout", "long") != "long" else {})
    settings = validate_settings(stand_ins | {x: given[x] for x in given if x not in later})
    usual = ["Date", *(name for names in CONVENTIONS for name in names.values())]
    sought = Sought("input_data", [*settings.columns, *usual], settings, settings.sheet)
    with open_runtime(settings) as runtime, muted():  # the job gives its own warnings
        survey = Survey(open_source(source, sought, runtime), settings, runtime)
        yield _with_a_date(survey, given, runtime)


def _with_a_date(survey: Survey, given: Mapping[str, Any], runtime: Runtime) -> Survey:
    """With a Year joined to its Month or Quarter, unless the table is dated without that."""
    # Until `date_type` is known, a year may be of months or of quarters.
    hoped = {"date_variable": "Date", "date_type": "quarter"}
    settings = survey.settings.model_copy(update={x: hoped[x] for x in hoped if x not in given})
    raw = with_a_date(survey.raw, settings, runtime)
    if raw.names == survey.raw.names:
        return survey
    year = next(name for name in survey.headings if folded(name) == "year")
    others = (name for name in survey.headings if name != year)
    if "date_variable" not in given and "date" in map(survey.kind, others):
        return survey
    dated = Survey(raw, survey.settings, runtime)
    is_yearly = dated.groups(settings.date_variable) == survey.groups(year)  # as year ends are
    return survey if is_yearly and "date_type" not in given else dated

"""Work out the settings that describe a table, wherever it leaves only one reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from combocast.inputs.date_text import looks_like_a_date
from combocast.inputs.inference.date_type import date_type_of
from combocast.inputs.inference.roles import CONVENTIONS, Roles
from combocast.inputs.inference.survey import Survey
from combocast.inputs.one_series import NO_KEYS
from combocast.inputs.sources import Sought, open_source
from combocast.inputs.wording import muted, quoted, some
from combocast.runtime import open_runtime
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
    """Those of the keys, the date, the target and `date_type` that `given` lacks."""
    later = Settings.model_fields.keys() - _FOR_READING
    settings = validate_settings(_STAND_INS | {x: given[x] for x in given if x not in later})
    headings = [*settings.columns, "Date", *(name for one in CONVENTIONS for name in one.values())]
    sought = Sought("input_data", headings, settings, settings.sheet)
    with open_runtime(settings) as runtime, muted():  # the job gives its own warnings
        raw = open_source(source, sought, runtime)
        survey = Survey(raw, settings, runtime)
        roles = Roles(survey, [x for x in _STAND_INS if x not in given])
        found, remarks = roles.found(), list(raw.assumed)
        if "date_type" not in given:
            if settings.input_layout == "column_per_period":
                dates = [[x for x in raw.names if looks_like_a_date(x, settings)]]
            else:
                dates = survey.dates(roles.date, roles.keys)
                settings = settings.model_copy(update={"date_variable": roles.date})
            found["date_type"], order = date_type_of(dates, settings)
            remarks += order
    if roles.free and settings.input_layout == "long":
        names = some([quoted(name) for name in roles.free], shown=50)
        remarks.append(f"Not used: {names}. Name any drivers in `external_regressors`.")
    return Inferred(found, remarks)

"""Find the columns that the settings name."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

from combocast.core.errors import UserError
from combocast.inputs.date_parts import is_dated
from combocast.inputs.date_text import period_in
from combocast.inputs.one_series import NO_KEYS
from combocast.inputs.wording import quoted, some_quoted
from combocast.settings import Settings

Line = Sequence[str]

_LAYOUTS = {
    "column_per_series": "if the headings name series or measures",
    "column_per_period": "if they are periods, whose year may be above them or the sheet's name",
    "row_per_year": "if the column `date_variable` has their year",
}


def folded(name: str) -> str:
    """A name without what people do not see as part of it: letter case and spacing."""
    return re.sub(r"[\s_\ufeff\u200b]", "", unicodedata.normalize("NFKC", name)).casefold()


def loose_label(label: str) -> str:
    """The same for all the ways in which people type or save one key value."""
    text = label.strip().removeprefix("'")  # as an export guards against formulas
    return unicodedata.normalize("NFKC", text).casefold()


def is_unnamed(heading: str) -> bool:
    """Blank, or one of pandas's names for no name."""
    return bool(re.fullmatch(r"\s*|Unnamed: \d+(_level_\d+)?|__index_level_\d+__", heading))


def required_headings(settings: Settings) -> Sequence[str]:
    """In a wide table, a key that is not among the columns is in their headings."""
    layout, keys = settings.input_layout, settings.combo_variables
    if layout == "long":
        return settings.columns[1:] if keys == NO_KEYS else settings.columns
    if layout == "column_per_series" and len(keys) == 1:
        keys = ()
    dates = [settings.date_variable] * (layout != "column_per_period")
    return (*keys, *settings.attribute_columns, *dates, *settings.side_columns)


def find_columns(headings: Line, settings: Settings) -> dict[str, int]:
    """The position of each required column."""
    present, keys = {*map(folded, headings)}, settings.combo_variables
    found = {
        name: position_of(name, headings, settings)
        for name in required_headings(settings)
        if settings.input_layout == "long" or name not in keys or folded(name) in present
    }
    for name, position in found.items():
        if list(found.values()).count(position) > 1:
            raise UserError(f"The settings give the column {quoted(name)} two roles. Keep one.")
    return found


def position_of(name: str, headings: Line, settings: Settings) -> int:
    exact = [at for at, heading in enumerate(headings) if heading == name]
    alike = exact or [at for at, heading in enumerate(headings) if folded(heading) == folded(name)]
    if len(alike) > 1:
        raise UserError(f"The input has {len(alike)} columns named {quoted(name)}. Rename one.")
    if not alike:
        raise UserError(not_found(name, headings, settings))
    return alike[0]


def not_found(name: str, headings: Line, settings: Settings) -> str:
    headings = [heading for heading in headings if heading.strip()]
    setting = _setting_that_names(name, settings)
    nearest = get_close_matches(name, headings, 1)
    guess = f" Did you mean {quoted(nearest[0])}?" if nearest else ""
    message = (
        f"The input has no column {quoted(name)}.{guess} Set `{setting}` from its columns: "
        f"{some_quoted(headings, shown=20)}."
    )
    periods = [heading for heading in headings if is_dated(heading, settings)]
    is_aside = setting in ("external_regressors", "attributes") or (guess and not periods)
    if settings.input_layout != "long" or is_aside:
        return message
    first, last = bool(periods), 3 if not periods or any(map(period_in, periods)) else 2
    layouts = [f"{layout} {when}" for layout, when in _LAYOUTS.items()][first:last]
    return f"{message} For a wide table, set `input_layout` to {'; or to '.join(layouts)}."


def _setting_that_names(name: str, settings: Settings) -> str:
    roles = {
        "combo_variables": settings.combo_variables,
        "attributes": settings.attribute_columns,
        "external_regressors": settings.external_regressors,
        "constrained_variable": [settings.constrained_variable],
        "lead_time": [settings.lead_time_variable],
        "date_variable": [settings.date_variable],
    }
    return next((setting for setting in roles if name in roles[setting]), "target_variable")

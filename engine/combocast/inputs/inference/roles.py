"""Which column is the date, which are the keys and which is the target."""

from collections.abc import Collection, Sequence
from typing import Any

from combocast.core.errors import UserError
from combocast.inputs.columns import folded, position_of, required_headings
from combocast.inputs.date_text import looks_like_a_date
from combocast.inputs.inference.survey import Kind, Survey
from combocast.inputs.one_series import NO_KEYS
from combocast.inputs.wording import quoted, some_quoted

CONVENTIONS = (
    # Nixtla's, and without the key Prophet's
    {"combo_variables": "unique_id", "date_variable": "ds", "target_variable": "y"},
    # AutoGluon's
    {"combo_variables": "item_id", "date_variable": "timestamp", "target_variable": "target"},
)

WIDE_KEYS = ("series",)  # for what has no heading of its own

_DATE_IN_DIGITS = r"(19|20)\d\d(\d\d){0,2}"
_TOLD_APART = 0.9  # of the rows. The job says what is wrong with the few that repeat.
_FEWEST_ROWS = 4  # to a series, on average. Keys that leave fewer are the numbers of orders.
_WIDE = " If each is a series or a period, set `input_layout`."


class Roles:
    """Each role takes its columns out of `free`."""

    def __init__(self, survey: Survey, wanted: Collection[str]) -> None:
        self._survey, self._settings, self._wanted = survey, survey.settings, wanted
        self.free = list(survey.headings)
        self.date = ""
        self.keys: list[str] = []

    def found(self) -> dict[str, Any]:
        """The wanted settings, but for `date_type`."""
        settings, layout = self._settings, self._settings.input_layout
        headings, keys = self._survey.headings, settings.combo_variables
        unknown = [getattr(settings, role) for role in self._wanted if role.endswith("_variable")]
        unknown += keys if "combo_variables" in self._wanted else ()
        if layout != "long":  # these are in the header
            unknown += [key for key in keys if folded(key) not in map(folded, headings)]
        taken = {
            name: headings[position_of(name, headings, settings)]
            for name in required_headings(settings)
            if name not in unknown
        }
        self.free = [name for name in self.free if name not in taken.values()]
        self.keys = [taken[name] for name in settings.combo_variables if name in taken]
        of_table = self._of_long_table if layout == "long" else self._of_wide_table
        found = of_table(taken.get(settings.date_variable))
        return {setting: found[setting] for setting in self._wanted if setting in found}

    def _of_wide_table(self, date: str | None) -> dict[str, Any]:
        survey, layout = self._survey, self._settings.input_layout
        found: dict[str, Any] = {"target_variable": "value"}
        if layout == "column_per_series":
            self.date = date or self._by_name().get("date_variable") or self._date()
            stub = survey.headings[: survey.headings.index(self.date) + 2]
            labels = [name for name in stub if name in self.free and survey.kind(name) == "text"]
            if "combo_variables" in self._wanted:
                self.keys = labels
                self._refuse_parts_of_years([name for name in stub if name != self.date])
            found["combo_variables"] = [*labels, *WIDE_KEYS]
        else:
            if layout == "row_per_year":
                self.date = date or self._only(survey.other_parts(), "date_variable", "years")
            stub = [name for name in survey.stub() if name in self.free]
            labels = [
                x for x in stub if survey.kind(x) == "text" or survey.is_written_as(x, r"\d+")
            ]
            found["combo_variables"] = labels or list(WIDE_KEYS)
        return found | {"date_variable": self.date} if self.date else found

    def _of_long_table(self, date: str | None) -> dict[str, Any]:
        found: dict[str, Any] = self._by_name()
        self.date = found["date_variable"] = date or found.get("date_variable") or self._date()
        if "combo_variables" in self._wanted:
            key = found.get("combo_variables")
            self.keys = [key] if key else self._take(self._keys())
            found["combo_variables"] = self.keys or list(NO_KEYS)
        if "target_variable" in self._wanted and "target_variable" not in found:
            numbers = self._of_kind("number")
            found["target_variable"] = self._only(numbers, "target_variable", "amounts")
        return found

    def _by_name(self) -> dict[str, str]:
        """One such name may be chance, but not two."""
        present, free = set(map(folded, self._survey.headings)), {folded(x): x for x in self.free}
        for names in CONVENTIONS:
            if sum(folded(name) in present for name in names.values()) > 1:
                found = {x: free.get(folded(names[x])) for x in names if x in self._wanted}
                return {role: self._take([name])[0] for role, name in found.items() if name}
        return {}

    def _date(self) -> str:
        """A number is taken for a date only where nothing else is one."""
        usual = [name for name in self.free if folded(name) == "date"]  # the setting's default
        dates = (
            usual
            or self._of_kind("date")
            or [name for name in self.free if self._survey.is_written_as(name, _DATE_IN_DIGITS)]
        )
        return self._only(dates, "date_variable", "dates")

    def _keys(self) -> list[str]:
        """The fewest and coarsest columns that tell a date's rows apart, and labels that follow."""
        survey, date = self._survey, self.date
        rows, labels = survey.rows_with(date), self._of_kind("text", "flag", "date")
        candidates = labels
        if survey.groups(date, *labels) < _TOLD_APART * rows:
            codes = [name for name in self.free if survey.is_written_as(name, r"\d+")]
            candidates = [name for name in self.free if name in (*labels, *codes)]
        keys, told_apart = list(candidates), survey.groups(date, *candidates)
        for name in sorted(candidates, key=survey.groups)[::-1]:
            if survey.groups(date, *(others := [key for key in keys if key != name])) == told_apart:
                keys = others
        series = survey.groups(*keys)
        are_too_fine = bool(keys) and rows < _FEWEST_ROWS * series
        if candidates and (are_too_fine or told_apart < _TOLD_APART * rows):
            raise UserError(
                f"Several rows share a date, and it is not clear which of {_listed(candidates)} "
                "name a series. Set `combo_variables` to them, or to [] for one series. If a "
                "series has several rows in a period, set `repeated_rows` to sum too."
            )
        self._refuse_parts_of_years(keys)
        words = [x for x in self._of_kind("text") if x not in keys and not survey.has_blanks(x)]
        if changing := [name for name in words if survey.groups(*keys, name) > series]:
            raise UserError(
                f"The rows are told apart without {_listed(changing)}, which may be keys or may "
                f"be drivers. Set `combo_variables` to {keys}, or add them to that list."
            )
        return [name for name in self.free if name in (*keys, *words)]

    def _refuse_parts_of_years(self, keys: Sequence[str]) -> None:
        """Parts of a date, in columns of their own, would pass for keys."""
        for name in keys if self._survey.is_written_as(self.date, r"\d{4}") else ():
            parts = self._survey.examples(name)
            if all(looks_like_a_date(f"2000 {part}", self._settings) for part in parts):
                raise UserError(
                    f"{quoted(name)} may be a key, or a part of the year in {quoted(self.date)}. "
                    "Join the two into one column of dates, or set `combo_variables`."
                )

    def _only(self, candidates: Sequence[str], setting: str, what: str) -> str:
        if len(candidates) == 1:
            return self._take(candidates)[0]
        is_long = self._settings.input_layout == "long"
        if candidates:
            raise UserError(
                f"Several columns hold {what}: {_listed(candidates)}. Set `{setting}` to one."
                + _WIDE * (is_long and what == "amounts")
            )
        raise UserError(
            f"No column seems to hold {what}. Set `{setting}` to one of "
            f"{_listed(self._survey.headings)}.{_WIDE * (is_long and what == 'dates')}"
        )

    def _of_kind(self, *kinds: Kind) -> list[str]:
        return [name for name in self.free if self._survey.kind(name) in kinds]

    def _take(self, names: Sequence[str]) -> list[str]:
        self.free = [name for name in self.free if name not in names]
        return list(names)


def _listed(names: Sequence[str]) -> str:
    return some_quoted(names, shown=20)

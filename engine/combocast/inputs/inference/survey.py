"""Small questions about a table whose columns have no roles yet. Its rows stay in the engine."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property
from typing import Literal

from combocast.inputs import amount_text, sql
from combocast.inputs.amounts import Written
from combocast.inputs.columns import is_unnamed
from combocast.inputs.date_parts import is_dated, parts_of, year_in
from combocast.inputs.date_text import looks_like_a_date, period_in
from combocast.inputs.dates import MAX_STAMPS
from combocast.inputs.sources import Raw
from combocast.runtime import Runtime
from combocast.settings import Settings

Kind = Literal["blank", "flag", "number", "date", "text"]

_EXAMPLES = 500  # cells of a column, by which it is judged


class Survey:
    def __init__(self, raw: Raw, settings: Settings, runtime: Runtime) -> None:
        self.raw, self.settings = raw, settings
        _, *fields = runtime.schema(raw.frame)
        self._fields = dict(zip(raw.names, fields, strict=True))
        self.headings = [name for name in self._fields if not is_unnamed(name)]
        self._ask = cache(lambda query: runtime.collect(runtime.sql(query, raw=raw.frame)))

    @cached_property
    def periods(self) -> dict[int, str]:
        """By position, from the row of the header that has the most."""
        raw, settings = self.raw, self.settings
        lines = (enumerate(line) for line in (raw.names, *raw.below, *raw.above))
        return max(({at: x for at, x in line if is_dated(x, settings)} for line in lines), key=len)

    def stub(self) -> list[str]:
        """The headings before the periods, or if there are none, those of the texts after them."""
        before = self.raw.names[: min(self.periods, default=0)]
        others = (heading for heading in self.headings if heading not in self.periods.values())
        return [name for name in before if name in self.headings] or [
            name for name in others if self.kind(name) == "text"
        ]

    def other_parts(self) -> list[str]:
        """The columns with the years that the headings lack, or with the months of their years."""
        for across, down in ((period_in, year_in), (year_in, period_in)):
            if _mostly(across, self.periods.values()):
                return [name for name in self.stub() if _mostly(down, self.examples(name))]
        return []

    def kind(self, name: str) -> Kind:
        examples = self.examples(name)
        written = Written(name, name, examples)
        if not examples or written.is_truth:
            return "flag" if examples else "blank"
        if not written.is_labels:
            return "number"
        plain = self.settings.model_copy(update={"date_format": None})
        forms = (plain, self.settings)
        dates = [x for x in examples if any(looks_like_a_date(x, s) for s in forms) or parts_of(x)]
        return "date" if 2 * sum(examples[name] for name in dates) > examples.total() else "text"

    def examples(self, name: str) -> Counter[str]:
        text = self._text(name)
        cells = self._ask(f"SELECT {text} FROM {{raw}} WHERE {text} <> '' LIMIT {_EXAMPLES}")
        missing = self.settings.missing_values
        return Counter(x for x in cells.iloc[:, 0] if not (amount_text.is_blank(x) or x in missing))

    def is_written_as(self, name: str, pattern: str) -> bool:
        examples = self.examples(name)
        return bool(examples) and all(re.fullmatch(pattern, text) for text in examples)

    def has_blanks(self, name: str) -> bool:
        return not self._ask(f"SELECT 1 FROM {{raw}} WHERE {self._text(name)} = '' LIMIT 1").empty

    def rows_with(self, name: str) -> int:
        return int(self._ask(f"SELECT count({self._columns([name])}) FROM {{raw}}").iat[0, 0])

    def groups(self, *names: str) -> int:
        """How many combinations of values these columns take."""
        if not names:
            return 1
        distinct = f"SELECT DISTINCT {self._columns(names)} FROM {{raw}}"
        return int(self._ask(f"SELECT count(*) FROM ({distinct}) AS found").iat[0, 0])

    def dates(self, date: str, keys: Sequence[str]) -> list[list[str]]:
        """As written: those of the longest series, and then those of all."""
        sources = ["{raw}"]
        if by := self._columns(keys):
            longest = f"SELECT {by} FROM {{raw}} GROUP BY {by} ORDER BY count(*) DESC, {by} LIMIT 1"
            sources.insert(0, f"{{raw}} JOIN ({longest}) AS longest USING ({by})")
        distinct = (f"SELECT DISTINCT {self._columns([date])} FROM {rows}" for rows in sources)
        queries = (
            f"SELECT {self._text(date)} FROM ({query}) AS dates LIMIT {MAX_STAMPS}"
            for query in distinct
        )
        return [self._ask(query).iloc[:, 0].tolist() for query in queries]

    def _columns(self, names: Sequence[str]) -> str:
        return ", ".join(sorted(self._fields[name].name for name in names))

    def _text(self, name: str) -> str:
        field = self._fields[name]
        text = sql.as_written(field.name, field.type, self.settings.decimal_mark)
        return f"coalesce(trim({text}), '')"


def _mostly(holds: Callable[[str], object], texts: Collection[str]) -> bool:
    return 2 * sum(bool(holds(text)) for text in texts) > len(texts)

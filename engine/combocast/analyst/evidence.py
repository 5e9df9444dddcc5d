"""What the step results support, and the figures of a text that they do not."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from math import isclose
from typing import Self

from combocast.analyst.cells import cell, rows_of
from combocast.analyst.excerpts import CELL_WIDTH, shown_part
from combocast.analyst.figures import Day, Number, figures_in
from combocast.analyst.record import Result

_IN_PERCENT = re.compile("pct|percent|%", re.IGNORECASE)
_NAME = re.compile("[a-z][a-z0-9_]*")  # such as lag12, which may be worded as "12 months earlier"


@dataclass
class Evidence:
    amounts: set[float] = field(default_factory=set)
    fractions: set[float] = field(default_factory=set)  # what a percentage may stand for
    days: set[Day] = field(default_factory=set)
    thresholds: set[float] = field(default_factory=set)  # what the code compared values with

    @classmethod
    def of(cls, results: list[Result], background: str) -> Self:
        """A TEXT step's note is the LLM's own word, so it supports nothing."""
        evidence = cls()
        # An answer may repeat "the next 3 months" or "in 2027", but not confirm "is it 12%?".
        for figure in figures_in(background):
            if isinstance(figure, Day) or figure.is_count or _year(figure):
                evidence._add(figure)
        for result in results:
            if result.rows is not None:
                evidence._add_result(result)
        return evidence

    def untraced(self, text: str) -> list[str]:
        doubtful = (figure.text for figure in figures_in(text) if not self._supports(figure))
        return list(dict.fromkeys(doubtful))

    def _supports(self, figure: Number | Day) -> bool:
        if isinstance(figure, Day):
            return any(map(figure.stands_for, self.days))
        if (year := _year(figure)) and self._supports(year):
            return True
        if figure.is_bound and self._is_threshold(figure):
            return True
        return any(map(figure.stands_for, self.fractions if figure.is_percent else self.amounts))

    def _is_threshold(self, figure: Number) -> bool:
        spellings = (figure.value, 100 * figure.value) if figure.is_percent else (figure.value,)
        return any(isclose(abs(one), typed) for one in spellings for typed in self.thresholds)

    def _add_result(self, result: Result) -> None:
        assert result.rows is not None
        part, constants = shown_part(result.rows), _constants(result)
        self.thresholds |= {abs(one.value) for one in constants if one.is_bound}
        # A figure that the code merely repeats was not computed. Counts and years are harmless.
        typed = {abs(one.value) for one in constants if not _year(one)} - set(range(367))
        self.amounts |= {len(result.rows), len(part)}
        texts = [result.work.text]
        for row in rows_of(part):
            for column, value in zip(part.column_names, row, strict=True):
                if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
                    texts.append(cell(value, CELL_WIDTH))
                elif abs(float(value)) not in typed:
                    self.amounts.add(float(value))
                    self.fractions.add(float(value) / (100 if _IN_PERCENT.search(column) else 1))
        names = " ".join([*part.column_names, *filter(_NAME.fullmatch, texts)])
        self.amounts |= set(map(float, re.findall(r"\d{1,3}", names)))
        for figure in figures_in(" | ".join(texts)):
            if isinstance(figure, Day) or abs(figure.value) not in typed or figure.text.isdigit():
                self._add(figure)

    def _add(self, figure: Number | Day) -> None:
        if isinstance(figure, Day):
            self.days.add(figure)
            return
        if not figure.is_percent:
            self.amounts.add(figure.value)
        if not figure.text.isdigit():
            self.fractions.add(figure.value)


def _constants(result: Result) -> list[Number]:
    code = result.work.program.code if result.work.program else ""
    return [one for one in figures_in(code.replace(",", ", ")) if isinstance(one, Number)]


def _year(number: Number) -> Day | None:
    is_year = number.text.isdigit() and 1900 <= number.value <= 2200
    return Day(number.text, int(number.value)) if is_year else None

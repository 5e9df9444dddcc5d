"""The reporter words an answer from the steps' results alone, and is held to their figures."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from math import isclose
from typing import Self

from combocast.analyst.cells import cell, rows_of
from combocast.analyst.dialogue import Chats, Dialogue, UnusableReplyError, prompt
from combocast.analyst.figures import Day, Number, figures_in
from combocast.analyst.steps import CELL_WIDTH, Step, StepResult, StepResults, excerpt, shown_part

DEFAULT_AUDIENCE = "a business reader who is not a statistician"
_LONGEST_NOTE = 4000
_IN_PERCENT = re.compile("pct|percent|%", re.IGNORECASE)
_NAME = re.compile("[a-z][a-z0-9_]*")  # such as lag12, which may be worded as "12 months earlier"


@dataclass(frozen=True)
class Reporter:
    chats: Chats
    subject: str  # what was forecast, and in which units of time
    question: str
    audience: str

    def answer(self, results: StepResults) -> tuple[str, list[str]]:
        """The answer, and its figures that could not be traced."""
        if all(result.rows is None for result in results.values()):
            return "The question could not be answered, because no step ran to its end.", []
        task = f"# Reader\n{self.audience or DEFAULT_AUDIENCE}\n\n# Question\n{self.question}"
        return self._write("reporter", task, list(results.values()), results)

    def note(self, step: Step, results: StepResults) -> StepResult:
        task = (
            f"# The user's question, for background\n{self.question}\n\n"
            f"# Your step: {step.name}\nWrite a note for a later step, not the answer. {step.goal}"
        )
        shown = [results[name] for name in step.depends_on]
        try:
            text, untraced = self._write(f"writer of {step.name}", task, shown, results)
        except UnusableReplyError as error:
            return StepResult(step, failure=str(error))
        warning = f"\n(Not found in any result: {'; '.join(untraced)}.)" if untraced else ""
        return StepResult(step, text=text[:_LONGEST_NOTE] + warning)

    def _write(
        self, name: str, task: str, shown: list[StepResult], results: StepResults
    ) -> tuple[str, list[str]]:
        evidence = Evidence.of(list(results.values()), f"{self.subject}\n{self.question}")
        dialogue = Dialogue(self.chats, name, prompt("reporter"))
        request = "\n\n".join([self.subject, "# Step results", *map(excerpt, shown), task])
        for _ in range(self.chats.repairs + 1):
            reply = dialogue.exchange(request)
            text = reply.text.strip() if reply.is_whole else ""
            untraced = evidence.untraced(text)
            if text and not untraced:
                break
            again = "Write it now, briefly."
            request = prompt("untraced", figures="; ".join(untraced)) if text else again
        if not text:
            raise UnusableReplyError(
                f"The LLM wrote no answer. {reply.text.strip() or '(Its reply was empty.)'}\n"
                "Reword the question, or raise llm.max_output_tokens if the reply was cut off."
            )
        return text, untraced


@dataclass
class Evidence:
    amounts: set[float] = field(default_factory=set)
    fractions: set[float] = field(default_factory=set)  # what a percentage may stand for
    days: set[Day] = field(default_factory=set)
    thresholds: set[float] = field(default_factory=set)  # what the code compared values with

    @classmethod
    def of(cls, results: list[StepResult], background: str) -> Self:
        """A TEXT step's note is the LLM's own word, so it supports nothing."""
        evidence = cls()
        # An answer may repeat "the next 3 months" or "in 2027", but not confirm "is it 12%?".
        # Any other figure of the question is a premise only if the code worked with it.
        used = [one.value for result in results for one in _constants(result) if not one.is_bound]
        for figure in figures_in(background):
            if isinstance(figure, Day) or figure.is_count or _year(figure) or _is_in(figure, used):
                evidence._add(figure)
        for result in results:
            if result.rows is not None:
                evidence._add_result(result)
        return evidence

    def with_figures_of(self, question: str) -> Self:
        """For a text that confirms nothing, and so may quote any of them."""
        for figure in figures_in(question):
            self._add(figure)
        return self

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
        if figure.in_range and self._supports(figure.in_range):
            return True
        return any(map(figure.stands_for, self.fractions if figure.is_percent else self.amounts))

    def _is_threshold(self, figure: Number) -> bool:
        spellings = (figure.value, 100 * figure.value) if figure.is_percent else (figure.value,)
        return any(isclose(abs(one), typed) for one in spellings for typed in self.thresholds)

    def _add_result(self, result: StepResult) -> None:
        part, constants = shown_part(result.rows), _constants(result)
        self.thresholds |= {abs(constant.value) for constant in constants if constant.is_bound}
        # A figure that the code merely repeats was not computed. Counts and years are harmless.
        typed = {abs(one.value) for one in constants if not _year(one)} - set(range(367))
        self.amounts |= {len(result.rows), len(part)}
        texts = [result.text, *result.warnings]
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


def _constants(result: StepResult) -> list[Number]:
    code = result.program.code if result.program else ""
    return [figure for figure in figures_in(code.replace(",", ", ")) if isinstance(figure, Number)]


def _is_in(premise: Number, constants: list[float]) -> bool:
    size = abs(premise.value)
    spellings = (size, 100 * size, 1 + size, 1 - size) if premise.is_percent else (size,)
    return any(isclose(spelling, abs(typed)) for spelling in spellings for typed in constants)


def _year(number: Number) -> Day | None:
    is_year = number.text.isdigit() and 1900 <= number.value <= 2200
    return Day(number.text, int(number.value)) if is_year else None

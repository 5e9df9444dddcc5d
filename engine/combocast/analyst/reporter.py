"""The reporter: words an answer from step results alone, and is held to their figures."""

from dataclasses import dataclass

from combocast.analyst.dialogue import Dialogue, Ledger, prompt
from combocast.analyst.evidence import Evidence
from combocast.analyst.excerpts import excerpt
from combocast.analyst.plan import Step
from combocast.analyst.record import Result, Results, Work

DEFAULT_AUDIENCE = "a business reader who is not a statistician"
_LONGEST_NOTE = 4000


@dataclass(frozen=True)
class Reporter:
    ledger: Ledger
    subject: str  # what was forecast, and in which units of time
    question: str
    audience: str
    repairs: int

    def answer(self, results: Results) -> tuple[str, list[str]]:
        """The answer, and its figures that could not be traced."""
        if all(result.rows is None for result in results.values()):
            return "The question could not be answered, because no step ran to its end.", []
        task = f"# Reader\n{self.audience or DEFAULT_AUDIENCE}\n\n# Question\n{self.question}"
        return self._write("reporter", task, list(results.values()), results)

    def note(self, step: Step, results: Results) -> Result:
        task = (
            f"# The user's question, for background\n{self.question}\n\n"
            f"# Your step: {step.name}\nWrite a note for a later step, not the answer. {step.goal}"
        )
        shown = [results[name] for name in step.depends_on]
        text, untraced = self._write(f"writer of {step.name}", task, shown, results)
        warning = f"\n(Not found in any result: {'; '.join(untraced)}.)" if untraced else ""
        return Result(Work(step, text=text[:_LONGEST_NOTE] + warning))

    def _write(
        self, name: str, task: str, shown: list[Result], results: Results
    ) -> tuple[str, list[str]]:
        evidence = Evidence.of(list(results.values()), f"{self.subject}\n{self.question}")
        dialogue = Dialogue(self.ledger, name, prompt("reporter"))
        request = "\n\n".join([self.subject, "# Step results", *map(excerpt, shown), task])
        for _ in range(self.repairs + 1):
            text = dialogue.exchange(request).text.strip()
            untraced = evidence.untraced(text)
            if text and not untraced:
                break
            request = prompt("untraced", figures="; ".join(untraced)) if text else "Write it now."
        return text or "The LLM wrote nothing; the steps' results are on the page.", untraced

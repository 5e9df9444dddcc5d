"""A project's answered questions: one numbered folder each."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow.dataset
import pyarrow.parquet
from pydantic import ValidationError

from combocast.analyst.answer import BRIEF, PAGE, Answer, Record, render_page
from combocast.analyst.cells import cell
from combocast.analyst.sources import Source, Sources
from combocast.core.codec import decode, encode
from combocast.core.errors import UserError
from combocast.settings import Settings
from combocast.storage.locations import is_on_disk

_RECORD = "answer.json"
_REMEMBERED = 10
_SUFFIXES = {"sql": "sql", "python": "py"}


@dataclass(frozen=True)
class Archive:
    root: Path

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if settings.questions_path and "://" in settings.questions_path:
            raise UserError("questions_path must be a folder on this machine, not a URL.")
        if settings.questions_path:
            return cls(Path(settings.questions_path))
        is_remote = not is_on_disk(settings.path)
        return cls(Path(settings.project_name if is_remote else settings.project_root, "questions"))

    def prepare(self) -> None:
        """Fail before any token is spent."""
        try:
            self.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"Cannot save answers in {self.root}: {error.strerror}. Set questions_path."
            ) from None

    def numbers(self) -> list[int]:
        names = (file.parent.name for file in self.root.glob(f"*/{_RECORD}"))
        return sorted(int(name) for name in names if name.isdecimal())

    def folder(self, number: int) -> Path:
        return self.root.absolute() / str(number)

    def load(self, number: int) -> Record:
        if number not in (saved := self.numbers()):
            listed = ", ".join(map(str, saved[-20:])) or "none"
            raise UserError(f"There is no question {number} in {self.root}. Saved: {listed}.")
        file = self.folder(number) / _RECORD
        try:
            return decode(Record, file.read_text("utf-8"))
        except (ValidationError, UnicodeError):
            raise _damaged(file) from None

    def recent_outputs(self) -> Sources:
        recent = self.numbers()[-_REMEMBERED:]
        return {name: output for number in recent for name, output in self._outputs(number).items()}

    def _outputs(self, number: int) -> Sources:
        record, sources = self.load(number), {}
        for result in record.work:
            file = self.folder(number) / f"{result.step.name}.parquet"
            if file.exists():
                name = output_name(number, result.step.name)
                about = (
                    f"From earlier question {number}, on version {record.agent_version}: "
                    f'"{cell(record.question)}" This step\'s goal: {cell(result.step.goal, 400)}'
                )
                sources[name] = Source(name, about, _scan(file))
        return sources

    def save(self, record: Record) -> Answer:
        number = self._claim_number()
        folder = self.folder(number)
        for result in record.work:
            if result.program:
                name, language = result.step.name, result.step.language
                suffix = _SUFFIXES.get(language, f"{language}.json")
                (folder / f"{name}.{suffix}").write_text(result.program.code, "utf-8")
                pyarrow.parquet.write_table(result.rows, folder / f"{name}.parquet")
            for file, image in result.charts.items():
                (folder / file).write_bytes(image)
        for page in (PAGE, BRIEF):
            (folder / page).write_text(render_page(number, record, page == PAGE), "utf-8")
        # Last, and whole: a folder without it counts for nothing.
        (folder / ".unfinished").write_text(encode(record), "utf-8")
        (folder / ".unfinished").rename(folder / _RECORD)
        return Answer.of(record, number, folder)

    def _claim_number(self) -> int:
        number = max(self.numbers(), default=0)
        while True:
            with suppress(FileExistsError):
                self.folder(number := number + 1).mkdir()
                return number


def output_name(number: int, step: str) -> str:
    return f"q{number}_{step}"


def _scan(file: Path) -> pyarrow.dataset.Dataset:
    try:
        return pyarrow.dataset.dataset(file)
    except (pyarrow.ArrowException, OSError):
        raise _damaged(file) from None


def _damaged(file: Path) -> UserError:
    return UserError(f"{file} is damaged. Restore it, or remove its folder.")

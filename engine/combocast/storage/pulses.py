"""A running job's sign of life. Giving one takes no Spark task, so a busy cluster delays none."""

from dataclasses import dataclass
from typing import Protocol

from combocast.storage.files import delete_file, file_exists, open_file, saving


class Pulses(Protocol):
    """Each job has one, under its claim's ticket. It says until when the job counts as alive."""

    def write(self, ticket: int, until: float) -> None: ...

    def read(self, ticket: int) -> float | None: ...

    def remove(self, ticket: int) -> None: ...


@dataclass(frozen=True)
class PulseFiles:
    """In the claims table's folder. Delta leaves alone a name that starts with `_`."""

    root: str

    def write(self, ticket: int, until: float) -> None:
        with saving(self._file(ticket)) as draft:
            draft.write_text(repr(until))

    def read(self, ticket: int) -> float | None:
        if not file_exists(file := self._file(ticket)):
            return None
        with open_file(file) as stream:
            return float(stream.read())

    def remove(self, ticket: int) -> None:
        delete_file(self._file(ticket))

    def _file(self, ticket: int) -> str:
        # A bare path can be one place to Spark and another to this process.
        if not file_exists(f"{self.root}/_claims/_delta_log"):
            raise OSError(None, f"this process does not see the tables in {self.root}")
        return f"{self.root}/_claims/_pulse_{ticket}"

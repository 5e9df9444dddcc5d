"""The `labels` table: people's names for versions, however they spell them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime

import pyarrow as pa

from combocast.core.errors import UserError
from combocast.inputs.wording import quoted, some
from combocast.runtime import Runtime
from combocast.tables.comparing import LABELS

VersionName = int | str  # a number or a label

_LONGEST = 100
_NUMBER = re.compile(r"(?:v|version|#)? ?([-+]?\d{1,18})")
# A hyphen that starts a word is a sign, and tells "Plan -5%" from "Plan 5%".
_SEPARATORS = re.compile(r"(?:[\s,:_\"“”]|(?<=\w)[-–—]|[-–—](?=\s))+")


@dataclass(frozen=True)
class Label:
    agent_version: int
    label: str
    labelled_at: datetime

    def is_called(self, text: str) -> bool:
        return _plainly(self.label) == _plainly(text)


def all_labels(runtime: Runtime) -> list[Label]:
    """The oldest version's first."""
    if not runtime.exists(LABELS.name):
        return []
    rows = runtime.collect(runtime.read(LABELS.name)).sort_values(["agent_version", "label"])
    return [Label(**row) for row in pa.Table.from_pandas(rows, preserve_index=False).to_pylist()]


def save_labels(runtime: Runtime, labels: Iterable[Label]) -> None:
    rows = pa.Table.from_pylist([asdict(label) for label in labels], LABELS.schema())
    runtime.write(runtime.frame(rows), LABELS.name)


def find_label(runtime: Runtime, text: str) -> Label:
    labels = all_labels(runtime)
    if found := next((label for label in labels if label.is_called(text)), None):
        return found
    known = some([quoted(label.label) for label in reversed(labels)], shown=12)
    remedy = f"The labels are {known}." if labels else "`combocast label` gives one."
    raise UserError(f"No version has the label {quoted(text)}. {remedy}")


def number_of(runtime: Runtime, version: VersionName) -> int:
    if not isinstance(version, str):
        return version
    number = _NUMBER.fullmatch(_plainly(version))
    return int(number[1]) if number else find_label(runtime, version).agent_version


def as_label(text: str) -> str:
    """As it is stored and shown."""
    label = " ".join(text.split())
    if not (_plainly(label) and label.isprintable() and len(label) <= _LONGEST):
        raise UserError(f"A label is 1 to {_LONGEST} characters of text, such as 'Board, March'.")
    if _NUMBER.fullmatch(_plainly(label)):
        raise UserError(
            f"The label {quoted(label)} would be read as a version's number. Add a word, as in "
            "'Plan 2026'. To say which version to label, give its number as the agent version."
        )
    return label


def _plainly(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return _SEPARATORS.sub(" ", folded).strip(" '")

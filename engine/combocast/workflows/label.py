"""Give, move, remove and list the names of versions."""

from dataclasses import asdict
from datetime import UTC, datetime

import pandas as pd

from combocast.core.errors import UserError
from combocast.inputs.wording import quoted
from combocast.project.claim import claimed
from combocast.project.labels import (
    Label,
    VersionName,
    all_labels,
    as_label,
    find_label,
    save_labels,
)
from combocast.project.runs import all_runs, require_project, stored_run
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings

_LISTED = ["label", "agent_version", "hist_end_date", "kind", "status", "labelled_at"]


def label(
    settings: Settings,
    text: str | None = None,
    version: VersionName | None = None,
    *,
    move: bool = False,
    remove: bool = False,
) -> pd.DataFrame:
    """Every label, once the change is made. Without `text` nothing changes."""
    if text is None and (move or remove or version is not None):
        raise UserError("Name the label too, such as 'Board, March'.")
    if remove and (move or version is not None):
        raise UserError("To remove a label, give only its name.")
    with open_runtime(settings) as runtime:
        require_project(runtime)
        if text is not None:
            # Or a job could drop the version between our finding it and labelling it.
            with claimed(runtime, settings.claim, "label"):
                if remove:
                    _remove(runtime, str(text))
                else:
                    _give(runtime, as_label(str(text)), version, move)
        return _listed(runtime)


def _give(runtime: Runtime, text: str, version: VersionName | None, move: bool) -> None:
    number, labels = stored_run(runtime, version).agent_version, all_labels(runtime)
    taken = next((known for known in labels if known.is_called(text)), None)
    if taken and taken.agent_version != number and not move:
        raise UserError(
            f"Version {taken.agent_version} already has the label {quoted(taken.label)}. To move "
            f"it to version {number}, add --move (in Python, move=True)."
        )
    if not taken or (taken.agent_version, taken.label) != (number, text):
        others = [known for known in labels if known != taken]
        save_labels(runtime, [*others, Label(number, text, datetime.now(UTC))])


def _remove(runtime: Runtime, text: str) -> None:
    gone = find_label(runtime, text)
    save_labels(runtime, [known for known in all_labels(runtime) if known != gone])


def _listed(runtime: Runtime) -> pd.DataFrame:
    runs = {run.agent_version: run.model_dump() for run in all_runs(runtime)}
    rows = [runs[known.agent_version] | asdict(known) for known in all_labels(runtime)]
    return pd.DataFrame(rows, columns=_LISTED)

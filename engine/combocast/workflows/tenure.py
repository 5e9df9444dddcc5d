"""What surrounds every job's work: the claim before it, and the copy and tidying after."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from combocast.project.claim import claimed
from combocast.project.runs import Kind, complete_run
from combocast.project.tidying import tidy
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.workflows.mirror import mirror


@contextmanager
def tenure(runtime: Runtime, settings: Settings, kind: Kind) -> Iterator[None]:
    """A job with nothing to do still finishes a copy or a tidying that was cut short."""
    with claimed(runtime, settings.claim, kind):
        began = datetime.now(UTC)
        yield
        run = complete_run(runtime)
        mirror(runtime, settings, run)
        tidy(runtime, settings.keep_versions, (run.finished_at or began) > began)

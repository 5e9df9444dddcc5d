"""The two engines behind one protocol."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from combocast.runtime.local import LocalRuntime
from combocast.runtime.protocol import Frame, Runtime
from combocast.settings import Settings

__all__ = ["Frame", "Runtime", "open_runtime"]


@contextmanager
def open_runtime(settings: Settings) -> Iterator[Runtime]:
    with closing(LocalRuntime(settings.project_root, settings.num_cores)) as runtime:
        yield runtime

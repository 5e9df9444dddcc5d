"""What a folder cannot do if it is a mounted bucket, such as a Databricks volume."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

UNSUPPORTED = (errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP)


def lacks_hard_links(folder: str) -> bool:
    # A disk without them, such as exFAT, says "not permitted".
    return _refuses(folder, lambda file: os.link(file, f"{file}-link"), errno.EPERM)


def lacks_random_writes(folder: str) -> bool:
    def overwrite(file: Path) -> None:
        with file.open("r+b") as stream:
            stream.write(b"x")

    return _refuses(folder, overwrite, errno.EIO)


def _refuses(folder: str, act: Callable[[Path], None], code: int) -> bool:
    """Tried on a scratch file. Any other fault is left for the real write to tell."""
    with suppress(OSError):
        nearest = next(place for place in (Path(folder), *Path(folder).parents) if place.exists())
        with TemporaryDirectory(dir=nearest, prefix=".combocast-") as scratch:
            (file := Path(scratch, "trial")).write_bytes(b"trial")
            try:
                act(file)
            except OSError as error:
                return error.errno in (*UNSUPPORTED, code)
    return False

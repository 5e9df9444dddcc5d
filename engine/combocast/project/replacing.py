"""Write a user's file, but never over one that holds work which the project does not have.

Beside each file lies a hidden receipt, with a digest of what was written there.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any, cast
from zipfile import BadZipFile, ZipFile

from combocast.core.errors import UserError
from combocast.settings import Settings
from combocast.settings.group import Group
from combocast.storage.files import file_exists, open_file, saving
from combocast.storage.locations import is_url, shown

Writer = Callable[[Path], None]

_REPORT = re.compile(rb'href="data:,">\s*<title>[^<]*: forecast, version \d+</title>')


@contextmanager
def replacing(settings: Settings, file: str, earlier: Iterable[Writer] = ()) -> Iterator[Path]:
    """A draft, as from `saving`. A file with no receipt may be what one of `earlier` writes."""
    for name, text in _texts(dict(settings)):
        if (is_url(text) or Path(text).is_absolute()) and _place(text) == _place(file):
            raise UserError(f"{shown(file)} is the `{name}` file. Choose another name.")
    try:
        with saving(file) as draft:
            yield draft
            digests = [_digest(str(draft), file)]
            if file_exists(file) and not _is_empty(file):
                digests.append(found := _digest(file, file))
                if found != digests[0]:
                    _refuse_unless_ours(file, found, earlier, draft.with_name("earlier"))
            # First, and for both, since the file itself may yet fail to be replaced.
            # Access to that one file is enough to write it.
            with suppress(OSError), saving(_receipt(file)) as receipt:
                receipt.write_text("\n".join(digests))
    except OSError as error:
        raise UserError(
            f"Cannot write {shown(file)}: {error.strerror}. "
            "Close it if it is open, or choose another."
        ) from None


def _refuse_unless_ours(file: str, found: str, earlier: Iterable[Writer], scratch: Path) -> None:
    if file_exists(_receipt(file)):
        with open_file(_receipt(file)) as receipt:
            if found.encode() in receipt.read().split():
                return
        cause = "has been changed since combocast wrote it"
    elif _is_report(file):
        return
    else:
        for write in earlier:
            write(scratch)
            if _digest(str(scratch), file) == found:
                return
        cause = "exists, and combocast has no record of writing it"
    raise UserError(
        f"{shown(file)} {cause}, so it was left alone. Choose another name, or delete it if it "
        "holds nothing that you need."
    )


def _is_report(file: str) -> bool:
    """Nobody types into a page, so its head is proof enough."""
    with open_file(file) as stream:
        return bool(_REPORT.search(stream.read(2000)))


def _is_empty(file: str) -> bool:
    with open_file(file) as stream:
        return not stream.read(1)


def _digest(location: str, file: str) -> str:
    """Without properties, which hold the time of writing, and which SharePoint adds to."""
    kind = Path(shown(file)).suffix.lower()
    with open_file(location) as stream:
        if kind in (".html", ".htm"):
            return sha256(stream.read().split(b"<body", 1)[-1]).hexdigest()
        if kind != ".xlsx":
            return file_digest(cast(BufferedReader, stream), "sha256").hexdigest()
        content = BytesIO(stream.read())
    try:
        parts = ZipFile(content).infolist()
    except BadZipFile:  # as when it has a password
        return "unreadable"
    sheets = (x for x in parts if x.filename.startswith("xl/") and "_rels/" not in x.filename)
    return sha256(
        repr(sorted((sheet.filename, sheet.CRC, sheet.file_size) for sheet in sheets)).encode()
    ).hexdigest()


def _receipt(file: str) -> str:
    if not is_url(file):
        return str(Path(file).with_name(f".{Path(file).name}.combocast"))
    path, mark, query = file.partition("?")
    folder, _, name = path.rpartition("/")
    return f"{folder}/.{name}.combocast{mark}{query}"


def _place(location: str) -> str | Path:
    return shown(location) if is_url(location) else Path(location).resolve()


def _texts(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each setting that is text, by its dotted name."""
    for name, value in values.items():
        if isinstance(value, Mapping | Group):
            yield from _texts(dict(value), f"{prefix}{name}.")
        elif isinstance(value, str):
            yield f"{prefix}{name}", value

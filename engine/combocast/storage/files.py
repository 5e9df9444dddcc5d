"""Read and write files, on this machine or at any fsspec URL. Every failure is an OSError."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path, PurePosixPath
from shutil import copyfile
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from combocast.core.errors import CombocastError, UserError
from combocast.storage import azure
from combocast.storage.locations import cause_of, is_url
from combocast.storage.mounts import UNSUPPORTED

_SHAREPOINT = ("sharepoint://", "msgd://")


def store_of(location: str) -> tuple[Any, str]:
    """The fsspec file system, and the path within it."""
    import fsspec

    if not is_url(location):
        return fsspec.filesystem("file"), location
    if azure.is_azure(location):
        store = azure.Account.of(location).file_system()
        return store, store._strip_protocol(location)
    if location.startswith(_SHAREPOINT):
        return _sharepoint_drive(location)
    try:
        # A cached one would keep old credentials, and an old listing.
        store, path = fsspec.core.url_to_fs(location, skip_instance_cache=True)
    except ImportError as error:
        raise UserError(f"{error}.") from None
    return store, path


def _sharepoint_drive(url: str) -> tuple[Any, str]:
    """By site and drive, since msgraphfs finds them in a path for reading but not for writing."""
    if not (parts := re.fullmatch(r"\w+://([^/]+)/([^/]+)(/.+)", url)):
        raise UserError(f"Write {url} as sharepoint://SITE/DRIVE/PATH.")
    try:
        from msgraphfs import MSGDriveFS
    except ImportError:
        raise UserError('SharePoint needs an extra: pip install "combocast[sharepoint]"') from None
    site, drive, path = parts.groups()
    return MSGDriveFS(site_name=site, drive_name=drive, skip_instance_cache=True), path


def open_file(location: str) -> BinaryIO:
    """Decompresses by the name's ending."""
    with _as_os_error():
        store, path = store_of(location)
        stream: BinaryIO = store.open(path, "rb", compression="infer")
    return stream


def open_text(location: str, encoding: str) -> TextIOWrapper:
    is_utf8 = encoding.lower() in ("utf-8", "utf8")
    return TextIOWrapper(open_file(location), "utf-8-sig" if is_utf8 else encoding)


def files_under(location: str) -> dict[str, str] | None:
    """Each one's location, by its path from this folder. None if it is no folder."""
    with _as_os_error():
        store, path = store_of(location)
        if not store.isdir(path):
            return None
        root = store._strip_protocol(path).strip("/")
        names = [file.strip("/").removeprefix(root).strip("/") for file in store.find(path)]
    folder, mark, query = location.partition("?") if is_url(location) else (location, "", "")
    return {name: f"{folder.rstrip('/')}/{name}{mark}{query}" for name in names}


def file_exists(location: str) -> bool:
    with _as_os_error():
        store, path = store_of(location)
        return bool(store.exists(path))


def delete_file(location: str) -> None:
    with _as_os_error():
        store, path = store_of(location)
        store.rm(path)


@contextmanager
def saving(location: str) -> Iterator[Path]:
    """A draft to write. It takes the place of `location` only once it is whole.

    The draft is on this machine's disk, since mounted storage refuses to write out of order.
    """
    with TemporaryDirectory(prefix="combocast-") as folder:
        yield (draft := Path(folder, "draft"))
        if is_url(location):
            _upload(draft, location)
        else:
            _put_in_place(draft, Path(location))


def _put_in_place(draft: Path, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent, prefix=".combocast-") as folder:
        beside = copyfile(draft, Path(folder, "draft"))
        try:
            beside.replace(file)
        except OSError as error:
            if error.errno not in UNSUPPORTED:
                raise
            copyfile(draft, file)  # a bucket that cannot rename shows a file once it is closed


def _upload(draft: Path, url: str) -> None:
    with _as_os_error():
        store, path = store_of(url)
        if not azure.is_azure(url):  # which has no folders, and would try to make a container
            store.makedirs(str(PurePosixPath(path).parent), exist_ok=True)
        store.put_file(str(draft), path)


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except CombocastError:
        raise
    except Exception as error:  # each store has errors of its own
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {cause_of(error)}"
        raise OSError(None, cause) from None

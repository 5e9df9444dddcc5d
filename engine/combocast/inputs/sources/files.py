"""A file's bytes, from a path or a storage URL."""

from typing import BinaryIO

import pyarrow as pa
from pyarrow.fs import FileSystem, LocalFileSystem


def open_file(location: str) -> BinaryIO:
    try:
        store, path = FileSystem.from_uri(location) if "://" in location else (None, location)
    except pa.ArrowException as error:
        raise OSError(error) from None
    stream: BinaryIO = (store or LocalFileSystem()).open_input_stream(path)
    return stream

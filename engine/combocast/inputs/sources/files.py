"""A file's bytes, from an absolute path or a storage URL."""

from typing import BinaryIO

import pyarrow as pa
from pyarrow.fs import FileSystem


def open_file(location: str) -> BinaryIO:
    try:
        store, path = FileSystem.from_uri(location)
    except pa.ArrowException as error:
        raise OSError(error) from None
    stream: BinaryIO = store.open_input_stream(path)
    return stream

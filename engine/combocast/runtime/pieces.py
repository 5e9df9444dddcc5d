"""Arrow tables as rows of bytes, so that one frame can carry the rows of several tables."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

PIECE_ROWS = 10_000


def packed(batch: pa.RecordBatch) -> bytes:
    piece, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(piece, batch.schema, options=options) as writer:
        writer.write_batch(batch)
    return bytes(piece.getvalue())


def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for piece in batch["piece"]:
            yield from pa.ipc.open_stream(piece.as_py())

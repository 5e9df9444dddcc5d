"""Searches in rounds: the workers fit until each needs a reply, and the driver asks the LLM."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from combocast.agent.replay import Checkpoint
from combocast.core.codec import decode, encode
from combocast.llm.chat import Endpoint
from combocast.runtime import Frame, Runtime
from combocast.tables.table import TEXT, Table

MOST_RELAYED = 500  # searches at a time, since the driver holds their chats and their results

# Given each search's `combo` and `checkpoint`, it returns a row of the schema for each: with the
# next `checkpoint`, or else with the result.
Round = Callable[[pa.Table, pa.Schema], Frame]


def relay(
    runtime: Runtime, endpoint: Endpoint, combos: Iterable[str], run_round: Round, into: Table
) -> pa.Table:
    """The results, as rows for `into`."""
    schema = pa.schema({**into.columns, "combo": TEXT, "checkpoint": TEXT})
    waiting = dict.fromkeys(combos, encode(Checkpoint()))
    results = pa.schema(into.columns)
    finished = [results.empty_table()]

    def answered(checkpoint: str) -> str:
        return encode(decode(Checkpoint, checkpoint).answered(endpoint))

    with ThreadPoolExecutor(endpoint.llm.max_concurrency) as pool:
        while waiting:
            checkpoints = pa.table({"combo": list(waiting), "checkpoint": list(waiting.values())})
            rows = runtime.collect(run_round(checkpoints, schema))
            paused, ended = rows[rows["checkpoint"].notna()], rows[rows["checkpoint"].isna()]
            finished.append(pa.Table.from_pandas(ended, results, preserve_index=False))
            waiting = dict(
                zip(paused["combo"], pool.map(answered, paused["checkpoint"]), strict=True)
            )
    return pa.concat_tables(finished)

"""Find the groups whose series take from each other, and tell each series of its rivals."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import pandas as pd
import pyarrow as pa

from combocast.core import tuning
from combocast.core.codec import decode, encode
from combocast.core.series import Combo
from combocast.core.siblings import Rivals
from combocast.effects.rivals import others_of, taken
from combocast.evaluation.folds import origin_grid
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.runtime import Frame
from combocast.tables.table import NUMBER, TEXT, WHOLE
from combocast.tables.work import SERIES

_MEMBERS = pa.schema({"combo": TEXT, "digest": WHOLE, "way": TEXT, "_group": TEXT})
_TAKEN = pa.schema({"way": TEXT, "size": NUMBER, "origin": WHOLE, "driver": TEXT, "share": NUMBER})
_GROUPS = pa.schema({"combo": TEXT, "_group": TEXT})
_TOLD = pa.schema({"combo": TEXT, "_told": TEXT})


def told_of_rivals(job: Job, series: Frame) -> Frame:
    """`series` is like `_series`. A way to group them is the labels that a group has in common."""
    if job.run.combos < 2 or not job.settings.external_regressors:
        return series
    leaves = job.sql("SELECT combo, digest, series FROM {given} WHERE is_leaf", given=series)
    members = _members(job, leaves)
    found = _taken_by_way(job, members, leaves)
    if found.empty:
        return series
    found = _of_best_way(found)
    groups = job.sql(
        """
        SELECT _group AS combo, series FROM {members} JOIN {chosen} USING (way)
        JOIN {leaves} USING (combo)
        """,
        members=members,
        chosen=pa.table({"way": [found["way"].iloc[0]]}),
        leaves=leaves,
    )
    origin, steps = int(found["origin"].min()), job.settings.forecast_horizon
    tell = partial(_told, [*found["driver"]], origin, steps)
    kept = ", ".join(name for name in SERIES.columns if name != "series")
    query = f"""
        SELECT {kept}, coalesce(_told, series) AS series
        FROM {{given}} LEFT JOIN {{told}} USING (combo)
    """
    return job.sql(query, given=series, told=job.map_combos(groups, tell, _TOLD))


def _members(job: Job, leaves: Frame) -> Frame:
    query = f"""
        SELECT * FROM (
            SELECT *, count(*) OVER (PARTITION BY _group) AS _size,
                min(digest) OVER (PARTITION BY _group) AS _turn FROM {{given}}
        ) AS sized WHERE _size BETWEEN 2 AND {tuning.MOST_RIVALS}
    """
    return job.sql(query, given=job.map_combos(leaves, _memberships, _MEMBERS))


def _taken_by_way(job: Job, members: Frame, leaves: Frame) -> pd.DataFrame:
    """Each way is tried on a sample of whole groups, which one worker has."""
    query = f"""
        SELECT way AS combo, _group, series FROM (
            SELECT *, rank() OVER (PARTITION BY way ORDER BY _turn, _group) AS _place
            FROM {{members}}
        ) AS placed JOIN {{leaves}} USING (combo) WHERE _place <= {tuning.RIVAL_SAMPLE}
    """
    sample, end = job.sql(query, members=members, leaves=leaves), job.layout.end
    work = partial(_taken, [min(origin_grid(end, job.settings.task)), end])
    return job.runtime.collect(job.map_combos(sample, work, _TAKEN))


def _of_best_way(found: pd.DataFrame) -> pd.DataFrame:
    """What the oldest origin shows serves every fold. Failing that, only the forecast has any."""
    found = found[found["origin"] == found["origin"].min()]
    shares = found.groupby("way")["share"].transform("sum")
    good = found[shares >= tuning.NEARER_RIVALS * shares.max()].sort_values(["size", "way"])
    return good[good["way"] == good["way"].iloc[0]]


def beside_rivals(job: Job, leaves: Frame) -> Frame:
    """With a group's name in place of `combo`, so that one worker has all of its members."""
    rows = job.sql("SELECT combo, series FROM {leaves}", leaves=leaves)
    query = """
        SELECT coalesce(_group, combo) AS combo, series, outcome
        FROM {leaves} LEFT JOIN {groups} USING (combo)
    """
    return job.sql(query, leaves=leaves, groups=job.map_combos(rows, _groups, _GROUPS))


def _groups(rows: pd.DataFrame) -> Iterator[Block]:
    for row in rows.itertuples():
        if rivals := decode(Combo, row.series).series.rivals:
            yield {"combo": row.combo, "_group": rivals.group}


def _memberships(rows: pd.DataFrame) -> Iterator[Block]:
    """By any two labels or fewer, as in the products of one category in one shop."""
    for row in rows.itertuples():
        combo = decode(Combo, row.series)
        if not any(regressor.known for regressor in combo.series.regressors.values()):
            continue
        known = [at for at, label in enumerate(combo.labels) if label]
        paired = [at for at in known if at < tuning.PAIRED_LABELS]
        ways = [(), *combinations(known, 1), *combinations(paired, 2)]
        groups = [json.dumps([way, [combo.labels[at] for at in way]]) for way in ways]
        yield {
            "combo": combo.name,
            "digest": row.digest,
            "way": [*map(str, ways)],
            "_group": groups,
        }


def _taken(origins: Sequence[int], rows: pd.DataFrame) -> Iterator[Block]:
    for way, sample in rows.groupby("combo"):
        groups = [
            [decode(Combo, text).series for text in sorted(texts)]
            for _, texts in sample.groupby("_group")["series"]
        ]
        for origin in origins:
            if shares := taken(groups, origin):
                about = {"way": way, "size": len(sample) / len(groups), "origin": origin}
                yield {**about, "driver": [*shares], "share": [*shares.values()]}
                break


def _told(drivers: Sequence[str], origin: int, steps: int, rows: pd.DataFrame) -> Iterator[Block]:
    for group, texts in rows.groupby("combo")["series"]:
        combos = [decode(Combo, text) for text in texts]
        others = others_of([combo.series for combo in combos], drivers, steps)
        for combo, means in zip(combos, others, strict=True):
            rivals = Rivals(str(group), origin, combo.series.start, means)
            told = replace(combo, series=replace(combo.series, rivals=rivals))
            yield {"combo": combo.name, "_told": encode(told)}

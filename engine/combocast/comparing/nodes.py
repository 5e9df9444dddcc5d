"""The series and totals that a comparison has, and the one that somebody asks about."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.hierarchy.levels import Level, level_of
from combocast.inputs.combos import node_name
from combocast.pipeline.job import Job
from combocast.pipeline.totals.hierarchy import Structure, find_structure
from combocast.planning.measures import Measures
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.statements.names import Directory, completed
from combocast.tables.layout import Layout
from combocast.tables.results import INPUT_DATA
from combocast.tables.table import TEXT


def structure_of(job: Job) -> Structure:
    """The version's hierarchy, with a grand total even where it has none. Measures stay apart."""
    structure = find_structure(job.runtime, job.settings, job.layout, job.read(INPUT_DATA))
    top = level_of(grand_total(job.layout))
    return replace(structure, levels=list(dict.fromkeys([top, *structure.levels])))


def grand_total(layout: Layout) -> Keys:
    return _of_a_measure((None,) * len(layout.labels), layout.measures)


def name_of(node: Keys, layout: Layout) -> str:
    return node_name(node, layout) if any(node) else "all series"


def find_node(job: Job, leaves: Frame, name: str | None, levels: Sequence[Level] = ()) -> Keys:
    """By default the grand total. Without `levels`, any total may be named."""
    if name is None:
        return grand_total(job.layout)
    query = f"SELECT DISTINCT {column_list(job.layout.stored_labels)} FROM {{given}}"
    layout, found = job.layout, job.query(query, given=leaves)
    directory = Directory(found.itertuples(index=False, name=None), layout)
    keys = _of_a_measure(directory.as_keys(name := str(name)), layout.measures)
    if not (under := set(directory.members_of(keys))):
        raise UserError(f"No series or total is called {directory.hint(name)}")
    members = [labels for labels in directory.labels if labels[: len(layout.keys)] in under]
    if not (node := completed(layout.widened(keys), members, levels or [level_of(members[0])])):
        raise UserError(f"The total {directory.hint(name)} is in no level of `hierarchy`.")
    return node


def _of_a_measure(node: Keys, measures: Measures) -> Keys:
    """The leading one, unless it names another."""
    is_open = node and measures.key is not None and node[measures.key] is None
    return measures.sibling(node, measures.lead.name) if is_open else node


def members_of(job: Job, leaves: Frame, node: Keys) -> Frame:
    """The rows of `leaves` that are under the node."""
    keys = job.layout.stored_labels
    wanted = pa.table({f"_is_{at}": pa.array([label], TEXT) for at, label in enumerate(node)})
    within = " AND ".join(f"coalesce(_is_{at}, `{key}`) = `{key}`" for at, key in enumerate(keys))
    query = f"SELECT given.* FROM {{given}} AS given CROSS JOIN {{wanted}} WHERE {within}"
    return job.sql(query, given=leaves, wanted=wanted)


def rows_of(job: Job, rows: Frame, node: Keys) -> pd.DataFrame:
    """Those whose `combo` is the node itself."""
    query = "SELECT * FROM {given} JOIN {wanted} USING (combo)"
    return job.query(query, given=rows, wanted=pa.table({"combo": [node_name(node, job.layout)]}))

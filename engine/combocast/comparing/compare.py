"""Why it changed: store the bridge from a version, the budget or last year, and describe it."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from combocast.comparing.account import Account
from combocast.comparing.bridge import Bridge
from combocast.comparing.bridge_text import BridgeText
from combocast.comparing.nodes import find_node
from combocast.comparing.outlook import Outlook
from combocast.comparing.variance import FromBudget, FromLastYear, Variance
from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.inputs.combos import node_name
from combocast.inputs.wording import quoted, some
from combocast.pipeline.job import Job
from combocast.project.claim import claimed
from combocast.project.labels import VersionName
from combocast.project.runs import SUBJECT, Run, last_close, require_project, stored_run
from combocast.project.version import column_list
from combocast.runtime import Frame, open_runtime
from combocast.settings import Settings
from combocast.summaries.summary import labelled
from combocast.tables.comparing import BRIDGE, COMPARED


def compare(
    settings: Settings,
    against: VersionName | None = None,
    version: VersionName | None = None,
    *,
    scenario: str | None = None,
    budget: bool = False,
    last_year: bool = False,
    combo: str | None = None,
) -> Account:
    with open_runtime(settings) as runtime:
        require_project(runtime)
        with claimed(runtime, settings.claim, "compare"):
            job = Outlook.of(runtime, settings, stored_run(runtime, version)).job
            earlier = None if against is None else stored_run(runtime, against)
            bridge = bridge_to(job, earlier, scenario, budget, last_year)
            (account,) = store_and_describe(bridge, [combo])
    (stored,) = labelled(
        {"Stored": "in the table bridge, for each series, total and fiscal period"}
    )
    return replace(account, text=f"{account.text}\n{stored}")


def bridge_to(
    job: Job, against: Run | None, scenario: str | None, budget: bool, last_year: bool = False
) -> Bridge:
    if (against is not None) + (scenario is not None) + budget + last_year > 1:
        raise UserError(
            "Compare with one thing: another version, a scenario, the budget or last year."
        )
    if budget or last_year:
        return (FromBudget if budget else FromLastYear).of(job).require_any()
    return version_bridge(job, against) if scenario is None else scenario_bridge(job, scenario)


def store_and_describe(bridge: Bridge, combos: Sequence[str | None]) -> list[Account]:
    job = bridge.after.job
    nodes = {name: find_node(job, bridge.leaves, name, bridge.structure.levels) for name in combos}
    rows = _store(job, bridge)
    if isinstance(bridge, Variance) and None in nodes:
        nodes[None] = _largest(bridge, rows, nodes[None])
    return [BridgeText(bridge, rows, nodes[name]).account() for name in combos]


def version_bridge(job: Job, against: Run | None = None) -> Bridge:
    """By default from the last close. `rows()` of the result writes nothing."""
    if not (against := against or last_close(job.runtime, job.run)):
        raise UserError(
            f"No version before {job.version} is kept, so there is nothing to compare it with. "
            "Name another version, a scenario or the budget."
        )
    if against.agent_version == job.version:
        raise UserError(f"Both sides are version {job.version}. Name another to compare it with.")
    if not job.run.has_same_subject(against):
        ours, theirs = job.run.read_settings(), against.read_settings()
        differing = [name for name in SUBJECT if ours[name] != theirs[name]] or ["fiscal_calendar"]
        raise UserError(
            f"Versions {against.agent_version} and {job.version} differ in {some(differing)}, so "
            "they cannot be compared."
        )
    return Bridge.between(Outlook.of(job.runtime, job.settings, against), Outlook(job))


def scenario_bridge(job: Job, scenario: str) -> Bridge:
    query = "SELECT DISTINCT scenario FROM {scenario_forecasts} ORDER BY scenario"
    names = job.query(query)["scenario"].tolist()
    alike = [name for name in names if name.casefold() == scenario.strip().casefold()]
    if scenario not in names and len(alike) != 1:
        known = f"It has {some(names, shown=12)}." if names else "Run `combocast scenarios` first."
        raise UserError(f"Version {job.version} has no scenario {quoted(scenario)}. {known}")
    return Bridge(Outlook(job), Outlook(job, scenario if scenario in names else alike[0]))


def _largest(bridge: Bridge, rows: Frame, preferred: Keys) -> Keys:
    """The grand total may have no budget."""
    job, structure = bridge.after.job, bridge.structure
    largest = job.query(
        f"""
        SELECT {structure.keys} FROM {{given}} JOIN (
            SELECT DISTINCT {structure.node_name} AS combo, {structure.keys} FROM {{nodes}}
        ) AS nodes USING (combo) CROSS JOIN {{preferred}}
        ORDER BY combo = _name DESC, abs(total_before) DESC, combo LIMIT 1
        """,
        given=rows,
        nodes=structure.at_each_level(bridge.leaves, []),
        preferred=pa.table({"_name": [node_name(preferred, job.layout)]}),
    )
    return tuple(largest.to_numpy(object, na_value=None)[0])


def _store(job: Job, bridge: Bridge) -> Frame:
    """In place of the same comparison's earlier rows. Returns them as stored."""
    scenario = bridge.after.scenario
    kind = "scenario" if scenario else "version"
    kind = bridge.comparison if isinstance(bridge, Variance) else kind
    about = {
        "comparison": kind,
        "against_version": bridge.before.job.version if kind == "version" else None,
        "scenario": scenario,
    }
    what = pa.Table.from_pylist([about], pa.schema(COMPARED))
    is_same = " AND ".join(f"(kept.{one} IS NOT DISTINCT FROM what.{one})" for one in COMPARED)
    columns, stored = column_list(BRIDGE.columns), "{bridge} AS kept CROSS JOIN {what} AS what"
    kept = ", ".join(f"kept.`{name}`" for name in BRIDGE.columns)
    query = f"""
        SELECT {columns} FROM {{new}} CROSS JOIN {{what}}
        UNION ALL SELECT {kept} FROM {stored} WHERE NOT ({is_same})
    """
    job.write(BRIDGE, job.sql(query, new=bridge.rows(), what=what))
    return job.sql(f"SELECT kept.* FROM {stored} WHERE {is_same}", what=what)

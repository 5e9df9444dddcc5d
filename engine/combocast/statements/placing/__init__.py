"""Find the series that each event falls on.

`renamed` comes first, since the rest go by the new names, and then `launches`. `checks` refuses
what cannot hold, and `sharing` turns the placements into what the workers get.
"""

from collections.abc import Sequence

from combocast.core.event import Event
from combocast.inputs.combos import combo_name, keys_named
from combocast.inputs.placed_events import share_a_leaf
from combocast.inputs.wording import quoted, warn
from combocast.statements.events import StatedEvent
from combocast.statements.names import Names, Target
from combocast.statements.placing.checks import check_events
from combocast.statements.placing.launches import DIVIDED, place_launches
from combocast.statements.placing.placement import Placement
from combocast.statements.renames import WHOLE
from combocast.statements.statement import Statement, refuse

__all__ = ["Placement", "place_events"]


def place_events(
    stated: Sequence[StatedEvent], names: Names, beside: Sequence[Placement] = ()
) -> list[Placement]:
    """All but the renames. `beside` are a version's, where these are a scenario's."""
    placements = list(place_launches(stated, names))
    launched = names.including(launch.keys for launch in placements)
    rest = [(row, event) for row, event in stated if row.kind not in ("launch", "renamed")]
    targets = launched.targets(row.who for row, _ in rest)
    launched.refuse_unknown("events", (row for row, _ in rest if row.who not in targets))
    for row, event in rest:
        placements += _on(row, event, targets[row.who], names)
    check_events(placements, beside, launched)
    return placements


def _on(row: Statement, event: Event, targets: Sequence[Target], names: Names) -> list[Placement]:
    """An event follows a plain rename. One for a series that has vanished does nothing."""
    if not targets:
        warn(f"The event in row {row.row} does nothing: its series has left the input.")
        return [Placement(row, event, names.ever.as_keys(row.who), [])]
    if not (former := targets[0].former):
        return [Placement(row, event, target.keys, target.leaves) for target in targets]
    renames = [rename for rename in names.renames if share_a_leaf(keys_named(rename.old), former)]
    about = [(row, quoted(combo_name(former)))]
    if any(rename.is_merged or rename.share < WHOLE for rename in renames):
        refuse(DIVIDED, about)
    if event.kind == "closed" and event.last is None:
        refuse("events close a name that a rename has ended already; remove them", about)
    heirs = [leaf for target in targets for leaf in target.leaves]
    if len(targets) == 1 and not targets[0].is_merged:
        return [Placement(row, event, targets[0].keys, heirs)]
    return [Placement(row, event, heir, heirs) for heir in heirs]

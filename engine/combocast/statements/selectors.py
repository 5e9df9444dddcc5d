"""The series that the settings `discontinued` and `exclude_periods` name, through any renames."""

from collections.abc import Iterator
from dataclasses import replace

from combocast.core.errors import UserError
from combocast.inputs.combos import combo_name, keys_named
from combocast.inputs.placed_events import (
    Placed,
    discontinued,
    exclusions,
    keys_picked,
    share_a_leaf,
)
from combocast.inputs.wording import quoted, some, warn
from combocast.settings import Settings
from combocast.statements.history import Leaf
from combocast.statements.names import Names


def refuse_idle_selectors(names: Names, settings: Settings) -> None:
    """Mistyped keys would leave a series running. Those of one that has left the input do not."""
    if not settings.selectors:
        return
    idle = {keys_picked(selector, names.layout): selector for selector in settings.selectors}
    members = names.present.members(list(idle))
    if not (idle := {keys: selector for keys, selector in idle.items() if not members[keys]}):
        return
    olds, where = names.ever.members(list(idle)), "`discontinued` or `exclude_periods`"
    if unknown := [idle[keys] for keys in idle if not olds[keys]]:
        raise UserError(
            f"No combo has the keys {some(unknown)}. Correct them in {where}, or take them out."
        )
    targets, count = names.targets(idle), len(names.layout.keys)  # only a rename is followed
    if gone := [idle[keys] for keys in idle if not targets[keys] or len(keys) > count]:
        warn(f"{some(gone)} has left the input: take it out of {where}.")


def settings_followed(names: Names) -> Iterator[Placed]:
    """`exclude_periods` and `discontinued`, on the heirs of the series that they name."""
    settings, layout, labels_of = names.settings, names.layout, names.labels_of
    for short in (*exclusions(settings, layout), *discontinued(settings, layout)):
        renames = [
            x for x in names.renames if share_a_leaf(labels_of(keys_named(x.old)), short.keys)
        ]
        heirs = {heir: x for x in renames for heir in names.heirs_of(keys_named(x.old))}
        if heirs and short.event.kind == "closed":
            if names.present.members_of(short.keys):
                continue
            for heir, rename in heirs.items():
                if rename.is_merged or names.leaves.get(heir, Leaf()).span.stop > rename.start:
                    raise UserError(
                        f"`discontinued` names {quoted(rename.old)}, which goes on as "
                        f"{quoted(combo_name(heir))}. Take it out, or give the new keys if that "
                        "has ended too."
                    )
        yield from (
            replace(short, keys=x) for x in heirs if not share_a_leaf(labels_of(x), short.keys)
        )

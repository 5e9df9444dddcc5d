"""Pair each renamed series with its heir, and refuse renames that cannot be."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from combocast.core.series import Keys
from combocast.inputs.wording import quoted, warn
from combocast.planning.measures import Measures
from combocast.statements.events import StatedEvent
from combocast.statements.history import Leaf
from combocast.statements.names import Directory, Names
from combocast.statements.placing.launches import UNKNOWN_SOURCE, counterparts, in_full
from combocast.statements.placing.placement import Placement
from combocast.statements.renames import WHOLE
from combocast.statements.statement import refuse


def place_renames(stated: Sequence[StatedEvent], names: Names) -> list[Placement]:
    """The old name may be one that only earlier versions had, or that another row brings in.

    A launch goes where its rows would, even before it has any.
    """
    leaves, count, measures = names.leaves, len(names.layout.keys), names.layout.measures
    whos = (names.present.as_keys(row.who) for row, _ in stated if row.kind == "launch")
    unborn = {keys for who in whos for keys in in_full(who, names)} - set(leaves)
    known = {*leaves, *(labels[:count] for labels in names.history.former), *unborn}
    waiting = [(row, event) for row, event in stated if row.kind == "renamed"]
    renames: list[Placement] = []
    while waiting:
        directory = Directory({*known, *(rename.keys for rename in renames)})
        members = directory.members([directory.as_keys(row.source) for row, _ in waiting])
        olds = {row: members[directory.as_keys(row.source)] for row, _ in waiting}
        if not any(olds.values()):
            refuse(UNKNOWN_SOURCE, ((row, directory.hint(row.source)) for row in olds))
        for row, event in waiting:
            given = directory.as_keys(row.who if isinstance(row.who, str) else row.who[:count])
            pairs = counterparts(row, given, olds[row], directory)
            renames += [Placement(row, event, new, [new], [old]) for old, new in pairs]
        waiting = [(row, event) for row, event in waiting if not olds[row]]
    # The input need have no rows for a launch or a formula.
    spared = {x.keys for x in renames if x.sources[0] in unborn or measures.of(x.keys).formula}
    _refuse_impossible(renames, leaves, known | spared, names.layout.end)
    renames = _with_formulas(renames, known, measures)
    arrivals = Counter(rename.keys for rename in renames)

    def marked(rename: Placement) -> Placement:
        own = leaves.get(rename.keys, Leaf()).span
        has_past = bool(own) and own.start < rename.event.first
        is_merged = has_past or arrivals[rename.keys] > 1
        return replace(rename, is_merged=is_merged, has_own_past=has_past)

    return list(map(marked, renames))


def _with_formulas(
    renames: list[Placement], known: set[Keys], measures: Measures
) -> list[Placement]:
    """A formula goes where all of its measures go."""
    if measures.key is None:
        return renames
    uses = {formula.name: formula.parsed.operands for formula in measures.formulas}
    weights = {measure.weight for measure in measures.listed}
    named = {*(x.name for x in measures.listed), *weights, *(x for y in uses.values() for x in y)}
    labels = [(x, measures.of(x.sources[0]).name, measures.of(x.keys).name) for x in renames]
    refuse(
        "events rename a measure that `measures` still has under its old name; give it the new one "
        "there",
        ((x.statement, quoted(old)) for x, old, new in labels if old in named - {new}),
    )
    groups: dict[tuple[Keys, Keys, int], dict[str, Placement]] = defaultdict(dict)
    for rename in renames:
        old, new = (measures.sibling(keys, "") for keys in (rename.sources[0], rename.keys))
        if old != new:
            groups[old, new, rename.event.first][measures.of(rename.keys).name] = rename
    renames, known = list(renames), known | {rename.keys for rename in renames}
    for (old, new, _), moved in sorted(groups.items(), key=lambda group: group[0][2]):
        for name, operands in uses.items():
            source, heir = measures.sibling(old, name), measures.sibling(new, name)
            going = [moved[operand] for operand in operands if operand in moved]
            if name in moved or source not in known or not going:
                continue
            scaled = [x for x in going if measures.of(x.keys).kind != "rate"] or going
            if len(going) == len(operands) and len({x.rename.share for x in scaled}) == 1:
                moved[name] = replace(scaled[0], keys=heir, leaves=[heir], sources=[source])
                renames.append(moved[name])
                known.add(heir)
            elif len(going) < len(operands) and heir not in known:
                fault = "events rename only some of a formula's measures; leave the measure blank"
                refuse(fault, ((rename.statement, name) for rename in going))
    return renames


def _refuse_impossible(
    renames: list[Placement], leaves: Mapping[Keys, Leaf], known: set[Keys], end: int
) -> None:
    _refuse("rename a series to itself", (x for x in renames if x.keys == x.sources[0]))
    shares: dict[tuple[Keys, int], float] = defaultdict(float)
    for rename in renames:
        shares[rename.sources[0], rename.event.first] += rename.rename.share
    _refuse(
        "pass on more than all of a series; give each one's share under percent",
        (rename for rename in renames if shares[rename.sources[0], rename.event.first] > 2 - WHOLE),
    )
    known = known | {rename.sources[0] for rename in renames}
    absent = [x for x in renames if x.keys not in known and x.event.first <= end]
    for x in absent:
        warn(f"Check the rename in row {x.statement.row}: the input has no {x.rename.new}.")
    spans = ((x, leaves.get(x.sources[0], Leaf()).span) for x in absent)
    _refuse(
        "continue an ended series under a name that the input does not have",
        (rename for rename, span in spans if span and span.stop <= rename.event.first),
    )


def _refuse(fault: str, renames: Iterable[Placement]) -> None:
    pairs = ((x.statement, f"{quoted(x.rename.old)} to {quoted(x.rename.new)}") for x in renames)
    refuse(f"events {fault}", pairs)

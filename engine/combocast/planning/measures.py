"""What each series measures, and so how it adds up over time and over series."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Literal, Self

from combocast.core.event import Event
from combocast.core.series import Keys
from combocast.hierarchy.levels import Level
from combocast.planning.formulas import Formula, parse_formula

Kind = Literal["flow", "balance", "rate"]


@dataclass(frozen=True)
class Measure:
    name: str
    kind: Kind = "flow"
    weight: str | None = None  # for a rate: the measure that its means are weighted by
    formula: str | None = None

    @property
    def parsed(self) -> Formula:
        assert self.formula
        return parse_formula(self.formula)

    @property
    def adds_up(self) -> bool:
        """Whether its totals over series are sums, and free to be reconciled."""
        return self.kind != "rate" and self.formula is None

    @property
    def is_ratio(self) -> bool:
        """Whether its totals are its formula of the others' totals."""
        return self.kind == "rate" and self.formula is not None

    def scale(self, share: float) -> float:
        """Half a shop has half of its sales and of its staff, and all of its price."""
        return 1.0 if self.kind == "rate" else share

    def part_in(self, event: Event, end: int) -> Event | None:
        """Of a launch or a closure of several measures at once. `end` is that of the history."""
        if self.kind == "flow" or event.kind not in ("launch", "closed"):
            return event
        if event.kind == "launch":
            first = min(event.first, end + 1)
            is_scaled = self.kind == "balance"
            return event if is_scaled else replace(event, first=first, last=first, percent=None)
        if self.kind == "balance":  # a shop that will open again keeps its stock
            return event if event.last is None else None
        if event.last is None:
            return event if event.first <= end + 1 else None
        return replace(event, last=min(event.last, end)) if event.first <= end else None


@dataclass(frozen=True)
class Measures:
    """A project's. It is false where every series is a flow of the same thing."""

    listed: tuple[Measure, ...] = ()  # the first one leads; those not listed are flows
    key: int | None = None  # the position of the key that names them, if there are several

    def __bool__(self) -> bool:
        return bool(self.listed)

    @classmethod
    def checked(cls, listed: Sequence[Measure], key: int | None, untyped: Sequence[str]) -> Self:
        """The formulas in `untyped` take their kind from their operands."""
        measures = cls(tuple(listed), key)
        for name in (measure.name for measure in measures.formulas if measure.name in untyped):
            typed = replace(measures.named(name), kind=measures._kind_of(name))
            measures = cls(tuple(typed if x.name == name else x for x in measures.listed), key)
        for measure in measures.listed:
            measures._check_weights(measure)
        return measures

    @property
    def lead(self) -> Measure:
        return self.listed[0] if self.listed else Measure("")

    @property
    def has_rates(self) -> bool:
        return any(measure.kind == "rate" for measure in self.listed)

    @cached_property
    def formulas(self) -> list[Measure]:
        """Each after those that it uses."""
        uses = {measure.name: measure.parsed.operands for measure in self.listed if measure.formula}
        try:
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            circle = " > ".join(error.args[1])
            raise ValueError(f"the formulas go round in a circle: {circle}") from None
        return [self.named(name) for name in order if name in uses]

    @cached_property
    def volumes(self) -> dict[str, str]:
        """For each formula that multiplies rates by one flow, that flow."""
        return {
            one.name: amounts[0].name
            for one in self.formulas
            for amounts in [[x for x in map(self.named, one.parsed.operands) if x.kind != "rate"]]
            if len(one.parsed.operands) > len(amounts) == 1
            if one.kind == amounts[0].kind == "flow" and one.parsed.has_factor(amounts[0].name)
        }

    def named(self, name: str | None) -> Measure:
        return next((one for one in self.listed if one.name == name), Measure(name or ""))

    def of(self, keys: Keys) -> Measure:
        return self.lead if self.key is None else self.named(keys[self.key])

    def may_be_negative(self, measure: Measure) -> bool:
        """As a profit may, whatever its own measures may do."""
        if not measure.formula:
            return False
        operands = map(self.named, measure.parsed.operands)
        return measure.parsed.subtracts or any(map(self.may_be_negative, operands))

    def kept_apart(self, levels: Iterable[Level]) -> list[Level]:
        """The levels from the top down, so changed that none sums over the measures."""
        key = () if self.key is None else (self.key,)
        apart = {tuple(sorted({*level, *key})) for level in levels}
        return sorted(apart, key=lambda level: (len(level), level))

    def sibling(self, keys: Keys, name: str) -> Keys:
        """The keys of another measure of the same thing."""
        return tuple(name if at == self.key else label for at, label in enumerate(keys))

    def _kind_of(self, name: str) -> Kind:
        formula = self.named(name).parsed
        if any(self.named(divisor).kind != "rate" for divisor in formula.divisors):
            return "rate"
        kinds = {self.named(operand).kind for operand in formula.operands}
        return kinds.pop() if len(kinds) == 1 else "flow"

    def _check_weights(self, one: Measure) -> None:
        if one.weight is not None and (one.kind != "rate" or one.formula):
            raise ValueError(f"{one.name} has a weight, which is for a rate that has no formula")
        if one.weight is not None and self.named(one.weight).kind == "rate":
            raise ValueError(f"weight {one.name} by a flow or a balance: {one.weight} is a rate")
        if one.formula and not one.is_ratio:
            for used in map(self.named, one.parsed.operands):
                if used.kind == "rate" and not (used.weight or used.formula):
                    raise ValueError(
                        f"the totals of {one.name} agree with its formula only if {used.name} "
                        "has a weight: give it the measure that it is multiplied by"
                    )

"""Which series continue which others, and with what share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

from combocast.core.event import ALWAYS

WHOLE = 0.9999  # of shares that were rounded by whoever typed them


@dataclass(frozen=True)
class Rename:
    old: str
    new: str
    start: int
    share: float
    is_merged: bool = False  # whether `new` has a history from elsewhere too
    has_own_past: bool = False  # whether some of that is under its own name; not stored


@dataclass(frozen=True)
class Flow:
    """A share of the rows of `old` belongs to `new`, from `since` to just before `until`."""

    old: str
    new: str
    share: float
    since: int
    until: int
    is_merged: bool = False


class Router:
    """The way from an old name to its heirs. Chains are followed to their end."""

    def __init__(self, renames: Sequence[Rename]) -> None:
        self._names = sorted({name for rename in renames for name in (rename.old, rename.new)})
        self._leaving: dict[str, dict[int, list[Rename]]] = defaultdict(lambda: defaultdict(list))
        self._arriving: dict[str, list[int]] = defaultdict(list)
        for one in sorted(renames, key=astuple):
            self._leaving[one.old][one.start].append(one)
            self._arriving[one.new].append(one.start)

    def heirs(self, name: str) -> list[Flow]:
        """Where its earliest rows go: to itself, unless it was wholly renamed."""
        return list(self._route(Flow(name, name, 1, ALWAYS, ALWAYS + 1)))

    def flows(self) -> list[Flow]:
        """Every name that takes part is among the old ones."""
        wholes = (Flow(name, name, 1, ALWAYS, -ALWAYS) for name in self._names)
        return [flow for whole in wholes for flow in self._route(whole)]

    def _route(self, flow: Flow, after: int = ALWAYS) -> Iterator[Flow]:
        if flow.since >= flow.until or flow.share <= 0:
            return
        if not (starts := [start for start in self._leaving[flow.new] if start > after]):
            yield flow
            return
        start = min(starts)
        renames = self._leaving[flow.new][start]
        total = sum(rename.share for rename in renames)
        is_whole, end = total >= WHOLE, start
        if is_whole:  # late rows under the old name follow too, until that name is used again
            end = min((one for one in self._arriving[flow.new] if one >= start), default=-ALWAYS)
        shares = [(x.new, x.share / (total if is_whole else 1), x.is_merged) for x in renames]
        for new, share, is_merged in (*shares, (flow.new, 0 if is_whole else 1 - total, False)):
            moved = replace(flow, new=new, share=flow.share * share, until=min(flow.until, end))
            yield from self._route(replace(moved, is_merged=flow.is_merged or is_merged), start)
        yield from self._route(replace(flow, since=max(flow.since, end)), start)

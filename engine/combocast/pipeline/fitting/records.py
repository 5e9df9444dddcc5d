"""A combo as a row: with its outcome, or with all that its own pass will need."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

from combocast.agent.combo import Case
from combocast.agent.replay import Checkpoint, PausedError
from combocast.core.candidate import Fact, Fit, PanelFits
from combocast.core.codec import decode, decode_any, encode
from combocast.core.errors import DeferredError
from combocast.core.outcome import Outcome
from combocast.core.series import Combo
from combocast.evaluation.backtest import Groundwork
from combocast.pipeline.batches import Block


@dataclass(frozen=True)
class _Waiting:
    """A `Case`, as it is stored."""

    combo: Combo
    panel_fits: list[tuple[int, Fit]]  # each with its origin
    own_fits: list[tuple[int, Fit]]
    previous: Outcome | None
    facts: tuple[Fact, ...]


def waiting_row(case: Case) -> Block:
    shared = [pair for by_origin in case.panels.values() for pair in by_origin.items()]
    own = [(at, fit) for (_, at), fit in case.groundwork.fits.items() if isinstance(fit, Fit)]
    return {"record": encode(_Waiting(case.combo, shared, own, case.previous, case.facts))}


def waiting_case(record: str, checkpoint: object = None) -> Case:
    stored, panels = decode(_Waiting, record), PanelFits()
    for origin, fit in stored.panel_fits:
        panels.setdefault(fit.candidate, {})[origin] = fit
    groundwork = Groundwork(fits={(fit.candidate, at): fit for at, fit in stored.own_fits})
    resumed = decode_any(Checkpoint, checkpoint)
    return Case(stored.combo, panels, stored.previous, resumed, stored.facts, groundwork)


def outcome_row(work: Callable[[Case], Outcome], case: Case) -> Block:
    started = perf_counter() - (case.checkpoint.seconds if case.checkpoint else 0)
    try:
        outcome = work(case)
    except DeferredError as deferred:
        if not (case.checkpoint and isinstance(deferred, PausedError)):
            raise
        checkpoint = replace(deferred.checkpoint, seconds=perf_counter() - started)
        return {"combo": case.combo.name, "checkpoint": encode(checkpoint)}
    except Exception as error:  # no series stops a job
        outcome = Outcome("skipped", f"It failed with {type(error).__name__}: {error}")
    return {
        "combo": case.combo.name,
        "status": outcome.status,
        "tokens": outcome.decision.tokens,
        "outcome": encode(replace(outcome, seconds=perf_counter() - started)),
    }

"""The rows that say what was chosen for each combo, and how it did in its backtests."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np

from combocast.core.arrays import Flags, Floats
from combocast.core.candidate import Candidate, Fact
from combocast.core.outcome import Backtest, Decision, Outcome
from combocast.evaluation.grids import by_origin, divided, origins_of
from combocast.models.defaults import BENCHMARK
from combocast.pipeline.batches import Block
from combocast.pipeline.results.issuing import Issued
from combocast.pipeline.rows import BLEND, ISSUED, ComboResult, Results

_json = json.JSONEncoder(ensure_ascii=False).encode


class Backtests:
    """Arrays are by combo, fold and step."""

    def __init__(self, results: Results) -> None:
        self._results, folds = results, [outcome.folds for outcome in results.outcomes]
        self._origins = origins_of([own.origins for own in folds])
        searched = np.array([[len(own.search)] for own in folds])
        self._is_holdout = (np.arange(self._origins.shape[1]) >= searched)[..., None]
        self._periods = self._origins[..., None] + np.arange(1, results.horizon + 1)
        # The search's folds are scored only on what it could see.
        unseen = np.array([np.inf if own.holdout is None else own.holdout for own in folds])
        is_scored = self._is_holdout | (self._periods <= unseen[:, None, None])
        self._actuals = np.where(is_scored, results.histories.at(self._periods), np.nan)

    def blend_wmape(self) -> Floats:
        """Of each combo's own blend, over all its folds."""
        return self._wmape(self._laid_out([one.backtest for one in self._results.outcomes]), True)

    def best_runs(self, where: Flags, issued: Issued | None) -> Iterator[Block]:
        """The accuracy is that of what is issued, and of seasonal naive on the same points."""
        results, searched, held_out = self._results, ~self._is_holdout, self._is_holdout
        if not (choices := [_choice(outcome) for outcome in results[where].outcomes]):
            return
        made = self._laid_out(self._issued)
        naive = self._laid_out([_naive(outcome) for outcome in results.outcomes]) + 0 * made
        expected = np.full(len(where), np.nan)
        if issued:
            expected[results.has_forecast] = issued.expected_wmape
        expected[[outcome.forecast is None for outcome in results.outcomes]] = np.nan
        accuracy = {
            "weighted_mape": self._wmape(made, searched),
            "naive_wmape": self._wmape(naive, searched),
            "holdout_wmape": self._wmape(made, held_out),
            "holdout_naive_wmape": self._wmape(naive, held_out),
            "expected_wmape": expected,
        }
        told = {name: [choice[name] for choice in choices] for name in choices[0]}
        yield {**results.rows(where, accuracy), **told}

    def rows(self) -> Iterator[Block]:
        """Exactly the points that were scored."""
        results, lines = self._results, []
        for at, (outcome, issued) in enumerate(zip(results.outcomes, self._issued, strict=True)):
            is_own = _is_same(outcome.backtest, issued)
            lines.append((at, BLEND, is_own, outcome.backtest))
            lines += [(at, _name(one.candidate), False, one.backtest) for one in outcome.trials]
            lines += [] if is_own else [(at, ISSUED, True, issued)]
        positions, names, is_best, backtests = zip(*lines, strict=True)
        of = np.array(positions)
        forecasts, actuals = by_origin(backtests, self._origins[of], results.horizon), self._actuals
        columns = {
            "candidate": np.array(names, dtype=object)[:, None, None],
            "origin": results.calendar.dates(self._origins)[of, :, None],
            "date": results.calendar.dates(self._periods)[of],
            "horizon": np.arange(1, results.horizon + 1),
            "actual": actuals[of],
            "forecast": forecasts,
            "is_best": np.array(is_best)[:, None, None],
            "is_holdout": self._is_holdout[of],
        }
        yield results.rows(~np.isnan(actuals[of] + forecasts), columns, of)

    @cached_property
    def _issued(self) -> list[Backtest]:
        return [_as_issued(result) for result in self._results.each]

    def _laid_out(self, backtests: Sequence[Backtest]) -> Floats:
        return by_origin(backtests, self._origins, self._results.horizon)

    def _wmape(self, forecasts: Floats, folds: Flags | bool) -> Floats:
        errors = np.abs(forecasts - self._actuals)
        scored = folds & ~np.isnan(errors)
        return divided(*(x.sum((1, 2), where=scored) for x in (errors, np.abs(self._actuals))))


def _as_issued(result: ComboResult) -> Backtest:
    """A total has no figure where most leaves had none, so that fold is left out."""
    if result.reconciled is None:
        return result.outcome.backtest
    return {
        origin: made
        for origin, made in result.reconciled.backtest.items()
        if not (np.isnan(made) & ~np.isnan(result.combo.series.after(origin, len(made)))).any()
    }


def _is_same(own: Backtest, issued: Backtest) -> bool:
    """But for rounding, and for the periods without an actual, which `issued` may lack."""
    return own.keys() == issued.keys() and not any(
        made is not issued[origin] and (abs(issued[origin] - made) > 1e-9 * abs(made).max()).any()
        for origin, made in own.items()
    )


def _naive(outcome: Outcome) -> Backtest:
    return next((trial.backtest for trial in outcome.trials if trial.candidate == BENCHMARK), {})


def _choice(outcome: Outcome) -> Block:
    decision, members = outcome.decision, sorted(outcome.members, key=lambda one: -one.weight)
    return {
        "status": outcome.status,
        "reason": outcome.reason or None,
        "planner": decision.planner,
        "committed": decision.committed,
        "best_model": members[0].candidate.model if members else None,
        "members": _json([_described(one.candidate) | {"weight": one.weight} for one in members]),
        "regressors_kept": _json(decision.regressors_kept),
        "regressors_dropped": _json(decision.regressors_dropped),
        "rationale": decision.rationale or None,
        "input_tokens": sum(step.input_tokens for step in decision.transcript),
        "output_tokens": sum(step.output_tokens for step in decision.transcript),
        "tokens": decision.tokens,
        "seconds": outcome.seconds,
    }


def eda(results: Results) -> Iterator[Block]:
    names = [result.combo.name for result in results.each]
    yield _facts([outcome.eda for outcome in results.outcomes], {"combo": names})


def model_summaries(results: Results) -> Iterator[Block]:
    members = [(one.combo.name, member) for one in results.each for member in one.outcome.members]
    about = {
        "combo": [name for name, _ in members],
        "candidate": [_name(member.candidate) for _, member in members],
        "model": [member.candidate.model for _, member in members],
        "weight": [member.weight for _, member in members],
    }
    yield _facts([member.describe() for _, member in members], about)


def _facts(groups: Sequence[Sequence[Fact]], about: Block) -> Block:
    """`about` has a value for each group."""
    facts, counts = [fact for group in groups for fact in group], list(map(len, groups))
    return {
        **{name: np.array(cells, dtype=object).repeat(counts) for name, cells in about.items()},
        "section": [fact.section for fact in facts],
        "name": [fact.name for fact in facts],
        "value": [fact.value for fact in facts],
        "text": [fact.text for fact in facts],
    }


def transcripts(results: Results) -> Iterator[Block]:
    for result in results.each:
        for step in steps_of(result.outcome.decision):
            yield {"combo": result.combo.name, **step}


def steps_of(decision: Decision) -> Iterator[Block]:
    for number, step in enumerate(decision.transcript, 1):
        yield {"step": number, **vars(step)}


@lru_cache(1024)
def _described(candidate: Candidate) -> dict[str, object]:
    return {
        "candidate": candidate.name,
        "model": candidate.model,
        "recipe": candidate.recipe.options,
    }


def _name(candidate: Candidate) -> str:
    return str(_described(candidate)["candidate"])

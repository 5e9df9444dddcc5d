"""Which regressors a blend uses, and why it does without the others."""

from dataclasses import replace

from combocast.agent.series_bench import SeriesBench
from combocast.core.outcome import Decision, Outcome


def with_verdicts(decision: Decision, outcome: Outcome, bench: SeriesBench) -> Decision:
    used = {name for member in outcome.members for name in member.candidate.recipe.regressors}
    tried = {name for trial in outcome.trials for name in trial.candidate.recipe.regressors}
    declared = bench.history.regressors
    return replace(
        decision,
        regressors_kept=tuple(name for name in declared if name in used),
        regressors_dropped={
            name: "did not improve the backtest" if name in tried else _why_untried(name, bench)
            for name in declared
            if name not in used
        },
    )


def _why_untried(name: str, bench: SeriesBench) -> str:
    finding = bench.eda.regressors.get(name)
    if finding and finding.problem:
        return finding.problem
    if finding and not finding.significant:
        return "no relation to the target once trend and season are removed"
    return "not tested: see the rationale"

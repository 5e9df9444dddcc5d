"""A cohort's combos: all that can be worked out for them together, and then each one's turn."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from combocast.agent.combo import Case, Work, without_fitting
from combocast.agent.facts import facts_of
from combocast.core.candidate import Candidate, PanelFits
from combocast.core.outcome import Folds, Outcome
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.diagnostics import unusual_periods
from combocast.evaluation.groundwork import CohortFitter, Start
from combocast.models.defaults import BENCHMARK, default_blend
from combocast.models.protocols import BuiltInModel, PanelForecaster, PanelModel
from combocast.models.registry import GLOBAL_MODEL, NETWORK, known_models, panel_models

USUAL = Candidate(GLOBAL_MODEL)


def prepared(
    cases: Sequence[Case], work: Work, trees: Candidate = USUAL, explores: bool = True
) -> list[Case]:
    """The cases with their groundwork. `trees` is the global model, with its recipe."""
    task, starts = work.task, {case.combo: work.start(case) for case in cases}
    cohort = Cohort(starts, task)
    # The trees go first, since they run the network on their way.
    for model in sorted(panel_models(task), key=lambda model: not model.is_trained):
        if isinstance(model, BuiltInModel):
            cohort.fit_panel(model, model.forecaster(task), trees)
    cohort.fit_alone()
    if work.follows_rules:
        cohort.find_unusual_periods()
    stored = [start.eda for start in starts.values()]
    facts = facts_of([combo.series for combo in starts], stored, task) if explores else stored
    return [
        replace(
            case,
            panels=cohort.panels[case.combo],
            facts=found,
            groundwork=cohort.fitter.groundwork[case.combo],
        )
        for case, found in zip(cases, facts, strict=True)
    ]


def network_fits(series: Series, task: Task, origins: Sequence[int] = ()) -> PanelFits:
    """For a series outside any job: the network's fits at these origins and at its end."""
    combo = Combo("", (), series)
    cohort = Cohort({combo: Outcome("ok", folds=Folds(tuple(origins)))}, task)
    for model in (one for one in panel_models(task) if one.name == NETWORK):
        cohort.fit_panel(model, model.forecaster(task))
    return cohort.panels[combo]


class Cohort:
    def __init__(self, starts: Mapping[Combo, Outcome], task: Task) -> None:
        """A start has a combo's folds, and any members and backtests that still stand."""
        self._task, self._starts = task, {one: starts[one] for one in live(list(starts), task)}
        self.fitter = CohortFitter(task)
        self.panels: dict[Combo, PanelFits] = defaultdict(dict)

    def fit_panel(
        self, model: PanelModel, forecaster: PanelForecaster, trees: Candidate = USUAL
    ) -> None:
        """For all of the folds, and then for the forecast."""
        needs: dict[tuple[Candidate, bool], list[Start]] = defaultdict(list)
        for combo, start in self._starts.items():
            usual = trees if model.name == trees.model else model.usual_candidate(combo.series)
            chosen = [member.candidate for member in start.members] or [usual]
            for candidate in (one for one in chosen if one.model == model.name):
                for origin in self._lacking(combo, candidate):
                    needs[candidate.unguided, origin == combo.series.end].append((combo, origin))
        for (candidate, _), needed in needs.items():
            origins = sorted({origin for _, origin in needed})
            everyone = [(combo, origin) for origin in origins for combo in self._starts]
            fits = self.fitter.fit(forecaster, candidate, everyone if model.is_trained else needed)
            for combo, origin in filter(fits.__contains__, needed):
                self.panels[combo].setdefault(candidate, {})[origin] = fits[combo, origin]
        for combo, panels in self.panels.items():  # backtests are of no use without a forecast
            self.panels[combo] = {one: by for one, by in panels.items() if combo.series.end in by}

    def fit_alone(self) -> None:
        """The quick models of one series that each combo is sure to need."""
        needs: dict[Candidate, list[Start]] = defaultdict(list)
        models = known_models(self._task)
        baselines = self._searchable(
            [combo for combo, start in self._starts.items() if not start.members]
        )
        for combo, start in self._starts.items():
            chosen = [member.candidate for member in start.members if not member.form]
            chosen = [candidate for candidate in chosen if not candidate.guidance]
            if not start.members:
                chosen = [*default_blend(baselines[combo], self._task, self.panels[combo])]
            for candidate in dict.fromkeys([*chosen, BENCHMARK]):
                if candidate.model in models and models[candidate.model].is_quick:
                    origins = self._lacking(combo, candidate, with_end=candidate in chosen)
                    needs[candidate] += ((combo, origin) for origin in origins)
        for candidate, needed in needs.items():
            self.fitter.fit_each(candidate, needed)

    def find_unusual_periods(self) -> None:
        baselines = self._searchable(list(self._starts))
        periods = unusual_periods([baseline.upright for baseline in baselines.values()], self._task)
        for (combo, baseline), period in zip(baselines.items(), periods, strict=True):
            self.fitter.groundwork[combo].unusual_periods[baseline.end] = period

    def _lacking(self, combo: Combo, candidate: Candidate, with_end: bool = True) -> Iterator[int]:
        """Origins. A search needs every fold, and an update only the new ones."""
        start = self._starts[combo]
        standing = next((one.backtest for one in start.trials if one.candidate == candidate), ())
        yield from (origin for origin in start.folds.origins if origin not in standing)
        if with_end:
            yield combo.series.end

    def _searchable(self, combos: Sequence[Combo]) -> dict[Combo, Series]:
        """Each one's baseline, as a search sees it."""
        holdouts = ((combo, self._starts[combo].folds.holdout) for combo in combos)
        starts = [(combo, combo.series.end if at is None else at) for combo, at in holdouts]
        explained = zip(combos, self.fitter.explain(starts), strict=True)
        return {combo: explanation.baseline for combo, explanation in explained}


def live(combos: Sequence[Combo], task: Task) -> list[Combo]:
    """Those that need a model, in an order that follows from their values."""
    return sorted((combo for combo in combos if not without_fitting(combo, task)), key=_values_of)


def _values_of(combo: Combo) -> bytes:
    series = combo.series
    return series.values.tobytes() + (b"" if series.like is None else series.like.tobytes())

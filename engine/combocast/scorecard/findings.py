"""A scorecard in plain sentences, which the summary, the report and the workbook share."""

from math import isnan

from combocast.inputs.wording import counted, some
from combocast.scorecard.card import OF_THE_SUM, PER_COMBO, Comparison, Cut, Score, Scorecard
from combocast.scorecard.uncertainty import CONFIDENCE, Estimate
from combocast.tables.replay import NAIVE

METHOD = (
    "Errors are shares of the actuals (WMAPE), on the forecasts that both sides made. "
    f"The {PER_COMBO} adds up each series' misses. In the {OF_THE_SUM} they partly cancel. "
    f"Ranges are {CONFIDENCE:.0%} intervals, which allow for luck that forecasts share. "
    "Among many rows, a few verdicts are still chance."
)
_VISIBLE = 0.001  # as a difference between two printed errors


def findings(card: Scorecard) -> dict[str, list[str]]:
    """Sentences, under labels that fit a summary's margin."""
    first, last = card.origins[0], card.origins[-1]
    origins = f"{counted(len(card.origins), 'origin')}, {first}" + f" to {last}" * (last != first)
    of = f" of {card.measure}" * bool(card.measure)
    scored = f"{counted(card.own.points, 'forecast')}{of} from {origins}."
    if isnan(card.own.ours):
        return {"Scored": [scored, "Every actual was zero, so no error can be a share of them."]}
    # Where we lose to seasonal naive is of interest only if there is nobody else.
    rivals = [each for each in card.comparisons if each.source != NAIVE] or card.comparisons
    found = {
        "Scored": [scored, _errors(card)],
        "Who was better": [text for each in card.comparisons for text in _who_was_better(each)],
        "Where we lost": [text for each in rivals for text in _exceptions(each, 1)],
        "Where we won": [text for each in rivals for text in _exceptions(each, -1)],
        "Blend": [text for each in card.comparisons for text in _blend(each)],
        "Bias": _biases(card),
        "Coverage": _coverages(card),
        "Steps": _steps(card),
    }
    return {label: texts for label, texts in found.items() if texts}


def name_of(source: str) -> str:
    return "seasonal naive" if source == NAIVE else source


def verdict(difference: Estimate) -> str:
    if not difference.is_bounded:
        return "Too few origins"
    return {-1: "Ours", 0: "Unclear", 1: "Theirs"}[difference.side()]


def _percent(share: float, form: str = ".1%") -> str:
    return "unknown" if isnan(share) else format(share, form)


def _errors(card: Scorecard) -> str:
    sums = [cut.scores[0] for cut in card.own_cuts if cut.measure == OF_THE_SUM]
    total = [f", and the {OF_THE_SUM} {_percent(x.ours)}" for x in sums if x.label == "Total"]
    return f"Our {PER_COMBO} was {_percent(card.own.ours)}{''.join(total)}."


def _who_was_better(comparison: Comparison) -> list[str]:
    name, overall = name_of(comparison.source), comparison.overall
    if overall is None:
        totals = [score for cut in comparison.cuts for score in cut.scores]
        texts = [_duel(x, f"{name}, by {x.label}", OF_THE_SUM) for x in totals]
        return texts or [
            f"Nothing of {name} has the series, origin and date of a forecast of ours."
        ]
    texts = [_duel(overall, name, PER_COMBO)]
    if comparison.only_ours or comparison.only_theirs:
        texts.append(
            f"That is on {counted(overall.points, 'shared forecast')}; {comparison.only_ours:,} "
            f"of ours and {comparison.only_theirs:,} of theirs have an actual but no match."
        )
    return texts


def _exceptions(comparison: Comparison, side: int) -> list[str]:
    """Of each cut, the group where most was lost (1) or won (-1). One beyond chance comes first.

    A win is told only if it is sure, and we are behind overall.
    """
    name, overall, texts = name_of(comparison.source), comparison.overall, []
    if overall is None or (side < 0 and overall.ours <= overall.theirs):
        return []

    def rank(score: Score) -> tuple[bool, float]:
        stake = side * (score.sums["our_miss"] - score.sums["their_miss"]).sum()
        return score.difference.side() == side, stake

    for cut in comparison.cuts:
        score = max(cut.scores, key=rank)
        is_sure, is_lag = rank(score)[0], not cut.is_label and cut.measure == PER_COMBO
        if is_sure or (side > 0 and not is_lag and score.difference.value >= _VISIBLE):
            errors = f"ours {_percent(score.ours)}, {name} {_percent(score.theirs)}"
            doubt = "" if is_sure else ", which may be chance"
            texts.append(f"{_place(cut, score)}: {errors}{doubt}.")
    return texts


def _place(cut: Cut, score: Score) -> str:
    if cut.measure == OF_THE_SUM:
        return "The total" if score.label == "Total" else f"The totals by {score.label}"
    return f"{cut.name if cut.is_label else cut.name.capitalize()} {score.label}"


def _duel(score: Score, name: str, measure: str) -> str:
    difference = score.difference
    errors = f"{measure} {_percent(score.ours)} against their {_percent(score.theirs)}"
    if isnan(difference.value):
        return f"Against {name}: every shared actual was zero."
    if not difference.is_bounded:
        return f"Against {name}: {errors}. There are too few origins to tell who is better."
    least, most = sorted(abs(100 * end) for end in (difference.low, difference.high))
    if side := difference.side():
        who = "Ours" if side < 0 else "Theirs"
        return f"Against {name}: {errors}. {who} was better, by {least:.1f} to {most:.1f} points."
    ends = f"{100 * difference.low:+.1f} to {100 * difference.high:+.1f}"
    return f"Against {name}: {errors}. The gap may be chance ({ends} points)."


def _blend(comparison: Comparison) -> list[str]:
    name, blend = comparison.source, comparison.blend
    texts = [f"The forecast of {name} knows something that ours does not."] * comparison.knows_more
    if blend is None:
        return [f"{text} No blend has been shown to beat both." for text in texts]
    return [
        *texts,
        f"A blend won on the last {blend.origins} origins, weighted only by what each knew: "
        f"{PER_COMBO} {blend.error:.1%}, against our {blend.ours:.1%} "
        f"and their {blend.theirs:.1%}.",
        f"To get it, add {1 - blend.weight:.0%} of our forecast to {blend.weight:.0%} of that of "
        f"{name}, and give the result as values in `overrides`.",
    ]


def _biases(card: Scorecard) -> list[str]:
    others = [(x.source, x.overall) for x in card.comparisons if x.source != NAIVE]
    texts = []
    for who, score in [("Ours", card.own), *((f"That of {name}", x) for name, x in others)]:
        if score and not isnan((bias := score.bias).value):
            ran = f"{who} ran {abs(bias.value):.1%} {'high' if bias.value > 0 else 'low'}"
            upshot = "a lasting bias" if bias.side() else "which may be chance"
            texts.append(f"{ran}, {upshot if bias.is_bounded else 'on too few origins to tell'}.")
    lasting = [
        f"{cut.name} {score.label} ({score.bias.value:+.1%})"
        for cut in card.own_cuts
        for score in cut.scores
        if cut.is_label and score.bias.side() not in (0, card.own.bias.side())
    ]
    return texts + [f"Ours has a lasting bias for {some(lasting)}."] * bool(lasting)


def _coverages(card: Scorecard) -> list[str]:
    upshots = {-1: "so it was too narrow", 0: "which is within chance", 1: "so it was too wide"}
    return [
        f"The {interval.percent}% interval held {held.value:.0%} of the actuals, "
        + (
            upshots[held.side(interval.coverage)]
            if held.is_bounded
            else "on too few origins to tell"
        )
        + "."
        for interval, held in card.coverages.items()
    ]


def _steps(card: Scorecard) -> list[str]:
    steps = [
        f"{_percent(step.error)} with {step.name}"
        + " (which may be chance)" * bool(step.change and not step.change.side())
        for step in card.steps
    ]
    return [f"The {PER_COMBO} was {', then '.join(steps)}."] if steps else []

"""A robust regression that shrinks each size to the panel's, or to zero, unless it stands out."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Self

import numpy as np
import scipy  # which loads its slow parts when they are first used

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints
from combocast.effects.terms import Traits

_LEAST_NOISE = 1e-4  # of the series' size
_ROUNDS = 3
_FREAKS, _FEW = 2, 16  # periods


class Regression:
    """Of several series, each by itself. Every array has a row for each series.

    Both sides come weighted, and without their level and season, so only what moves together
    counts. Series with different numbers of terms part ways: padding would let a series'
    companions change its rounding.
    """

    def __init__(
        self,
        target: Floats,
        seen: Flags,
        traits: Traits,
        freedom: Floats,
        tolerance: float,
        worst_of: Callable[[Ints, Floats], tuple[Ints, Floats]],
    ) -> None:
        """`freedom` is the share of the noise that is left in `target`.

        A miss of more than `tolerance` usual ones counts for less. Given some series and their
        misses, `worst_of` finds the period that is most to blame in each, and its echo in `target`.
        """
        self._worst_of = worst_of
        self.series = np.arange(len(target))[:, None]
        self._y, self._seen, self._counts = target, seen, seen.sum(axis=1, keepdims=True)
        self._traits, self._freedom, self._tolerance = traits, freedom[:, None], tolerance
        self._trust, self._noise = np.ones(target.shape), self._usual_square(target)

    def fits(self, values: Floats, wanted: Flags) -> Iterator[Self]:
        """On the `wanted` terms. Each fit has some `series`, and the `places` of their terms."""
        usual = wanted & ~self._traits.is_long_shot
        counts = usual.sum(axis=1)
        for count in set(counts.tolist()):
            part, own = self._only(is_alike := counts == count), usual[is_alike]
            part._start(values, own.nonzero()[1].reshape(len(own), count))
            for fit in part._with_long_shots(values, wanted[is_alike] & ~own):
                if fit.places.size:
                    fit._reweigh()
                    fit._fit()
                    fit._reweigh()
                    yield fit

    def alone(self) -> tuple[Floats, Floats]:
        """The sizes that the series would give by itself, and their variances."""
        prior, precision = (2 * self._spreads) ** 2, self._gram / self._noise[..., None]
        sizes, own = _posterior(precision, prior, self._cross / self._noise)
        # What the data cannot tell must not pass for a sure zero.
        return sizes, own / np.maximum(1 - own / prior, 1e-6)

    def shrunk(self, beliefs: Floats) -> tuple[Floats, Floats]:
        """Sizes and their variances. Each round learns how far the terms stray from the beliefs."""
        means, between, siblings = beliefs[:, self.series, self.places]
        families = self._traits.families[self.places]
        pooled = tuning.PANEL_SHARE * siblings / (siblings + 3)
        shared, unshared = pooled * between, 1 - pooled
        precision = self._gram / self._noise[..., None]
        pull = self._cross / self._noise - _times(precision, means)
        variances = shared + unshared * self._spreads**2
        strays, own = _posterior(precision, variances, pull)
        for _ in range(_ROUNDS):
            learnt, squares = np.maximum(1 - own / variances, 0), strays**2
            family = totals_by(families, squares) / (
                totals_by(families, learnt) + tuning.FAMILY_DOUBT
            )
            usual = tuning.STUBBORNNESS * (shared + unshared * family)
            variances = (usual + squares) / (tuning.STUBBORNNESS + learnt) + 1e-14
            strays, own = _posterior(precision, variances, pull)
        return means + strays, own

    @property
    def precisions(self) -> Floats:
        """Of each size, if all the others were known."""
        return self._gram.diagonal(0, 1, 2) / self._noise

    @property
    def _spreads(self) -> Floats:
        return self._traits.spreads[self.places]

    @property
    def _cross(self) -> Floats:
        return _times(self._x, self._y * self._trust)

    def _only(self, wanted: Flags) -> Self:
        if wanted.all():
            return self
        part = copy(self)
        for name, rows in vars(self).items():
            if isinstance(rows, np.ndarray):
                setattr(part, name, rows[wanted])
        return part

    def _start(self, values: Floats, places: Ints) -> None:
        self.places, self._x = places, values[self.series, places]
        self._gram = self._x @ self._x.swapaxes(1, 2)
        self._fit()
        # A run of misses on one side is one miss repeated, and no more evidence than that.
        limits = self._tolerance * np.sqrt(self._square)
        misses = self._misses.clip(-limits, limits)
        persistence = _dot(misses[:, 1:], misses[:, :-1]) / (_dot(misses, misses) + 1e-300)
        self._carried = (persistence > 0.15) * np.minimum(persistence, 0.8) * self._seen[:, 1:]
        if self._carried.any():
            self._y, self._x = self._whitened(self._y[:, None])[:, 0], self._whitened(self._x)
            self._gram = self._x @ self._x.swapaxes(1, 2)
            self._fit()

    def _whitened(self, values: Floats) -> Floats:
        if self._carried.any():
            values[..., 1:] -= values[..., :-1] * self._carried[:, None]
        return values

    def _fit(self) -> None:
        if (sizes := self._cross).size:
            penalised = _plus_diagonal(self._gram, self._noise / self._spreads**2)
            for matrix, row in zip(penalised, sizes, strict=True):
                scipy.linalg.lapack.dposv(matrix, row, overwrite_a=True, overwrite_b=True)
        self._misses = self._y - _times(self._x.swapaxes(1, 2), sizes)
        self._square = self._usual_square(self._misses)

    def _usual_square(self, misses: Floats) -> Floats:
        """Of misses that are capped, so that a shock does not count in full."""
        sizes = np.sort(np.abs(misses))  # the periods that were not seen come first, as zeros
        usual = sizes[np.arange(len(sizes))[:, None], self._counts * 4 // 5 - self._counts]
        capped = np.minimum(sizes, self._tolerance * usual)
        return np.asarray(np.maximum(_dot(capped, capped) / self._counts, _LEAST_NOISE**2))

    def _reweigh(self) -> None:
        told = self._gram.diagonal(0, 1, 2) * self._spreads**2
        spent = (told / (told + self._square)).sum(axis=1, keepdims=True) / self._counts
        self._noise = self._square / np.maximum(self._freedom - spent, 0.25)
        trust = np.minimum(self._tolerance**2 * self._noise / (self._misses**2 + 1e-300), 1)
        changes, self._trust = trust - self._trust, trust
        # Few periods change. They go in lots of a fixed size, which no companion can lengthen.
        order, lot = (changes == 0).argsort(kind="stable"), trust.shape[1] // 16 + 1
        series = np.arange(len(trust))[:, None]
        for first in range(0, (changes != 0).sum(axis=1).max(), lot):
            at = order[:, first : first + lot]
            periods = self._x[series, :, at]
            self._gram += periods.swapaxes(1, 2) @ (periods * changes[series, at, None])

    def _with_long_shots(self, values: Floats, wanted: Flags) -> Iterator[Self]:
        """One at a time, the long shot that best accounts for the misses that remain."""
        fit, places = self, np.flatnonzero(wanted.any(axis=0))
        wanted, rows = wanted[:, places], self._whitened(values[self.series, places])
        norms = np.sqrt(np.einsum("ijk,ijk->ij", rows, rows)) + 1e-6
        bars = np.sqrt(tuning.LONG_SHOT_EVIDENCE**2 + 2 * np.log(self._traits.rivals[places]))
        for _ in range(min(tuning.MOST_LONG_SHOTS, len(places))):
            noise = np.sqrt(fit._square / fit._freedom)
            # Capped, so that freak periods cannot speak for a term.
            capped = fit._tamed_misses().clip(-3.5 * noise, 3.5 * noise)
            is_clear = wanted & (np.abs(_times(rows, capped)) > bars * noise * norms)
            if not is_clear.any():
                break
            best = (is_clear * np.abs(_times(rows, fit._misses)) / norms).argmax(axis=1)
            is_chance = fit._is_chance(rows[np.arange(len(best)), best])
            if not (goes_on := is_clear.any(axis=1) & ~is_chance).any():
                break
            best = best[goes_on]
            if not goes_on.all():
                yield fit._only(~goes_on)
                fit = fit._only(goes_on)
                rows, norms, wanted = rows[goes_on], norms[goes_on], wanted[goes_on]
            chosen = np.arange(len(best)), best
            wanted[chosen] = False
            fit._admit(places[best], rows[chosen])
        yield fit

    def _tamed_misses(self) -> Floats:
        """The worst few are cut to the size of the next, with their echoes in level and season."""
        rest, freaks = self._misses, []
        for _ in range(_FREAKS):
            worst, echoes = self._worst_of(self.series[:, 0], rest)
            echoes = self._whitened(echoes[:, None])[:, 0]
            at = np.arange(len(worst))[:, None], worst[:, None]
            freaks.append(echoes * rest[at] / np.maximum(echoes[at], 0.1))
            rest = rest - freaks[-1]
        largest, *sizes = np.abs([rest, *freaks]).max(axis=2, keepdims=True) + 1e-300
        return np.asarray(rest + (np.minimum(largest / sizes, 1) * freaks).sum(axis=0))

    def _is_chance(self, term: Floats) -> Flags:
        """Spikes may fall on some of a term's few periods, but then they fit the others badly."""
        shares = term**2 / (total := _dot(term, term) + 1e-300)
        effect = term * _dot(term, self._misses) / total
        left = self._misses - effect
        bar = np.maximum(_dot(shares, effect**2) / 4, 2 * self._usual_square(left))
        return np.asarray((_dot(shares, left**2) > bar) & (_dot(shares, shares) > 1 / _FEW))[:, 0]

    def _admit(self, places: Ints, values: Floats) -> None:
        self.places = np.hstack([self.places, places[:, None]])
        self._x = np.hstack([self._x, values[:, None]])
        earlier, self._gram = self._gram, np.empty((*self.places.shape, self.places.shape[1]))
        self._gram[:, :-1, :-1] = earlier
        self._gram[:, -1] = self._gram[:, :, -1] = _times(self._x, values)
        self._fit()


def totals_by(groups: Ints, values: Floats) -> Floats:
    """For each value, the total of those in its row that are of its group."""
    groups = groups * len(groups) + np.arange(len(groups))[:, None]
    return np.asarray(np.bincount(groups.ravel(), values.ravel())[groups])


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _dot(first: Floats, second: Floats) -> Floats:
    return _times(first[:, None], second)


def _plus_diagonal(symmetric: Floats, diagonals: Floats) -> Floats:
    """Copies in column order, which LAPACK overwrites. numpy's solvers do twice the work."""
    matrices = symmetric.copy()
    matrices.reshape(len(matrices), -1)[:, :: diagonals.shape[1] + 1] += diagonals
    return matrices.swapaxes(1, 2)


def _posterior(precision: Floats, variances: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """Means and variances, given each size's variance beforehand."""
    roots, lapack = _plus_diagonal(precision, 1 / variances), scipy.linalg.lapack
    for root in roots:
        lapack.dtrtri(lapack.dpotrf(root, overwrite_a=True)[0], overwrite_c=True)
    return _times(roots, _times(roots.swapaxes(1, 2), pull)), np.einsum("ijk,ijk->ij", roots, roots)

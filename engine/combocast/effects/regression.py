"""A robust regression that shrinks each size to the panel's, or to zero, unless it stands out."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import scipy  # which loads its slow parts when they are first used

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats
from combocast.core.prior import Belief
from combocast.effects.terms import Design, Term, numbered

_LEAST_NOISE = 1e-4  # of the series' size
_ROUNDS = 3


class Regression:
    """Both sides come without their level and season, so only what moves together counts."""

    def __init__(
        self,
        target: Floats,
        weights: Floats,
        design: Design,
        wanted: Flags,
        freedom: float,
        tolerance: float,
    ) -> None:
        """On the `wanted` terms. `freedom` is the share of the noise that is left in `target`.

        A miss of more than `tolerance` usual ones counts for less.
        """
        self._seen, self._root = weights > 0, np.sqrt(weights)
        self._freedom, self._tolerance = freedom, tolerance
        self._y = target * self._root
        self._trust, self._persistence = np.ones(len(target)), 0.0
        self.terms, self._x = self._weighted(design, wanted & ~design.long_shots)
        self.spreads = np.array([term.family.spread for term in self.terms])
        self._gram, self._noise = self._x @ self._x.T, self._usual_square(self._y)
        self._fit()
        self._whiten()
        if (long_shots := wanted & design.long_shots).any():
            self._admit(*self._weighted(design, long_shots))
        self._reweigh()
        self._fit()
        self._reweigh()

    def alone(self) -> tuple[Floats, Floats]:
        """The sizes that the series would give by itself, and their variances."""
        prior = (2 * self.spreads) ** 2
        sizes, own = _posterior(self._gram / self._noise, prior, self._cross / self._noise)
        # What the data cannot tell must not pass for a sure zero.
        return sizes, own / np.maximum(1 - own / prior, 1e-6)

    def shrunk(self, beliefs: Sequence[Belief]) -> tuple[Floats, Floats]:
        """Sizes and their variances. Each round learns how far the terms stray from the beliefs."""
        means, between, siblings = np.array([(b.mean, b.variance, b.siblings) for b in beliefs]).T
        families = numbered(term.family.name for term in self.terms)
        pooled = tuning.PANEL_SHARE * siblings / (siblings + 3)
        shared, unshared = pooled * between, 1 - pooled
        precision = self._gram / self._noise
        pull = self._cross / self._noise - precision @ means
        variances = shared + unshared * self.spreads**2
        strays, own = _posterior(precision, variances, pull)
        for _ in range(_ROUNDS):
            learnt, squares = np.maximum(1 - own / variances, 0), strays**2
            family = np.bincount(families, squares) / (
                np.bincount(families, learnt) + tuning.FAMILY_DOUBT
            )
            usual = tuning.STUBBORNNESS * (shared + unshared * family[families])
            variances = (usual + squares) / (tuning.STUBBORNNESS + learnt) + 1e-14
            strays, own = _posterior(precision, variances, pull)
        return means + strays, own

    @property
    def precisions(self) -> Floats:
        """Of each size, if all the others were known."""
        return self._gram.diagonal() / self._noise

    @property
    def _cross(self) -> Floats:
        return self._x @ (self._y * self._trust)

    def _weighted(self, design: Design, wanted: Flags) -> tuple[tuple[Term, ...], Floats]:
        rows = design.values[wanted]
        rows *= self._root
        return tuple(compress(design.terms, wanted.tolist())), self._whitened(rows)

    def _fit(self) -> None:
        self._misses = self._y
        if self.terms:
            penalised = _plus_diagonal(self._gram, self._noise / self.spreads**2)
            sizes = scipy.linalg.lapack.dposv(penalised, self._cross, overwrite_a=True)[1]
            self._misses = self._y - sizes @ self._x
        self._square = self._usual_square(self._misses)

    def _usual_square(self, misses: Floats) -> float:
        """Of misses that are capped, so that a shock does not count in full."""
        sizes = np.abs(misses[self._seen])
        sizes.sort()
        capped = np.minimum(sizes, self._tolerance * sizes[int(0.8 * len(sizes))])
        return max(float(capped @ capped) / len(capped), _LEAST_NOISE**2)

    def _reweigh(self) -> None:
        told = self._gram.diagonal() * self.spreads**2
        spent = (told / (told + self._square)).sum() / np.count_nonzero(self._seen)
        self._noise = self._square / max(self._freedom - spent, 0.25)
        trust = np.minimum(self._tolerance**2 * self._noise / (self._misses**2 + 1e-300), 1)
        changed = (trust != self._trust).nonzero()[0]
        rows = self._x.take(changed, 1)
        self._gram += (rows * (trust - self._trust)[changed]) @ rows.T
        self._trust = trust

    def _whiten(self) -> None:
        """A run of misses on one side is one miss repeated, and no more evidence than that."""
        limit = self._tolerance * self._square**0.5
        misses = self._misses.clip(-limit, limit)
        persistence = float(misses[1:] @ misses[:-1] / (misses @ misses + 1e-300))
        if persistence > 0.15:
            self._persistence = min(persistence, 0.8)
            self._y, self._x = self._whitened(self._y), self._whitened(self._x)
            self._gram = self._x @ self._x.T
            self._fit()

    def _whitened(self, rest: Floats) -> Floats:
        if self._persistence:
            rest[..., 1:] -= rest[..., :-1] * (self._persistence * self._seen[1:])
        return rest

    def _admit(self, long_shots: Sequence[Term], rows: Floats) -> None:
        """One at a time, the long shot that best accounts for the misses that remain."""
        norms = np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-6
        rivals = [term.family.rivals for term in long_shots]
        bars = np.sqrt(tuning.LONG_SHOT_EVIDENCE**2 + 2 * np.log(rivals))
        for _ in range(min(tuning.MOST_LONG_SHOTS, len(rows))):
            noise = (self._square / self._freedom) ** 0.5
            # Capped, so that one freak period cannot speak for a term.
            capped = self._misses.clip(-3.5 * noise, 3.5 * noise)
            is_clear = np.abs(rows @ capped) > bars * noise * norms
            if not is_clear.any():
                break
            best = int(np.argmax(is_clear * np.abs(rows @ self._misses) / norms))
            self._x = np.vstack([self._x, rows[best]])
            earlier, self._gram = self._gram, np.empty((len(self._x), len(self._x)))
            self._gram[:-1, :-1] = earlier
            self._gram[-1] = self._gram[:, -1] = self._x @ rows[best]
            self.terms += (long_shots[best],)
            self.spreads = np.append(self.spreads, long_shots[best].family.spread)
            rows[best] = 0
            self._fit()


def _plus_diagonal(symmetric: Floats, diagonal: Floats) -> Floats:
    """A copy in column order, which LAPACK can overwrite."""
    matrix = symmetric.copy()
    matrix.ravel()[:: len(diagonal) + 1] += diagonal
    return matrix.T


def _posterior(precision: Floats, variances: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """Means and variances, given each size's variance beforehand."""
    factor = scipy.linalg.lapack.dpotrf(_plus_diagonal(precision, 1 / variances), overwrite_a=True)
    root = scipy.linalg.lapack.dtrtri(factor[0], overwrite_c=True)[0]
    return root @ (pull @ root), np.einsum("ij,ij->i", root, root)

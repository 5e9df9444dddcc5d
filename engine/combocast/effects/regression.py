"""A robust regression that shrinks each size to the panel's, or to zero, unless it stands out."""

from collections.abc import Sequence

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.prior import Belief
from combocast.effects.terms import Design

_LEAST_NOISE = 1e-4  # of the series' size
_ROUNDS = 3


class Regression:
    """Both sides come without their level and season, so only what moves together counts."""

    def __init__(
        self, target: Floats, weights: Floats, design: Design, freedom: float, tolerance: float
    ) -> None:
        """`freedom` is the share of the noise that is left in `target`.

        A miss of more than `tolerance` usual ones counts for less.
        """
        self._seen, self._root = weights > 0, np.sqrt(weights)
        self._freedom, self._tolerance = freedom, tolerance
        self._y = target * self._root
        self._begin(design.where(~design.long_shots))
        self._whiten()
        self._admit(design.where(design.long_shots))
        self._reweigh()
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
        families = np.unique([term.family.name for term in self.terms], return_inverse=True)[1]
        pooled = tuning.PANEL_SHARE * siblings / (siblings + 3)
        precision = self._gram / self._noise
        pull = self._cross / self._noise - precision @ means
        variances = pooled * between + (1 - pooled) * self.spreads**2
        strays, own = _posterior(precision, variances, pull)
        for _ in range(_ROUNDS):
            learnt = np.clip(1 - own / variances, 0, 1)
            family = np.bincount(families, strays**2) / (
                np.bincount(families, learnt) + tuning.FAMILY_DOUBT
            )
            usual = pooled * between + (1 - pooled) * family[families]
            variances = (tuning.STUBBORNNESS * usual + strays**2) / (
                tuning.STUBBORNNESS + learnt
            ) + 1e-14
            strays, own = _posterior(precision, variances, pull)
        return means + strays, own

    @property
    def precisions(self) -> Floats:
        """Of each size, if all the others were known."""
        return np.diag(self._gram) / self._noise

    @property
    def _cross(self) -> Floats:
        return self._x @ (self._y * self._trust)

    def _begin(self, design: Design) -> None:
        self.terms, self._x = design.terms, design.values * self._root
        self.spreads = np.array([term.family.spread for term in self.terms])
        self._trust, self._persistence = np.ones(len(self._y)), 0.0
        self._gram, self._noise = self._x @ self._x.T, self._usual_square(self._y)

    def _misses(self) -> Floats:
        from scipy.linalg.lapack import dposv  # scipy is slow to import

        if not self.terms:
            return self._y
        sizes = dposv(self._gram + np.diag(self._noise / self.spreads**2), self._cross)[1]
        misses: Floats = self._y - sizes @ self._x
        return misses

    def _usual_square(self, misses: Floats) -> float:
        """Of misses that are capped, so that a shock does not count in full."""
        sizes = np.sort(np.abs(misses[self._seen]))
        capped = np.minimum(sizes, self._tolerance * sizes[int(0.8 * len(sizes))])
        return max(float(capped @ capped) / len(capped), _LEAST_NOISE**2)

    def _reweigh(self) -> None:
        misses = self._misses()
        square, told = self._usual_square(misses), np.diag(self._gram) * self.spreads**2
        spent = np.sum(told / (told + square)) / np.count_nonzero(self._seen)
        self._noise = square / max(self._freedom - spent, 0.25)
        trust = np.minimum(self._tolerance**2 * self._noise / (misses**2 + 1e-300), 1)
        changed = np.flatnonzero(trust != self._trust)
        rows = self._x[:, changed]
        self._gram += (rows * (trust - self._trust)[changed]) @ rows.T
        self._trust = trust

    def _whiten(self) -> None:
        """A run of misses on one side is one miss repeated, and no more evidence than that."""
        misses = self._misses()
        limit = self._tolerance * np.sqrt(self._usual_square(misses))
        misses = np.clip(misses, -limit, limit)
        persistence = float(misses[1:] @ misses[:-1] / (misses @ misses + 1e-300))
        if persistence > 0.15:
            self._persistence = min(persistence, 0.8)
            self._y, self._x = self._whitened(self._y), self._whitened(self._x)
            self._gram = self._x @ self._x.T

    def _whitened(self, rest: Floats) -> Floats:
        if self._persistence:
            rest[..., 1:] -= rest[..., :-1] * (self._persistence * self._seen[1:])
        return rest

    def _admit(self, long_shots: Design) -> None:
        """One at a time, the long shot that best accounts for the misses that remain."""
        rows = self._whitened(long_shots.values * self._root)
        norms = np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-6
        rivals = [term.family.rivals for term in long_shots.terms]
        bars = np.sqrt(tuning.LONG_SHOT_EVIDENCE**2 + 2 * np.log(rivals))
        for _ in range(min(tuning.MOST_LONG_SHOTS, len(rows))):
            misses = self._misses()
            noise = np.sqrt(self._usual_square(misses) / self._freedom)
            # Capped, so that one freak period cannot speak for a term.
            is_clear = (
                np.abs(rows @ np.clip(misses, -3.5 * noise, 3.5 * noise)) > bars * noise * norms
            )
            if not is_clear.any():
                break
            best = int(np.argmax(is_clear * np.abs(rows @ misses) / norms))
            self._x = np.vstack([self._x, rows[best]])
            self._gram = np.pad(self._gram, (0, 1))
            self._gram[-1] = self._gram[:, -1] = self._x @ rows[best]
            self.terms += (long_shots.terms[best],)
            self.spreads = np.append(self.spreads, long_shots.terms[best].family.spread)
            rows[best] = 0


def _posterior(precision: Floats, variances: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """Means and variances, given each size's variance beforehand."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    root = dtrtri(dpotrf(precision + np.diag(1 / variances))[0])[0]
    return root @ (pull @ root), np.einsum("ij,ij->i", root, root)

"""Properties of projects, some of which the engine may refuse."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import hypothesis
import pytest
from hypothesis import strategies as st

from combocast import UserError
from support.mixes import mixes

_MOST_REFUSED = 0.2


def for_mixes(share):
    """Try `check(mix, draw, folder)` on this share of the profile's examples.

    A refusal must name a row, and so few may be refused that the property has been tried.
    """

    def decorate(check):
        def test():
            tally, profile = Counter(), hypothesis.settings()

            @hypothesis.settings(
                max_examples=round(share * profile.max_examples),
                suppress_health_check=[hypothesis.HealthCheck.too_slow],
                database=None,
            )
            @hypothesis.given(mixes(), st.data())
            def attempt(mix, data):
                with TemporaryDirectory() as folder:
                    try:
                        check(mix, data.draw, Path(folder))
                        tally["held"] += 1
                    except UserError as error:
                        assert "row " in str(error)
                        tally[str(error).splitlines()[0]] += 1

            # Each property gets projects of its own.
            (hypothesis.seed(check.__name__)(attempt) if profile.derandomize else attempt)()
            print(dict(tally))
            assert tally.total() - tally["held"] <= max(1, _MOST_REFUSED * tally.total())

        return test

    return decorate


def assert_agree(expected, *others):
    """Each makes a dict of figures. If the first is refused, so must the others be."""
    try:
        figures = expected()
    except UserError:
        for other in others:
            with pytest.raises(UserError):
                other()
        raise
    for other in others:
        try:
            found = other()
        except UserError as error:
            raise AssertionError(f"Only one way of saying it is refused: {error}") from None
        pairs = {key: (found.get(key), figures.get(key)) for key in {*found, *figures}}
        differences = {
            key: pair
            for key, pair in sorted(pairs.items(), key=str)
            if None in pair or pair[0] != pytest.approx(pair[1], rel=1e-6, abs=1e-6, nan_ok=True)
        }
        assert not differences, differences


def as_before(mix, figures):
    """With the label that the mix changes put back, in keys that are tuples."""
    old, new, _ = mix.relabelled
    return {
        tuple(x.replace(new, old) if isinstance(x, str) else x for x in key): figure
        for key, figure in figures.items()
    }


def csv_files(mix, folder):
    """By setting. A job has its regressors in the input."""
    folder.mkdir(exist_ok=True)
    frames = {name: frame for name, frame in mix.frames().items() if name != "regressors"}
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return {name: str(folder / f"{name}.csv") for name in frames}

"""The order of the rows, the workers and a crash at any commit change no result."""

from contextlib import suppress
from itertools import count
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import combocast
from combocast.pipeline.fitting import recipe
from combocast.runtime.local import LocalRuntime
from support.jobs import assert_same_tables
from support.projects import IN_PROCESS, agent_for, long_table, seasonal
from support.updates import before

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
DATA = long_table(
    {f"plain {seed}": seasonal(30 + 2 * seed, seed) for seed in range(14)}
    | {
        "refunds": -seasonal(),
        "sparse": RNG.poisson(0.6, 48),
        "young": seasonal(5),
        "gaps": np.where(RNG.random(48) < 0.2, np.nan, seasonal(seed=20)),
        "odd cycle": seasonal(72, noise=1, period=15),
    }
)
SETTINGS = {
    "all in their cohorts": {},
    "some in a pass of their own": {"models_to_run": ["ets", "combonet"], "max_iter": 0},
    "searched again": {
        "allow_iterate_forecast": True,
        "degradation_threshold": 0,
        "max_degraded_share": 0,
    },
}


def crashing_after(commits):
    commit, numbers = LocalRuntime._commit, count(1)

    def commit_then_crash(runtime, rows, table, **options):
        commit(runtime, rows, table, **options)
        if table.startswith("_") and table != "_claims" and next(numbers) == commits:
            raise KeyboardInterrupt

    return patch.object(LocalRuntime, "_commit", commit_then_crash)


def search_and_update(folder, data, crash=None, **options):
    """In three cohorts, which one worker takes in two waves."""
    jobs = {combocast.iterate_forecast: before(data, 2), combocast.update_forecast: data}
    with patch.object(recipe, "_COHORT", 7):
        for job, rows in jobs.items():
            agent = agent_for(folder, rows, **IN_PROCESS | options)
            with suppress(KeyboardInterrupt), crashing_after(crash):
                job(agent)
            job(agent)
    return folder / "test"


@pytest.fixture(scope="module", params=SETTINGS.values(), ids=SETTINGS)
def undisturbed(request, tmp_path_factory):
    return request.param, search_and_update(tmp_path_factory.mktemp("usual"), DATA, **request.param)


@settings(max_examples=3, phases=[Phase.generate])
@given(order=st.integers(0, 2**31), workers=st.sampled_from([1, 1, 2]), crash=st.integers(3, 10))
def test_the_tables_are_the_same(undisturbed, tmp_path_factory, order, workers, crash):
    options, expected = undisturbed
    shuffled, folder = DATA.sample(frac=1, random_state=order), tmp_path_factory.mktemp("other")
    found = search_and_update(folder, shuffled, crash, num_cores=workers, **options)
    assert assert_same_tables(found, expected) >= {"forecasts", "backtests", "update_checks"}

"""What `check` foretells. How near it comes is measured by a benchmark."""

import pytest

from benchmarks.estimates import seconds_in
from combocast.pipeline.fitting import recipe
from combocast.workflows import estimate
from combocast.workflows.check import check
from support.hierarchies import keyed_table
from support.projects import agent_for, seasonal

SALES = keyed_table({(region, city): seasonal() for region in "NS" for city in "abc"})


@pytest.fixture
def time_for(tmp_path, monkeypatch):
    """With 6,000 seconds for the values of the six series, which dwarfs the rest."""
    monkeypatch.setattr(estimate, "_PER_VALUE", 1000 / len(seasonal()))
    SALES.assign(price=1.0).to_csv(file := tmp_path / "sales.csv", index=False)

    def time_for(**settings):
        agent = agent_for(tmp_path, file, combo_variables=["Region", "City"], **settings)
        return dict(check(agent.settings))["Time"]

    return time_for


def test_more_cores_help_only_with_more_cohorts(time_for, monkeypatch):
    assert time_for() == "roughly 100 minutes on 1 core"
    assert time_for(num_cores=2) == "roughly 100 minutes on 2 cores"
    monkeypatch.setattr(recipe, "_COHORT", 3)
    assert time_for(num_cores=2) == "roughly 50 minutes on 2 cores"


def test_a_thorough_search_is_shared_among_the_cores(time_for, monkeypatch):
    monkeypatch.setattr(estimate, "_THOROUGH_PER_SERIES", 600)
    assert time_for(effort="thorough", num_cores=2) == "roughly 130 minutes on 2 cores"


def test_totals_and_drivers_add_to_the_time(time_for):
    assert time_for(hierarchy=["Region", "City"]) == "roughly 3 hours on 1 core"
    assert seconds_in(time_for(external_regressors=["price"])) == 9000

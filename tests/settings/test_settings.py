import json
import re
from operator import attrgetter
from pathlib import Path

import pytest

import combocast
from combocast import UserError
from combocast.settings import Settings, load_settings, validate_settings
from combocast.settings.group import Mark
from support.projects import agent_for, long_table, run_project, seasonal, table_of

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "conf" / "iterate.yaml"


@pytest.mark.parametrize("job", ["iterate", "update", "reconcile"])
def test_each_jobs_example_loads_with_paths_beside_it(job):
    settings = load_settings(ROOT / "conf" / f"{job}.yaml")
    assert Path(settings.path).is_relative_to(ROOT / "conf")


def test_every_setting_is_in_the_docs():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [name for name in Settings.model_fields if not re.search(rf"`{name}\b", docs)] == []


def test_overrides_reach_nested_keys_and_keep_prose_as_typed():
    overrides = ["llm.model=007", "description=Note: up 5% # really", "holiday_country=NO"]
    settings = load_settings(EXAMPLE, overrides)
    assert (settings.llm.model, settings.holiday_country) == ("007", "NO")
    assert settings.description == "Note: up 5% # really"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("efort=fast", "did you mean effort"),
        ("llm.modl=x", "did you mean model"),
        ("forecast_horizon=0", "forecast_horizon"),
        ("combo_variables=Region", "must be a list"),
        ("models_to_run=[thetta]", "did you mean theta"),
        ("holiday_country=Narnia", "such as US"),
        ("clean_outliers=true", "Coming from finnts"),
        ("max_degraded_share=40", "0.2 for 20%"),
        ("weighted_mape_goal=5 percent", "0.2 for 20%"),
        ("effort", "key=value"),
    ],
)
def test_a_mistake_names_the_setting_and_the_remedy(override, message):
    with pytest.raises(UserError, match=message):
        load_settings(EXAMPLE, [override])


def test_some_model_has_to_run():
    with pytest.raises(UserError, match="no model is left"):
        load_settings(EXAMPLE, ["run_global_models=false", "run_local_models=false"])


@pytest.mark.parametrize("content", [b"", b"a: [", b"- a list", b"\xff\x00\xfe"])
def test_a_file_that_is_not_settings_is_named(tmp_path, content):
    (tmp_path / "odd.yaml").write_bytes(content)
    with pytest.raises(UserError, match=r"odd\.yaml"):
        load_settings(tmp_path / "odd.yaml")


def test_only_settings_that_affect_results_are_decisive():
    def decisive(*overrides):
        return load_settings(EXAMPLE, ["llm.model=m", *overrides]).decisive()

    operational = "engine=spark", "num_cores=1", "llm.max_concurrency=1", "mlflow.enabled=false"
    assert decisive(*operational) == decisive()
    assert decisive("seed=1") != decisive() != decisive("llm.model=other")


@pytest.mark.parametrize(
    "name",
    ["weighted_mape_goal", "degradation_threshold", "max_default_share", "gate.max_surprise"],
)
def test_a_number_that_may_be_a_fraction_or_a_percentage_is_refused(name):
    with pytest.raises(UserError, match=f"{name}: 5 could mean 5% or 500%.* 0.05"):
        load_settings(EXAMPLE, [f"{name}=5"])
    for text, meant in {"0.05": 0.05, "5%": 0.05, "0.5 %": 0.005, "500%": 5}.items():
        again = validate_settings(dict(load_settings(EXAMPLE, [f"{name}={text}"])))
        assert attrgetter(name)(again) == meant


def test_one_is_clear_only_as_a_share():
    assert load_settings(EXAMPLE, ["max_default_share=1"]).max_default_share == 1
    with pytest.raises(UserError, match="1 could mean 1% or 100%"):
        load_settings(EXAMPLE, ["weighted_mape_goal=1"])


def test_a_percentage_is_the_same_request_as_its_fraction():
    first, second = (load_settings(EXAMPLE, [f"weighted_mape_goal={x}"]) for x in ("7%", 0.07))
    assert json.dumps(first.decisive()) == json.dumps(second.decisive())


def test_a_version_made_with_a_large_percentage_can_be_reconciled(tmp_path):
    quick = {"models_to_run": ["snaive"], "max_combo_seconds": 0}
    run_project(tmp_path, long_table({"a": seasonal()}), weighted_mape_goal="500%", **quick)
    combocast.reconcile_forecast(later := agent_for(tmp_path, None, quantiles=[0.9], **quick))
    stored = table_of(later, "runs").sort_values("agent_version")["settings"]
    assert [json.loads(text)["weighted_mape_goal"] for text in stored] == [5, 5]


def test_every_setting_that_defaults_to_a_fraction_is_marked_as_one():
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    fractions = {name for name, one in defaults.items() if isinstance(one, float) and 0 < one < 1}
    assert fractions <= Settings.marked(Mark.FRACTION)


@pytest.mark.parametrize("name", ["input_data", "budget", "overrides", "events", "attributes"])
def test_a_table_may_be_named_in_a_catalog(name):
    assert getattr(load_settings(EXAMPLE, [f"{name}=main.plan.sales"]), name) == "main.plan.sales"

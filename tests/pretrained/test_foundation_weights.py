"""The real weights, from Hugging Face."""

from importlib.util import find_spec

import numpy as np
import pytest

from combocast.core.candidate import Recipe
from combocast.core.errors import CombocastError
from combocast.core.series import Combo, Regressor
from combocast.core.task import Task
from combocast.models.registry import PANEL_MODELS
from support.foundation import END, forecasts_of, series_of
from support.projects import long_table, run_project, seasonal, table_of
from support.spark import require

pytestmark = pytest.mark.slow

MODELS = pytest.mark.parametrize(
    "model", ["chronos2", "chronos-bolt-base", "chronos-bolt-tiny", "timesfm"]
)
WAVE = seasonal(108, noise=1)
PAST, FUTURE = WAVE[:-12], WAVE[-12:]


@pytest.fixture(autouse=True, scope="module")
def _pytorch():
    require(find_spec("torch"), "`make test-all` runs this in .venv-torch")


def finals(model, *series, **more):
    return [one[END] for one in forecasts_of(model, *series, horizon=12, **more)]


def miss(forecast, actual=FUTURE):
    return np.abs(forecast - actual).mean()


@MODELS
def test_it_follows_a_season_at_any_scale_and_across_gaps(model):
    gappy = np.where(np.isin(np.arange(len(PAST)), [20, 50, 94, 95]), np.nan, PAST)
    panel = map(series_of, [PAST, gappy, PAST * 1e25, np.full(len(PAST), 7.3)])
    plain, across, huge, flat = finals(model, *panel)
    assert max(miss(plain), miss(across)) < miss(PAST[-1]) / 3
    assert huge == pytest.approx(plain * 1e25, rel=1e-6)
    assert flat == pytest.approx(7.3, rel=1e-12)


@MODELS
def test_a_forecast_owes_nothing_to_the_rest_of_its_batch(model):
    series = series_of(PAST[:40])
    others = [series_of(seasonal(length, seed=length, level=5)) for length in (3, 35, 39, 48)]
    assert finals(model, *others, series)[-1] == pytest.approx(finals(model, series)[0], rel=1e-6)


@MODELS
def test_sparse_demand_is_not_forecast_as_zero(model):
    demand = np.random.default_rng(0).poisson(0.4, 96)
    assert 1 / 3 < finals(model, series_of(demand))[0].mean() / demand.mean() < 1.5


def test_chronos2_learns_from_known_categorical_and_past_regressors():
    promoted = (np.random.default_rng(0).random(len(WAVE)) < 0.3).astype(float)
    past, future = np.split(WAVE + 60 * promoted, [len(PAST)])
    panel = (
        series_of(past),
        series_of(past, promo=Regressor(promoted, known=True)),
        series_of(past, promo=Regressor(promoted, known=True, labels=("no", "yes"))),
        series_of(past, promo=Regressor(promoted[: len(PAST)], known=False)),
    )
    # Asked directly, since a job would take the promotions out first.
    combos, task = [Combo("", (), one) for one in panel], Task(12)
    answers = PANEL_MODELS["chronos2"].forecaster(task)(combos, task, Recipe(regressors=("promo",)))
    plain, known, labelled, unknown = (one.values for one in answers)
    assert max(miss(known, future), miss(labelled, future)) < miss(plain, future) / 2
    assert not np.allclose(unknown, plain, rtol=1e-3)


@pytest.mark.parametrize(
    ("model", "repository"),
    [
        ("chronos-bolt-tiny", "amazon/chronos-bolt-tiny"),
        ("timesfm", "google/timesfm-2.5-200m-pytorch"),
    ],
)
def test_a_folder_of_weights_gives_the_same_forecast(tmp_path, model, repository):
    from huggingface_hub import hf_hub_download

    (tmp_path / model).mkdir()
    for name in ("config.json", "model.safetensors"):
        (tmp_path / model / name).symlink_to(hf_hub_download(repository, name))
    series = series_of(PAST)
    assert np.array_equal(finals(model, series, folder=str(tmp_path)), finals(model, series))


def test_damaged_weights_are_reported(tmp_path):
    (tmp_path / "chronos2").mkdir()
    (tmp_path / "chronos2/config.json").write_text("{")
    with pytest.raises(CombocastError, match=r"could not be loaded.*foundation_weights"):
        finals("chronos2", series_of(PAST), folder=str(tmp_path))


@pytest.mark.spark
def test_chronos2_gives_the_same_forecast_on_spark(spark, tmp_path):
    history = long_table({name: seasonal(seed=seed) for seed, name in enumerate("abc")})
    settings = {"models_to_run": ["theta"], "foundation_models": ["chronos2"], "effort": "fast"}
    forecasts = {}
    for engine in ("local", "spark"):
        agent = run_project(tmp_path / engine, history, engine=engine, **settings)
        summaries = table_of(agent, "model_summaries")
        assert set(summaries.query("text == 'amazon/chronos-2'").combo) == set("abc")
        forecasts[engine] = table_of(agent, "forecasts").sort_values(["combo", "date"]).forecast
    assert forecasts["spark"].to_numpy() == pytest.approx(forecasts["local"].to_numpy(), rel=1e-6)

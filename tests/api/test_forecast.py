"""`combocast.forecast` and its result."""

import gc
import io
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot
from pandas.testing import assert_frame_equal

import combocast
from combocast import HeldError, UserError
from combocast.cli.main import main
from combocast.settings import load_settings
from support.projects import IN_PROCESS, long_table, seasonal

QUICK = {"models_to_run": ["snaive"], "num_cores": 1, **IN_PROCESS}
UNTRACKED = {**QUICK, "mlflow": {"enabled": False}}
ODD = r"$5 <b>\frac$"
NAMES = [*"abcdefg", ODD]
ONE = pd.Series(seasonal(), pd.period_range("2021-01", periods=48, freq="M"), name="Sold")


def sales():
    table = long_table({name: seasonal(seed=n, level=99 + 37 * n) for n, name in enumerate(NAMES)})
    return table.set_axis(["Shop", "Month", "Sold"], axis="columns")


@pytest.fixture(scope="module")
def result():
    frame = sales().assign(Open=True)
    result = combocast.forecast(frame, horizon=3, **QUICK)
    frame["Sold"] = 0.0  # as a notebook's later cell may
    return result


@pytest.fixture(autouse=True)
def in_empty_folders(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def titles(figure):
    return [axes.get_title("left") for axes in figure.axes]


def test_the_table_has_each_series_last_year_again(result):
    last_year = sales().query("'2024-01' <= Month < '2024-04'").sort_values(["Shop", "Month"])
    assert result.table["Shop"].tolist() == last_year["Shop"].tolist()
    assert result.table["forecast"].tolist() == pytest.approx(last_year["Sold"].tolist())
    assert_frame_equal(result.table, combocast.get_agent_forecast(result.agent))


def test_it_shows_what_it_assumed_and_keeps_text_as_text(result):
    text, page = repr(result), result._repr_html_()
    assert "date_variable='Month'" in text and "Not used: 'Open'" in text and ODD in text
    assert "$5 &lt;b&gt;" in page and "<b>" not in page
    assert result.agent.settings.path not in text


def test_the_plot_has_the_largest_series_with_their_figures(result):
    figure = result.plot(history=20)
    assert titles(figure) == NAMES[:1:-1]
    assert figure.get_suptitle() == "Sold: the largest 6 of 8 series"
    rows, (past, ahead) = result.table.query("Shop == 'g'"), figure.axes[1].lines
    history = sales().query("Shop == 'g'").tail(20)
    assert past.get_xdata().tolist() == history["Month"].dt.date.tolist()
    assert past.get_ydata().tolist() == history["Sold"].tolist()
    assert ahead.get_ydata().tolist() == rows["forecast"].tolist()
    for band, percent in zip(figure.axes[1].collections, (80, 95), strict=True):
        bounds = {*rows[f"lo_{percent}"], *rows[f"hi_{percent}"]}
        assert set(band.get_paths()[0].vertices[:, 1]) == bounds


def test_series_are_chosen_by_name_or_by_key(result):
    assert titles(result.plot(["b", "a"])) == ["b", "a"]
    assert titles(result.plot({"Shop": ["a", "c"]}, limit=1)) == ["c"]
    result.plot(ODD).savefig(io.BytesIO())  # as a formula, it would not parse
    with pytest.raises(UserError, match=r"no series with a forecast 'aa'. Try 'a'"):
        result.plot("aa")
    with pytest.raises(UserError, match=r"no key 'Shops'. Try 'Shop'"):
        result.plot({"Shops": "a"})


def test_a_figure_that_a_notebook_has_shown_is_not_shown_again(result):
    figure = result.plot("a")
    assert pyplot.get_fignums()
    figure._repr_mimebundle_()
    assert not pyplot.get_fignums()


def test_a_replay_sees_the_frame_as_it_was_given(result):
    rows = result.replay(origins=2).table.query("source == 'combocast'")
    assert rows["origin"].nunique() == 2
    assert rows["actual"].dropna().isin(sales()["Sold"]).all() and rows["actual"].notna().any()


def test_the_commands_make_the_same_forecast_from_its_settings_file(result, tmp_path):
    result.write_settings("job/settings.yaml", mlflow={"enabled": False})
    assert main(["iterate", "job/settings.yaml"]) == 0
    stored = pd.read_parquet(tmp_path / "job/out/forecast/forecasts").sort_values(["combo", "date"])
    assert stored["hi_95"].tolist() == result.table["hi_95"].tolist()
    with pytest.raises(UserError, match=r"settings.yaml exists"):
        result.write_settings("job/settings.yaml")


def test_a_settings_file_names_a_given_source_and_holds_no_secret(result, tmp_path):
    llm = combocast.Llm(model="m", api_key="hunter2hunter2")
    mlflow = {"uri": "https://al:hunter2@mlflow.example/x"}
    result.write_settings("job/s.yaml", input_data="in.csv", llm=llm, mlflow=mlflow, max_iter=7)
    assert "hunter2" not in Path("job/s.yaml").read_text()
    assert [file.name for file in Path("job").iterdir()] == ["s.yaml"]
    read = load_settings("job/s.yaml")
    assert (read.input_data, read.llm.model, read.max_iter) == (str(tmp_path / "in.csv"), "m", 7)


def test_without_a_path_doubtful_data_is_forecast_and_nothing_is_left(tmp_path):
    result = combocast.forecast(ONE.mask(ONE.index == ONE.index[-1], 9.0), horizon=2, **QUICK)
    assert repr(result).startswith("The data looks wrong")
    assert result.table["date"].tolist() == pd.date_range("2025", periods=2, freq="MS").tolist()
    assert result.plot().get_suptitle() == "Sold"
    agent = result.agent
    del result
    gc.collect()
    assert len(combocast.get_agent_forecast(agent)) == 2
    del agent
    with pytest.raises(UserError, match="longest history is 48 months"):
        combocast.forecast(ONE, horizon=60)
    assert [x for x in tmp_path.rglob("*") if "combocast-" in str(x) or x.parent == tmp_path] == [
        tmp_path / "temporary"
    ]


def test_with_a_path_more_data_is_an_update_and_other_settings_a_search():
    def run(data, horizon=2, **settings):
        result = combocast.forecast(data, horizon, path="out", **UNTRACKED, **settings)
        about = combocast.get_best_agent_run(result.agent, full_run_info=True)
        return result, (result.summary.agent_version, about["kind"][0])

    first, version = run(ONE[:-1])
    assert version == (1, "iterate")
    assert [run(ONE)[1], run(ONE)[1]] == [(2, "update"), (2, "update")]
    assert run(ONE, 3)[1] == (3, "iterate")
    assert first.table["date"].min() == pd.Timestamp("2024-12-01")
    with pytest.raises(UserError, match=r"target_variable is 'Sold', not 'Cost'.*project_name"):
        run(ONE.rename("Cost"))
    with pytest.raises(HeldError, match='gate="warn"'):
        run(ONE * 1000, 3)
    assert run(ONE * 1000, 3, gate="warn")[1] == (4, "update")


def test_an_index_may_hold_the_keys_and_the_dates(result):
    frame = sales().set_index(["Shop", "Month"]).rename_axis([None, "timestamp"])
    found = combocast.forecast(frame, horizon=3, **QUICK).table
    assert found["hi_80"].tolist() == result.table["hi_80"].tolist()


def test_years_over_months_need_no_setting_but_cannot_be_saved_as_parquet(result):
    table = sales().assign(Year=lambda x: x.Month.dt.year, Month=lambda x: x.Month.dt.month)
    wide = table.pivot(index="Shop", columns=["Year", "Month"], values="Sold")
    found = combocast.forecast(wide, horizon=3, **QUICK)
    assert found.table["hi_80"].tolist() == result.table["hi_80"].tolist()
    with pytest.raises(UserError, match="header of several rows"):
        found.write_settings("settings.yaml")


def test_polars_frames_serve_as_history_and_as_side_tables(result):
    polars = pytest.importorskip("polars")
    frame = polars.from_pandas(sales()).cast({"Shop": polars.Categorical, "Month": polars.Date})
    towns = polars.DataFrame({"Shop": NAMES, "Town": ["Ely", "Rye"] * 4})
    closing = polars.DataFrame([{"Shop": "a", "kind": "closed", "start": "2025", "end": "never"}])
    sides = {"attributes": towns.lazy(), "events": closing}
    found = combocast.forecast(frame.lazy(), horizon=3, **sides, **QUICK).table
    expected = result.table["forecast"].where(result.table["Shop"] != "a", 0)
    assert found["forecast"].tolist() == expected.tolist()
    assert set(found["Town"]) == {"Ely", "Rye"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"horizon": 3, "forecast_horizon": 3}, "Give only one"),
        ({}, "forecast_horizon: is required"),
        ({"horizon": 3, "holliday_country": "US"}, "did you mean holiday_country"),
        ({"horizon": 3, "engine": "spark"}, "Set `path`"),
        ({"horizon": 3, "input_data": [1, 2]}, "input_data is a list"),
    ],
)
def test_a_mistaken_call_is_told_why(given, message):
    with pytest.raises(UserError, match=message):
        combocast.forecast(**{"input_data": ONE} | given)


@pytest.mark.spark
@pytest.mark.slow
def test_a_spark_frame_is_forecast_on_the_driver_or_at_its_path(usual_spark, result, tmp_path):
    frame = usual_spark.createDataFrame(sales().astype({"Month": str}))
    for engine, place in {"local": {}, "spark": {"path": tmp_path / "out"}}.items():
        found = combocast.forecast(frame, horizon=3, **place, **UNTRACKED)
        assert found.agent.settings.engine == engine
        assert found.table["hi_80"].tolist() == pytest.approx(result.table["hi_80"].tolist())
        assert titles(found.plot({"Shop": "a"})) == ["a"]

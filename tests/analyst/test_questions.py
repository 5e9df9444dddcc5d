"""Common questions, end to end, against figures that pandas computes from the stored tables."""

import pytest

import combocast
from support.projects import run_project, table_of
from support.reports import CHEAP, SHOPS, shop_rows
from support.scripted_analyst import analyst, ask, step


@pytest.fixture
def stored(agent):
    return lambda name: table_of(agent, name).query("agent_version == 2")


def answered(agent, question, table, query, wording, needed, explained=""):
    """A model must be told `needed` to write this query, and `explained` to word its result."""
    script = analyst([step("found", query, tables=[table])], lambda shown: wording(shown["found"]))
    answer, (planner, coder, reporter) = ask(agent, script, question)
    assert answer.warnings == ()
    assert [word for word in needed if word not in planner.text or word not in coder.text] == []
    assert explained in reporter.text
    return answer


def test_average_wmape(agent, stored):
    answer = answered(
        agent,
        "What is the average WMAPE?",
        "best_runs",
        "SELECT avg(weighted_mape) AS wmape, avg(holdout_wmape) AS holdout FROM best_runs",
        lambda rows: "WMAPE averages {wmape:.2%}; on the holdout, {holdout:.2%}.".format(**rows[0]),
        ["weighted_mape DOUBLE", "holdout_wmape DOUBLE", "fractions"],
        "weighted_mape is from the periods",
    )
    search, holdout = stored("best_runs")[["weighted_mape", "holdout_wmape"]].mean()
    assert answer.answer == f"WMAPE averages {search:.2%}; on the holdout, {holdout:.2%}."
    assert answer.tables["found"].wmape[0] == pytest.approx(search)
    assert (answer.tokens, answer.agent_version) == (330, 2)


def test_best_model_per_series(agent, stored):
    answer = answered(
        agent,
        "Which model is best for each series?",
        "best_runs",
        'SELECT "Group", best_model FROM best_runs ORDER BY 1',
        lambda rows: "\n".join("- {Group}: {best_model}".format(**row) for row in rows),
        ['"Group" TEXT', "best_model TEXT", "heaviest member"],
        "best_model is the one with most weight",
    )
    heaviest = stored("model_summaries").sort_values("weight").groupby("combo").model.last()
    assert answer.answer.splitlines() == [f"- {name}: {one}" for name, one in heaviest.items()]


def test_top_three_features(agent, stored):
    answer = answered(
        agent,
        "What are the top three features?",
        "model_summaries",
        """SELECT name, sum(weight * value) / any_value(combos) AS importance
           FROM model_summaries, (SELECT count(DISTINCT combo) AS combos FROM model_summaries)
           WHERE section = 'importance' GROUP BY name ORDER BY importance DESC LIMIT 3""",
        lambda rows: ", ".join("{name} {importance:.3f}".format(**row) for row in rows),
        ["- importance: ", "weight DOUBLE", "never rescale"],
        "sin_K_N and cos_K_N",
    )
    shares = stored("model_summaries").query("section == 'importance'")
    weighed = (shares.weight * shares.value).groupby(shares.name).sum()
    top = (weighed / stored("model_summaries").combo.nunique()).nlargest(3)
    assert len(top) == 3
    assert answer.answer == ", ".join(f"{name} {share:.3f}" for name, share in top.items())


def test_missing_values_and_outliers(agent, stored):
    answer = answered(
        agent,
        "Are there missing values or outliers?",
        "eda",
        """SELECT sum(value) FILTER (section = 'missing') AS missing,
                  sum(value) FILTER (section = 'outliers') AS outliers
           FROM eda WHERE name = 'count'""",
        lambda rows: "{missing:.0f} missing, {outliers:.0f} outliers.".format(**rows[0]),
        ["- missing: count (", "- outliers: count ("],
    )
    missing = 4 * 48 - stored("input_data").target.count()
    outliers = len(stored("eda").query("section == 'outliers' and name == 'date'"))
    assert (missing, outliers > 0) == (3, True)
    assert answer.answer == f"{missing} missing, {outliers} outliers."


def test_one_combos_next_three_forecasts(agent):
    answer = answered(
        agent,
        "What are the next three forecasts for 007?",
        "current_forecast",
        "SELECT date, forecast FROM current_forecast WHERE combo = '007' ORDER BY date LIMIT 3",
        lambda rows: "; ".join("{date}: {forecast:.1f}".format(**row) for row in rows),
        ["combo TEXT: '007'", "date DATE: 2025-01-01 to 2025-06-01", "forecast DOUBLE"],
    )
    rows = combocast.get_agent_forecast(agent).query("combo == '007'").head(3).itertuples()
    assert answer.answer == "; ".join(f"{row.date.date()}: {row.forecast:.1f}" for row in rows)


def test_the_most_seasonal_series(agent, stored):
    answer = answered(
        agent,
        "Which series is the most seasonal?",
        "eda",
        """SELECT combo, value AS strength FROM eda
           WHERE section = 'seasonality' AND name = 'strength_12' ORDER BY value DESC LIMIT 1""",
        lambda rows: "{combo}, at {strength:.2f}.".format(**rows[0]),
        ["- seasonality: strength_12 (", "strength_N is for a season"],
        "A strength runs from 0",
    )
    strongest = stored("eda").query("name == 'strength_12'").value.max()
    assert answer.answer == f"seasonal, at {strongest:.2f}."


def test_the_most_uncertain_series(agent, stored):
    answer = answered(
        agent,
        "Which series is the most uncertain?",
        "current_forecast",
        """SELECT combo, sum(hi_95 - lo_95) / sum(abs(forecast)) AS width
           FROM current_forecast GROUP BY combo ORDER BY width DESC LIMIT 1""",
        lambda rows: "{combo}: its 95% interval spans {width:.1%}.".format(**rows[0]),
        ["lo_95 DOUBLE", "hi_95 DOUBLE", "sum(hi_95 - lo_95) / sum(abs(forecast))"],
    )
    sums = stored("forecasts").groupby("combo")[["lo_95", "hi_95", "forecast"]].sum()
    widths = (sums.hi_95 - sums.lo_95) / sums.forecast
    assert answer.answer == f"{widths.idxmax()}: its 95% interval spans {widths.max():.1%}."


def test_a_hierarchys_totals_are_not_counted_twice(agent, tmp_path):
    rows, leaves_only = shop_rows().query("Product == 'Tea'"), "NOT contains(combo, '(all)')"
    keys = {"combo_variables": ["Country", "City"], "models_to_run": ["snaive"]}
    shops = run_project(tmp_path / "shops", rows, **SHOPS | CHEAP | keys)
    answer = answered(
        shops,
        "How many values are there?",
        "eda",
        f"""SELECT sum(value) FILTER ({leaves_only}) AS own, sum(value) AS with_totals
            FROM eda WHERE section = 'profile' AND name = 'observed'""",
        lambda rows: "{own:.0f}".format(**rows[0]),
        [leaves_only],
    )
    assert int(answer.answer) == len(rows) < answer.tables["found"].with_totals[0]
    _, (planner, *_) = ask(agent, analyst([step("found", "FROM eda", tables=["eda"])]))
    assert leaves_only not in planner.text

"""Four analyses of one SKU, on a real company's published files and a forecast of its orders."""

import pandas as pd
import pytest

from support.projects import run_project, table_of
from support.scripted_analyst import analyst, ask, needs_sandbox, step

pytestmark = [pytest.mark.slow, needs_sandbox]

SKU = "SOS001L12P"
EDGES = {
    "plant": ("edges_plant", "Edges (Plant).csv"),
    "group": ("edges_product_group", "Edges (Product Group).csv"),
    "sub-group": ("edges_product_sub_group", "Edges (Product Sub-Group).csv"),
    "storage location": ("edges_storage_location", "Edges (Storage Location).csv"),
}

GRAPH = f"""
import matplotlib.pyplot as plt
import networkx as nx
import pandas as pd

figure, panels = plt.subplots(2, 2, figsize=(13, 11), layout="constrained")
rows = []
for panel, (relation, (table, _)) in zip(panels.flat, {EDGES}.items()):
    graph = nx.from_pandas_edgelist(pd.read_parquet(f"data/{{table}}.parquet"), "node1", "node2")
    neighbours = sorted(set(graph["{SKU}"]) - {{"{SKU}"}})
    star = nx.star_graph(["{SKU}", *neighbours])
    places = {{**nx.circular_layout(neighbours), "{SKU}": (0, 0)}}
    nx.draw(star, places, panel, with_labels=True, font_size=7, node_color="lightblue")
    panel.set_title(f"Same {{relation}}")
    rows += [(relation, neighbour) for neighbour in neighbours]
plt.savefig("output/neighbours.png")
result = pd.DataFrame(rows, columns=["relation", "neighbour"])
result.to_parquet("output/result.parquet", index=False)
"""

TREND = """
import matplotlib.pyplot as plt
import pandas as pd

wide = pd.read_parquet("data/{table}.parquet")
daily = pd.DataFrame({{"date": pd.to_datetime(wide["{date}"]), "units": wide["SOS001L12P"]}})
daily["mean_7"] = daily.units.rolling(7).mean()
daily["mean_30"] = daily.units.rolling(30).mean()
daily["z"] = (daily.units - daily.units.mean()) / daily.units.std()
daily["is_outlier"] = daily.z.abs() > 2
plt.figure(figsize=(10, 4))
for column in ("units", "mean_7", "mean_30"):
    plt.plot("date", column, data=daily)
plt.scatter("date", "units", data=daily[daily.is_outlier], color="red", label="outlier")
plt.legend(title="{table}")
plt.savefig("output/trend.png")
daily.to_parquet("output/result.parquet", index=False)
"""

ALIGNED = f"""
SELECT date, sales.units AS sales, made.units AS production, actual, forecast
FROM q2_daily AS sales JOIN q3_daily AS made USING (date)
LEFT JOIN (
    SELECT date, arg_min(actual, horizon) AS actual, arg_min(forecast, horizon) AS forecast
    FROM backtests JOIN best_runs USING (combo) WHERE SKU = '{SKU}' AND is_best GROUP BY date
) USING (date)
"""

WAPE = """
SELECT sum(abs(actual - forecast)) / sum(actual) AS wape,
       sum(abs(actual - forecast)) FILTER (half = 2) / sum(actual) FILTER (half = 2) AS second_half
FROM (SELECT *, ntile(2) OVER (ORDER BY date) AS half FROM aligned WHERE actual IS NOT NULL)
"""

BALANCE = """
SELECT sum(production) / sum(sales) AS cover, corr(production, sales) AS correlation,
       (SELECT count(DISTINCT neighbour) FROM q1_neighbours) AS neighbours
FROM aligned
"""


@pytest.fixture(scope="module")
def folder(shared_data):
    return shared_data / "supplygraph"


@pytest.fixture(scope="module")
def agent(shared_data, tmp_path_factory):
    return run_project(
        tmp_path_factory.mktemp("supply"),
        shared_data / "supplygraph_long.csv",
        combo_variables=["Group", "Sub_Group", "SKU"],
        target_variable="Sales_Order",
        date_type="day",
        forecast_horizon=14,
        effort="fast",
        models_to_run=["snaive", "theta", "mean"],
        ask={"allow_python": True, "timeout_seconds": 180},
    )


@pytest.fixture(scope="module")
def answers(agent, folder):
    def asked(question, steps, wording, **more):
        answer, _ = ask(agent, analyst(steps, wording), question, context=folder, **more)
        assert answer.warnings == ()
        return answer

    def trend(table, *date_columns):
        attempts = [TREND.format(table=table, date=column) for column in date_columns]
        summary = """SELECT count_if(is_outlier) AS outliers, arg_max(mean_7, date) AS mean_7,
                            arg_max(mean_30, date) AS mean_30 FROM daily"""
        words = "{outliers:.0f} outliers; 7-day mean {mean_7:,.0f}; 30-day mean {mean_30:,.0f}."
        return asked(
            f"Chart {SKU}'s {table}, with 7- and 30-day means and z-score outliers.",
            [
                step("daily", *attempts, tables=[table], language="python"),
                step("summary", summary, depends_on=["daily"]),
            ],
            lambda shown: words.format(**shown["summary"][0]),
        )

    tables = [table for table, _ in EDGES.values()]
    counts = "SELECT relation, count(*) AS n FROM neighbours GROUP BY 1 ORDER BY 1"
    graph = asked(
        f"Draw {SKU}'s neighbours by plant, group, sub-group and storage location.",
        [
            step("neighbours", GRAPH, tables=tables, language="python"),
            step("counts", counts, depends_on=["neighbours"]),
        ],
        lambda shown: ", ".join("{relation} {n:.0f}".format(**row) for row in shown["counts"]),
    )
    sales, production = trend("sales_order", "date", "Date"), trend("production", "Date")
    chart = {"kind": "line", "title": SKU, "x": "date", "y": ["sales", "production", "forecast"]}
    read = ["q2_daily", "q3_daily", "backtests", "best_runs"]
    words = (
        "Production covers {cover:.1%} of orders (correlation {correlation:.2f}), and "
        "{neighbours:.0f} SKUs are related. WAPE is {wape:.1%}; second half, {second_half:.1%}."
    )
    report = asked(
        f"From the earlier analyses, relate {SKU}'s production, sales and backtest.",
        [
            step("aligned", ALIGNED, tables=read, chart=chart),
            step("wape", WAPE, depends_on=["aligned"]),
            step("balance", BALANCE, tables=["q1_neighbours"], depends_on=["aligned"]),
        ],
        lambda shown: words.format(**shown["wape"][0], **shown["balance"][0]),
        audience="a supply planner",
    )
    return {"graph": graph, "Sales Order": sales, "Production ": production, "report": report}


def units(folder, file):
    return pd.read_csv(folder / f"Temporal Data/Unit/{file}.csv")[SKU]


def neighbours(folder, relation):
    edges = pd.read_csv(folder / "Edges" / EDGES[relation][1])
    return {*edges.node2[edges.node1 == SKU], *edges.node1[edges.node2 == SKU]} - {SKU}


def test_the_graph_has_the_neighbours_of_the_edge_lists(answers, folder):
    expected = {relation: neighbours(folder, relation) for relation in sorted(EDGES)}
    graph = answers["graph"]
    assert graph.tables["neighbours"].groupby("relation").neighbour.agg(set).to_dict() == expected
    assert graph.answer == ", ".join(f"{name} {len(some)}" for name, some in expected.items())
    assert graph.charts[0].read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("file", ["Sales Order", "Production "])
def test_a_trend_has_the_means_and_outliers_of_the_published_file(answers, folder, file):
    values = units(folder, file).to_numpy()
    outliers = (abs(values - values.mean()) > 2 * values.std(ddof=1)).sum()
    week, month = values[-7:].mean(), values[-30:].mean()
    assert outliers > 0
    assert answers[file].answer == (
        f"{outliers} outliers; 7-day mean {week:,.0f}; 30-day mean {month:,.0f}."
    )
    assert answers[file].charts[0].read_bytes().startswith(b"\x89PNG")


def test_the_step_that_failed_was_repaired(answers):
    assert "KeyError: &#39;date&#39;" in answers["Sales Order"].page.read_text("utf-8")
    assert 'wide["Date"]' in answers["Sales Order"].code["daily"]


def test_the_report_relates_earlier_outputs_to_the_backtest(answers, agent, folder):
    sales, made = units(folder, "Sales Order"), units(folder, "Production ")
    related = set().union(*(neighbours(folder, relation) for relation in EDGES))
    rows = table_of(agent, "backtests").query(f"is_best and combo == 'S--SOS--{SKU}'")
    rows = rows.sort_values(["date", "horizon"]).drop_duplicates("date")
    wape, second_half = (
        (part.actual - part.forecast).abs().sum() / part.actual.sum()
        for part in (rows, rows.tail(len(rows) // 2))
    )
    assert answers["report"].answer == (
        f"Production covers {made.sum() / sales.sum():.1%} of orders (correlation "
        f"{made.corr(sales):.2f}), and {len(related)} SKUs are related. "
        f"WAPE is {wape:.1%}; second half, {second_half:.1%}."
    )

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import business, competitions, fitting, page, tables
from benchmarks.__main__ import main
from benchmarks.product import enter
from support.scripted_llm import ScriptedLlm


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_a_sample_keeps_each_series_with_its_rows_and_answers():
    whole = competitions.load("m3_yearly")
    sample = whole.sample(5)
    assert np.array_equal(sample.test, whole.test[sample.keys.index])
    rows = sample.table.groupby("id")["value"].agg(list)
    assert rows.tolist() == [one.tolist() for one in sample.train]
    assert sample.table.groupby("id")["Date"].max().nunique() == 1


@pytest.mark.parametrize("name", business.SOURCES)
def test_combocast_is_given_nothing_from_the_held_out_periods(name, shared_data):
    source = business.SOURCES[name]
    contests = business.load(name, shared_data)
    assert len(contests) == source.cuts
    for contest in contests:
        later = contest.table[contest.table["Date"] > contest.settings["hist_end_date"]]
        assert later[["value", *source.unknown]].isna().all(axis=None)
        assert later["Date"].nunique() == (source.horizon if source.known else 0)
        given = contest.table.merge(contest.keys)["value"].sum()
        assert given == pytest.approx(sum(np.nansum(one) for one in contest.train))


def test_a_sample_reads_its_share_of_the_cache_and_never_fills_it():
    def last(history, season, horizon):
        return history[-1:]

    whole = competitions.load("m3_yearly")
    sample = whole.sample(3)
    assert fitting.cached("last", last, sample).tolist() == [[one[-1]] for one in sample.train]
    assert not list(fitting.cache_folder().iterdir())
    np.save(fitting.cache_folder() / "last-m3_yearly.npy", np.arange(len(whole)))
    assert fitting.cached("last", last, sample).tolist() == sample.keys.index.tolist()


def test_forecasts_come_back_in_the_contests_order():
    contest = competitions.load("m3_yearly").sample(4)
    contest = replace(contest, keys=contest.keys[::-1], train=contest.train[::-1])
    entry = enter(contest, models_to_run=["naive"], num_cores=1, mlflow={"enabled": False})
    assert entry.forecast[:, 0] == pytest.approx([one[-1] for one in contest.train])
    assert entry.best_runs["id"].tolist() == contest.keys["id"].tolist()


def test_parts_run_apart_add_up_and_leave_the_rest_of_the_page_alone(tmp_path):
    store, doc = tmp_path / "results.json", tmp_path / "page.md"
    kept = "<!-- table: unmeasured -->\nkept\n<!-- end -->\n"
    doc.write_text(f"Before\n<!-- table: business -->\nstale\n<!-- end -->\nBetween\n{kept}")
    for name, ours in (("shops", 0.09), ("ledger", 0.12)):
        errors = {"wmape combocast": ours, "wmape AutoETS": 0.1, "wmape Seasonal naive": 0.2}
        page.Results(store).add("business", name, {**errors, "bias": 0.01})
    page.rewrite(doc, page.Results(store).tables())
    text = doc.read_text()
    assert "| shops | 9.00% |  | 10.00% | 20.00% | -10.0% | +1.0% |\n| ledger | 12.00%" in text
    assert "stale" not in text
    assert text.startswith("Before\n")
    assert text.endswith(f"Between\n{kept}")


def test_a_mean_over_the_sets_stays_blank_until_all_have_run():
    figures = pd.DataFrame({"mase combocast": 0.9, "mase Reference": 1.0}, competitions.MASE_SETS)
    assert tables.mase(figures)[-1][1:] == ["0.900", "1.000"]
    assert tables.mase(figures[1:])[-1][1:] == ["", ""]


def test_the_page_has_a_place_for_every_table():
    text = page.PAGE.read_text(encoding="utf-8")
    assert [name for name in tables.TABLES if f"<!-- table: {name} -->" not in text] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--parts sparse --data nowhere", "carparts.csv is missing"),
        ("--parts llm", "needs an llm setting"),
        ("--parts accuracy --sets carparts", "none of these parts"),
    ],
)
def test_a_mistaken_command_is_refused_before_anything_runs(arguments, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_a_sampled_run_prints_its_tables_and_leaves_the_page_alone(capsys):
    before = page.PAGE.read_bytes()
    main(["--parts", "accuracy", "global", "--sets", "m3_yearly", "--sample", "6"])
    row = next(one for one in capsys.readouterr().out.splitlines() if "m3_yearly" in one)
    assert all(0 < float(cell) < 20 for cell in row.strip("| ").split("|")[1:])
    assert page.PAGE.read_bytes() == before


@pytest.mark.slow
def test_the_llm_part_reports_the_tokens_that_the_endpoint_counted(capsys):
    with ScriptedLlm(lambda request: "I would rather not.") as server:
        llm = str(server.settings(max_retries=0))
        main(["--llm", llm, "--sets", "m3_yearly", "--sample", "3"])
    row = next(one for one in capsys.readouterr().out.splitlines() if "m3_yearly" in one)
    *_, committed, tokens = row.strip("| ").split(" | ")
    assert committed == "0%"
    assert int(tokens.replace(",", "")) == round(110 * len(server.requests) / 3) > 0

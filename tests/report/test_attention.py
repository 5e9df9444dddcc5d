"""The table `attention`. The gate's own tests check whom each kind of hold names."""

import shutil

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable
from playwright.sync_api import expect

import combocast
from combocast.cli import main
from combocast.pipeline.job import Job
from combocast.project.runs import stored_run
from combocast.report.wording import amount
from combocast.runtime import open_runtime
from combocast.summaries.attention import attention_of
from combocast.tables.attention import ATTENTION
from support.jobs import assert_same_rows, settings_file
from support.projects import IN_PROCESS, agent_for, long_table, run_project, seasonal, table_of
from support.reports import CHEAP, LEDGER, SCRIPT, ledger_rows, report_of
from support.updates import NAIVE, before, copy_of, rows_of, run_update

pytestmark = pytest.mark.slow

QUICK = {"models_to_run": ["snaive"], "effort": "fast", **IN_PROCESS}


def ranked(agent, version):
    return rows_of(agent, "attention", version).sort_values("rank")


def test_each_job_ranks_its_series_by_what_is_at_stake(review):
    for version in (1, 2, 3):
        rows = ranked(review, version)
        assert rows["rank"].tolist() == list(range(1, len(rows) + 1))
        assert (rows["Region"] + "--" + rows["Product"]).tolist() == rows.index.tolist()
    assert rows["amount"].is_monotonic_decreasing
    issued = table_of(review, "forecasts").query("combo == 'North--Helmets'")
    both = issued.pivot(index="date", columns="agent_version", values="forecast").dropna().sum()
    line = f"Revised: It is {both[3] / both[1] - 1:.1%} above the earlier forecast."
    assert line in rows.loc["North--Helmets", "reason"].splitlines()
    assert rows.loc["North--Helmets", "amount"] >= both[3] - both[1] - 1e-6


def test_report_shows_the_stored_rows_and_works_them_out_for_an_older_version(
    ledger, ledger_report, tmp_path
):
    rows = ranked(ledger, 2)
    shown = [[row[0], row[-1]] for row in ledger_report.table("#attention")]
    assert shown == [
        [f"{x.Région} · {x.size}", amount(x.amount or None)] for x in rows.itertuples()
    ]

    agent = agent_for(copy_of(ledger, tmp_path), None, **LEDGER)
    stored = DeltaTable(tmp_path / "ledger/attention")
    stored.update(new_values={"reason": "Revised: As stored."})
    assert report_of(agent).table("#attention")[0][1] == "Revised As stored."
    stored.delete()
    assert not report_of(agent).table("#attention")
    shutil.rmtree(tmp_path / "ledger/attention")
    DeltaTable(tmp_path / "ledger/runs").update({"plan_fingerprint": "NULL"})  # as in format 1
    assert report_of(agent).table("#attention") == ledger_report.table("#attention")


@pytest.fixture(scope="module")
def drifting(tmp_path_factory):
    """Five closes. Among 300 series of noise, one gains 10% a year and one has an odd month."""
    folder, noise = tmp_path_factory.mktemp("drifting"), np.random.default_rng(0).normal
    series = {f"noise {at}": noise(100, 8, 40) for at in range(300)}
    series["growing"] = noise(100, 0.5, 40) * 1.1 ** (np.arange(40) / 12)
    series["odd"] = noise(100, 0.5, 40) + 60 * (np.arange(40) == 37)
    rows, settings = long_table(series), QUICK | {"gate": "off", "allow_iterate_forecast": False}
    run_project(folder, before(rows, 4), **settings)
    for months in (3, 2, 1, 0):
        agent, _ = run_update(folder, before(rows, months), **settings)
    return agent


def test_lasting_bias_is_found_and_chance_seldom_passes_for_it(drifting):
    assert not ranked(drifting, 4)["reason"].str.contains("bias").any()
    rows = ranked(drifting, 5).query("reason.str.contains('Lasting bias')")
    met = table_of(drifting, "forecast_accuracy").query("horizon == 1 and combo == 'growing'")
    bias = met["error"].sum() / met["actual"].sum()
    assert f"last 4 forecasts were {-bias:.1%} below the actuals" in rows.loc["growing", "reason"]
    assert "odd" not in rows.index
    assert len(rows) <= 1 + 9  # three are to be expected


def test_measures_are_ranked_apart(tmp_path):
    jump = np.repeat([1.0, 2.0], [27, 3])
    sizes = {"a": 1, "b": 3}
    rows = pd.concat(
        long_table({"Sales": 1e6 * size * jump, "Staff": size * jump}).assign(amount=shop)
        for shop, size in sizes.items()
    )
    settings = {"measure_variable": "id", "measures": {"Sales": "flow", "Staff": "balance"}}
    agent = run_project(
        tmp_path,
        rows,
        combo_variables=["amount", "id"],
        **settings,
        **QUICK | NAIVE | {"gate": "off"},
    )
    found = ranked(agent, 1)
    assert found["rank"].to_dict() == {"b--Sales": 1, "b--Staff": 1, "a--Sales": 2, "a--Staff": 2}
    assert found.loc["b--Staff", "key_amount"] == "b"
    assert found.loc["b--Staff", "amount"] <= 6  # a balance is not summed over the months


def damaged():
    """A month on from the ledger: one value has a slip, and a large series has left the file."""
    rows, target = ledger_rows(), LEDGER["target_variable"]
    month = rows.query("Date == '2024-12-01'").assign(Date=pd.Timestamp("2025-01-01"))
    month[target] *= np.where(month["size"] == SCRIPT, 1000, 1)
    return pd.concat([rows, month]).query("size != 'Steady'")


@pytest.fixture(scope="module")
def held(ledger, tmp_path_factory):
    agent = agent_for(copy_of(ledger, tmp_path_factory.mktemp("held")), damaged(), **LEDGER)
    with pytest.raises(combocast.HeldError, match=r'FROM attention" --agent-version 3'):
        combocast.update_forecast(agent)
    return agent


def test_held_version_lists_its_faults_alone_until_it_is_published(held, tmp_path, capsys):
    copy_of(held, tmp_path / "out")
    file = str(settings_file(tmp_path, damaged(), **LEDGER, mlflow={"enabled": False}))
    query = "SELECT Région, size FROM attention ORDER BY rank"
    assert main(["sql", file, query, "--agent-version", "3", "--format", "csv"]) == 0
    faults = [f"North,{SCRIPT}", "North,Steady"]
    assert capsys.readouterr().out.splitlines()[1:] == faults
    assert main(["publish", file]) == 0
    capsys.readouterr()
    assert main(["sql", file, query, "--format", "csv"]) == 0
    listed = capsys.readouterr().out.splitlines()[1:]
    assert listed[:2] == faults
    assert "West,Ended" in listed


def test_held_notice_is_in_plain_words_and_links_to_the_series(held, show):
    page = show(report_of(held, 3))
    notice = page.locator("#unpublished")
    said = notice.inner_text()
    assert f"The actuals for Jan 2025 are far above what was expected. North · {SCRIPT}." in said
    assert "there is none now. North · Steady." in said
    assert "gate." not in said
    notice.get_by_role("link").first.click()
    expect(page.locator("#detail-title")).to_have_text(f"North · {SCRIPT}")


def test_likely_events_are_printed_only_when_new(tmp_path):
    spiked = {name: seasonal(48, seed, noise=1) for seed, name in enumerate("abcdef")}
    spiked["a"][-8] *= 3
    spiked["b"][-3] *= 3
    rows, settings = long_table(spiked), CHEAP | IN_PROCESS | {"gate": "off"}
    first = str(combocast.iterate_forecast(agent_for(tmp_path, before(rows, 4), **settings)))
    assert "\na,one_off" in first
    assert "Likely events" not in run_update(tmp_path, before(rows, 3), **settings)[1]
    later = str(combocast.update_forecast(agent_for(tmp_path, rows, **settings)))
    assert "\nb,one_off" in later
    assert "\na,one_off" not in later


@pytest.mark.spark
def test_spark_lists_what_the_local_engine_lists(drifting, held, spark):
    for agent, version in ((drifting, 5), (held, 3)):
        found = []
        for engine in ("local", "spark"):
            settings = agent.settings.model_copy(update={"engine": engine})
            with open_runtime(settings) as runtime:
                job = Job(runtime, stored_run(runtime, version), settings)
                faults = job.read(ATTENTION) if agent is held else None
                found.append(runtime.collect(attention_of(job, faults)))
        assert_same_rows(*found, "attention")

"""The events file: ordinary spellings, and what stops a job before it starts."""

import numpy as np
import pandas as pd
import pytest
from deltalake import write_deltalake

from combocast import UserError
from combocast.cli import main
from support.events import sheet, steady, told
from support.hierarchies import keyed_table
from support.jobs import settings_file
from support.projects import long_table

KEYS = {"combo_variables": ["Region", "City"]}
PLACES = [("North", "Ash"), ("North", "Elm"), ("South", "Fir")]
DATA = keyed_table({one: steady(100, 30, seed) for seed, one in enumerate(PLACES)}, end="2024-12")
HEAD = "Region,City,kind,start,end,percent,amount,to,from,reason\n"
CLEAN = HEAD + "North,Ash,one_off,2025-03-01,2025-04-01,10,,,,Fair\n,,closed,2024-02-29,,,,,,"


def events_of(source, data=DATA, **settings):
    _, combos, _ = told(data, source, **KEYS | settings)
    return {name: combo.series.events for name, combo in combos.items()}


@pytest.fixture(scope="module")
def clean():
    events = events_of(CLEAN)
    assert [len(one) for one in events.values()] == [2, 1, 1]
    return events


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffREGION; city ;Kind;Start Date;End;%;Reason\r\n"
        " north;ASH;One-off;01.03.2025;30.04.2025;10 %;Fair\r\n"
        ";;;;;;\r\n;;Closed;29.02.2024;;–;\r\n",
        "Events for 2025\n\ncombo,event,start,end,percent,reason\n"
        "North--Ash,one off,Mar 2025,Apr-25,+10%,Fair\nTotal,closed,2/29/2024,,,\n",
        "City,kind,start,end,percent,reason\nAll,closed,2024-02-29,,,\n"
        "Ash,one_off,45717,45748,10,Fair",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(clean, tmp_path, text):
    (tmp_path / "events.csv").write_text(text, newline="")
    assert events_of(tmp_path / "events.csv") == clean


def test_a_workbook_and_a_delta_table_read_alike(clean, tmp_path):
    typed = sheet(CLEAN).dropna(axis=1, how="all").astype({"percent": float})
    typed = typed.assign(start=pd.to_datetime(typed["start"]), end=pd.to_datetime(typed["end"]))
    typed.to_excel(tmp_path / "events.xlsx", index=False)
    write_deltalake(tmp_path / "events", typed.astype({"start": str}))
    assert events_of(tmp_path / "events.xlsx") == events_of(tmp_path / "events") == clean


@pytest.mark.parametrize("head", ["Kind,kind", "Kind,event", "kind,event"])
def test_a_key_may_be_named_kind_too(tmp_path, head):
    data = long_table({"a": steady(1), "b": steady(2)}).rename(columns={"id": "Kind"})
    (tmp_path / "events.csv").write_text(f"{head},start\nb,closed,2024-01\n")
    events = events_of(tmp_path / "events.csv", data, combo_variables=["Kind"])
    assert [len(one) for one in events.values()] == [0, 1]


def test_a_fiscal_quarter_is_its_months():
    (event,) = events_of(HEAD + ",,closed,FY25 Q3", fiscal_year_start=7)["North--Ash"]
    assert (event.first, event.last) == (pd.Period("2025-01").ordinal, pd.Period("2025-03").ordinal)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "North,Ashe,closed,2024-01",
            r"name no single series.*\n  row 0: 'North--Ashe'; did you mean",
        ),
        ("South,Ash,closed,2024-01", "name no single series"),
        (",,promo,2024-01", r"unknown kind.*\n  row 0: 'promo'"),
        (",,closed,", "no date that can be read under start"),
        (",,closed,2024-01,soon", "under end"),
        (",,closed,2024-05,2024-01", "end before they start"),
        (",,one_off,2025-01,,5,5", "a percent and an amount"),
        (",,one_off,2025-01,,0.05", "may be fractions"),
        (",,one_off,2025-01,,lots", "text for a number"),
        (",,one_off,2025-01,,-120", "more than 100%"),
        (",,one_off,2025-01", "no history shows their size"),
        (",,one_off,2025-01,never,5", "never end"),
        (",,level_change,2025-01", "no history shows their size"),
        (",,recurring,2025-01,,,,,,Sale", "no history shows their size"),
        (",,recurring,2024-01", "need a name"),
        (",,closed,2025-01,,50", "do not take"),
        (",,moved,2025-01", "need a date under `to`"),
        (",,moved,2025-01-01,,,,2025-01-20", "within its own month"),
        (",,moved,2025-01,,120,,2025-02", "share above 0"),
        (",,moved,2025-01,,60,,2025-02\n,,moved,2025-01,,60,,2025-03", "row 0.*\n  row 1"),
        (",,closed,2025-01,,,,2025-02", "only moved takes"),
        (",,closed,2025-01,,,,,Ash", "only renamed and launch"),
        (",,one_off,2025-01,,5\n,,one_off,2025-01,,5", "same thing twice"),
        (
            "North,,closed,2025-01,2025-06\n,Ash,one_off,2025-02,,,50",
            "are closed:\n  row 1.*\n  row 0",
        ),
        (",Oak,renamed,2025-01", "need the old combo"),
        (",Oak,renamed,2025-01,,,,,Yew", "unknown series under `from`"),
        (",Ash,renamed,2025-01,,,,,Ash", "to itself"),
        (",Oak,renamed,2025-01,,,,,Ash\n,Yew,renamed,2025-01,,,,,Ash", "more than all of a series"),
        (",Elm,renamed,2024-01,,,,,Ash\n,Ash,closed,2023-01", "split or merged"),
        (",Oak,renamed,2025-01,,,,,Ash\n,Ash,closed,2025-01,never", "ended already"),
        (",,moved,2025-01,,,,2025 Q2", "more than one month"),
        ("North,,moved,2025-01,,,,2025-02\n,Ash,moved,2025-01,,,,2025-03", "more than all"),
        (",,level_change,2024-03,,-100", "say closed"),
        ("North,Ash,launch,2025-01", "sold long before"),
        (",Oak,launch,2025-01", "give all its keys"),
        ("North,Oak,launch,2025-01,,-20", "scale above 0"),
        ("North,Oak,launch,2025-01\nNorth,Oak,launch,2025-03", "launch a series twice"),
    ],
)
def test_an_event_that_cannot_be_stops_the_job_and_is_named(rows, message):
    with pytest.raises(UserError, match=message):
        events_of(HEAD + rows)


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ("kind,start,precent", "'precent', which means nothing here. Did you mean percent"),
        ("kind,start,Regoin", "rename 'Regoin' to 'Region'"),
        ("kind,begins,reason", "need the columns kind and start"),
    ],
)
def test_so_does_an_unknown_column(head, message):
    with pytest.raises(UserError, match=message):
        events_of(f"{head}\nclosed,2024-01,5")


def test_a_typo_in_the_new_name_of_an_ended_series_is_refused():
    data = DATA.assign(
        City=DATA["City"].mask((DATA["City"] == "Ash") & (DATA["Date"] > "2024-06"), "Oak")
    )
    with pytest.raises(UserError, match="a name that the input does not have"):
        events_of(HEAD + ",Oka,renamed,2024-07,,,,,Ash", data)


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        (",,closed,2025-02", "write never under end"),
        (",,constrained,2025-02", "which is of demand"),
        (",Ash,closed,2024-02,never", "has sales, which are ignored"),
        ("Nrth,Oak,launch,2025-02", "several keys of Nrth--Oak are new"),
        ("South,,renamed,2025-01,,,,,Ash\nNorth,,closed,2024-01", "does not touch South--Ash"),
    ],
)
def test_an_event_that_may_do_less_than_was_meant_gets_a_warning(row, warning, caplog):
    events_of(HEAD + row)
    assert warning in caplog.text


def test_check_shows_each_event_and_suggests_others(tmp_path, capsys):
    series = {name: steady(100, 48, seed) for seed, name in enumerate("abc")}
    series["a"][-3:], series["b"][-6] = 0, 400
    series |= {"old": np.append(steady(70, 44), [np.nan] * 4), "new": steady(70, 4)}
    (tmp_path / "events.csv").write_text("id,kind,start,percent,reason\n,one_off,2025-02,5,Fair")
    assert (
        main(["check", str(settings_file(tmp_path, long_table(series), events="events.csv"))]) == 0
    )
    printed = capsys.readouterr().out
    assert "row 2, one_off: Fair: 5%, 2025-02-01; 5 series (a, b, c and 2 more)" in printed
    assert "\nid,kind,start,percent,from\nnew,renamed,2024-09-01,,old\n" in printed
    assert "\na,constrained,2024-10-01,2024-12-01," in printed
    assert "\nb,one_off,2024-07-01,2024-07-01," in printed

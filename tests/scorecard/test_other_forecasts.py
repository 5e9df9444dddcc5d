"""Files of other forecasts, as people save them."""

import pickle

import pandas as pd
import pytest

from combocast.core.errors import UserError
from combocast.inputs import read_input
from combocast.runtime import open_runtime
from combocast.settings import load_settings
from combocast.statements.event_placer import EventPlacer
from combocast.statements.events import EVENTS
from combocast.statements.other_forecasts import read_other_forecasts
from combocast.statements.reading import read_statements
from support.events import sheet
from support.jobs import settings_file
from support.scorecards import KEYS, MONTHS, SERIES, settings_in

HISTORY = pd.DataFrame(
    {"Region": region, "Product": product, "Date": month, "value": 7.0**at + n}
    for at, (region, product) in enumerate(SERIES)
    for n, month in enumerate(MONTHS[:6])
)
HEADER = "Region,Product,origin,date,forecast\n"
EXPECTED = {("North--Tea", 1): 1200.5, ("North--Tea", 2): 7, ("North--(all)", 1): 9}


def read(folder, given, events=None, history=HISTORY, **changes):
    """The forecasts by combo and horizon, and what is said of them."""
    if isinstance(given, str):
        (folder / "theirs.csv").write_text(given)
        given = folder / "theirs.csv"
    settings = settings_in(folder, other_forecasts={"planners": given}, **changes)
    with open_runtime(settings) as runtime:
        placer = EventPlacer(runtime, settings, read_input(history, settings, runtime))
        told = read_statements(EVENTS, events and sheet(events), settings, runtime, placer.names)
        (other,) = read_other_forecasts(placer.place(told)[1].names)
        rows = runtime.collect(other.rows)
    return rows.set_index(["combo", "horizon"])["forecast"].to_dict(), other.describe()


@pytest.mark.parametrize(
    "given",
    [
        HEADER + "North,Tea,2021-03,2021-04,1200.5\nNorth,Tea,2021-03,2021-05,7\n"
        "North,,2021-03,2021-04,9",
        "Our plan\n\nproduct;REGION;Origin;Date;value\n tea;north;31.03.2021;30.04.2021;1.200,50\n"
        "Tea;North;31.03.2021;31.05.2021;7\nTotal;North;31.03.2021;30.04.2021;9",
        "Region,Product,origin,Apr 2021,May 2021\nNorth,Tea,Mar 2021,1200.5,7\nNorth,,Mar 2021,9,",
        pd.DataFrame(
            {
                "Region": "North",
                "Product": ["Tea", "Tea", None],
                "origin": pd.Timestamp("2021-03-31"),
                "date": pd.to_datetime(["2021-04-01", "2021-05-01", "2021-04-01"]),
                "forecast": [1200.5, 7, 9],
            }
        ),
    ],
)
def test_every_form_gives_the_same_forecasts(tmp_path, given):
    assert read(tmp_path, given) == (EXPECTED, "planners: 3 forecasts from 1 origin.")


def test_a_file_with_fewer_keys_is_of_totals_unless_they_imply_the_rest(tmp_path, caplog):
    given = "Product,origin,date,forecast\nTea,2021-03,2021-04,1\nRye,2021-03,2021-04,2"
    history = HISTORY.query("Product != 'Rye' or Region == 'South'")
    found, _ = read(tmp_path, given, history=history)
    assert found == {("(all)--Tea", 1): 1, ("South--Rye", 1): 2}
    assert "with no column Region, each row is a total" in caplog.text
    found, _ = read(tmp_path, "origin,date,forecast\n2021-03,2021-04,5")
    assert found == {("(all)--(all)", 1): 5}


def test_what_cannot_be_scored_is_counted(tmp_path, caplog):
    rows = "North,Tea,2021-03,2021-04,1\nNorth,Tea,2021-03,2021-03,2\nWest,Tea,2021-03,2021-04,3"
    found, said = read(tmp_path, HEADER + rows)
    assert found == {("North--Tea", 1): 1}
    for text in (said, caplog.text):
        assert "1 left out for naming no series or total of the input ('West--Tea')" in text
        assert "1 left out for not being dated after the origin" in text


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (HEADER + "North,Tea,2021-03,2021-04,1\nnorth,Tea,2021-03,2021-04,2", "row 3 .north"),
        (HEADER + "North,Tea,,2021-04,1", "origin is blank"),
        (HEADER + "North,Tea,soon,2021-04,1", "cannot be read as dates"),
        (HEADER + "North,Tea,2021 Q1,2021-04,1", "is longer than a month"),
        (HEADER + "North,Tea,2021-03,2021-04,lots", "not a number"),
        (HEADER + "West,Tea,2021-03,2021-04,1", "No forecast can be used"),
        (HEADER + "North,Tea,2021-03,2021-04,", "no forecasts"),
        ("Region,Product,date,forecast\nNorth,Tea,2021-04,1", "needs the keys, `origin`"),
    ],
)
def test_a_fault_is_named(tmp_path, given, message):
    with pytest.raises(UserError, match=f"(?s)In other_forecasts, 'planners'.*{message}"):
        read(tmp_path, given)


def test_forecasts_under_old_names_follow_a_merger(tmp_path):
    events = "Product,kind,start,from\nTea,renamed,2021-06,Rye"
    history = HISTORY[(HISTORY["Product"] != "Rye") | (HISTORY["Date"] < MONTHS[5])]
    rows = "North,Tea,2021-03,2021-04,1\nNorth,Rye,2021-03,2021-04,2"
    assert read(tmp_path, HEADER + rows, events, history)[0] == {("North--Tea", 1): 3}


@pytest.mark.parametrize(
    ("renames", "origin", "given", "expected"),
    [
        ("Tea,2021-06,Rye", "03", "Tea", None),
        ("Tea,2021-06,Rye", "03", "Rye", None),
        ("Tea,2021-06,Rye", "06", "Tea", 1),
        ("Tea,2021-06,Rye", "06", "Rye", None),
        ("New,2021-06,Rye New,2021-06,Tea", "03", "Rye", None),
        ("New,2021-06,Rye New,2021-06,Tea", "03", "Rye Tea", 2),
        ("New,2021-06,Rye New,2021-06,Tea", "06", "New", 1),
        ("Tea,2021-05,Rye New,2021-06,Tea", "03", "Tea", None),
        ("Tea,2021-05,Rye New,2021-06,Tea", "03", "Rye Tea", 2),
        ("Tea,2021-05,Rye New,2021-06,Tea", "05", "Tea", 1),
    ],
)
def test_a_part_of_a_merged_series_is_not_the_whole(tmp_path, renames, origin, given, expected):
    events = "Product,start,from,kind\n" + "\n".join(f"{x},renamed" for x in renames.split())
    history = HISTORY[(HISTORY["Product"] != "Rye") | (HISTORY["Date"] < MONTHS[4])].copy()
    if heir := "New" * ("New" in renames):
        history.loc[(history["Product"] == "Tea") & (history["Date"] == MONTHS[5]), "Product"] = (
            heir
        )
    rows = [f"North,{product},2021-{origin},2021-07,1" for product in ["Oats", *given.split()]]
    found, said = read(tmp_path, HEADER + "\n".join(rows), events, history)
    assert found.get((f"North--{heir or 'Tea'}", 7 - int(origin))) == expected
    assert ("1 left out for lacking a part of a merged series" in said) == (expected is None)


@pytest.mark.parametrize(("given", "expected"), [("Rye Oats", None), ("Rye Oats Tea", 3)])
def test_all_that_merged_into_a_series_are_not_the_whole_of_it(tmp_path, given, expected):
    events = "Product,start,from,kind\nTea,2021-06,Rye,renamed\nTea,2021-06,Oats,renamed"
    history = HISTORY[(HISTORY["Product"] == "Tea") | (HISTORY["Date"] < MONTHS[5])]
    rows = [f"North,{product},2021-03,2021-04,1" for product in given.split()]
    found, _ = read(
        tmp_path, HEADER + "\n".join([*rows, "North,,2021-03,2021-04,5"]), events, history
    )
    assert found.get(("North--Tea", 1)) == expected


@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_polars_frame_is_read(tmp_path, is_lazy):
    polars = pytest.importorskip("polars")
    keys = {"Region": ["North"] * 3, "Product": ["Tea", "Tea", None], "origin": [MONTHS[2]] * 3}
    given = polars.DataFrame(keys | {"date": [*MONTHS[[3, 4, 3]]], "forecast": [1200.5, 7.0, 9.0]})
    assert read(tmp_path, given.lazy() if is_lazy else given)[0] == EXPECTED


@pytest.mark.parametrize("given", [{"combocast": "a.csv"}, {"Seasonal naive": "a.csv"}, "a.csv"])
def test_a_forecast_needs_a_name_that_is_not_ours(tmp_path, given):
    with pytest.raises(UserError, match=r"other_forecasts: .*name"):
        settings_in(tmp_path, other_forecasts=given)


def test_the_setting_is_located_decides_nothing_and_sends_no_frame_to_workers(tmp_path):
    file = settings_file(tmp_path, HISTORY, combo_variables=KEYS)
    plain, named = load_settings(file), load_settings(file, ["other_forecasts.ours=a.csv"])
    assert named.other_forecasts == {"ours": str(tmp_path / "a.csv")}
    assert named.decisive(with_defaults=True) == plain.decisive(with_defaults=True)
    sent = pickle.dumps(settings_in(tmp_path, other_forecasts={"planners": HISTORY}))
    assert b"North" not in sent

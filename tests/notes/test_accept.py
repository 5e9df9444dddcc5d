"""Proposals, and corrections to them, from the notes into a person's events file."""

import shutil
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from support.events import forecasts_of, sheet
from support.jobs import settings_file
from support.notes import PLAIN, briefing, claim, concluding, notes_of, shops
from support.projects import agent_for, run_project
from support.reports import report_of
from support.scripted_llm import ScriptedLlm, call
from support.updates import copy_of, rows_of, run_update

pytestmark = pytest.mark.slow

ORDER = "An order for 24.5 ships in February, to Łódź."
RISE = "=Prices go up by 2.5% on 1 March 2025."
NOTES = notes_of(("north", ORDER), ("south", RISE))
READS = concluding(
    north={"events": [claim("one_off", "2025-02", ORDER, amount=24.5, per="total")]},
    south={"events": [claim("level_change", "2025-03-01", RISE, percent=2.5, reason="Prices")]},
)
SETTINGS = PLAIN | {"llm_events": "propose", "models_to_run": ["naive"]}
FLAT = shops().assign(value=100.0)
MINE = 'type,Remarks,id,date,%\none_off,"Ask Kim,\nfirst",south,2025-06,10\n'


@pytest.fixture(scope="module")
def proposed(tmp_path_factory):
    with ScriptedLlm(READS) as server:
        folder = tmp_path_factory.mktemp("proposed")
        return run_project(folder, FLAT, llm=server.settings(), notes=NOTES, **SETTINGS)


def with_file(proposed, file, **settings):
    folder = copy_of(proposed, file.parent / "out")
    given = {"llm": proposed.settings.llm, "notes": NOTES, "events": str(file)}
    return agent_for(folder, FLAT, **SETTINGS | given | settings)


def updated(agent, script=READS, notes=NOTES, **settings):
    with ScriptedLlm(script) as server:
        given = {"llm": server.settings(), "notes": notes, "events": agent.settings.events}
        given |= {"encoding": agent.settings.encoding}
        return run_update(agent.settings.path, FLAT, **SETTINGS | given | settings)


def assert_has_both(agent, june=10):
    expected = [[100, 124.5, *[100] * 4], [100, 100, *[102.5] * 3, 1.025 * (100 + june)]]
    np.testing.assert_allclose(forecasts_of(updated(agent)[0]), expected)


@pytest.mark.parametrize(
    ("text", "encoding", "june"),
    [
        (MINE.rstrip(), "utf-8", 10),
        (
            "\ufeffPlan\r\n\r\nid,kind,start,%,,\r\nsouth,one_off,2025-06,10,,\r\n\r\nBy Kim\r\n",
            "utf-8",
            10,
        ),
        ("combo;kind;start;percent;reason\r\nsouth;one_off;15/06/2025;7,5;Fête\r\n", "cp1252", 7.5),
        ("id\tkind\tstart\tpercent\nsouth\tone_off\t06/15/2025\t10\n", "utf-16", 10),
    ],
    ids=["other headings", "a title and a footnote", "European", "Unicode text"],
)
def test_a_csv_file_keeps_all_that_it_held_and_gets_each_row_once(
    proposed, tmp_path, text, encoding, june
):
    (file := tmp_path / "events.csv").write_bytes(text.encode(encoding))
    file.chmod(0o640)
    agent = with_file(proposed, file, encoding=encoding)
    assert combocast.accept_proposed_events(agent).count("Added") == 2
    once = file.read_bytes()
    lines = iter(once.decode(encoding).splitlines())
    assert all(any(new.startswith(old) for new in lines) for old in text.splitlines())
    assert "'=Prices" in once.decode(encoding)
    assert "nothing to accept" in combocast.accept_proposed_events(agent)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (once, 0o640)
    assert_has_both(agent, june)


def test_the_command_makes_the_file_and_takes_ids(proposed, tmp_path, capsys):
    shutil.copytree(proposed.settings.path, tmp_path / "out")
    file = str(settings_file(tmp_path, FLAT, **SETTINGS | {"llm_events": None}))
    order = rows_of(proposed, "proposed_events", 1).loc["north", "proposal"]
    assert main(["accept", file]) == 2
    assert "`events` is not set" in capsys.readouterr().err
    named = ["accept", file, "--set", "events=events.csv"]
    assert main([*named, "id0"]) == 2
    assert "No proposal has the id 'id0'" in capsys.readouterr().err
    assert main([*named, order]) == main([*named, order]) == 0
    assert pd.read_csv(tmp_path / "events.csv")["proposal"].tolist() == [order]
    assert main(named) == 0
    assert pd.read_csv(tmp_path / "events.csv")["id"].tolist() == ["north", "south"]


def test_notes_and_events_by_attribute_stand_side_by_side(tmp_path):
    (file := tmp_path / "events.csv").write_text("zone,kind,start,%\nWarm,one_off,2025-06,10\n")
    rows = FLAT.assign(zone=FLAT.id.map({"north": "Cold", "south": "Warm"}))
    settings = SETTINGS | {"attributes": "zone", "notes": NOTES, "events": str(file)}
    with ScriptedLlm(READS) as server:
        agent = run_project(tmp_path, rows, llm=server.settings(), **settings)
        assert combocast.accept_proposed_events(agent).count("Added") == 2
        combocast.update_forecast(agent)
    np.testing.assert_allclose(forecasts_of(agent)[[2, 6]], [[124.5, 100], [100, 1.025 * 110]])


def book_of(file, change=lambda page: None):
    page = (book := openpyxl.Workbook()).active
    page.append(["id", "kind", "start", "percent", "Remarks"])
    page.append(["south", "one_off", datetime(2025, 6, 1), 0.1, "Mine"])
    page["D2"].number_format, page["E2"].comment = "0%", openpyxl.comments.Comment("Sure?", "")
    change(page)
    book.save(file)
    return file


def test_a_workbook_keeps_its_formats_and_comments(proposed, tmp_path):
    agent = with_file(proposed, file := book_of(tmp_path / "events.xlsx"))
    combocast.accept_proposed_events(agent)
    page = openpyxl.load_workbook(file).active
    assert (page["D2"].number_format, page["E2"].comment.text) == ("0%", "Sure?")
    assert [cell.data_type for row in page for cell in row if cell.value == RISE] == ["s"]
    assert_has_both(agent)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda page: page.cell(2, 5, "=1+1"), "it has formulas"),
        (lambda page: page.parent.create_sheet().append(["Workings"]), "it has other sheets"),
    ],
)
def test_a_workbook_that_might_lose_something_is_left_alone(proposed, tmp_path, change, cause):
    before = (file := book_of(tmp_path / "events.xlsx", change)).read_bytes()
    with pytest.raises(combocast.UserError, match=f"left alone, since {cause}.*--proposed-events"):
        combocast.accept_proposed_events(with_file(proposed, file))
    assert file.read_bytes() == before


def test_a_frame_or_a_table_gets_rows_to_add_by_hand(proposed, tmp_path):
    mine = sheet(MINE)
    mine.to_parquet(table := tmp_path / "events.parquet")
    with pytest.raises(combocast.UserError, match="neither a plain CSV file"):
        combocast.accept_proposed_events(with_file(proposed, table))
    agent = agent_for(tmp_path / "out", FLAT, events=mine, **SETTINGS)
    with pytest.raises(combocast.UserError, match=r"is a frame.*get_proposed_events"):
        combocast.accept_proposed_events(agent)
    pd.concat([mine, combocast.get_proposed_events(agent)]).to_parquet(table)
    assert_has_both(with_file(proposed, table))


@pytest.mark.parametrize(
    ("mine", "skipped"),
    [
        (MINE, 0),
        (
            "kind;id;start;percent;amount;reason;known_on;quote;proposal\none_off;south;2025-06;10,0\n",
            1,
        ),
    ],
    ids=["with its header", "rows alone"],
)
def test_exported_proposals_can_be_appended_by_hand(proposed, tmp_path, mine, skipped):
    (file := tmp_path / "events.csv").write_text(mine)
    agent = with_file(proposed, file)
    settings = str(settings_file(tmp_path, FLAT, events="events.csv"))
    assert main(["export", settings, str(tmp_path / "new.csv"), "--proposed-events"]) == 0
    lines = (tmp_path / "new.csv").read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join([mine.encode(), *lines[skipped:]]))
    assert_has_both(agent)
    assert "nothing to accept" in combocast.accept_proposed_events(agent)


def test_rows_above_a_second_header_are_never_taken_for_titles(proposed, tmp_path):
    other = "id,kind,start,end,amount\nnorth,one_off,2025-02,,5\n"
    (file := tmp_path / "events.csv").write_text(f"kind,start,amount\none_off,2025-06,9\n{other}")
    with pytest.raises(combocast.UserError, match="Rows 1 and 3 both hold headings"):
        updated(with_file(proposed, file))


def correcting(text, amount=None):
    def script(request):
        (order,) = (x["id"] for x in briefing(request)["known_events"] if x["start"] == "2025-02")
        new = [claim("one_off", "2025-02", text, amount=amount, per="total")] if amount else []
        return call("conclude", withdraw=[order], events=new)

    return script


def after(agent, *corrections, **settings):
    """An update with these later notes, of which the last is new."""
    notes = pd.concat([NOTES, notes_of(*(("north", text) for text, _ in corrections))])
    agent, summary = updated(agent, correcting(*corrections[-1]), notes, **settings)
    return agent, summary.get("LLM proposes", "")


FIRST, SECOND = ("February's is 42, not 24.5.", 42), ("February's is 45 after all.", 45)
OFF = ("That order is off.", None)


def february(agent):
    return forecasts_of(agent).loc["north", 2]


def test_an_accepted_event_is_amended_twice_and_then_withdrawn(proposed, tmp_path):
    agent = with_file(proposed, file := tmp_path / "events.csv")
    combocast.accept_proposed_events(agent)
    pd.read_csv(file).assign(Remarks=["Mine", ""]).to_csv(file, index=False)
    order = pd.read_csv(file)["proposal"][0]
    agent, proposes = after(agent, FIRST)
    assert proposes.startswith("1 amendment")
    shown = rows_of(agent, "proposed_events", 2).query("status == 'proposed'")
    assert shown[["action", "statement", "amount"]].to_numpy().tolist() == [["amend", order, 42]]
    assert february(agent) == pytest.approx(124.5)
    assert "Amend the stated event to: One-off +42" in str(report_of(agent).context)

    agent, _ = after(agent, FIRST, SECOND)
    assert "Amended row 2" in combocast.accept_proposed_events(agent)
    assert "nothing to accept" in combocast.accept_proposed_events(agent)
    rows = pd.read_csv(file)
    assert len(rows) == 2
    assert rows.loc[0, ["statement", "amount", "Remarks"]].tolist() == [order, 45, "Mine"]

    agent, proposes = after(agent, FIRST, SECOND, OFF)
    assert (february(agent), proposes[:12]) == (pytest.approx(145), "1 withdrawal")
    assert order in set(rows_of(agent, "statements", 4)["statement"])
    assert "Removed row 2" in combocast.accept_proposed_events(agent)
    agent, proposes = after(agent, FIRST, SECOND, OFF)
    assert (february(agent), proposes) == (pytest.approx(100), "")


def test_a_workbooks_row_is_amended_where_it_is(proposed, tmp_path):
    def add(page):
        page["F1"] = "amount"
        page.append(["north", "one_off", "2025-02", None, "Fleet", 24])

    agent, _ = after(with_file(proposed, file := book_of(tmp_path / "events.xlsx", add)), FIRST)
    combocast.accept_proposed_events(agent)
    rows = pd.read_excel(file)
    assert (len(rows), rows.loc[1, ["Remarks", "amount"]].tolist()) == (3, ["Fleet", 42])


@pytest.mark.parametrize("way", ["accept", "edit", "append"])
def test_a_persons_own_row_stands_until_they_take_the_correction(proposed, tmp_path, way):
    mine = "id,kind,start,amount,reason\nnorth,one_off,2025-02,24,Fleet\n"
    (file := tmp_path / "events.csv").write_text(mine)
    agent, proposes = after(with_file(proposed, file), FIRST, llm_events="apply")
    assert (february(agent), proposes[:11], file.read_text()) == (124, "1 amendment", mine)
    new = combocast.get_proposed_events(agent).query("amount == '42'")
    if way == "append":
        pd.concat([sheet(mine), new]).to_csv(file, index=False)
        with pytest.raises(combocast.UserError, match=r"count twice.*\n.*row 2"):
            after(agent, FIRST)
        return
    if way == "edit":
        file.write_text(mine.replace("24", "42"))
    else:
        combocast.accept_proposed_events(agent, new["proposal"].item())
    agent, proposes = after(agent, FIRST, llm_events="apply")
    assert (february(agent), proposes) == (142, "")
    before, now = (rows_of(agent, "statements", version).loc["north"] for version in (2, 3))
    assert (now["statement"], now["reason"]) == (before["statement"], "Fleet")

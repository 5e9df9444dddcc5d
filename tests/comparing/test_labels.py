import pandas as pd
import pytest

import combocast
from combocast.cli import main
from support.closes import agent_of
from support.projects import table_of


def version_called(agent, name):
    return combocast.get_agent_forecast(agent, agent_version=name)["agent_version"].iloc[0]


def test_a_label_stands_for_its_version_however_it_is_spelled(released):
    agent = agent_of(released)
    combocast.label_forecast(agent, " Board,  March ", agent_version=1)
    combocast.label_forecast(agent, "Plan -5%", agent_version="v2")
    labels = combocast.label_forecast(agent, "Plan 5%")
    assert labels.set_index("label")["agent_version"].to_dict() == {
        "Board, March": 1,
        "Plan -5%": 2,
        "Plan 5%": 3,
    }
    for name in ("board march", "BOARD-MARCH", "Board – March", "“Board,March”", "'board_march'"):
        assert version_called(agent, name) == 1
    assert [version_called(agent, one) for one in ("plan -5%", "2", "Version 2", 2)] == [2] * 4
    with pytest.raises(combocast.UserError, match=r"label 'Bord'.*'Board, March'"):
        version_called(agent, "Bord")


def test_labels_are_given_moved_listed_and_removed_by_command(released, capsys):
    def run(command, *arguments):
        status, printed = main([command, str(released), *arguments]), capsys.readouterr()
        return status, printed.out + printed.err

    file = released.parent / "board.csv"
    assert run("label") == (0, "No version has a label.\n")
    assert run("label", "Board", "--agent-version", "1")[1].startswith("Board: version 1 (iterate")
    assert run("export", str(file), "--agent-version", "board")[0] == 0
    assert set(pd.read_csv(file)["agent_version"]) == {1}
    assert "1,Board" in run("sql", "SELECT agent_version, label FROM labels", "--format=csv")[1]

    status, refusal = run("label", "board")
    assert (status, "--move" in refusal) == (2, True)
    assert run("label", "Board", "--move")[1].startswith("Board: version 3 (reconcile")
    for bad in (["2"], ["v2"], [" , "], ["x" * 101], ["a\x1bb"], ["--move"], ["Other", "--remove"]):
        assert run("label", *bad)[0] == 2
    assert run("label", "--remove", "board") == (0, "No version has a label.\n")


def test_a_labelled_version_is_never_dropped_and_can_be_gone_back_to(released):
    agent = agent_of(released, "keep_versions=1")
    combocast.label_forecast(agent, "Board")
    combocast.update_forecast(agent)

    def statuses():
        return table_of(agent, "runs").sort_values("agent_version")["status"].tolist()

    assert statuses() == ["dropped", "dropped", "complete", "complete"]
    assert combocast.publish_forecast(agent, "board").agent_version == 3
    assert len(combocast.get_best_agent_run(agent)) == 6
    combocast.label_forecast(agent, "Board", remove=True)
    combocast.publish_forecast(agent, 4)
    assert statuses() == ["dropped", "dropped", "dropped", "complete"]

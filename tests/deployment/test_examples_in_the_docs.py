"""The pages that a newcomer follows, run as they are written."""

import re
import shlex

import pytest

from combocast.cli import main
from support.jobs import stored
from support.spark import REPOSITORY

pytestmark = pytest.mark.slow


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_tutorial_ends_with_its_first_version_current(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        program, *arguments = shlex.split(line)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        else:
            assert main(arguments) == 0, line
    printed = capsys.readouterr().out
    assert all(label in printed for label in ("Accuracy:", "As issued:", "Moved most:"))
    runs = stored(tmp_path / "tour/results/demo/runs").sort_values("agent_version")
    assert runs["status"].tolist() == ["complete", "withdrawn"]


def test_the_worked_series_has_the_components_that_its_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("effects.md", "python")[0], {})
    parts = stored(tmp_path / "out/bakery/forecast_components").astype({"date": str})
    found = parts.pivot(index="date", columns="component", values="amount").fillna(0)
    page = (REPOSITORY / "docs/effects.md").read_text()
    shown = re.findall(r"^\| (\d{4}-\d\d-\d\d),.*?\|(.*)\|$", page, re.MULTILINE)
    assert len(shown) == 4
    for day, cells in shown:
        figures = [*found.loc[day, ["baseline", "Offer", "closed"]], found.loc[day].sum()]
        stated = [float(cell.strip() or 0) for cell in cells.split("|")]
        assert figures == pytest.approx(stated, abs=6)

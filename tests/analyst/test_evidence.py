from datetime import date

import pyarrow as pa
import pytest

from combocast.analyst.reporter import Evidence
from combocast.analyst.steps import Attempt, Program, Step, StepResult

STEP = Step(name="found", goal="")
ROW = {
    "combo": "SOS001L12P--4711",
    "date": date(2025, 3, 1),
    "wmape": 0.12345,
    "forecast": 1_234_567.89,
    "bias": -42.42,
    "share_pct": 61.5,
    "mean_30": 7.5,
}


def untraced(text, question="", rows=(ROW,), code="FROM somewhere"):
    result = StepResult(STEP, (Attempt(Program(code=code)),), rows=pa.Table.from_pylist(list(rows)))
    return Evidence.of([result], question).untraced(text)


@pytest.mark.parametrize(
    "text",
    [
        "WMAPE is 12.3%, or 12 percent, or 0.123.",
        "About $1.2M, 1.23 million, 1,235k, 1,234,568 or 1,200,000.",
        "Bias is -42.4, so it runs low by 42.",
        "The share is 61.5%.",
        "In March 2025, on 1 March, on Mar 1st, 2025 (2025-03-01), in 2025-03 and in 2025.",
        "SOS001L12P--4711 has a 30-day mean of 7.5.",
        "8. The 80% and 95% intervals are wide in Q4.",
    ],
)
def test_a_figure_may_be_rounded_scaled_or_reworded(text):
    assert untraced(text) == []


@pytest.mark.parametrize(
    "figure",
    [
        "12.4%",
        "0.12%",
        "6150%",
        "30%",
        "95%",
        "-7.5",
        "$1.3M",
        "1.2 billion",
        "1,000,000",
        "1,234,570.5",
        "17",
        "April 2025",
        "2025-03-02",
        "2026",
    ],
)
def test_an_invented_figure_is_caught(figure):
    assert untraced(f"It comes to {figure}, we think.") == [figure]


@pytest.mark.parametrize("text", ["USD17", "17kg", "17x", "(17)", "**17**", "1-17"])
def test_a_figure_is_found_whatever_touches_it(text):
    assert untraced(text) == ["17"]


def test_a_question_vouches_for_its_counts_but_not_for_its_guesses():
    question = "For the next 3 months of 2027, is the error 9%, and the total 5000?"
    assert untraced("Over 3 months of 2027: 9%, and 5000.", question) == ["9%", "5000"]


@pytest.mark.parametrize("factor", ["1.1", "0.9", "(1 + 10 / 100)"])
def test_a_premise_of_the_question_may_be_repeated_once_the_code_has_used_it(factor):
    code, question = f"SELECT forecast * {factor} FROM somewhere", "And with 10% more, or 25%?"
    assert untraced("With 10% more it is 1.23M, not 25%.", question, code=code) == ["25%"]


@pytest.mark.parametrize("joined", [" to ", " and ", "-", "\N{EN DASH}"])
def test_the_start_of_a_range_takes_the_unit_of_its_end(joined):
    rows = [{"low": 3_621_000.0, "high": 4_339_000.0, "least": 0.081, "most": 0.124}]
    assert untraced(f"3.62{joined}4.34 million, or 8.1{joined}12.4%.", rows=rows) == []
    assert untraced(f"3.71{joined}4.34 million", rows=rows) == ["3.71"]


def test_a_constant_typed_into_the_code_is_no_evidence():
    assert untraced("It is 12.3%.", code="SELECT 0.12345 AS wmape FROM best_runs") == ["12.3%"]


@pytest.mark.parametrize("condition", ["wmape > 0.2", "wmape_pct>=20"])
def test_a_threshold_of_the_code_may_be_repeated_but_only_as_a_threshold(condition):
    code = f"FROM somewhere WHERE {condition}"
    assert untraced("It is above 20%, or more than 20 percent.", code=code) == []
    assert untraced("It is 20%, and above 25%.", code=code) == ["20%", "25%"]
    assert untraced("It is above 20%.", code="SELECT 0.2 AS wmape") == ["20%"]


def test_a_features_name_may_be_put_into_words():
    assert untraced("The value 12 months earlier.", rows=[{"name": "lag12"}]) == []
    assert untraced("The value 12 months earlier.", rows=[{"name": "lag3"}]) == ["12"]


def test_rows_that_the_reporter_never_saw_are_no_evidence():
    rows = [{"value": 1000.5 + n} for n in range(500)]
    assert untraced("1001.5 and 1400.5 of 500", rows=rows) == ["1400.5"]


def test_a_text_step_is_no_evidence():
    note = StepResult(STEP, text="It is 33%.")
    assert Evidence.of([note], "").untraced("It is 33%.") == ["33%"]

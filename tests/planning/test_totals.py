from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from combocast.pipeline.totals.hierarchy import Structure
from combocast.pipeline.totals.measures import totalled
from combocast.planning.formulas import parse_formula
from combocast.planning.measures import Measure, Measures
from combocast.runtime.local import LocalRuntime
from combocast.tables.layout import Column, Layout

JAN, FEB = date(2024, 1, 1), date(2024, 2, 1)
SPANS = pa.table({"date": [JAN, FEB], "span": ["both", "both"]})
MEASURES = (
    Measure("Margin", "rate", formula="(Revenue - Cost) / Revenue"),
    Measure("Revenue", formula="Price * Volume"),
    Measure("Price", "rate", "Volume"),
    Measure("Staff", "balance"),
)
GIVEN = {
    ("N", "Price"): (2, 4),
    ("N", "Volume"): (10, 30),
    ("N", "Revenue"): (1, 1),
    ("N", "Cost"): (10, 20),
    ("N", "Staff"): (5, 7),
    ("S", "Price"): (10, 10),
    ("S", "Volume"): (6, 0),
    ("S", "Cost"): (15, 5),
    ("S", "Staff"): (3, None),
}


@pytest.fixture
def local_runtime(tmp_path):
    with closing(LocalRuntime(str(tmp_path), 1)) as runtime:
        yield runtime


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.spark)])
def runtime(request, local_runtime, tmp_path):
    if request.param == "local":
        return local_runtime
    session = request.getfixturevalue("spark")
    from combocast.runtime.spark import SparkRuntime

    on_spark = SparkRuntime(session, str(tmp_path))
    request.addfinalizer(on_spark.close)
    return on_spark


def leaves(runtime, measures):
    keys = (Column("Shop", "Shop"), Column("What", "What"))
    structure = Structure(runtime, Layout("month", FEB, keys, (), (), measures), [(1,), (0, 1)])
    rows = [
        {"combo": f"{shop}--{what}", "Shop": shop, "What": what, "date": day, "plan": plan}
        | {"amount": value and float(value * times)}
        for (shop, what), values in GIVEN.items()
        for day, value in zip((JAN, FEB), values, strict=True)
        for plan, times in (("base", 1), ("double", 2))
    ]
    frame = runtime.frame(pa.Table.from_pylist(rows))
    return structure, structure.totaller.with_formulas(frame, ["amount"], ["date", "plan"])


def test_each_measure_is_totalled_by_its_kind(runtime):
    structure, rows = leaves(runtime, Measures(MEASURES, 1))
    found = runtime.collect(totalled(structure, rows, ["amount"], SPANS, ["plan"]))
    totals = found[found.level == "What"].pivot(index="What", columns="plan", values="amount")
    assert totals["base"].to_dict() == pytest.approx(
        {"Revenue": 200, "Volume": 46, "Price": 200 / 46, "Cost": 50, "Margin": 0.75, "Staff": 7}
    )
    assert totals["double"]["Revenue"] == 800
    assert set(found.combo[found.What == "Margin"]) == {"(all)--Margin", "N--Margin", "S--Margin"}


def test_without_measures_totals_are_sums_by_date(local_runtime):
    structure, rows = leaves(local_runtime, Measures())
    found = local_runtime.collect(totalled(structure, rows, ["amount"], by=["plan"]))
    amounts = found.set_index(["combo", "plan", "date"])["amount"]
    assert amounts["(all)--Price", "base", JAN] == 12
    assert pd.isna(amounts["S--Staff", "base", FEB])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Net sales - Cost", 4),
        ("=100 × (Net sales − Cost) ÷ Net sales", 40),
        ('-"R-and-D" + .5 * Cost', 1),
        ("Cost / (Cost - 6)", np.nan),
    ],
)
def test_a_formula_is_read_as_people_type_it(text, value):
    values = {"Net sales": np.array(10.0), "Cost": np.array(6.0), "R-and-D": np.array(2.0)}
    np.testing.assert_equal(parse_formula(text).of(values), value)


@pytest.mark.parametrize("text", ["open('x')", "a ** b", "a // b", "a *", "(a", 'a "b"', "()", "3"])
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(ValueError, match=r"is no formula|names no measure"):
        parse_formula(text)

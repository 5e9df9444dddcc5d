import numpy as np
import pandas as pd
import pytest

from support.inputs import assert_same, read, refusal, sales, saved


def with_future(**regressors):
    """Six months of history and two ahead, for two regions."""
    table = sales(periods=8).assign(**regressors)
    return table.assign(Amount=table.Amount.where(table.Date < "2023-07"))


def regressor(found, name, combo="North"):
    return found.combos[combo].series.regressors[name]


def test_being_known_in_advance_is_decided_per_combo(caplog):
    found = read(with_future(Price=range(16)).head(-2), external_regressors=["Price"])
    known, lagged = (regressor(found, "Price", combo) for combo in found.combos)
    assert (known.known, known.values.tolist()) == (True, list(range(8)))
    assert (lagged.known, lagged.values.tolist()) == (False, list(range(8, 14)))
    assert "Price: numeric, known in advance for 1 series" in found.findings
    assert "has no value" not in caplog.text


def test_partial_future_values_are_named_and_only_the_past_is_used(caplog):
    found = read(with_future(Price=1.0).head(-1), external_regressors=["Price"])
    note = "Price has no value for 2023-08-01, so only its past is used."
    assert found.combos["São Paulo"].notes == (note,)
    assert f"São Paulo: {note}" in caplog.text
    assert not regressor(found, "Price", "São Paulo").known


@pytest.mark.parametrize("words", [(True, False), ("TRUE", "FALSE"), ("Yes", "no"), ("Y", "N")])
def test_booleans_are_ones_and_zeros(tmp_path, words):
    settings = {"external_regressors": ["Promo"]}
    numbers = read(with_future(Promo=[1, 0] * 8), **settings)
    assert_same(read(with_future(Promo=words * 8), **settings), numbers)
    assert_same(read(saved(tmp_path, with_future(Promo=words * 8)), **settings), numbers)


def test_categories_are_positions_in_their_sorted_labels():
    found = read(with_future(Tier=["b", "a", None, "NA"] * 4), external_regressors=["Tier"])
    assert regressor(found, "Tier").labels == ("NA", "a", "b")
    np.testing.assert_array_equal(regressor(found, "Tier").values[:4], [2, 1, np.nan, 0])


def test_codes_are_categories_when_the_setting_says_so():
    table = with_future(Weather=[3.0, 1.0] * 8)
    found = read(table, external_regressors=["Weather"], categorical_regressors=["Weather"])
    assert regressor(found, "Weather").labels == ("1", "3")


def test_a_stray_word_does_not_turn_numbers_into_categories():
    message = refusal(with_future(Price=["tbd", *range(15)]), external_regressors=["Price"])
    assert "'tbd'" in message
    assert "`categorical_regressors`" in message


def test_a_wholly_blank_regressor_is_unknown_throughout():
    found = read(with_future(Price=None), external_regressors=["Price"])
    assert np.isnan(regressor(found, "Price").values).all()


def test_future_rows_without_history_still_make_a_combo():
    table = with_future(Price=1.0)
    table = pd.concat([table, table.tail(2).assign(Region="New")])
    assert len(read(table, external_regressors=["Price"]).combos["New"].series.values) == 0

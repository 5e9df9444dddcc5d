"""The input's content in a few letters, alike for any row order, file format and runtime.

Rows are hashed, and the hashes summed. Stored versions are matched by it, so it must never change.
"""

import hashlib
import json

import pandas as pd

from combocast.inputs import sql
from combocast.inputs.rows import Rows


def digest_sql(rows: Rows) -> str:
    """Aggregates for any group of rows, which `fingerprint_of` adds up."""
    cells = [_text("_combo"), "CAST(_day AS STRING)"]
    for column in rows.amounts:
        exact = _text(column) if rows.is_text(column) else _number(column)
        cells.append(f"coalesce({exact}, '')")
    # The engines share no way to read hexadecimal, so its letters become digits.
    digits = f"substr(md5(concat_ws('|', {', '.join(cells)})), 1, 18)"
    for digit, letter in enumerate("abcdef"):  # quicker than `translate`
        digits = f"replace({digits}, '{letter}', '{digit}')"
    total = f"sum(CAST(CAST({digits} AS BIGINT) AS DECIMAL(38, 0)))"
    return f"count(*) AS hashed, CAST({total} AS STRING) AS digest"


def fingerprint_of(rows: Rows, groups: pd.DataFrame) -> str:
    digest = str(sum(map(int, groups.digest)))
    return joined(json.dumps([rows.settings.columns, int(groups.hashed.sum()), digest]))


def joined(*texts: str) -> str:
    """One fingerprint for them all."""
    return hashlib.sha256("".join(texts).encode()).hexdigest()


def _text(column: str) -> str:
    return f"replace({column}, '|', '||') || '.'"


def _number(column: str) -> str:
    """Every bit of a double, as whole numbers: the engines print fractions differently."""
    exponent = sql.binary_exponent(column)
    mantissa = f"CAST({column} / pow(2, {exponent}) * pow(2, 54) AS BIGINT)"
    exact = f"CAST({mantissa} AS STRING) || 'p' || CAST({exponent} AS STRING)"
    return f"CASE WHEN {column} = 0 THEN '0' ELSE {exact} END"

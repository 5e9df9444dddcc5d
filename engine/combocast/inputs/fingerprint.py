"""A digest of the validated content, alike for any row order, file format and runtime."""

import hashlib
import json

from combocast.inputs import sql
from combocast.inputs.rows import Rows


def fingerprint(rows: Rows) -> str:
    """Each row is hashed where it lies, and the hashes are added up."""
    types = rows.types
    cells = [_text("_combo"), "CAST(_day AS STRING)"]
    for column in ("_target", *rows.regressors):
        exact = _text(column) if sql.is_text(types[column]) else _number(column)
        cells.append(f"coalesce({exact}, '')")
    # The engines share no way to read hexadecimal, so its letters become digits.
    digits = (
        f"translate(substr(md5(concat_ws('|', {', '.join(cells)})), 1, 18), 'abcdef', '012345')"
    )
    total = f"sum(CAST(CAST({digits} AS BIGINT) AS DECIMAL(38, 0)))"
    count, digest = rows.ask(f"SELECT count(*), CAST({total} AS STRING) FROM {{rows}}").iloc[0]
    content = json.dumps([rows.settings.columns, int(count), digest])
    return hashlib.sha256(content.encode()).hexdigest()


def _text(column: str) -> str:
    return f"replace({column}, '|', '||') || '.'"


def _number(column: str) -> str:
    """Every bit of a double, as whole numbers: the engines print fractions differently."""
    exponent = sql.binary_exponent(column)
    mantissa = f"CAST({column} / pow(2, {exponent}) * pow(2, 54) AS BIGINT)"
    exact = f"CAST({mantissa} AS STRING) || 'p' || CAST({exponent} AS STRING)"
    return f"CASE WHEN {column} = 0 THEN '0' ELSE {exact} END"

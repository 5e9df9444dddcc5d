"""Expressions that mean the same to DuckDB and to Spark."""

from collections.abc import Mapping

import pyarrow as pa


def named(expressions: Mapping[str, str]) -> str:
    """A select list, from each column's name to its expression."""
    return ", ".join(f"{expression} AS `{name}`" for name, expression in expressions.items())


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_number(kind: pa.DataType) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(check(kind) for check in checks)


def as_text(column: str, kind: pa.DataType) -> str:
    """A whole number is written without `.0`, as its owner would."""
    if not pa.types.is_floating(kind):
        return f"CAST({column} AS STRING)"
    return (
        f"CASE WHEN abs({column}) < 1e18 AND {column} = round({column}) "
        f"THEN CAST(CAST({column} AS BIGINT) AS STRING) "
        f"WHEN NOT isnan({column}) THEN CAST({column} AS STRING) END"
    )


def as_written(column: str, kind: pa.DataType, decimal_mark: str | None) -> str:
    """As text, where a number has the user's decimal mark, so that it is read back unchanged."""
    text = as_text(column, kind)
    return f"replace({text}, '.', ',')" if decimal_mark == "comma" and is_number(kind) else text


def as_number(column: str, kind: pa.DataType) -> str:
    """Short floats and decimals go by their digits, so that 0.1 is the 0.1 of a CSV file."""
    by_digits = pa.types.is_float32(kind) or pa.types.is_decimal(kind)
    number = f"CAST({f'CAST({column} AS STRING)' if by_digits else column} AS DOUBLE)"
    return f"CASE WHEN NOT isnan({number}) THEN {number} END"


def is_blank(text: str) -> str:
    return f"coalesce(trim({text}), '') = ''"


def has_no_value(column: str, kind: pa.DataType) -> str:
    return is_blank(column) if is_text(kind) else f"{column} IS NULL"


def both(first: str, second: str) -> str:
    """Unlike AND, this is sure to try `second` only where `first` holds."""
    return f"CASE WHEN {first} THEN {second} ELSE false END"


def matches(text: str, pattern: str) -> str:
    """`pattern` is ours, and has no backslash, brace or quote."""
    return f"coalesce(regexp_extract({text}, '{pattern}', 0), '') <> ''"


def binary_exponent(number: str) -> str:
    """About log2. The shift keeps powers of two, where the engines round apart, off the edge."""
    return f"CAST(floor(log2(abs({number})) + 0.31) AS INT)"


def summing_grain(number: str, window: str, bits: int) -> str:
    """A power of two, `bits` below the window's largest possible sum, whose multiples add exactly.

    A plain sum would change in its last digit with the order of the rows.
    """
    bound = f"greatest(max(abs({number})) {window} * count(*) {window}, 1e-200)"
    return f"power(2, {binary_exponent(bound)} - {bits})"

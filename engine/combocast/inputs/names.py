"""A combo's name. Distinct keys never share one, and a total never shares a leaf's."""

from collections.abc import Sequence

_SUMMED_OVER = "(all)"


def combo_name(keys: Sequence[str | None]) -> str:
    return "--".join(_SUMMED_OVER if key is None else _quoted(key) for key in keys)


def _quoted(key: str) -> str:
    if "--" in f"-{key}-" or key.startswith('"') or key == _SUMMED_OVER:
        return '"' + key.replace('"', '""') + '"'
    return key


def combo_name_sql(columns: Sequence[str]) -> str:
    """`combo_name` over key columns that are never null."""
    parts = (
        f"""CASE WHEN instr('-' || {key} || '-', '--') > 0
                 OR substr({key}, 1, 1) = '"' OR {key} = '{_SUMMED_OVER}'
            THEN '"' || replace({key}, '"', '""') || '"' ELSE {key} END"""
        for key in columns
    )
    return " || '--' || ".join(parts)

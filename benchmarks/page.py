"""Keep each part's figures, and write their tables into the docs."""

import json
import platform
import re
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from loky import cpu_count

from benchmarks.tables import TABLES, Rows

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


class Results:
    """Figures by part and set. With a file, they add to those of earlier runs."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._parts: dict[str, dict[str, Any]] = (
            json.loads(file.read_text()) if file and file.exists() else {}
        )

    def add(self, part: str, name: str, figures: dict[str, float], note: str = "") -> None:
        numbers = {figure: float(value) for figure, value in figures.items()}
        self._parts.setdefault(part, {})[name] = {"figures": numbers, "setup": _setup() + note}
        if self._file:
            self._file.write_text(json.dumps(self._parts, indent=1))

    def tables(self) -> dict[str, str]:
        """As Markdown, for the parts that have been run."""
        tables = {
            name: markdown(make(self._figures(part)))
            for name, (part, make) in TABLES.items()
            if part in self._parts
        }
        return tables | {"setup": self._setups()}

    def _figures(self, part: str) -> pd.DataFrame:
        sets = self._parts[part]
        return pd.DataFrame([one["figures"] for one in sets.values()], index=list(sets))

    def _setups(self) -> str:
        parts_by_setup: dict[str, dict[str, None]] = {}
        for part, sets in self._parts.items():
            for one in sets.values():
                parts_by_setup.setdefault(one["setup"], {})[f"`{part}`"] = None
        rows = [[", ".join(parts), setup] for setup, parts in parts_by_setup.items()]
        return markdown([["Parts", "Measured"], *rows], align="---")


def rewrite(page: Path, tables: dict[str, str]) -> None:
    """Replace what stands between `<!-- table: name -->` and `<!-- end -->`."""

    def replacement(block: re.Match[str]) -> str:
        name = block[1]
        return (
            f"<!-- table: {name} -->\n{tables[name]}\n<!-- end -->" if name in tables else block[0]
        )

    text = page.read_text(encoding="utf-8")
    text = re.sub(r"<!-- table: ([^>]+) -->.*?<!-- end -->", replacement, text, flags=re.DOTALL)
    page.write_text(text, encoding="utf-8")


def markdown(rows: Rows, align: str = "--:") -> str:
    heading, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([heading, "|---|" + f"{align}|" * (len(rows[0]) - 1), *body])


def _setup() -> str:
    versions = ", ".join(f"{one} {version(one)}" for one in ("combocast", "statsforecast"))
    return f"{date.today()}, {cpu_count()} {platform.machine()} cores, {versions}"

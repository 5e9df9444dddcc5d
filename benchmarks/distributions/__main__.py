"""Score the distributions, and rewrite their tables in docs/benchmarks.md."""

import json
import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from benchmarks import business, panels
from benchmarks.distributions import measures, sets
from benchmarks.distributions.measures import Answer, Figures
from benchmarks.fitting import cache_folder
from benchmarks.page import PAGE, markdown, rewrite

NAMES = [
    *sets.COMPETITIONS,
    *sets.HALVED,
    *sets.UNTUNED,
    *panels.NAMES,
    "phl_city_revenue",
    business.SPARSE_SET,
    sets.HIERARCHY,
]
_RULE = "rule: "

Results = dict[str, Figures]


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.distributions", description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--data", type=Path, default=os.environ.get("COMBOCAST_DATA", "data"))
    options, file = parser.parse_args(), cache_folder() / "distributions.json"
    results: Results = json.loads(file.read_text()) if file.exists() else {}
    for name in options.sets:
        print(name, file=sys.stderr, flush=True)
        results |= _measure(name, options.data)
        file.write_text(json.dumps(results, indent=1))
    tables = _tables(results)
    rewrite(PAGE, tables)
    print(*tables.values(), sep="\n\n")


def _measure(name: str, folder: Path) -> Results:
    answers = [Answer.to(contest) for contest in sets.load(name, folder)]
    results = {name: measures.measure(answers)}
    if name in sets.REFEREED:
        results[name] |= measures.against_reference(answers[0])
    if name == business.SPARSE_SET:
        results |= {_RULE + rule: one for rule, one in measures.stock_rules(answers[0]).items()}
    if name == sets.HIERARCHY:
        results |= {f"{name}: {level}": one for level, one in measures.by_level(answers[0]).items()}
    return results


def _tables(results: Results) -> dict[str, str]:
    in_order = sorted(results, key=lambda name: (*NAMES, "rule").index(name.partition(":")[0]))

    def table(
        title: str, columns: dict[str, tuple[str, str]], wanted: Callable[[str], bool]
    ) -> list[list[str]]:
        rows = [[title, *columns]]
        for name in filter(wanted, in_order):
            cells = (
                format(results[name][figure], form) if figure in results[name] else ""
                for figure, form in columns.values()
            )
            rows.append([name.removeprefix(_RULE), *cells])
        return rows

    held = {
        "80% holds": ("holds_80", ".1%"),
        "95% holds": ("holds_95", ".1%"),
        "Stock holds": ("stock_holds", ".1%"),
        "Bias, `forecast`": ("bias", "+.1%"),
        "Bias, `expected_value`": ("mean_bias", "+.1%"),
        "`expected_wmape` ÷ realised": ("expected_ratio", ".2f"),
        "The same, by volume": ("pooled_ratio", ".2f"),
        "`holdout_wmape` ÷ realised": ("holdout_ratio", ".2f"),
    }
    losses = {
        "Series": ("sample", ".0f"),
        "combocast": ("loss", ".3f"),
        "Reference": ("reference_loss", ".3f"),
    }
    stocks = {
        "Holds": ("holds", ".1%"),
        "Pinball loss": ("loss", ".3f"),
        "Mean stock": ("stock", ".2f"),
    }
    tables = {
        "coverage": table("Set", held, lambda name: "holds_80" in results[name]),
        "quantile loss": table(
            "Scaled quantile loss", losses, lambda name: "sample" in results[name]
        ),
        "stock": table("Rule", stocks, lambda name: name.startswith(_RULE)),
    }
    return {name: markdown(rows) for name, rows in tables.items() if len(rows) > 1}


if __name__ == "__main__":
    main()

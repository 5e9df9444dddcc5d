"""Run combocast beside its peers, and rewrite the tables of docs/benchmarks.md."""

import os
import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

import yaml

from benchmarks import business, competitions, panels
from benchmarks.fitting import cache_folder
from benchmarks.page import PAGE, Results, rewrite
from benchmarks.parts import PARTS, Trial


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(argv)
    jobs = _jobs(options)
    if problem := _problem(options, jobs):
        parser.error(problem)
    trial = Trial(options.data, options.sample, options.llm)
    results = Results(None if options.sample else cache_folder() / "results.json")
    for part, name in jobs:
        print(f"{part}: {name}", file=sys.stderr, flush=True)
        note = f", with {options.llm['model']}" if part == "llm" else ""
        results.add(part, name, PARTS[part].measure(trial, name), note)
        if not options.sample:
            rewrite(PAGE, results.tables())
    print(*results.tables().values(), sep="\n\n")


def _parser() -> ArgumentParser:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, help="default: all that need no PyTorch or LLM")
    sets = [*competitions.NAMES, *business.SOURCES, *panels.NAMES]
    add("--sets", nargs="+", choices=sets, help="default: all")
    add("--sample", type=int, metavar="N", help="N series of each set; prints, and stores nothing")
    add(
        "--data",
        type=Path,
        default=os.environ.get("COMBOCAST_DATA", "data"),
        help="the folder of the business files; default: $COMBOCAST_DATA",
    )
    add("--llm", type=yaml.safe_load, help="the llm setting, such as '{model: my-model}'")
    return parser


def _jobs(options: Namespace) -> list[tuple[str, str]]:
    usual = [name for name, part in PARTS.items() if name != "llm" and not part.needs_torch]
    parts = options.parts or (["llm"] if options.llm else usual)
    jobs = [(part, name) for part in parts for name in PARTS[part].sets]
    return [(part, name) for part, name in jobs if name in (options.sets or [name])]


def _problem(options: Namespace, jobs: list[tuple[str, str]]) -> str | None:
    if not jobs:
        return "none of these parts uses any of these sets"
    if options.sample is not None and options.sample < 2:
        return "--sample must be at least 2"
    if options.sample and any(name in panels.NAMES for _, name in jobs):
        return "the panels are scored whole: with --sample, give other --parts"
    has_llm = isinstance(options.llm, dict) and "model" in options.llm
    if any(part == "llm" for part, _ in jobs) and not has_llm:
        return "the llm part needs an llm setting, such as --llm '{model: my-model}'"
    if any(PARTS[part].needs_torch for part, _ in jobs) and not find_spec("chronos"):
        return 'the panels and foundation parts need PyTorch: pip install "combocast[foundation]"'
    files = [options.data / f"{name}.csv" for _, name in jobs if name in business.SOURCES]
    files += [options.data / f"panels/{name}.parquet" for _, name in jobs if name in panels.NAMES]
    if missing := [file for file in files if not file.exists()]:
        return f"{missing[0]} is missing: give --data, or leave its set out with --parts or --sets"
    return None


if __name__ == "__main__":
    main()

"""Score an LLM that reads notes against the rules. By default, it replays the recorded replies."""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.notes import cases
from benchmarks.notes.cases import GROUPS, HALVES, SOURCES, Case, Result, UnansweredError
from benchmarks.notes.relay import TOKEN_METHOD, Mailbox, Recording
from benchmarks.scores import geometric_mean
from combocast import CombocastError

SAME_WITHIN = 0.01  # of the rules' error


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(argv)
    offered = cases.load(*options.half)
    if unknown := set(options.cases or []) - set(offered):
        parser.error(f"no case is named {', '.join(sorted(unknown))}")
    chosen = [case for name, case in offered.items() if name in (options.cases or offered)]
    if problem := _problem(options, chosen):
        parser.error(problem)
    logging.basicConfig(format="%(message)s")
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):  # the jobs' progress
        results = {} if options.rules_only else _llm_arm(chosen, options)
        rules = {case.name: cases.by_rules(case, options.data).wmape for case in chosen}
    if options.rules_only:
        print(pd.Series(rules).to_string(float_format="{:.3f}".format))
        return
    if results:
        _report(by_case(chosen, rules, results), results, options)
    if unscored := [case.name for case in chosen if case.name not in results]:
        sys.exit(f"Not scored, and left out of every figure: {' '.join(unscored)}")


def by_case(
    chosen: list[Case], rules: dict[str, float], results: dict[str, Result]
) -> pd.DataFrame:
    rows = {
        case.name: {
            **{"half": case.half, "group": case.group, "kind": case.kind},
            **{"rules": rules[case.name], "llm": result.wmape},
            "ratio": result.wmape / rules[case.name],
            "series": len(case.all_series),
            "tokens/series": result.tokens / len(case.all_series),
        }
        for case in chosen
        if (result := results.get(case.name))
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def by_group(scored: pd.DataFrame) -> pd.DataFrame:
    halves = dict(list(scored.groupby("half")))
    if len(halves) > 1:
        halves["both"] = scored
    rows = {
        (half, group): _figures(members)
        for half, part in halves.items()
        for group in GROUPS
        if len(members := part[part["group"] == group])
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _figures(scored: pd.DataFrame) -> dict[str, float]:
    ratios, series = scored["ratio"], scored["series"]
    return {
        "rules": scored["rules"].mean(),
        "llm": scored["llm"].mean(),
        "ratio of means": scored["llm"].mean() / scored["rules"].mean(),
        "geometric mean": geometric_mean(ratios),
        "better": (ratios < 1 - SAME_WITHIN).sum(),
        "same": ratios.between(1 - SAME_WITHIN, 1 + SAME_WITHIN).sum(),
        "worse": (ratios > 1 + SAME_WITHIN).sum(),
        "tokens/series": (scored["tokens/series"] * series).sum() / series.sum(),
    }


def _llm_arm(chosen: list[Case], options: Namespace) -> dict[str, Result]:
    recording = Recording(options.replies)
    if options.afresh:
        recording.forget({case.name for case in chosen})

    def run(case: Case) -> Result | None:
        try:
            if options.llm:
                return cases.by_llm(case, options.data, options.llm)
            return cases.by_relay(case, options.data, recording, mailbox)
        except (UnansweredError, CombocastError) as error:
            logging.error("%s: %s", case.name, error)
            return None

    # The mailbox closes first, which frees the jobs that wait on it if the run is interrupted.
    with ThreadPoolExecutor(options.at_a_time) as pool, ExitStack() as stack:
        mailbox = options.relay and stack.enter_context(Mailbox(options.relay))
        results = zip(chosen, pool.map(run, chosen), strict=True)
        return {case.name: result for case, result in results if result}


def _report(scored: pd.DataFrame, results: dict[str, Result], options: Namespace) -> None:
    for name, result in results.items() if options.events else []:
        events = result.events.dropna(axis=1, how="all")
        print(f"{name}:", events.to_csv(index=False) if len(events) else "no events\n", sep="\n")
    for table in (scored, by_group(scored)):
        tokens = {"tokens/series": "{:,.0f}".format}
        print(table.to_string(float_format="{:.3f}".format, formatters=tokens), end="\n\n")
    method = "as the endpoint reported them" if options.llm else f"counted as {TOKEN_METHOD}"
    print(f"Errors are WMAPE, and the same if within {SAME_WITHIN:.0%}. Tokens are {method}.")


def _parser() -> ArgumentParser:
    parser = ArgumentParser("python -m benchmarks.notes", description=__doc__)
    add = parser.add_argument
    data = os.environ.get("COMBOCAST_DATA", "data")
    add("--data", type=Path, default=data, help="the data's folder; default: $COMBOCAST_DATA")
    add("--half", nargs=1, choices=HALVES, default=HALVES, help="default: both")
    add("--cases", nargs="+", metavar="NAME", help="default: all")
    arm = parser.add_mutually_exclusive_group().add_argument
    arm("--relay", type=Path, metavar="FOLDER", help="ask there for the replies that are missing")
    arm("--llm", type=yaml.safe_load, help="your own llm setting, such as '{model: my-model}'")
    arm("--rules-only", action="store_true", help="score the rules alone")
    add("--afresh", action="store_true", help="with --relay, forget these cases' replies first")
    add("--replies", type=Path, default=cases.REPLIES, metavar="FILE", help="another recording")
    add("--at-a-time", type=int, default=1, metavar="N", help="cases in flight at once")
    add("--events", action="store_true", help="print each case's proposed events")
    return parser


def _problem(options: Namespace, chosen: list[Case]) -> str | None:
    if options.at_a_time < 1:
        return "--at-a-time must be at least 1"
    if options.afresh and not options.relay:
        return "--afresh needs --relay"
    if options.llm is not None and not (isinstance(options.llm, dict) and "model" in options.llm):
        return "--llm needs a setting such as '{model: my-model}'"
    files = [options.data / SOURCES[case.source].file for case in chosen]
    if missing := [file for file in files if not file.exists()]:
        return f"{missing[0]} is missing: give --data"
    return None


if __name__ == "__main__":
    main()

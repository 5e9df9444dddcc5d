"""Score an LLM that reads notes against the rules. By default, it replays the recorded replies."""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.notes import cases
from benchmarks.notes.cases import GROUPS, HALVES, SOURCES, Case, Result, UnansweredError
from benchmarks.relay import TOKEN_METHOD, Mailbox, Recording, Request, report_pending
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
    logging.basicConfig(format="%(message)s", level=logging.ERROR)
    pending: list[Request] = []
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):  # the jobs' progress
        results = {} if options.rules_only else _llm_arm(chosen, options, pending)
        rules = {case.name: cases.by_rules(case, options.data).wmape for case in chosen}
    if options.rules_only:
        print(pd.Series(rules).to_string(float_format="{:.3f}".format))
        return
    if results:
        _report(by_case(chosen, rules, results), results, options)
    if left := report_pending(pending, options.relay):
        sys.exit(left)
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


def _llm_arm(chosen: list[Case], options: Namespace, pending: list[Request]) -> dict[str, Result]:
    recording, results = Recording(options.replies), {}
    if options.afresh:
        recording.forget({case.name for case in chosen})
    elif options.relay:
        Mailbox(options.relay).collect(recording)
    for case in chosen:
        try:
            if options.llm:
                results[case.name] = cases.by_llm(case, options.data, options.llm)
            else:
                results[case.name] = cases.by_relay(case, options.data, recording)
        except UnansweredError as unanswered:
            pending += unanswered.pending
        except CombocastError as error:
            logging.error("%s: %s", case.name, error)
    return results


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
    arm("--relay", type=Path, metavar="FOLDER", help="take answers from there, and ask for more")
    arm("--llm", type=yaml.safe_load, help="your own llm setting, such as '{model: my-model}'")
    arm("--rules-only", action="store_true", help="score the rules alone")
    add("--afresh", action="store_true", help="with --relay, forget these cases' replies first")
    add("--replies", type=Path, default=cases.REPLIES, metavar="FILE", help="another recording")
    add("--events", action="store_true", help="print each case's proposed events")
    return parser


def _problem(options: Namespace, chosen: list[Case]) -> str | None:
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

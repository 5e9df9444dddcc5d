"""Score an LLM's reviews against the rules. By default, it replays the recorded replies."""

import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.contest import SEED
from benchmarks.relay import TOKEN_METHOD, Key, Mailbox, Relay, Request, report_pending
from benchmarks.reviews import panels
from benchmarks.reviews.jobs import score
from benchmarks.reviews.panels import BUSINESS, COMPETITIONS, HALVES, WHOLE
from benchmarks.reviews.replies import REPLIES, Digests, at_random

# Each with its sets. In all but the last, the rules search and the LLM only reviews.
PARTS = {"business": BUSINESS, "competition": COMPETITIONS, "random": BUSINESS, "whole": WHOLE}
_DRAWS, _LARGEST_RATIO = 2000, 10
_TOKENS = ["searches", "reviews", "blind", "update"]


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(argv)
    recording, pending, scored = Digests(options.replies), dict[Key, Request](), {}
    try:
        if options.relay:
            print(f"Took in {Mailbox(options.relay).collect(recording)} replies.")
    except ValueError as error:
        sys.exit(str(error))
    logging.disable(logging.WARNING)
    for part, source, half in _cases(options.parts, options.sets, options.half):
        panel, case = panels.load(source, half, options.data), f"{source}/{half}"
        with (
            Relay(case, source, recording, at_random if part == "random" else None) as relay,
            redirect_stdout(StringIO()),
            redirect_stderr(StringIO()),
        ):
            rows = score(panel.contest, relay, is_whole=part == "whole")
        pending |= relay.pending
        if not relay.pending:
            scored[part, half, source] = rows
    if options.relay and not pending and options.parts == [*PARTS]:
        recording.forget({f"{source}/{half}" for _, half, source in scored}, but=recording.used)
    if scored:
        _report(pd.concat(scored, names=["part", "half", "set"]).reset_index())
    if left := report_pending([*pending.values()], options.relay):
        sys.exit(left)


def _cases(parts: list[str], sets: list[str], halves: list[str]) -> Iterator[tuple[str, str, str]]:
    for part in parts:
        for source in (name for name in PARTS[part] if name in sets):
            own = (x for x in halves if x == "untouched" or part != "whole")
            yield from ((part, source, half) for half in own)


def figures(rows: pd.DataFrame) -> dict[str, object]:
    """The error over the rules', with 95% intervals from drawing the series again."""
    errors = rows[["rules", "llm"]].to_numpy()
    dust = 1e-9 * errors.max(axis=1) + (errors.max(axis=1) == 0)
    ratios = (errors[:, 1] + dust) / (errors[:, 0] + dust)
    logs = np.log(ratios.clip(1 / _LARGEST_RATIO, _LARGEST_RATIO))
    usual = rows.groupby(["half", "set"])["rules"].transform("mean").to_numpy()
    rules, llm = (errors / np.where(usual > 0, usual, 1)[:, None]).T
    drawn = np.random.default_rng(SEED).integers(len(rows), size=(_DRAWS, len(rows)))
    drawn = np.vstack([np.arange(len(rows)), drawn])

    def with_interval(draws: np.ndarray) -> str:
        return "{:.3f} ({:.3f} to {:.3f})".format(draws[0], *np.quantile(draws[1:], [0.025, 0.975]))

    return {
        "series": len(rows),
        "reviewed": rows["is_reviewed"].sum(),
        "revised": rows["weight"].count(),
        "weight": rows["weight"].mean(),
        "better": (ratios < 0.999).sum(),
        "worse": (ratios > 1.001).sum(),
        "geometric mean": with_interval(np.exp(logs[drawn].mean(axis=1))),
        "pooled": with_interval(llm[drawn].sum(axis=1) / rules[drawn].sum(axis=1).clip(1e-12)),
    }


def _report(rows: pd.DataFrame) -> None:
    both = rows[rows["part"] != "whole"].assign(draw="both")
    halves = pd.concat([rows.assign(draw=rows["half"]), both])
    tables = {
        "All series, by set": rows.groupby(["part", "set", "half"]),
        "Reviewed series": halves[halves["is_reviewed"]].groupby(["part", "draw"]),
        "All series": halves.groupby(["part", "draw"]),
    }
    for title, groups in tables.items():
        table = pd.DataFrame.from_dict({name: figures(x) for name, x in groups}, orient="index")
        print(title, table.to_string(float_format="{:.2f}".format, na_rep="-"), "", sep="\n")
    tokens = rows.reindex(columns=["part", *_TOKENS]).groupby("part").mean()
    tokens.insert(3, "iterate", tokens[_TOKENS[:3]].sum(axis=1))
    print("Tokens a series", tokens.to_string(float_format="{:,.0f}".format, na_rep="-"), sep="\n")
    print(
        f"\nA ratio is of absolute errors. The geometric mean keeps each within {_LARGEST_RATIO} "
        f"times, and pooling weighs a panel by its series. Tokens are counted as {TOKEN_METHOD}."
    )


def _parser() -> ArgumentParser:
    parser = ArgumentParser("python -m benchmarks.reviews", description=__doc__)
    add, sets = parser.add_argument, [*BUSINESS, *COMPETITIONS]
    data = os.environ.get("COMBOCAST_DATA", "data")
    add("--data", type=Path, default=data, help="the data's folder; default: $COMBOCAST_DATA")
    add("--half", nargs=1, choices=HALVES, default=HALVES, help="default: both")
    add("--parts", nargs="+", choices=[*PARTS], default=[*PARTS], help="default: all")
    add("--sets", nargs="+", choices=sets, default=sets, metavar="NAME", help="default: all")
    add("--relay", type=Path, metavar="FOLDER", help="take answers from there, and ask for more")
    add("--replies", type=Path, default=REPLIES, metavar="FILE", help="another recording")
    return parser


if __name__ == "__main__":
    main()

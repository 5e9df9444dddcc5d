"""combocast ask"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from combocast.core.errors import CombocastError, UserError

if TYPE_CHECKING:
    from combocast.settings import Settings

HELP = "ask about the forecast in plain English"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "question", metavar="QUESTION", help="or, with --rerun, a saved one's number"
    )
    parser.add_argument("--audience", default="", help="who will read it, such as 'the CFO'")
    parser.add_argument(
        "--context",
        action="append",
        default=[],
        metavar="PATH",
        help="a file or folder of further data; may be repeated",
    )
    parser.add_argument(
        "--allow-python", action="store_true", help="let steps be Python, run in a sandbox"
    )
    parser.add_argument(
        "--rerun",
        action="store_true",
        help="run a saved question's code on the newest version, with no LLM",
    )


def run(settings: Settings, arguments: Namespace) -> None:
    from rich.console import Console

    from combocast.analyst.answer import print_answer
    from combocast.analyst.asking import ask
    from combocast.analyst.rerunning import rerun

    settings = settings.allowing_python(arguments.allow_python or None)
    with Console(stderr=True).status("Reading the tables") as status:
        if arguments.rerun:
            answer = rerun(settings, _number(arguments))
        else:
            question, audience = arguments.question, arguments.audience
            answer = ask(settings, question, audience, arguments.context, status.update)
    print_answer(answer, sys.stdout, with_tables=arguments.rerun)
    if answer.plan and not answer.tables:
        raise CombocastError("Every step failed. The page has the errors.")


def _number(arguments: Namespace) -> int:
    if not arguments.question.isdecimal() or arguments.context or arguments.audience:
        raise UserError("--rerun takes only a saved question's number, as in `--rerun 3`.")
    return int(arguments.question)

"""combocast reconcile"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from combocast.settings import Settings

HELP = "apply new overrides or another reconciliation method, with no refit"


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(settings: Settings, arguments: Namespace) -> None:
    from combocast.workflows.reconcile import reconcile

    print(reconcile(settings))

"""The wheel's entry points for schedulers. Each takes its command's arguments, and uses Spark."""

from combocast.cli.main import launch


def iterate() -> None:
    launch("iterate")


def update() -> None:
    launch("update")


def reconcile() -> None:
    launch("reconcile")

"""The kinds of argument that a command declares."""

from typing import Any

Argument = tuple[str, dict[str, Any]]  # as `add_argument` takes them


def value(name: str, metavar: str, about: str, **options: Any) -> Argument:
    return name, {"metavar": metavar, "help": about, **options}


def values(name: str, metavar: str, about: str, **options: Any) -> Argument:
    return value(name, metavar, about, **{"action": "append", "default": [], **options})


def switch(name: str, about: str) -> Argument:
    return name, {"action": "store_true", "help": about}


def version(about: str = "default: the current one") -> Argument:
    return value("--agent-version", "VERSION", f"a number or label; {about}")

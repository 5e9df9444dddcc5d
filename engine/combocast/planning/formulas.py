"""A user's arithmetic on measures, such as `Price * Volume`. It is parsed, and never run."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np

from combocast.core.arrays import Floats

T = TypeVar("T")

MAX_LENGTH = 500
_SIGNS = str.maketrans("×÷−", "*/-")
# Whatever stands between the signs is a name or a number, so a name needs no quotes for its spaces.
_TERM = re.compile(r'"([^"]*)"|([^-+*/()×÷−"\s][^-+*/()×÷−"]*)')
_NUMBER = re.compile(r"[0-9]{1,30}\.?[0-9]*|\.[0-9]+")
_SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda above, below: above / np.where(below == 0, np.nan, below),
}


@dataclass(frozen=True)
class Formula:
    operands: tuple[str, ...]
    tree: ast.expr

    @property
    def divisors(self) -> set[str]:
        def fold(sign: str, left: tuple[set[str], ...], right: tuple[set[str], ...]) -> Any:
            return left[0] | right[0], left[1] | right[0 if sign == "/" else 1]

        return set(self._fold(lambda name: ({name}, set()), lambda _: (set(), set()), fold)[1])

    @property
    def subtracts(self) -> bool:
        return any(isinstance(node, ast.Sub | ast.USub) for node in ast.walk(self.tree))

    def has_factor(self, name: str) -> bool:
        """Whether it doubles when that operand does, tried on figures of no special size."""
        values = {operand: np.full(2, np.pi + at) for at, operand in enumerate(self.operands)}
        once, twice = self.of(values | {name: values[name] * [1, 2]})
        return bool(np.isclose(twice, 2 * once, atol=0))

    def of(self, values: Mapping[str, Floats]) -> Floats:
        """NaN where it divides by zero."""
        found = self._fold(values.__getitem__, np.asarray, lambda s, a, b: _OPERATIONS[s](a, b))
        return np.asarray(found)

    def sql(self, columns: Mapping[str, str]) -> str:
        """Null where it divides by zero. None of the user's text is in it."""

        def fold(sign: str, left: str, right: str) -> str:
            return f"({left} {sign} {f'nullif({right}, 0)' if sign == '/' else right})"

        return self._fold(columns.__getitem__, lambda number: f"{number:.17e}", fold)

    def _fold(
        self,
        named: Callable[[str], T],
        constant: Callable[[float], T],
        combined: Callable[[str, T, T], T],
    ) -> T:
        def visit(node: ast.expr) -> T:
            match node:
                case ast.Name(placeholder):
                    return named(self.operands[int(placeholder[1:])])
                case ast.Constant(float(number)):
                    return constant(number)
                case ast.UnaryOp(ast.USub(), inner):
                    return combined("-", constant(0.0), visit(inner))
                case ast.BinOp(left, sign, right) if type(sign) in _SYMBOLS:
                    return combined(_SYMBOLS[type(sign)], visit(left), visit(right))
            raise SyntaxError

        return visit(self.tree)


@cache
def parse_formula(text: str) -> Formula:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a formula may have {MAX_LENGTH} characters")
    names: dict[str, str] = {}

    def placeholder(term: re.Match[str]) -> str:
        if term[2] and _NUMBER.fullmatch(term[2].strip()):
            return f" {float(term[2])!r} "
        return names.setdefault(term[1] or (term[2] or "").strip(), f" _{len(names)} ")

    source = _TERM.sub(placeholder, text.strip().removeprefix("=")).translate(_SIGNS)
    try:
        formula = Formula(tuple(names), ast.parse(" ".join(source.split()), mode="eval").body)
        formula.sql(dict.fromkeys(names, ""))
    except (SyntaxError, MemoryError, RecursionError):
        raise ValueError(
            f"{text!r} is no formula: use measures, numbers, + - * / and brackets, and put a "
            "name that has one of these signs in double quotes"
        ) from None
    if not names:
        raise ValueError(f"the formula {text!r} names no measure")
    return formula

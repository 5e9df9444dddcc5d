"""A candidate as a planner writes it: an object, or a name such as `ets(box_cox=log)`."""

import re
from typing import Any, Self

import yaml
from pydantic import ValidationError, model_validator

from combocast.core.candidate import GUIDANCE, Candidate, Recipe

_NAME = re.compile(r"\s*([\w-]+)\s*(?:\((.{0,1000})\))?\s*", re.DOTALL)
_HOW = "write a candidate as in ets(box_cox=log, clean_outliers, seasonal_periods=[7])"


class Proposal(Recipe):
    model: str

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        return cls(model=candidate.model, **candidate.recipe.model_dump(exclude_defaults=True))

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.model, Recipe(**self.model_dump(exclude={"model"})))

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if not (name := _NAME.fullmatch(given)):
            raise ValueError(_HOW)
        listed = re.sub(r"(^|,)\s*(\w+)\s*=", r"\1 \2: ", name[2] or "")
        try:  # this loader makes nothing but text, lists and mappings
            options = yaml.load(f"{{{listed}}}", yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            raise ValueError(_HOW) from None
        switches = {option: True for option in options if options[option] == ""}
        if bare := sorted(switches.keys() & GUIDANCE):
            raise ValueError(f"{bare[0]} needs a value")
        return options | switches | {"model": name[1]}


def faults_of(error: ValidationError) -> str:
    faults = (f"{'.'.join(map(str, fault['loc']))} {fault['msg']}" for fault in error.errors()[:5])
    return "; ".join(faults).strip()

"""What the input holds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    combos: int
    points: int

    def describe(self) -> list[tuple[str, str]]:
        return [("Series", f"{self.combos:,}, with {self.points:,} values")]

"""What exploring a series found."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from combocast.core.calendar import Calendar
from combocast.core.candidate import Fact

Demand = Literal["smooth", "erratic", "intermittent", "lumpy", "none"]
_MOST_LISTED = 5
_MOST_REGRESSORS = 20


@dataclass(frozen=True)
class Profile:
    periods: int = 0
    observed: int = 0
    first_date: str | None = None
    last_date: str | None = None
    mean: float | None = None
    std: float | None = None
    negatives: int = 0


@dataclass(frozen=True)
class Missing:
    count: int = 0  # between the first and the last observed value
    share: float = 0.0
    longest_gap: int = 0
    trailing: int = 0


@dataclass(frozen=True)
class Intermittency:
    zero_share: float = 0.0
    mean_interval: float | None = None
    size_cv2: float | None = None
    kind: Demand = "none"


@dataclass(frozen=True)
class Trend:
    strength: float = 0.0  # from 0 to 1
    growth_per_year: float = 0.0  # as a share of the mean size
    spread_grows_with_level: bool = False


@dataclass(frozen=True)
class Stationarity:
    adf: float
    kpss: float
    is_stationary: bool


@dataclass(frozen=True)
class Outlier:
    date: str
    periods_ago: int
    size: float  # its distance from the expected value, as a multiple of the typical size


@dataclass(frozen=True)
class LevelShift:
    date: str
    periods_ago: int
    size: float  # as a multiple of the typical size


@dataclass(frozen=True)
class RegressorFinding:
    known: bool  # in advance
    problem: str | None = None  # why it is of no use
    lag: int = 0
    correlation: float = 0.0  # with the target, once level, trend and season are removed
    significant: bool = False

    @property
    def promising(self) -> bool:
        return self.problem is None and self.significant


@dataclass(frozen=True)
class Eda:
    profile: Profile = Profile()
    missing: Missing = Missing()
    intermittency: Intermittency = Intermittency()
    trend: Trend = Trend()
    stationarity: Stationarity | None = None
    seasonal_strengths: dict[int, float] = field(default_factory=dict)  # by period, from 0 to 1
    unusual_period: int | None = None  # a strong period that is not the calendar's
    outliers: tuple[Outlier, ...] = ()
    level_shift: LevelShift | None = None
    acf: dict[int, float] = field(default_factory=dict)  # by lag, the significant ones
    pacf: dict[int, float] = field(default_factory=dict)
    regressors: dict[str, RegressorFinding] = field(default_factory=dict)
    failures: tuple[Fact, ...] = ()

    def facts(self) -> tuple[Fact, ...]:
        """Everything, for storing. In section `outliers`, each `date` fact marks one."""
        facts = [
            Fact(section, name, text=value)
            if isinstance(value, str)
            else Fact(section, name, float(value))
            for section, findings in self._sections()
            for name, value in findings.items()
            if value is not None
        ]
        facts += [Fact("outliers", "date", outlier.size, outlier.date) for outlier in self.outliers]
        return (*facts, *self.failures)

    def summary(self) -> dict[str, Any]:
        """What a planner is shown: bounded in size, and with no observation in it."""
        largest = sorted(self.outliers, key=lambda one: -abs(one.size))[:_MOST_LISTED]
        ranked = sorted(
            self.regressors.items(),
            key=lambda item: (item[1].problem is not None, -abs(item[1].correlation)),
        )
        summary = dict(self._plain_sections()) | {
            "outliers": {"count": len(self.outliers), "largest": [vars(o) for o in largest]},
            "acf": _strongest(self.acf),
            "pacf": _strongest(self.pacf),
            "regressors": {name: vars(relation) for name, relation in ranked[:_MOST_REGRESSORS]},
        }
        rounded: dict[str, Any] = _rounded(summary)
        return rounded

    def _plain_sections(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for name in ("profile", "missing", "intermittency", "trend", "stationarity", "level_shift"):
            if (finding := getattr(self, name)) is not None:
                yield name, vars(finding)
        strengths = {f"strength_{period}": one for period, one in self.seasonal_strengths.items()}
        yield "seasonality", {**strengths, "unusual_period": self.unusual_period}

    def _sections(self) -> Iterator[tuple[str, dict[str, Any]]]:
        yield from self._plain_sections()
        yield "outliers", {"count": len(self.outliers)}
        yield "acf", {f"lag_{lag}": value for lag, value in self.acf.items()}
        yield "pacf", {f"lag_{lag}": value for lag, value in self.pacf.items()}
        for name, finding in self.regressors.items():
            yield "regressors", {f"{name}.{key}": value for key, value in vars(finding).items()}


@lru_cache(maxsize=4096)  # a panel's series share their dates
def date_of(calendar: Calendar, period: int) -> str:
    return str(calendar.dates([period])[0])


def _strongest(correlations: dict[int, float]) -> dict[str, float]:
    lags = sorted(correlations, key=lambda lag: -abs(correlations[lag]))[:_MOST_LISTED]
    return {f"lag_{lag}": correlations[lag] for lag in sorted(lags)}


def _rounded(value: Any) -> Any:
    """Three significant digits and no empty entries, to spend few tokens."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items() if item not in (None, {}, [])}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.3g}") if isinstance(value, float) else value

"""The cases: real series cut at an origin, with notes, and one job on each."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import pandas as pd
import yaml
from pydantic import BaseModel, ConfigDict, Field

import combocast
from benchmarks import scores
from benchmarks.events import ALONE
from benchmarks.fitting import cache_folder
from benchmarks.relay import Recording, Relay, Request
from combocast.storage.delta import read_table

HALVES = ("tuning", "untouched")
GROUPS = {
    "relevant": (
        *("past_one_off", "future_one_off", "level_change", "moved", "closed"),
        *("constrained", "recurring", "renamed", "launch"),
    ),
    "irrelevant": ("irrelevant", "stale", "vague", "other_series", "orders"),
    "none": ("none",),
}
REPLIES = Path(__file__).with_name("replies.jsonl")


@dataclass(frozen=True, eq=False)
class Source:
    file: str
    keys: list[str]
    target: str
    date_type: str
    years: int  # of history that a case keeps
    description: str
    settings: dict[str, Any] = field(default_factory=dict)
    sums_days: bool = False  # into weeks that start on Sunday
    key_prefix: str = ""

    def rows(self, data: Path, series: list[tuple[str, ...]]) -> pd.DataFrame:
        rows = _read(data / self.file)[[*self.keys, "Date", self.target]]
        rows = rows.assign(**{key: self.key_prefix + rows[key].astype(str) for key in self.keys})
        rows = rows.merge(pd.DataFrame(series, columns=self.keys)).astype({self.target: float})
        if self.sums_days:
            rows["Date"] = rows["Date"].dt.to_period("W-SAT").dt.start_time
            weeks = rows.groupby([*self.keys, "Date"])[self.target]
            return weeks.sum(min_count=7).dropna().reset_index()
        return rows


_CROSSINGS = ("panels/hk_crossings.parquet", ["point", "direction", "travellers"], "people")
SOURCES = {
    "ledger": Source(
        *("phl_city_revenue.csv", ["Category", "Account", "Kind"], "Amount", "month", 8),
        "The City of Philadelphia's monthly revenue by account, in dollars.",
        {"fiscal_year_start": 7, "negative_forecast": True},
    ),
    "retail": Source(
        *("panels/aus_retail.parquet", ["State", "Industry"], "Turnover", "month", 8),
        "Monthly retail turnover by Australian state and industry, in millions of dollars.",
        {"holiday_country": "AU"},
    ),
    "tourism": Source(
        *("tourism_aus.csv", ["State", "Region", "Purpose"], "Trips", "quarter", 12),
        "Quarterly overnight trips in Australia by region and purpose, in thousands.",
    ),
    "departments": Source(
        *("walmart_sales_weekly.csv", ["Dept"], "Weekly_Sales", "week", 3),
        "One store's weekly sales by department, in dollars. A week is dated by its last day.",
        {"holiday_country": "US"},
        key_prefix="Dept ",
    ),
    "items": Source(
        *("panels/m5.parquet", ["store_id", "item_id"], "value", "week", 3),
        "Units sold by store and item, in weeks that start on Sunday.",
        {"holiday_country": "US", "week_dated_by": "first_day"},
        sums_days=True,
    ),
    "crossings_weekly": Source(
        *(*_CROSSINGS, "week", 2),
        "Passengers at Hong Kong's border control points, in weeks that start on Sunday.",
        {"holiday_country": "HK", "week_dated_by": "first_day"},
        sums_days=True,
    ),
    "crossings_daily": Source(
        *(*_CROSSINGS, "day", 2),
        "Daily passengers at Hong Kong's border control points.",
        {"holiday_country": "HK"},
    ),
    "bikes": Source(
        *("bike_sharing_daily.csv", ["id"], "cnt", "day", 2),
        "Daily rides on the shared bicycles of Washington, DC.",
        {"holiday_country": "US"},
    ),
}


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Note(_Record):
    date: date
    text: str
    keys: dict[str, str] = {}


class Planting(_Record):
    """A change to the real values, in the periods dated from `start` to `end`."""

    series: tuple[str, ...] | None = None  # the scored one, if none is named
    start: date = date(1900, 1, 1)
    end: date = date(2200, 1, 1)
    times: float = 1
    plus: float = 0
    share: float = 0  # of these periods, which falls in the period `to` instead
    to: date | None = None
    absent: bool = False  # their rows are removed


class Case(_Record):
    name: str
    half: str
    kind: Literal[sum(GROUPS.values(), ())]
    source: Literal[tuple(SOURCES)]
    series: tuple[str, ...]  # the keys of the one that is scored
    companions: list[tuple[str, ...]] = Field([], max_length=3)
    origin: date  # the date of the history's last period
    horizon: int
    planted: list[Planting] = []
    notes: list[Note] = []

    @property
    def group(self) -> str:
        return next(group for group, kinds in GROUPS.items() if self.kind in kinds)

    @property
    def all_series(self) -> list[tuple[str, ...]]:
        return [self.series, *self.companions]

    def split(self, data: Path) -> tuple[pd.DataFrame, pd.Series]:
        """The history of all its series, and the scored one's actuals over the horizon."""
        source, origin = SOURCES[self.source], pd.Timestamp(self.origin)
        rows = source.rows(data, self.all_series)
        for planting in self.planted:
            rows = self._plant(planting, rows)
        first = origin - pd.DateOffset(years=source.years)
        history = rows[(rows["Date"] > first) & (rows["Date"] <= origin)]
        future = rows[self._is_of(self.series, rows) & (rows["Date"] > origin)]
        actuals = future.set_index("Date")[source.target].sort_index()[: self.horizon]
        return history.reset_index(drop=True), actuals

    def notes_table(self) -> pd.DataFrame:
        rows = [{**one.keys, "date": one.date, "text": one.text.strip()} for one in self.notes]
        table = pd.DataFrame(rows, columns=[*SOURCES[self.source].keys, "date", "text"])
        return table.fillna("").assign(date=pd.to_datetime(table["date"]))

    def _is_of(self, series: tuple[str, ...], rows: pd.DataFrame) -> pd.Series:
        return rows[SOURCES[self.source].keys].eq(list(series)).all(axis=1)

    def _plant(self, planting: Planting, rows: pd.DataFrame) -> pd.DataFrame:
        target = SOURCES[self.source].target
        is_its = self._is_of(planting.series or self.series, rows)
        covered = is_its & rows["Date"].dt.date.between(planting.start, planting.end)
        receives = is_its & (rows["Date"].dt.date == planting.to)
        if not covered.any() or (planting.share and not receives.any()):
            raise ValueError(f"A planting of {self.name} names a period that has no row.")
        if planting.absent:
            return rows[~covered]
        values = rows[target].mask(covered, rows[target] * planting.times + planting.plus)
        moved = values.where(covered, 0) * planting.share
        return rows.assign(**{target: values - moved + receives * moved.sum()})


@dataclass(frozen=True, eq=False)
class Result:
    wmape: float  # of the scored series. One that gets no forecast is scored as forecast zero
    tokens: int = 0  # of the whole job
    events: pd.DataFrame = field(default_factory=pd.DataFrame)  # the table `proposed_events`


class UnansweredError(Exception):
    """The job went on without a reply, so its score is not the LLM's."""

    def __init__(self, pending: list[Request]) -> None:
        super().__init__(f"No reply is recorded for {pending[0].key}.")
        self.pending = pending


def load(*halves: str) -> dict[str, Case]:
    return {
        one["name"]: Case(half=half, **one)
        for half in halves or HALVES
        for one in yaml.safe_load(Path(__file__).with_name(f"{half}.yaml").read_text("utf-8"))
    }


def by_rules(case: Case, data: Path) -> Result:
    """Cached until the case's numbers, its settings or the engine change."""
    history, actuals = case.split(data)
    given = [history.to_csv(), actuals.to_csv(), case.series, _settings(case), _engine_digest()]
    digest = hashlib.sha256(json.dumps(given).encode()).hexdigest()[:16]
    file = cache_folder() / f"notes-{case.name}-{digest}.json"
    if not file.exists():
        file.write_text(json.dumps(_run(case, data).wmape))
    return Result(json.loads(file.read_text()))


def by_llm(case: Case, data: Path, llm: dict[str, Any], **settings: Any) -> Result:
    notes = {"notes": case.notes_table()} if case.notes else {}
    return _run(case, data, llm=llm, llm_events="apply", **notes, **settings)


def by_relay(case: Case, data: Path, recording: Recording, **settings: Any) -> Result:
    with Relay(case.name, SOURCES[case.source].file, recording) as relay:
        result = by_llm(case, data, relay.settings, **settings)
    if relay.pending:
        raise UnansweredError([*relay.pending.values()])
    return result


def replay(name: str, data: Path) -> tuple[Result, Result]:
    """One case by the rules, and by the recorded replies to its notes alone."""
    case = load()[name]
    return by_rules(case, data), by_relay(case, data, Recording(REPLIES), llm_revisions=False)


def _settings(case: Case) -> dict[str, Any]:
    source = SOURCES[case.source]
    job = {"forecast_horizon": case.horizon, "effort": "fast", "description": source.description}
    job["gate"] = "off"  # one case ends in the month in which an account stops
    return ALONE | source.settings | job


def _run(case: Case, data: Path, **settings: Any) -> Result:
    source = SOURCES[case.source]
    history, actuals = case.split(data)
    with TemporaryDirectory(prefix="combocast-benchmark-") as folder:
        project = combocast.set_project_info(
            "benchmark", folder, source.keys, source.target, source.date_type
        )
        agent = combocast.set_agent_info(project, input_data=history, **_settings(case), **settings)
        combocast.iterate_forecast(agent)
        rows = combocast.get_agent_forecast(agent)
        steps, events = (_stored(agent, name) for name in ("transcripts", "proposed_events"))
    scored = rows.merge(pd.DataFrame([case.series], columns=source.keys))
    forecast = scored.set_index(pd.to_datetime(scored["date"]))["forecast"]
    forecast = forecast.loc[actuals.index] if len(forecast) else actuals * 0
    tokens = steps.reindex(columns=["input_tokens", "output_tokens"]).sum().sum()
    return Result(float(scores.wmape(actuals.to_numpy(), forecast.to_numpy())), int(tokens), events)


def _stored(agent: Any, table: str) -> pd.DataFrame:
    folder = Path(agent.settings.project_root, table)
    return read_table(str(folder)).to_pandas() if folder.exists() else pd.DataFrame()


@cache
def _read(file: Path) -> pd.DataFrame:
    rows = pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file)
    return rows.assign(Date=pd.to_datetime(rows["Date"]))


@cache
def _engine_digest() -> str:
    files = sorted(Path(combocast.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()

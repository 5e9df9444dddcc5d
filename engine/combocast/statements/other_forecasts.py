"""Read forecasts that were made elsewhere, by the history's own readers. They may be as large."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.hierarchy.levels import keys_at, level_of
from combocast.inputs import sql
from combocast.inputs.amounts import read_amounts, refuse_unbounded
from combocast.inputs.columns import folded, is_unnamed
from combocast.inputs.combos import combo_name, node_name
from combocast.inputs.date_text import day_part, months_spanned
from combocast.inputs.dates import read_dates
from combocast.inputs.long_rows import long_rows
from combocast.inputs.rows import Rows
from combocast.inputs.sources import Raw, Sought, open_source
from combocast.inputs.wording import counted, quoted, some, warn
from combocast.runtime import Frame
from combocast.settings.others import GivenFrame
from combocast.statements.following import Follower
from combocast.statements.merged_parts import partly_forecast
from combocast.statements.names import Names
from combocast.statements.renames import WHOLE

_ORIGIN = ("forecast_origin", "origin")  # the first is for when a key has taken the second
_OF_THE_HISTORY_ALONE = {
    **dict.fromkeys(["attributes", "constrained_variable", "lead_time"]),
    **dict.fromkeys(["external_regressors", "categorical_regressors"], ()),
    "absent_rows": "unknown",
    "blank_keys": "keep",
}


@dataclass(frozen=True)
class OtherForecast:
    name: str
    rows: Frame  # `combo`, `_period` (that of the origin), `horizon` and `forecast`
    nodes: dict[str, Keys]  # the labels of each `combo`
    counts: dict[int, int]  # of rows, by origin
    left_out: Sequence[str]

    def describe(self, origins: Collection[int] | None = None) -> str:
        """`origins` are the periods from which forecasts are being scored."""
        total = sum(self.counts.values())
        parts = [f"{counted(total, 'forecast')} from {counted(len(self.counts), 'origin')}"]
        if origins is not None and (rest := total - sum(self.counts.get(x, 0) for x in origins)):
            parts.append(f"{rest:,} from origins at which none of ours is scored")
        return f"{self.name}: {'; '.join([*parts, *self.left_out])}."


def read_other_forecasts(names: Names) -> list[OtherForecast]:
    found = []
    for name, source in names.settings.other_forecasts.items():
        try:
            found.append(_read(name, source, names))
        except UserError as error:
            raise UserError(f"In other_forecasts, {quoted(name)}: {error}") from None
        for text in found[-1].left_out:
            warn(f"In other_forecasts, {quoted(name)}: {text}.")
    return found


def _read(name: str, source: object, names: Names) -> OtherForecast:
    runtime, settings = names.history.runtime, names.settings
    sought = Sought(f"other_forecasts.{name}", [*settings.combo_variables, "origin"], settings)
    raw = open_source(source.frame if isinstance(source, GivenFrame) else source, sought, runtime)
    rows, places = _long_rows(raw, names)
    rows = read_amounts(rows, raw.delimiter).where("_target IS NOT NULL")
    rows = rows.holding(runtime.cached(rows.frame))
    refuse_unbounded(rows)
    rows, nodes, unknown = _with_combos(rows, places, names)
    rows = _with_periods(rows)
    strays, early = rows.ask(
        """
        SELECT count(*) - count(combo) AS strays,
            count(CASE WHEN _period <= _origin THEN combo END) AS early FROM {rows}
        """
    ).iloc[0]
    faults = {
        f"naming no series or total of the input ({some(unknown)})": strays,
        "not being dated after the origin, which is the last period of history that was known": (
            early
        ),
    }
    rows = rows.where("combo IS NOT NULL AND _period > _origin")
    repeats = rows.changing({"_times": "count(*) OVER (PARTITION BY combo, _origin, _period)"})
    repeats.where("_times > 1").refuse(
        f"These are for the same series, origin and {settings.date_type}",
        "Keep one of each, and check that every key has its column.",
        "_target",
    )
    kept = "combo, _origin AS _period, _period - _origin AS horizon, _target AS forecast"
    frame = rows.then(f"SELECT {kept} FROM {{rows}}").frame
    if names.renames:
        frame, partial = _followed(frame, names)
        merged = some(sorted({*map(quoted, partial)}))
        faults[f"lacking a part of a merged series ({merged}); give each, if only as 0"] = len(
            partial
        )
    frame, query = runtime.cached(frame), "SELECT _period, count(*) FROM {kept} GROUP BY _period"
    counts = dict(runtime.collect(runtime.sql(query, kept=frame)).to_numpy().tolist())
    left_out = [f"{count:,} left out for {fault}" for fault, count in faults.items() if count]
    if not counts:
        raise UserError(f"No forecast can be used: {'; '.join(left_out)}.")
    return OtherForecast(name, frame, nodes, counts, left_out)


def _followed(rows: Frame, names: Names) -> tuple[Frame, list[str]]:
    """Under today's names. With the name of each that is left out, for being of a part alone."""
    runtime = names.history.runtime
    partial = partly_forecast(runtime, rows, names.renames)
    follower = Follower(runtime, names.layout, names.renames)
    rows = follower.moved(rows, ["_period", "horizon"], ["forecast"])
    if len(partial):
        query = "SELECT * FROM {moved} AS moved ANTI JOIN {partial} USING (combo, _period, horizon)"
        rows = runtime.sql(query, moved=rows, partial=runtime.frame(pa.table(partial)))
    return rows, partial["combo"].tolist()


def _long_rows(raw: Raw, names: Names) -> tuple[Rows, list[int]]:
    """The labels that it has are read as keys, and then the origin. With those labels' places."""
    settings, spare = names.settings, [name for name in raw.names if not is_unnamed(name)]

    def claim(*wanted: str) -> str | None:
        for name in wanted:
            if alike := [heading for heading in spare if folded(heading) == folded(name)]:
                spare.remove(heading := name if name in alike else alike[0])
                return heading
        return None

    labels = {at: x for at, label in enumerate(names.layout.labels) if (x := claim(label.name))}
    origin, date = claim(*_ORIGIN), claim("date", settings.date_variable)
    amount = claim("forecast", settings.target_variable)
    if not origin or bool(date) != bool(amount):
        raise UserError(
            f"Its columns are {some([quoted(name) for name in raw.names], shown=12)}. It needs the "
            "keys, `origin` (the last period of history that was known), and either `date` and "
            "`forecast` or a column for each period."
        )
    if lacking := [key for at, key in enumerate(settings.combo_variables) if at not in labels]:
        warn(f"In other_forecasts, with no column {some(lacking)}, each row is a total over that.")
    if date and spare:
        warn(f"In other_forecasts, these columns are not used: {some([*map(quoted, spare)])}.")
    own = {
        "combo_variables": (*labels.values(), origin),
        "date_variable": date or "date",
        "target_variable": amount or "forecast",
        "input_layout": "long" if date else "column_per_period",
    }
    settings = settings.model_copy(update=_OF_THE_HISTORY_ALONE | own)
    return long_rows(Rows(names.history.runtime, settings, raw.frame), raw), list(labels)


def _with_combos(
    rows: Rows, places: Sequence[int], names: Names
) -> tuple[Rows, dict[str, Keys], list[str]]:
    """Adds `combo`. A series keeps any old name. With each name's labels, and the unknown ones."""
    layout, (*keys, _) = names.layout, rows.keys
    written = rows.ask(f"SELECT DISTINCT {', '.join([*keys, '0 AS _any'])} FROM {{rows}}")
    if written.empty:
        raise UserError("It has no forecasts below its header.")
    given = (dict(zip(places, cells, strict=False)) for cells in written.to_numpy(object))
    whos = [
        tuple(x[at] if x.get(at, "").strip() else None for at in range(len(layout.labels)))
        for x in given
    ]
    count = len(layout.keys)
    leaves = {labels[:count]: labels for labels in (*names.ever.labels, *names.present.labels)}
    found = {who: leaves.get(names.ever.spelled(who)[:count]) for who in whos}
    for who, targets in names.targets(who for who in whos if not found[who]).items():
        if len(targets) == 1 and targets[0].share >= WHOLE and not targets[0].is_merged:
            assert isinstance(who, tuple)
            level, members = level_of(targets[0].keys), targets[0].leaves
            # A file need not have the keys that its own imply.
            if len(members) == 1 and {*places} & {*range(count)} <= {*level}:
                level = tuple(range(count))
            if layout.measures.key in (None, *level):
                found[who] = keys_at(names.labels_of(members[0]), layout.implied(level))
    nodes = {node_name(x, layout): x for x in (*leaves.values(), *found.values()) if x}
    combos = [(labels := found[who]) and node_name(labels, layout) for who in whos]
    table = pa.Table.from_pandas(written, preserve_index=False)
    table = table.append_column("combo", pa.array(combos, pa.string()))
    unknown = sorted({quoted(combo_name(layout.named_by(who))) for who in whos if not found[who]})
    return rows.changing({"_any": "0"}).joining(table, *keys, "_any"), nodes, unknown


def _with_periods(rows: Rows) -> Rows:
    """Adds `_origin` and `_period`. Both columns are read as one, which may settle their form."""
    *_, origin = rows.keys
    rows.where(sql.is_blank(origin)).refuse("The origin is blank", "Fill it in.", "_target")
    kept = ", ".join(["_row", *rows.keys, "combo", "_target"])
    firsts = ", ".join(["min(_row)", *(f"min({key})" for key in rows.keys), "NULL", "NULL"])
    both = rows.then(
        f"""
        SELECT {kept}, {sql.as_text("_date", rows.types["_date"])} AS _date, 0 AS _number
        FROM {{rows}} UNION ALL SELECT {firsts}, {origin}, 1 FROM {{rows}} GROUP BY {origin}
        """
    )

    _refuse_longer_periods(both)

    def dated(date_format: str | None) -> Rows:
        own = {"date_variable": "origin or date", "date_format": date_format}
        return read_dates(replace(both, settings=both.settings.model_copy(update=own)))[0]

    try:
        both = dated(rows.settings.date_format)
    except UserError:  # the history's format need not be this file's
        if not rows.settings.date_format:
            raise
        both = dated(None)
    return both.then(
        f"""
        SELECT {kept}, _date, _period, _origin FROM {{rows}} JOIN (
            SELECT {origin}, _period AS _origin FROM {{rows}} WHERE _number = 1
        ) AS origins USING ({origin}) WHERE _number = 0
        """
    )


def _refuse_longer_periods(rows: Rows) -> None:
    """`2024 Q1` would be read as January."""
    settings, period = rows.settings, rows.settings.date_type
    which = "_number = 1" if settings.total_rows == "drop" else "_date IS NOT NULL"
    texts = rows.ask(f"SELECT DISTINCT _date FROM {{rows}} WHERE {which}")["_date"]
    spans = {text: months_spanned(day_part(text), settings.date_format) for text in texts}
    if longer := [text for text in spans if spans[text] > settings.frequency.months]:
        rows.joining(pa.table({"_date": longer}), "_date").refuse(
            f"An origin or a date is longer than a {period}", f"Name a single {period}."
        )

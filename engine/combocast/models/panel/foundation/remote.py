"""What the remote models share: an address, and contexts and answers as long tables."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from combocast.core.arrays import Floats
from combocast.core.calendar import Calendar, periods_of
from combocast.core.errors import CombocastError, UserError
from combocast.core.frequency import Frequency
from combocast.core.redaction import Secrets, bare_url, is_web_address, keys_in
from combocast.core.series import Regressor
from combocast.models.panel.foundation.context import Context
from combocast.models.patterns.gaps import interpolate

TIMEOUT_SECONDS = 300
RETRIES = 3
FIRST_WAIT_SECONDS = 2
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    token: str = field(repr=False)
    variables: tuple[str, str]  # that gave them

    @classmethod
    def of(cls, url_variable: str, token_variable: str, usual_url: str = "") -> Self:
        url = os.environ.get(url_variable, "").strip() or usual_url
        token = os.environ[token_variable].strip()
        if not is_web_address(url):
            raise UserError(f"{url_variable} must be a web address, starting with https://.")
        if not (token.isascii() and token.isprintable()):
            raise UserError(
                f"There is a line break or an unusual character in {token_variable}. Copy it again."
            )
        return cls(url, token, (url_variable, token_variable))

    def failure(self, what: str) -> CombocastError:
        """`what` may quote the server, which may quote the token."""
        secrets = Secrets.of(self.token, *keys_in(self.url))
        what = " ".join(secrets.hide(what).split())[:_LONGEST_QUOTE].rstrip(".")
        return CombocastError(
            f"The model at {secrets.hide(bare_url(self.url))} {what}. "
            f"Check {' and '.join(self.variables)}, then run the job again."
        )

    def refusal(self, status: int | None, said: object) -> CombocastError:
        """A server that rejects a token often quotes part of it."""
        return self.failure(f"answered HTTP {status}" + ("" if status == 401 else f": {said}"))


@dataclass(frozen=True)
class Remote:
    address: Address

    @property
    def description(self) -> str:
        return bare_url(self.address.url)

    def fewest_points(self, frequency: Frequency) -> int:
        return 3

    def batch_key(self, context: Context) -> Hashable:
        """A server may learn across a request's series, so none may hold another's future."""
        return context.history.end

    def matched(self, reply: object, column: str, contexts: Sequence[Context]) -> Floats:
        """`reply` has a row per `unique_id` and `ds`, in any order."""
        history, steps = contexts[0].history, contexts[0].steps
        wanted = [map(_id, range(len(contexts))), history.end + np.arange(1, steps + 1)]
        try:
            rows = pd.DataFrame(reply)
            dates = rows["ds"].astype(str).str[: 16 if history.frequency.has_clock else 10]
            periods = periods_of(dates, history.calendar.date_type)
            values = rows.set_index(["unique_id", periods])[column].astype(float)
            values = values.loc[list(pd.MultiIndex.from_product(wanted))]
            return np.asarray(values).reshape(len(contexts), steps)
        except (KeyError, TypeError, ValueError):
            what = f"did not send one number in `{column}` for each `unique_id` and `ds` asked for"
            raise self.address.failure(what) from None


def tables_of(contexts: Sequence[Context]) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The histories without gaps, and the future of any regressors known in advance."""
    rows = pd.concat([_rows(*pair) for pair in enumerate(contexts)], ignore_index=True)
    is_past = rows["y"].notna()
    regressors = contexts[0].history.regressors
    known = [column_of(name) for name, regressor in regressors.items() if regressor.known]
    return rows[is_past], rows.loc[~is_past, ["unique_id", "ds", *known]] if known else None


def column_of(regressor: str) -> str:
    """As finnts names it, which also keeps it apart from `unique_id`, `ds` and `y`."""
    return f"{regressor}_original"


def _id(position: int) -> str:
    """Users' keys stay at home."""
    return f"series{position:04}"


def _rows(position: int, context: Context) -> pd.DataFrame:
    history = context.history
    calendar = Calendar(history.frequency.name, history.frequency.pandas_position)
    periods = np.arange(history.start, history.end + context.steps + 1)
    columns = {
        "ds": pd.Series(calendar.dates(periods).astype(str)),
        "y": pd.Series(interpolate(history.values, calendar.season)),
        **{column_of(name): _filled(regressor) for name, regressor in history.regressors.items()},
    }
    return pd.DataFrame({"unique_id": _id(position), **columns})


def _filled(regressor: Regressor) -> pd.Series:
    values = pd.Series(regressor.values).ffill().bfill()
    return values.map(dict(enumerate(regressor.labels))) if regressor.labels else values

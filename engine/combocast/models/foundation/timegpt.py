"""TimeGPT, through Nixtla's client."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from combocast.core.arrays import Floats
from combocast.core.calendar import DateType
from combocast.models.foundation import remote
from combocast.models.foundation.question import Question
from combocast.models.foundation.remote import FREQUENCY, Address, Remote, column_of, tables_of

# Both as in finnts.
_LONG_HORIZON: dict[DateType, int] = {"day": 14, "week": 104, "month": 24, "quarter": 8, "year": 2}
_FEWEST_ON_AZURE: dict[DateType, int] = {
    "day": 300,
    "week": 64,
    "month": 48,
    "quarter": 48,
    "year": 48,
}


class TimeGPT(Remote):
    def fewest_points(self, date_type: DateType) -> int:
        return _FEWEST_ON_AZURE[date_type] if self._is_azure else super().fewest_points(date_type)

    def answer(self, questions: Sequence[Question]) -> Floats:
        client = _client(self.address)
        from nixtla.nixtla_client import ApiError

        history, steps = questions[0].history, questions[0].steps
        date_type = history.calendar.date_type
        regressors = {column_of(name): one for name, one in history.regressors.items()}
        model = "timegpt-1-long-horizon" if steps > _LONG_HORIZON[date_type] else "timegpt-1"
        past, future = tables_of(questions)
        try:
            reply = client.forecast(
                past,
                steps,
                FREQUENCY[date_type],
                X_df=future,
                hist_exog_list=[name for name, one in regressors.items() if not one.known],
                categorical_exog_list=[name for name, one in regressors.items() if one.labels],
                model="azureai" if self._is_azure else model,
            )
        except ApiError as error:
            raise self.address.refusal(error.status_code, error.body) from None
        except Exception as error:  # the client passes on whatever a bad line or reply raises
            raise self.address.failure(f"gave no forecast: {error!r}") from None
        return self.matched(reply, "TimeGPT", questions)

    @property
    def _is_azure(self) -> bool:
        return "azure" in (urlsplit(self.address.url).hostname or "")


@cache
def _client(address: Address) -> Any:
    # On import, nixtla turns on INFO logging for the whole program, unless that has a handler.
    logging.root.addHandler(guard := logging.NullHandler())
    from nixtla import NixtlaClient

    logging.root.removeHandler(guard)
    logging.getLogger("nixtla").setLevel(logging.CRITICAL)  # its errors quote the server
    attempts = remote.RETRIES + 1
    return NixtlaClient(
        address.token,
        address.url,
        timeout=remote.TIMEOUT_SECONDS,
        max_retries=attempts,
        retry_interval=2 * remote.FIRST_WAIT_SECONDS,
        max_wait_time=attempts * remote.TIMEOUT_SECONDS,
    )

"""The services that finnts calls: Chronos, TimesFM, and TimeGPT through Nixtla's client."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from combocast.core.arrays import Floats
from combocast.core.frequency import Frequency
from combocast.models.panel.foundation import remote
from combocast.models.panel.foundation.context import Context
from combocast.models.panel.foundation.remote import Address, Remote, column_of, tables_of


@dataclass(frozen=True)
class ChronosEndpoint(Remote):
    model: str

    def answer(self, contexts: Sequence[Context]) -> Floats:
        past, future = tables_of(contexts)
        request = {
            "model_type": self.model,
            "horizon": contexts[0].steps,
            "global": self.model == "chronos2",
            "quantile_levels": [0.1, 0.5, 0.9],
            "data": past.to_dict("records"),
        }
        if future is not None:
            request["future_data"] = future.to_dict("records")
        return self.matched(_post(self.address, request), "predictions", contexts)


class TimesFMEndpoint(Remote):
    def answer(self, contexts: Sequence[Context]) -> Floats:
        past, _ = tables_of(contexts)
        request = {
            "data": past.to_dict("records"),
            "horizon": contexts[0].steps,
            "freq": contexts[0].history.frequency.pandas_offset,
        }
        return self.matched(_post(self.address, request), "forecast", contexts)


def _post(address: Address, request: dict[str, Any]) -> object:
    import requests
    from urllib3 import Retry

    retry = Retry(
        remote.RETRIES,
        allowed_methods=["POST"],
        status_forcelist=[429, *range(500, 600)],
        backoff_factor=remote.FIRST_WAIT_SECONDS,
        raise_on_status=False,
    )
    adapter = requests.adapters.HTTPAdapter(max_retries=retry)
    headers = {"Authorization": f"Bearer {address.token}"}
    try:
        with requests.Session() as session:
            session.mount("http://", adapter)
            session.mount("https://", adapter)
            response = session.post(
                address.url, json=request, headers=headers, timeout=remote.TIMEOUT_SECONDS
            )
        if not response.ok:
            raise address.refusal(response.status_code, response.text)
        return response.json()
    except requests.JSONDecodeError:
        raise address.failure("sent something that is not JSON") from None
    except requests.RequestException as error:
        raise address.failure(f"did not answer: {error}") from None


class TimeGPT(Remote):
    def fewest_points(self, frequency: Frequency) -> int:
        usual = super().fewest_points(frequency)
        return frequency.timegpt_fewest_on_azure if self._is_azure else usual

    def answer(self, contexts: Sequence[Context]) -> Floats:
        client = _client(self.address)
        from nixtla.nixtla_client import ApiError

        history, steps = contexts[0].history, contexts[0].steps
        is_long = steps > history.frequency.timegpt_long_horizon
        regressors = {column_of(name): regressor for name, regressor in history.regressors.items()}
        model = "timegpt-1-long-horizon" if is_long else "timegpt-1"
        past, future = tables_of(contexts)
        try:
            reply = client.forecast(
                past,
                steps,
                history.frequency.pandas_offset,
                X_df=future,
                hist_exog_list=[name for name, one in regressors.items() if not one.known],
                categorical_exog_list=[name for name, one in regressors.items() if one.labels],
                model="azureai" if self._is_azure else model,
            )
        except ApiError as error:
            raise self.address.refusal(error.status_code, error.body) from None
        except Exception as error:  # the client passes on whatever a bad line or reply raises
            raise self.address.failure(f"gave no forecast: {error!r}") from None
        return self.matched(reply, "TimeGPT", contexts)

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

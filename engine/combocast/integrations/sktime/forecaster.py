"""sktime's interface to a search and its blend."""

# ruff: noqa: N803  (sktime passes X by that name)

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon

from combocast.agent.planners import Choice, search_tools
from combocast.agent.tools import Toolbox
from combocast.core.arrays import Ints
from combocast.core.errors import UserError
from combocast.inputs.wording import warn
from combocast.integrations.one_series import FittedBlend, SeriesAgent
from combocast.integrations.sktime.history import History
from combocast.integrations.sktime.parameters import Parameters
from combocast.llm.chat import connect
from combocast.llm.settings import Llm
from combocast.models.defaults import DEFAULT_BLEND
from combocast.settings.data import MAX_HORIZON


class AgenticForecaster(BaseForecaster):  # type: ignore[misc]
    """An agent backtests models and recipes on each series, and commits a blend of them.

    Parameters
    ----------
    prompt : str, default=""
        What you know about the series, in plain English, for the LLM.
    backend : {"rules", "openai", "azure", "anthropic", "gemini"}, default="rules"
        Who plans the search. The rules need no LLM, and "mock" is another name for them.
    llm : str or combocast.Llm, optional
        The model's name, or a whole endpoint. The backend fills in the rest.
    transport : {"in-process", "mcp"}, default="in-process"
        With "mcp", the tools run in an MCP server that ``fit`` starts and stops.
    holdout : int, optional
        The last periods, which the search never sees. By default, one horizon.
    metric : {"wmape", "mape", "mae", "rmse"}, optional
        What candidates are ranked by. By default WMAPE, or RMSE if many values are zero.
    max_steps : int, default=12
        The most turns that the LLM may take.
    settings : dict, optional
        Search settings of combocast, such as ``models_to_run`` and ``effort``.

    Attributes
    ----------
    selected_ : str
        The committed candidates, joined by " + ", or "default_blend".
    selected_params_ : dict
        The ``model``, ``recipe`` and ``weight`` of each member of the blend, by name.
    rationale_ : str
        The planner's reason, and why the search fell back if it did.
    transcript_ : list of dict
        Every message, tool call and result.
    holdout_score_ : float or None
        The metric on the holdout.

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from combocast import AgenticForecaster
    >>> forecaster = AgenticForecaster(holdout=12, metric="mape").fit(load_airline(), fh=12)
    >>> forecaster.predict_interval(coverage=0.8).shape
    (12, 2)
    """

    _blend: FittedBlend
    _tags: ClassVar[dict[str, Any]] = {
        "authors": "combocast",
        "maintainers": "combocast",
        "y_inner_mtype": "pd.Series",
        "X_inner_mtype": "pd.DataFrame",
        "requires-fh-in-fit": False,
        "capability:exogenous": True,
        "capability:insample": False,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
    }

    def __init__(
        self,
        prompt: str = "",
        backend: str = "rules",
        llm: Llm | str | None = None,
        transport: str = "in-process",
        holdout: int | None = None,
        metric: str | None = None,
        max_steps: int = 12,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.prompt = prompt
        self.backend = backend
        self.llm = llm
        self.transport = transport
        self.holdout = holdout
        self.metric = metric
        self.max_steps = max_steps
        self.settings = settings
        super().__init__()
        if backend not in ("rules", "mock"):
            self.set_tags(**{"property:randomness": "stochastic"})

    def _fit(self, y: pd.Series, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        parameters = Parameters.checked(self.get_params(deep=False))
        self._history = History.of(y, X, self.cutoff)
        series = self._history.series(self.cutoff[0])
        usual = min(parameters.holdout or series.calendar.season, MAX_HORIZON)
        horizon = usual if fh is None else int(self._steps(fh).max())
        task = parameters.task(horizon, self._history.note)
        agent = SeriesAgent(series, task)
        self._choice = choice = _search(agent, parameters)
        self._fit_choice(agent)
        self.selected_ = " + ".join(one.name for one in choice.candidates) or DEFAULT_BLEND
        self.rationale_ = f"{choice.trouble} {choice.decision.rationale}".strip()
        self.transcript_ = [dict(vars(step)) for step in choice.decision.transcript]
        _warn(*agent.notes, choice.trouble)
        return self

    def _update(
        self, y: pd.Series, X: pd.DataFrame | None = None, update_params: bool = True
    ) -> Self:
        history = self._history.with_values(y).with_drivers(X)
        series, task = history.series(self.cutoff[0]), self._blend.task
        if update_params:
            self._fit_choice(SeriesAgent(series, task))
        else:
            self._blend = self._blend.refitted(series)
        self._history = history
        return self

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.Series:
        steps = self._steps(fh)
        forecast = self._blend_for(steps, X).forecast.point[steps - 1]
        return pd.Series(forecast, fh.to_absolute_index(self.cutoff), name=self._history.y.name)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, alpha: list[float]
    ) -> pd.DataFrame:
        steps = self._steps(fh)
        distribution = self._blend_for(steps, X).forecast.distribution
        quantiles = distribution.quantiles(alpha).T[steps - 1]
        columns = self._get_columns(method="predict_quantiles", alpha=alpha)
        return pd.DataFrame(quantiles, fh.to_absolute_index(self.cutoff), columns)

    def _fit_choice(self, agent: SeriesAgent) -> None:
        self._blend = agent.blend(self._choice.candidates)
        self.selected_params_ = self._blend.describe()
        self.holdout_score_ = self._blend.holdout_score
        _warn(self._blend.outcome.reason)

    def _steps(self, fh: ForecastingHorizon) -> Ints:
        steps: Ints = fh.to_relative(self.cutoff).to_numpy()
        if steps.max() > MAX_HORIZON:
            raise UserError(f"fh reaches {steps.max():,} steps. Ask for {MAX_HORIZON:,} at most.")
        return steps

    def _blend_for(self, steps: Ints, X: pd.DataFrame | None) -> FittedBlend:
        """The stored forecast serves, unless it is too short or depends on X."""
        blend, furthest = self._blend, int(steps.max())
        if not blend.regressors and furthest <= blend.task.horizon:
            return blend
        series = self._history.with_drivers(X).series(self.cutoff[0])
        for name in blend.regressors:
            ahead = replace(series, values=series.regressors[name].values).after(
                series.end, furthest
            )
            if np.isnan(ahead[steps - 1]).any():
                raise UserError(f"The forecast uses {name}. Give its value for all of fh in X.")
        return blend.refitted(series, furthest)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Cheap ones, since sktime's checks fit each thousands of times."""
        searching = {"models_to_run": ["naive", "drift"], "back_test_scenarios": 1}
        return [
            {"settings": {"models_to_run": ["mean"], "effort": "fast"}},
            {"backend": "mock", "holdout": 2, "metric": "mape", "settings": searching},
        ]


def _search(agent: SeriesAgent, parameters: Parameters) -> Choice:
    llm = parameters.llm_settings()
    if endpoint := connect(llm) if llm else None:
        endpoint.check(search_tools())
    if parameters.transport == "in-process":
        return agent.choose(endpoint, Toolbox)
    from combocast.integrations.mcp.remote import remote_toolboxes

    with remote_toolboxes(agent) as toolbox_for:
        return agent.choose(endpoint, toolbox_for)


def _warn(*notes: str) -> None:
    for note in filter(None, notes):
        warn(note)

"""The agent as an sktime forecaster."""

from combocast.models.needs import Needs

if _remedy := Needs("sktime", ("sktime",)).unmet():
    raise ImportError(f"AgenticForecaster needs sktime: {_remedy}.")

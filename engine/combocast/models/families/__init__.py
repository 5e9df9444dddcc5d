"""The models. Each function takes a `Problem` and returns a `Forecast`."""
